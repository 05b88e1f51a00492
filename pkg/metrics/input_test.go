package metrics

import (
	"math/rand/v2"
	"testing"
)

func TestInputRatesPoolAndIncludeCachedTokens(t *testing.T) {
	first := tallyOf("", Window{},
		success(0, 100).prompt(new(5000), nil).as(Warmup, OK),
		success(1000, 500, 1000).prompt(new(100), new(90)),
		failure(1000, 200).prompt(new(7000), nil))
	second := tallyOf("", Window{}, success(0, 1000, 3000).prompt(new(700), nil))
	s := Summarize(first, second)
	checkFigure(t, "input tokens/s", s.InputTokensPerSecond, 800.0/4)
	checkFigure(t, "total tokens/s", s.TotalTokensPerSecond, 804.0/4)
}

func TestATimedWindowCountsThePromptsWhoseFirstChunkItHolds(t *testing.T) {
	s := Summarize(tallyOf("", Window{Start: 1000 * milli, End: 3000 * milli},
		success(0, 900, 1500).prompt(new(9000), nil).as(Warmup, OK),
		success(0, 1100, 1500).prompt(new(100), nil).as(Warmup, OK),
		success(1000, 500, 5000).prompt(new(300), nil),
		// It has no usage, so it counts as long as the others.
		success(500, 1000).as(Warmup, Cancelled),
		success(2900, 200).prompt(new(9000), nil)))
	checkFigure(t, "input tokens/s", s.InputTokensPerSecond, (100+300+200)/2.0)
}

func TestPromptsOfManyLengthsGiveTheRateOfPrefill(t *testing.T) {
	// The server reads 10 tokens a millisecond, one prompt at a time.
	const slots, rate = 8, 10_000
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		took := make([]int, 10*slots)
		for i := range took {
			took[i] = 1 + int(100*random.ExpFloat64())
		}
		records := serial(slots, took...)
		for i, r := range records {
			r.PromptTokens = new(10 * took[i])
		}
		got := Summarize(loopOf(slots, slots, records)).InputTokensPerSecond
		if apart(*got, rate) > 0.01 {
			t.Errorf("seed %d: got %.0f input tokens/s, want %d", seed, *got, rate)
		}
	}
}

func TestTheEdgesOfAWindowDoNotMoveTheInputRate(t *testing.T) {
	// Four slots in lock step take a second each. The window holds 10 ends of a batch, and 11 first chunks.
	window := Window{Start: 2050 * milli, End: 12_150 * milli}
	tally := NewLoopTally(SLO{}, window, 4)
	for i := range 4 * 15 {
		tally.Add(success(1000*(i/4), 100, 1000).prompt(new(50), nil))
	}
	checkFigure(t, "input tokens/s", Summarize(tally).InputTokensPerSecond, 200)
}
