package run

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/internal/testkit/oracle"
	"loadgen/pkg/metrics"
)

// TestEveryFigureOfAgentsIsRightOrMarked is TestEveryFigureIsRightOrMarked for agent traces.
func TestEveryFigureOfAgentsIsRightOrMarked(t *testing.T) {
	var checked, marked int
	for number := *firstTrial; number < *firstTrial+*trials/5; number++ {
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			c := newAgentTrial(number)
			defer func() {
				if t.Failed() {
					t.Logf("run it alone with -first-trial %d -trials 5:\n%s", number, c)
				}
			}()
			synctest.Test(t, func(t *testing.T) {
				a := c.run(t)
				a.check()
				c.checkTasks(a)
				checked += a.checked
				marked += a.marked
			})
		})
	}
	t.Logf("%d figures were held against the truth, and %d more were marked", checked, marked)
	if *trials >= 300 && 2*checked < 3*marked {
		t.Error("too many figures were marked for the trials to show much")
	}
}

// An agentTrial is a trial whose file is an agent trace.
type agentTrial struct {
	*trial
	// agents is 0 if each task is sent once. Requests then counts them all.
	agents, requests int
	// pause is the longest in the file, and maxThink the longest that may be replayed.
	pause, maxThink time.Duration
}

const agentBlock = 32

func newAgentTrial(number int) *agentTrial {
	c := &agentTrial{trial: newServerTrial(number)}
	c.fileKey = "trace"
	c.varies = true
	alone := c.pace(1).Latency
	c.pause = pick[time.Duration](c.trial, 0, 1, 8) * alone
	c.maxThink = c.pause + time.Millisecond
	if c.oneIn(4) {
		c.maxThink = pick(c.trial, 0, c.pause/4)
		c.set("max_think: %v", c.maxThink)
	}
	if c.oneIn(6) {
		c.set("speed: 2")
	}
	tasks := pick(c.trial, 1, 3, 8)
	add := pick(c.trial, c.addConversation, c.addConversation, c.addSession, c.addChat)
	for task := range tasks {
		add(task)
	}
	c.timeout = 300 * alone
	c.span = 8 * (alone + min(c.pause, c.maxThink))
	if c.oneIn(3) {
		c.shard(tasks)
	} else {
		c.keepAtWork(alone)
	}
	if c.oneIn(6) {
		c.set("repeats: 2")
	}
	if c.isHealthy && c.oneIn(2) {
		c.set("expect_cache: hit")
		c.set("cache_chunk: 16")
	}
	c.quoteAndLabel()
	c.score()
	if !c.isHealthy {
		c.addFaults()
	}
	return c
}

func (c *agentTrial) keepAtWork(alone time.Duration) {
	c.agents = pick(c.trial, 1, 2, 5, 12)
	c.set("concurrency: %d", c.agents)
	c.set("seed: %d", c.number+2)
	cycle := max(c.pace(2*c.agents).Latency, alone) + min(c.pause, c.maxThink)/2
	c.timeout = pick[time.Duration](c.trial, 20, 100) * cycle
	cycles := pick(c.trial, 1, 4, 12)
	if c.isHealthy {
		cycles = 12
	}
	c.span = time.Duration(cycles) * cycle
	switch c.random.IntN(3) {
	case 0:
		c.set("duration: %v", c.span)
		c.shard(c.agents)
	case 1:
		c.set("requests: %d", cycles*c.agents)
		if !c.isHealthy {
			c.shard(c.agents)
		}
	}
	c.warmUp(c.agents, cycle)
}

func (c *agentTrial) drawPause() float64 { return c.random.Float64() * c.pause.Seconds() }

// addSession adds Mooncake rows, each of which is appended to the last.
func (c *agentTrial) addSession(task int) {
	for turn := range 2 + c.random.IntN(5) {
		row := fmt.Sprintf(`{"session_id":"s%d","output_length":%d,`, task, c.output)
		if turn == 0 {
			c.file += row + fmt.Sprintf("\"input_length\":%d}\n", c.input)
		} else {
			c.file += row + fmt.Sprintf("\"input_length\":40,\"delay\":%.0f}\n", 1000*c.drawPause())
		}
		c.requests++
	}
}

// addChat adds Bailian's rows, on a schedule that the server can keep. All chats share a system prompt.
func (c *agentTrial) addChat(task int) {
	const blockTokens, systemBlocks = 16, 4
	if task == 0 {
		c.set("trace_unit: s")
	}
	gap := 4 * c.pace(1).Latency.Seconds()
	at := float64(task) * gap
	parent := -1
	for turn := range 2 + c.random.IntN(5) {
		ids := make([]int, c.input/blockTokens+3*turn)
		for i := range ids {
			ids[i] = i
			if i >= systemBlocks {
				ids[i] += 1000 * (task + 1)
			}
		}
		c.requests++
		line, _ := json.Marshal(jsonObject{
			"chat_id": c.requests, "parent_chat_id": parent, "timestamp": at, "turn": turn + 1, "type": "text",
			"input_length": len(ids) * blockTokens, "output_length": c.output, "hash_ids": ids,
		})
		c.file += string(line) + "\n"
		parent = c.requests
		at += gap + c.drawPause()
	}
	c.allowLongerPauses(4)
}

// allowLongerPauses is for a trace whose pauses also span so many requests.
func (c *agentTrial) allowLongerPauses(requests time.Duration) {
	if !slices.ContainsFunc(c.keys, func(key string) bool { return strings.HasPrefix(key, "max_think") }) {
		c.maxThink = c.pause + requests*c.pace(1).Latency + time.Millisecond
	}
}

