package run

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"loadgen/internal/testkit/oracle"
)

// A trial is a server whose truth is known, and a run to send it. Its number alone decides all of it.
// A new load shape, source or setting joins the lists in this file.
type trial struct {
	number int
	random *rand.Rand

	engine oracle.Engine
	faults oracle.Faults
	// isHealthy is set if the server has no fault and the run is ample, so that nothing may be marked.
	isHealthy bool

	// keys is the scenario, a line for each key. If file is set, fileKey names it.
	keys          []string
	fileKey, file string
	shards        int

	// These are the means, or near enough to size the run by.
	input, output, turns int
	think, timeout       time.Duration
	// drawn is nil unless the turns and the pauses are distributions.
	drawn *drawnShape
	// varies is set if requests differ in length.
	varies bool
	// repeatsItself is set if every conversation has the same words.
	repeatsItself bool
	// startsCold is set if the run asks for next to no warm-up, so that the start is part of what it measures.
	startsCold bool
	// sendsIDs is set if the run has a --session-header.
	sendsIDs bool
	// isSeeded is set if loadgen draws something at random.
	isSeeded bool
	// span is about how long the load lasts.
	span time.Duration
}

func (c *trial) String() string {
	return fmt.Sprintf("%+v\n%+v\n%d shards, %s; %s", c.engine, c.faults, c.shards, c.fileKey, strings.Join(c.keys, "; "))
}

func (c *trial) set(format string, args ...any) {
	c.keys = append(c.keys, fmt.Sprintf(format, args...))
}

func (c *trial) oneIn(n int) bool { return c.random.IntN(n) == 0 }

func pick[T any](c *trial, options ...T) T { return options[c.random.IntN(len(options))] }

// newServerTrial returns a trial that has a server and lengths, and no run yet.
func newServerTrial(number int) *trial {
	c := &trial{number: number, random: rand.New(rand.NewPCG(uint64(number), 0)), turns: 1, shards: 1}
	c.isHealthy = c.oneIn(4)
	c.engine = oracle.Engine{
		Batch:          pick(c, 1, 2, 4, 64, 64),
		Budget:         pick(c, 128, 4096),
		Step:           pick(c, 5*time.Millisecond, 20*time.Millisecond),
		PerRequest:     pick(c, 0, 200*time.Microsecond, 2*time.Millisecond),
		PerPromptToken: pick(c, 20*time.Microsecond, 300*time.Microsecond, 2*time.Millisecond),
		PrefillFirst:   c.oneIn(4),
	}
	c.input = pick(c, 160, 320)
	c.output = pick(c, 12, 24)
	return c
}

func newTrial(number int) *trial {
	c := newServerTrial(number)
	if c.oneIn(8) {
		c.replay()
	} else {
		c.converse()
		pick(c, c.generated, c.generated, c.literal, c.sessions, c.prefixed, c.dataset)()
		pick(c, c.closedLoop, c.closedLoop, c.closedLoop, c.openLoop, c.openLoop, c.openLoop, c.wave)()
	}
	c.finishDrawing(number)
	return c
}

// finishDrawing draws what follows the choice of a source and a load.
func (c *trial) finishDrawing(number int) {
	if c.oneIn(6) {
		c.set("repeats: 2")
	}
	if c.isSeeded {
		c.set("seed: %d", number)
	}
	c.quoteAndLabel()
	c.score()
	if !c.isHealthy {
		c.addFaults()
	}
}

// pace returns what the server comes to with so many slots, if nothing is cached.
func (c *trial) pace(slots int) oracle.Pace {
	work := oracle.Work{Prefill: c.input, Output: c.output}
	return c.engine.Steady(oracle.Loop{Slots: slots, Conversations: [][]oracle.Work{{work}}})
}

// conversation returns how long one takes, if each turn takes so long.
func (c *trial) conversation(each time.Duration) time.Duration {
	return time.Duration(c.turns)*(each+c.think) - c.think
}

func (c *trial) converse() {
	if !c.oneIn(3) {
		return
	}
	c.turns = pick(c, 2, 3, 4)
	c.think = pick[time.Duration](c, 0, 1, 6) * c.pace(1).Latency / 2
	c.set("turns: %d", c.turns)
	c.set("think_time: %v", c.think)
}

