package run

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit/oracle"
)

// TestDrawnConversationsAreRightOrMarked is TestEveryFigureIsRightOrMarked for turns, messages
// and pauses that are distributions. Its trials are longer, so there is one for every ten.
func TestDrawnConversationsAreRightOrMarked(t *testing.T) {
	runTrials(t, (*trials+9)/10, newDrawnTrial)
}

// meanMessage is the tokens that a later turn adds.
const meanMessage = 40

// A drawnShape draws what a trial has asked loadgen to draw, by its own arithmetic.
type drawnShape struct {
	turns, added, pause func() float64
	prefix              int
}

// distribution sets a key to a distribution with the given mean, and returns a way to draw from it.
func (c *trial) distribution(key string, mean float64, spell func(float64) any) func() float64 {
	if c.oneIn(2) {
		c.set("%s: uniform(%v,%v)", key, spell(mean/2), spell(mean*3/2))
		return func() float64 { return mean * (0.5 + c.random.Float64()) }
	}
	spread := pick(c, 0.5, 1)
	c.set("%s: lognormal(%v,%v)", key, spell(mean), spell(mean*spread))
	sigma := math.Sqrt(math.Log1p(spread * spread))
	return func() float64 { return mean * math.Exp(sigma*min(max(c.random.NormFloat64(), -3), 3)-sigma*sigma/2) }
}

func newDrawnTrial(number int) *trial {
	c := newServerTrial(number)
	c.varies = true
	c.turns = pick(c, 4, 8)
	c.think = pick[time.Duration](c, 1, 6, 40) * c.pace(1).Latency / 2
	whole := func(v float64) any { return int(v) }
	c.drawn = &drawnShape{
		turns: c.distribution("turns", float64(c.turns), whole),
		added: c.distribution("turn_tokens", meanMessage, whole),
		pause: c.distribution("think_time", float64(c.think), func(v float64) any { return time.Duration(v) }),
	}
	c.set("input_tokens: %d", c.input)
	c.set("output_tokens: %d", c.output)
	if c.oneIn(4) {
		c.drawn.prefix = c.input / 2
		c.set("prefix_tokens: %d", c.drawn.prefix)
	}
	if c.isHealthy {
		c.ampleLoop()
	} else {
		pick(c, c.closedLoop, c.closedLoop, c.ampleLoop, c.openLoop, c.wave)()
	}
	if c.oneIn(6) {
		c.set("repeats: 2")
	}
	c.set("seed: %d", number)
	c.quoteAndLabel()
	c.score()
	if !c.isHealthy && c.oneIn(2) {
		c.addFaults()
	} else if !c.isHealthy && c.drawn.prefix == 0 {
		c.faults.Keeps = c.think
	}
	return c
}

// ampleLoop is a closed loop of some hundreds of requests.
func (c *trial) ampleLoop() {
	const requests = 800
	slots := pick(c, 4, 12, 32)
	c.set("concurrency: %d", slots)
	pace := c.engine.Steady(c.drawnLoop(slots))
	c.span = time.Duration(requests / pace.RequestsPerSecond * float64(time.Second))
	c.timeout = 60 * c.pace(slots).Latency
	c.shard(slots)
	c.set("%s", pick(c, fmt.Sprint("requests: ", requests), fmt.Sprint("duration: ", c.span)))
}

// drawnLoop returns conversations like those that the trial asks for, and what the server's cache makes of them.
func (c *trial) drawnLoop(slots int) oracle.Loop {
	loop := oracle.Loop{Slots: slots, Pause: func() time.Duration { return time.Duration(c.drawn.pause()) }}
	hasCache := c.faults.Cache != oracle.NoCache && c.faults.Cache != oracle.DecodeNode
	for range 500 {
		var turns []oracle.Work
		prompt, stored := c.input, c.drawn.prefix
		for range max(int(math.Round(c.drawn.turns())), 1) {
			if !hasCache {
				stored = 0
			}
			turns = append(turns, oracle.Work{Prefill: prompt - stored/16*16, Output: c.output})
			stored = prompt
			prompt += c.output + max(int(c.drawn.added()), 1)
		}
		loop.Conversations = append(loop.Conversations, turns)
	}
	return loop
}

// drawnLoopRate returns the rate of a long loop that draws its own conversations.
func (a *audit) drawnLoopRate() span {
	f := a.faults
	isOtherWork := f.Keeps > 0 || f.Usage == oracle.CutsPrompts || f.Usage == oracle.StopsEarly
	if isOtherWork || a.isInterrupted() {
		// No loop of the model is like this one, so the ledger has to do.
		rate, isTimed := a.inWindows()
		if !isTimed {
			return span{a.delivered() / 2, 2 * a.delivered()}
		}
		return exactly(rate).within(tolerance, float64(*a.level.Concurrency*len(a.level.Cells))/a.level.WindowSeconds)
	}
	rate := a.engine.Steady(a.drawnLoop(*a.level.Concurrency)).RequestsPerSecond
	return exactly(rate).within(tolerance+2*a.noise(), 0)
}

// pausedUnusually reports whether the measured pauses of some repeat were a tenth off their mean.
func (a *audit) pausedUnusually() bool {
	return slices.ContainsFunc(a.level.Cells, func(cell *analysis.Cell) bool {
		var paused, pauses float64
		for _, r := range a.attempts {
			if r.cell == cell && r.Pause > 0 {
				paused += float64(r.Pause)
				pauses++
			}
		}
		return math.Abs(paused/pauses/float64(a.think)-1) > 0.1
	})
}

// drewUnusually reports whether, by the ledger, the prompts or pauses of some repeat were unlike those of a
// long run, as a long tail can make them by chance. It is then rightly marked.
func (a *audit) drewUnusually() bool {
	if a.drawn == nil || !a.level.Warned(analysis.UnevenMix) {
		return false
	}
	if a.pausedUnusually() {
		return true
	}
	var requests, turns float64
	for range 20_000 {
		length := max(math.Round(a.drawn.turns()), 1)
		requests += length
		turns += length * (length - 1) / 2
	}
	usual := float64(a.input) + turns/requests*float64(a.output+meanMessage)
	return slices.ContainsFunc(a.level.Cells, func(cell *analysis.Cell) bool {
		var prompts float64
		for _, r := range a.successes {
			if r.cell == cell {
				prompts += float64(r.truth.Kept)
			}
		}
		return math.Abs(prompts/float64(cell.Requests.OK)/usual-1) > tolerance
	})
}
