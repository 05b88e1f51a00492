package run

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/internal/analysis/compare"
	"loadgen/internal/scenario"
	"loadgen/internal/support/console"
	"loadgen/internal/support/sched"
	"loadgen/internal/testkit"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// A policy is what a tier does when it is full. The simulator has only the first.
type policy string

const (
	leastRecent policy = "the least recently used"
	oldest      policy = "the oldest"
	inBatches   policy = "a batch of the least recently used"
	nothing     policy = "nothing"
)

// A tier is a server whose cache holds so many whole prompts. A hit takes 100 ms, and a miss a second.
type tier struct {
	*fake
	room   int
	evicts policy
	// isSilent leaves the cached tokens out of its replies.
	isSilent bool

	lock sync.Mutex
	// held has the next to be evicted first.
	held []string
}

// tierTokens is the length of every prompt that a tier is sent.
const tierTokens = 600

func withTier(t *testing.T, room int, evicts policy, test func(t *testing.T, c *tier)) {
	synctest.Test(t, func(t *testing.T) { test(t, &tier{fake: newFake(t), room: room, evicts: evicts}) })
}

// fill leaves so many prompts of some earlier user in the tier.
func (c *tier) fill(prompts int) {
	for i := range prompts {
		c.store(fmt.Sprint(i))
	}
}

func (c *tier) lookUp(prompt string) (isHit bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.prompts = append(c.prompts, prompt)
	i := slices.Index(c.held, prompt)
	if i >= 0 && c.evicts != oldest {
		c.held = append(slices.Delete(c.held, i, i+1), prompt)
	}
	return i >= 0
}

func (c *tier) store(prompt string) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if slices.Contains(c.held, prompt) {
		return
	}
	c.held = append(c.held, prompt)
	switch {
	case len(c.held) <= c.room:
	case c.evicts == nothing:
		c.held = c.held[:c.room]
	case c.evicts == inBatches:
		c.held = c.held[len(c.held)/3+1:]
	default:
		c.held = c.held[1:]
	}
}

type tierServer struct {
	*fakeServer
	tier *tier
}

func (s tierServer) Senders() []workload.Sender { return []workload.Sender{s} }

func (s tierServer) Send(ctx context.Context, req stream.Request) stream.Result {
	if req.Ready != nil {
		req.Ready()
	}
	prompt := strings.Join(req.Messages[0].Content, "")
	latency, cached := time.Second, 0
	if s.tier.lookUp(prompt) {
		latency, cached = 100*time.Millisecond, tierTokens-1
	}
	result := stream.Result{Status: stream.Cancelled, Sent: time.Now()}
	if sched.Sleep(ctx, latency) {
		s.tier.store(prompt)
		result.Status = stream.OK
		result.Chunks = []time.Duration{latency}
		result.Usage = stream.Usage{PromptTokens: tierTokens, OutputTokens: 1}
		if !s.tier.isSilent {
			result.Usage.CachedTokens = &cached
		}
	}
	result.End = time.Since(result.Sent)
	return result
}

func (c *tier) start(ctx context.Context, in *scenario.Input) (Result, error) {
	c.t.Helper()
	w := c.world()
	w.servers = func(t *scenario.Target, _ *console.Console) (servers, error) {
		return tierServer{&fakeServer{c.fake, t.Name}, c}, nil
	}
	setup, err := newSetup(in, console.New(io.Discard), w)
	testkit.Must(c.t, err)
	return setup.Run(ctx, io.Discard)
}

func (c *tier) input(yaml string) *scenario.Input {
	if !strings.Contains(yaml, "prompt:") {
		yaml += fmt.Sprint("\ninput_tokens: ", tierTokens)
	}
	return testkit.Input(c.t, "output_tokens: 1\n"+yaml, "--out", c.dir)
}

func (c *tier) measure(yaml string) *compare.Findings {
	c.t.Helper()
	result, err := c.start(c.t.Context(), c.input(yaml))
	testkit.Must(c.t, err)
	return result.Findings
}