func (c *trial) lengths(key string, mean int) {
	if c.oneIn(4) {
		c.varies = true
		c.isSeeded = true
		c.set("%s: uniform(%d,%d)", key, mean*3/4, mean*5/4)
	} else {
		c.set("%s: %d", key, mean)
	}
}

func (c *trial) generated() {
	c.lengths("input_tokens", c.input)
	c.lengths("output_tokens", c.output)
}

func (c *trial) literal() {
	c.set("prompt: %s", strings.Repeat("word ", c.input))
	c.lengths("output_tokens", c.output)
	c.repeatsItself = true
	// The first requests find the cache cold.
	c.varies = true
	// A prompt that repeats hits the cache, which is rightly warned of.
	c.isHealthy = false
}

func (c *trial) sessions() {
	c.generated()
	c.set("sessions: 16")
	c.set("settle: 0s")
	if c.oneIn(3) {
		c.varies = true
		c.set("hit_ratio: 50%%")
	}
	// Sessions get no warm-up unless it is asked for, so the run is not ample.
	c.isHealthy = false
}

func (c *trial) prefixed() {
	c.generated()
	c.set("prefix_tokens: %d", c.input*pick(c, 1, 2)/4)
}

// dataset has conversations that are as long as --turns allows, or that differ, or that are all of one turn.
func (c *trial) dataset() {
	c.fileKey = "dataset"
	c.varies = true
	c.lengths("output_tokens", c.output)
	shortest := pick(c, 1, c.turns)
	longest := pick(c, shortest, c.turns)
	c.isHealthy = c.isHealthy && shortest == c.turns
	var file strings.Builder
	for range 10 {
		messages := []string{message("user", c.input*3/4+c.random.IntN(c.input/2))}
		for range shortest - 1 + c.random.IntN(longest-shortest+1) {
			messages = append(messages, message("assistant", 5), message("user", 40))
		}
		fmt.Fprintf(&file, "{\"messages\":[%s]}\n", strings.Join(messages, ","))
	}
	c.file = file.String()
}

func message(role string, words int) string {
	return fmt.Sprintf(`{"role":%q,"content":%q}`, role, strings.Repeat("word ", words))
}

func (c *trial) replay() {
	const blockTokens = 32
	c.fileKey = "trace"
	c.set("trace_unit: ms")
	spacing := pick(c, 0.3, 2)
	meanGap := float64(c.pace(1).Latency.Milliseconds()) * spacing
	// A server that falls behind the trace is rightly warned of.
	c.isHealthy = c.isHealthy && spacing > 1
	var file strings.Builder
	at := 0.0
	for row := range 30 {
		ids := make([]string, c.input/blockTokens)
		shared := c.random.IntN(len(ids))
		for i := range ids {
			ids[i] = fmt.Sprint(i)
			if i >= shared {
				ids[i] = fmt.Sprint(100*(row+1) + i)
			}
		}
		fmt.Fprintf(&file, "{\"timestamp\":%.0f,\"input_length\":%d,\"output_length\":%d,\"hash_ids\":[%s]}\n",
			at, c.input, c.output, strings.Join(ids, ","))
		at += c.random.ExpFloat64() * meanGap
	}
	c.file = file.String()
	c.span = time.Duration(at) * time.Millisecond
	c.timeout = 100 * c.pace(1).Latency
	c.shard(2)
}

// shard sometimes divides a load that has enough lanes.
func (c *trial) shard(lanes int) {
	if lanes > 1 && c.oneIn(10) {
		c.shards = 2
	}
}

func (c *trial) wave() {
	size := pick(c, 2, 8, 16)
	c.set("wave: true")
	c.set("concurrency: %d", size)
	c.span = c.conversation(c.pace(size).Latency)
	c.timeout = 10 * c.span
	c.shard(size)
}

