package compare_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// A queue is a server with two places, whose model ends each reply after so many tokens.
type queue struct {
	tokens int
	gap    time.Duration
}

// An arrival says when a request is sent, given when the earlier ones ended.
type arrival func(ends []time.Duration) time.Duration

func inLoop(slots int) arrival {
	return func(ends []time.Duration) time.Duration {
		if len(ends) < slots {
			return 0
		}
		return ends[len(ends)-slots]
	}
}

const requestsInQueue = 200

// atRate spaces the requests evenly or, as a Poisson process does, at random.
func atRate(rate float64, isRandom bool) arrival {
	random := rand.New(rand.NewPCG(1, 1))
	seconds := make([]float64, requestsInQueue)
	for i := range seconds {
		seconds[i] = float64(i) / rate
		if isRandom {
			seconds[i] = random.Float64() * requestsInQueue / rate
		}
	}
	slices.Sort(seconds)
	return func(ends []time.Duration) time.Duration {
		return time.Duration(seconds[len(ends)] * float64(time.Second))
	}
}

func (q queue) run(t *testing.T, load string, sentAt arrival) *analysis.Run {
	const places = 2
	b := testkit.NewRunBuilder(t, "repeats: 3\nignore_eos: false\noutput_tokens: 200\n"+load)
	for repeat := range 3 {
		prefill := 10*ms + time.Duration(repeat)*10*time.Microsecond
		var ends []time.Duration
		b.Cell(metrics.Cell{Repeat: repeat}, testkit.Repeat(requestsInQueue, func(i int) metrics.Record {
			sent := sentAt(ends)
			admitted := sent
			if i >= places {
				admitted = max(sent, ends[i-places])
			}
			ends = append(ends, admitted+prefill+time.Duration(q.tokens-1)*q.gap)
			r := testkit.Success(sent, admitted+prefill-sent, q.gap, q.tokens)
			return testkit.EndedEarly(r, 200)
		}))
	}
	return b.Results()
}

func TestRepliesActOnGatesThroughQueues(t *testing.T) {
	const alone, crowded = "concurrency: 1", "concurrency: 8"
	const overloaded, busy, nearlyFull, idle = "rate: 17", "rate: 15", "rate: 14", "rate: 1"
	arrivals := map[string]arrival{
		alone:      inLoop(1),
		crowded:    inLoop(8),
		overloaded: atRate(17, false),
		busy:       atRate(15, false),
		nearlyFull: atRate(14, true),
		idle:       atRate(1, false),
	}
	base := queue{24, 5 * ms}
	shorter := queue{20, 5 * ms}
	for name, c := range map[string]struct {
		load      string
		candidate queue
		gate      string
		want      compare.Outcome
	}{
		"places come free sooner":        {crowded, shorter, "ttft.p50<=-10%", compare.Undecided},
		"which hides a slower server":    {crowded, queue{20, 6 * ms}, "ttft.p50<=+10%", compare.Undecided},
		"that equal lengths show":        {crowded, queue{24, 6 * ms}, "ttft.p50<=+10%", compare.Failed},
		"but explains no large gain":     {crowded, queue{20, 2 * ms}, "ttft.p50<=-10%", compare.Passed},
		"a backlog goes away":            {overloaded, shorter, "ttft.p50<=-50%", compare.Undecided},
		"a queue near its limit shrinks": {nearlyFull, shorter, "ttft.mean<=-40%", compare.Undecided},
		"a slower server's stays":        {busy, queue{27, 5500 * time.Microsecond}, "ttft.p50<=+10%", compare.Failed},
		"nothing waits at a low rate":    {idle, shorter, "ttft.p50<=+5%", compare.Passed},
		"a lone stream keeps its pace":   {alone, shorter, "output_tokens_per_s>=-5%", compare.Passed},
		"and a slower one shows":         {alone, queue{20, 6 * ms}, "output_tokens_per_s>=-5%", compare.Failed},
	} {
		sentAt := arrivals[c.load]
		got := judged(t, base.run(t, c.load, sentAt), c.candidate.run(t, c.load, sentAt), c.gate).Gates[0]
		if got.Outcome != c.want {
			t.Errorf("%s: %s, want %s: %s", name, got.Outcome, c.want, got.Message)
		}
		if c.want == compare.Undecided {
			testkit.Contains(t, got.Message, "which is other work")
		}
	}
}

// unqueued returns a run in which every reply starts after the same time, and pauses after its first token.
func unqueued(t *testing.T, load string, sentAt arrival, tokens int, ttft, pause time.Duration) *analysis.Run {
	b := testkit.NewRunBuilder(t, "repeats: 3\nignore_eos: false\noutput_tokens: 200\n"+load)
	for repeat := range 3 {
		var ends []time.Duration
		b.Cell(metrics.Cell{Repeat: repeat}, testkit.Repeat(requestsInQueue, func(int) metrics.Record {
			r := testkit.Success(sentAt(ends), ttft+time.Duration(repeat)*10*time.Microsecond, 10*ms, tokens)
			for i := 1; i < tokens; i++ {
				r.Chunks[i] += pause
			}
			r.End += pause
			r = testkit.EndedEarly(r, 200)
			ends = append(ends, r.Sent+r.End)
			return r
		}))
	}
	return b.Results()
}

func TestASteadyTTFTIsNoQueue(t *testing.T) {
	base := unqueued(t, "rate: 50", atRate(50, true), 40, 200*ms, 0)
	slower := unqueued(t, "rate: 50", atRate(50, true), 42, 400*ms, 0)
	if got := judged(t, base, slower, "ttft.p50<=+10%").Gates[0]; got.Outcome != compare.Failed {
		t.Errorf("%s: %s", got.Outcome, got.Message)
	}
}

func TestAPauseInEachReplyCostsShortOnesMore(t *testing.T) {
	base := unqueued(t, "concurrency: 1", inLoop(1), 40, 3*ms, 200*ms)
	shorter := unqueued(t, "concurrency: 1", inLoop(1), 28, 3*ms, 200*ms)
	got := judged(t, base, shorter, "output_tokens_per_s>=-5%").Gates[0]
	if got.Outcome != compare.Undecided {
		t.Errorf("%s: %s", got.Outcome, got.Message)
	}
	testkit.Contains(t, got.Message, "which is other work")
}
