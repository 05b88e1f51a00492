package workload

import (
	"math"
	"slices"
	"testing"
	"time"

	"loadgen/pkg/metrics"
)

func drawnPrompts(t *testing.T, turns, pauses string) Prompts {
	t.Helper()
	p := Prompts{Corpus: testCorpus(), Input: Fixed(100), TurnInput: Fixed(20), Output: Fixed(10)}
	var turnsErr, pausesErr error
	p.TurnCounts, turnsErr = ParseLengths(turns)
	p.Pauses, pausesErr = ParsePauses(pauses)
	if turnsErr != nil || pausesErr != nil {
		t.Fatal(turnsErr, pausesErr)
	}
	_, p.Turns = p.TurnCounts.Bounds()
	return p
}

// thinks returns the pause after each of a job's steps.
func thinks(job Job) (all []time.Duration) {
	for more := true; more; {
		step := job("reply")
		all = append(all, step.Think)
		more = step.More
	}
	return all
}

func TestDrawsDependOnlyOnTheSeedAndTheIndex(t *testing.T) {
	p := drawnPrompts(t, "uniform(2,30)", "lognormal(2s,3s)")
	other := p
	other.Name = "another target"
	for _, index := range []int{9, 0, 4} {
		got, want := thinks(other.Source()(index)), thinks(p.Source()(index))
		if !slices.Equal(got, want) || len(got) != p.TurnsOf(index) || got[0] == got[1] {
			t.Errorf("job %d of %d turns paused for %v, and elsewhere for %v", index, p.TurnsOf(index), got, want)
		}
	}
	other.Seed++
	if slices.Equal(thinks(other.Source()(0)), thinks(p.Source()(0))) {
		t.Error("another seed gave the same conversation")
	}
}

func TestAConversationEndsWithItsLastTurnThatFits(t *testing.T) {
	p := drawnPrompts(t, "uniform(50,60)", "0s")
	p.ContextLimit = 500
	// The first turn takes 110 of the 495 tokens, and each later one 46.
	if got := len(thinks(p.Source()(0))); got != 9 || p.TurnsOf(0) != 9 {
		t.Errorf("%d turns were sent and %d planned, want 9", got, p.TurnsOf(0))
	}
}

func TestSlotsThatJoinPartWayAreSteadyAtOnce(t *testing.T) {
	const slots = 400
	p := drawnPrompts(t, "uniform(1,39)", "uniform(0s,20s)")
	warmup := p
	warmup.PartWay = slots
	got := play(t, Options{
		Pacer: Slots(slots), Source: p.Source(), WarmupSource: warmup.Source(),
		Warmup: requests(slots), Measure: lasting(10 * time.Second),
	}, 0)

	var measured, turns float64
	for _, r := range got.records {
		switch {
		case r.Primer && (r.Phase != metrics.Warmup || *r.Turn != r.Skipped-1 || r.Idle != nil):
			t.Fatalf("a primer is %+v", r)
		case !r.Primer && *r.Turn > 0 && *r.Idle != r.Pause:
			t.Fatalf("turn %d was idle for %v after a pause of %v", *r.Turn, *r.Idle, r.Pause)
		case r.PromptTokens != nil && *r.PromptTokens != 10*(2**r.Turn+1):
			t.Fatalf("turn %d has %d messages", *r.Turn, *r.PromptTokens/10)
		case r.Phase == metrics.Measure:
			measured++
			turns += float64(*r.Turn)
		}
	}
	// In the long run the mean turn is E[L(L−1)] / 2E[L], and 19 of 20 requests wait for 10 s.
	const meanTurn, steady = 12.67, slots * 10 / 9.6
	if math.Abs(turns/measured/meanTurn-1) > 0.1 || math.Abs(measured/steady-1) > 0.1 {
		t.Errorf("the first 10 s had %.0f requests at a mean turn of %.1f, want %.0f and %.1f",
			measured, turns/measured, steady, meanTurn)
	}
}