func (c *trial) closedLoop() {
	slots := pick(c, 1, 2, 3, 8, 12)
	c.set("concurrency: %d", slots)
	each := c.pace(slots).Latency
	c.timeout = pick[time.Duration](c, 6, 60) * each
	c.shard(slots)
	rounds := pick(c, 1, 1.5, 2.5, 4, 8)
	if c.isHealthy {
		rounds = 12
	}
	c.span = time.Duration(rounds * float64(c.conversation(each)))
	switch {
	case c.oneIn(3):
		c.span = 8 * each
	case c.oneIn(2):
		c.set("duration: %v", c.span)
	default:
		c.set("requests: %d", max(int(rounds*float64(slots*pick(c, c.turns, c.turns, 1))), slots))
	}
	c.warmUp(slots, each)
}

func (c *trial) openLoop() {
	alone := c.pace(1).Latency
	capacity := c.pace(min(2*c.engine.Batch, 16)).RequestsPerSecond
	use, requests := pick(c, 0.1, 0.4, 0.7, 1.6, 4), pick(c, 10, 40, 120)
	arrival := pick(c, "poisson", "constant", "gamma")
	if c.isHealthy {
		use, requests = pick(c, 0.1, 0.3), 150
		arrival = pick(c, "poisson", "constant")
	}
	rate := use * capacity
	c.span = time.Duration(float64(requests) / rate * float64(time.Second))
	c.isHealthy = c.isHealthy && c.span > 20*c.conversation(alone)
	c.timeout = pick[time.Duration](c, 30, 300) * alone
	c.set("rate: %.4f", rate)
	c.set("arrival: %s", arrival)
	c.isSeeded = c.isSeeded || arrival != "constant"
	if arrival == "gamma" {
		c.set("burstiness: %v", pick(c, 0.05, 0.5))
	}
	isCounted := c.oneIn(3)
	if isCounted {
		c.set("requests: %d", requests)
	} else {
		c.set("duration: %v", c.span)
	}
	if !c.isHealthy && c.oneIn(10) {
		c.set("max_concurrency: %d", pick(c, 2, 8))
	}
	// A warm-up of seconds would be most of the work at a high rate.
	if rate < 30 {
		c.shard(2)
	}
	c.warmUp(4, alone)
	// One shard may use up its share of the conversations long before the other, which then offers half the rate.
	c.isHealthy = c.isHealthy && (!isCounted || c.shards == 1 || c.turns == 1)
}

func (c *trial) warmUp(requests int, each time.Duration) {
	if !c.isHealthy && c.oneIn(2) {
		warmup := pick(c, "0", "1", (each / 3).String(), fmt.Sprint(2*requests), (5 * each).String())
		c.set("warmup: %s", warmup)
		c.startsCold = warmup == "0" || warmup == "1" || warmup == (each/3).String()
	}
}

// score sets limits that some requests meet and others may miss.
func (c *trial) score() {
	alone := c.pace(1).Latency
	ttft := fmt.Sprint("ttft=", pick[time.Duration](c, 1, 3, 30)*alone/2)
	tpot := fmt.Sprint("tpot=", pick[time.Duration](c, 2, 5, 12)*c.engine.Step/3)
	c.set("slo: %s", pick(c, ttft, ttft, tpot, ttft+","+tpot))
	c.set("timeout: %v", c.timeout)
	if !c.isHealthy && c.oneIn(2) {
		c.set("max_error_rate: 100%%")
	}
}

func (c *trial) addFaults() {
	f := &c.faults
	f.Share = pick(c, 0.5, 0.7, 0.9)
	f.At = time.Duration(c.random.Float64() * float64(c.span))
	f.For = c.span / pick[time.Duration](c, 2, 6, 20)
	f.Every = pick(c, 5, 30)
	switch c.random.IntN(4) {
	case 0:
		f.Stream = pick(c, oracle.StreamFaults...)
	case 1:
		f.Usage = pick(c, oracle.UsageFaults...)
	}
	// A server without usage can only be found out if its replies run to their limit.
	if f.Stream != "" && c.oneIn(6) {
		f.Usage = oracle.NoUsage
	}
	if c.oneIn(4) {
		f.Cache = pick(c, oracle.CacheFaults...)
	}
	if c.oneIn(3) {
		f.Life = pick(c, oracle.LifeFaults...)
	}
}