// A conversationWriter makes up one of WEKA's conversations.
type conversationWriter struct {
	*agentTrial
	lastID int
}

type jsonObject = map[string]any

func (w *conversationWriter) grow(ids []int, blocks int) []int {
	ids = slices.Clone(ids)
	for range blocks {
		w.lastID++
		ids = append(ids, w.lastID)
	}
	return ids
}

// request moves the clock on to its end.
func (w *conversationWriter) request(clock *float64, ids []int) jsonObject {
	took := w.pace(1).Latency.Seconds()
	r := jsonObject{
		"type": "s", "t": *clock, "model": "m", "api_time": took, "hash_ids": ids,
		"in": len(ids)*agentBlock + w.random.IntN(agentBlock), "out": w.output/2 + w.random.IntN(w.output),
	}
	*clock += took
	w.requests++
	return r
}

// addConversation adds one whose context grows and now and then shrinks. Its sub-agents share a system prompt.
func (c *agentTrial) addConversation(task int) {
	w := &conversationWriter{agentTrial: c}
	context := w.grow(nil, c.input/agentBlock)
	system := w.grow(nil, 3)
	var requests []jsonObject
	clock := 0.0
	for turn := range 3 + c.random.IntN(6) {
		requests = append(requests, w.request(&clock, context))
		began := clock
		for child := range pick(c.trial, 0, 0, 0, 1, 2) {
			own, ids := began, w.grow(system, 2)
			inner := []jsonObject{w.request(&own, ids), w.request(&own, w.grow(ids, 1))}
			requests = append(requests, jsonObject{
				"type": "subagent", "t": began, "agent_id": fmt.Sprint(turn, "-", child), "subagent_type": "Explore",
				"status": "completed", "duration_ms": math.Floor(1000 * (own - began)), "models": []string{"m"},
				"requests": inner,
			})
			if c.pause > 0 && c.oneIn(2) {
				clock = own
			}
		}
		clock = max(clock, began+c.drawPause())
		if turn > 0 && c.oneIn(6) {
			context = context[:len(context)-1]
		}
		context = w.grow(context, 1+c.random.IntN(2))
	}
	line, _ := json.Marshal(jsonObject{
		"id": fmt.Sprint("t", task), "models": []string{"m"}, "block_size": agentBlock, "hash_id_scope": "local",
		"requests": requests,
	})
	c.file += string(line) + "\n"
	c.allowLongerPauses(3)
}

// agentRate returns the requests a second that the server ended in the windows. A window
// that ends with a count's last request has the others of its last step at its very edge.
func (a *audit) agentRate() span {
	rate, _ := a.inWindows()
	return exactly(rate).within(tolerance, float64(len(a.level.Cells))/a.level.WindowSeconds)
}

// checkTasks holds what was sent against the trace and the settings.
func (c *agentTrial) checkTasks(a *audit) {
	if c.agents == 0 && len(a.attempts) != c.requests*len(a.level.Cells) {
		a.t.Errorf("%d requests were sent, and the trace has %d", len(a.attempts), c.requests)
	}
	for _, r := range a.all {
		if r.AskedPromptTokens > 0 && r.truth.Prompt > 0 && r.truth.Prompt != r.AskedPromptTokens {
			a.t.Errorf("%s had %d tokens, want %d", r.ID, r.truth.Prompt, r.AskedPromptTokens)
		}
		if r.Pause > c.maxThink || r.Primer && (r.Phase != metrics.Warmup || r.AskedOutputTokens != 1) {
			a.t.Errorf("%s paused too long, or is a primer like no other: %+v", r.ID, r.Record)
		}
		if r.Lag() > 3*longestDelay && c.faults.Life != oracle.ClientStalls {
			a.t.Errorf("%s has a lag of %v, though the client was never late", r.ID, r.Lag())
		}
	}
	if c.agents > 0 {
		c.checkAtWork(a)
	}
	if c.faults.Cache == "" && c.faults.Usage == "" && c.faults.Life == "" && len(a.successes) == len(a.attempts) {
		c.checkSharing(a)
	}
}

// checkAtWork holds that no more tasks were under way than there are agents.
func (c *agentTrial) checkAtWork(a *audit) {
	type name struct {
		metrics.Cell
		task int
	}
	lives := map[name]metrics.Window{}
	for _, r := range a.all {
		key := name{r.Cell, *r.Conversation}
		life, isKnown := lives[key]
		if !isKnown || r.Due < life.Start {
			life.Start = r.Due
		}
		life.End = max(life.End, r.Sent+r.End)
		lives[key] = life
	}
	for _, life := range lives {
		underWay := 0
		for _, other := range lives {
			if other.Start <= life.Start && life.Start < other.End {
				underWay++
			}
		}
		if underWay > c.agents {
			a.t.Fatalf("%d tasks were under way at %v, with %d agents", underWay, life.Start, c.agents)
		}
	}
}

// checkSharing holds the reusable tokens against a cache that forgets nothing. It must have what
// was held, and can have had no more than was reusable, in this replay or in any before it.
func (c *agentTrial) checkSharing(a *audit) {
	const block = 16
	var cached, reusable int
	for _, r := range a.all {
		if r.Status != metrics.OK {
			continue
		}
		if r.truth.Cached <= *r.HeldTokens-block-oracle.Template {
			a.t.Errorf("%s had %d tokens cached, though its stream held %d", r.ID, r.truth.Cached, *r.HeldTokens)
		}
		cached += r.truth.Cached
		// The chat template is cached too, and is in no trace.
		reusable += *r.ReusableTokens + oracle.Template
	}
	if cached > reusable {
		a.t.Errorf("%d tokens were cached, and only %d were reusable", cached, reusable)
	}
}
