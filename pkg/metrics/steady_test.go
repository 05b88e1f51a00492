package metrics

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func loopOf(slots, warmup int, records []*Record) *Tally {
	tally := NewLoopTally(SLO{}, Window{}, slots)
	for i, r := range records {
		if i < warmup {
			r.Phase = Warmup
		}
		tally.Add(r)
	}
	return tally
}

// trueRates counts what arrives in the middle of a loop so long that its edges do not matter.
func trueRates(server model, slots int) (requests, tokens float64) {
	records := server(slots, 600*slots)
	tally := NewTally(SLO{}, Window{Start: records[20*slots].Sent, End: records[580*slots].Sent})
	for _, r := range records {
		tally.Add(r)
	}
	s := Summarize(tally)
	return *s.RequestsPerSecond, *s.OutputTokensPerSecond
}

func within3Percent(got *float64, want float64) bool { return math.Abs(*got/want-1) <= 0.03 }

func TestACountedLoopHasTheServersSteadyRate(t *testing.T) {
	lockStep, fewSlots := gpuEngine(1000, 16), gpuEngine(1000, 32)
	lockStep.prefillFirst, lockStep.budget = true, math.MaxInt
	fewSlots.maxBatch = 3
	for name, server := range map[string]model{
		"one prompt at a time":             workers(1, 100*milli, 2*milli, 3),
		"one prompt at a time, one token":  workers(1, 100*milli, 0, 1),
		"three prompts at a time":          workers(3, 100*milli, 2*milli, 3),
		"lock step":                        workers(99, 20*milli, 20*milli, 10),
		"lock step, nearly all prefill":    workers(99, 200*milli, milli, 2),
		"lock step, slower when full":      lockStep.play,
		"serial prefill, parallel decode":  workers(1, 30*milli, 20*milli, 10),
		"several prompts in a step":        cpuEngine(600, 2).play,
		"a prompt in a step":               cpuEngine(2000, 16).play,
		"several steps for a prompt":       gpuEngine(30_000, 64).play,
		"decoding stalled by each prefill": cpuEngine(300, 24).play,
		"mostly decoding":                  gpuEngine(1000, 32).play,
		"a batch limit":                    fewSlots.play,
	} {
		for _, slots := range []int{2, 4, 5, 8, 16} {
			requests, tokens := trueRates(server, slots)
			for _, measured := range []int{max(2*slots, 16), 3*slots + 7, max(8*slots, 20)} {
				for _, warmup := range []int{0, 3, slots} {
					tally := loopOf(slots, warmup, server(slots, warmup+measured))
					s := Summarize(tally)
					if !within3Percent(s.RequestsPerSecond, requests) || !within3Percent(s.OutputTokensPerSecond, tokens) || !within3Percent(s.GoodputPerSecond, requests) {
						t.Errorf("%s, %d slots, %d+%d requests: got %.3f requests/s and %.3f tokens/s, want %.3f and %.3f",
							name, slots, warmup, measured, *s.RequestsPerSecond, *s.OutputTokensPerSecond, requests, tokens)
					}
					if warmup+measured >= 3*slots && !tally.Steady() {
						t.Errorf("%s, %d slots, %d+%d requests: not steady", name, slots, warmup, measured)
					}
				}
			}
		}
	}
}

func TestRepliesOfManyLengthsGiveTheSteadyTokenRate(t *testing.T) {
	const slots = 16
	for seed := range uint64(10) {
		server := gpuEngine(10, 0)
		server.output = func(index int) int {
			return 2 + int(60*rand.New(rand.NewPCG(seed, uint64(index))).ExpFloat64())
		}
		_, tokens := trueRates(server.play, slots)
		s := Summarize(loopOf(slots, slots, server.play(slots, 9*slots)))
		if !within3Percent(s.OutputTokensPerSecond, tokens) {
			t.Errorf("seed %d: got %.0f tokens/s, want %.0f", seed, *s.OutputTokensPerSecond, tokens)
		}
	}
}

// serial returns a loop against a server that answers one request at a time, each in the given milliseconds.
func serial(slots int, took ...int) (records []*Record) {
	ends := make([]int, slots)
	for _, d := range took {
		sent, end := ends[len(ends)-slots], ends[len(ends)-1]+d
		records = append(records, success(sent, end-sent))
		ends = append(ends, end)
	}
	return records
}

func TestASlowWarmupIsLeftOut(t *testing.T) {
	took := append(slices.Repeat([]int{300}, 4), slices.Repeat([]int{100}, 20)...)
	s := Summarize(loopOf(4, 4, serial(4, took...)))
	checkFigure(t, "requests/s", s.RequestsPerSecond, 10)
	checkFigure(t, "window", &s.WindowSeconds, 2)
}

func TestASlowWarmupIsLeftOutOfAShortLevel(t *testing.T) {
	for _, perSlot := range []int{2, 3} {
		took := append(slices.Repeat([]int{300}, 8), slices.Repeat([]int{100}, 8*perSlot)...)
		checkFigure(t, "serial requests/s", Summarize(loopOf(8, 8, serial(8, took...))).RequestsPerSecond, 10)

		// In lock step, the whole warm-up takes 900 ms, and each later batch 200 ms.
		records := slices.Repeat([]*Record{success(0, 900)}, 8)
		for i := range 8 * perSlot {
			records = append(records, success(900+200*(i/8), 200))
		}
		checkFigure(t, "lock-step requests/s", Summarize(loopOf(8, 8, records)).RequestsPerSecond, 40)
	}
}

func TestOneSlotCountsThePausesOfWholeConversations(t *testing.T) {
	// Two turns of 100 ms with a pause of 800 ms between them. The warm-up has the first turn and its pause.
	var records []*Record
	for i := range 10 {
		r := success(1000*(i/2)+900*(i%2), 100)
		r.Turn = new(i % 2)
		records = append(records, r)
	}
	checkFigure(t, "requests/s", Summarize(loopOf(1, 1, records)).RequestsPerSecond, 2)
}

func TestALoopsFailuresTakeTimeAndDeliverNothing(t *testing.T) {
	records := serial(4, slices.Repeat([]int{100}, 44)...)
	for i := 1; i < len(records); i += 2 {
		records[i].Status = "http_error"
	}
	checkFigure(t, "requests/s", Summarize(loopOf(4, 4, records)).RequestsPerSecond, 5)
}

func TestConversationsAreCountedInWholeCycles(t *testing.T) {
	// Two slots in lock step: a first turn of 700 ms, then two of 100 ms that hit the cache.
	tally, now := NewLoopTally(SLO{}, Window{}, 2), 0
	for i := range 10 {
		took := []int{700, 100, 100}[i%3]
		for range 2 {
			r := success(now, took)
			r.Turn = new(i % 3)
			tally.Add(r)
		}
		now += took
	}
	checkFigure(t, "requests/s", Summarize(tally).RequestsPerSecond, 6/0.9)
}

func TestAShardThatEndsEarlyEndsTheSteadyPart(t *testing.T) {
	tally := NewLoopTally(SLO{}, Window{}, 4)
	for shard, generations := range []int{4, 9} {
		for i := range 2 * generations {
			r := success(100*(i/2), 100)
			r.Shard = shard
			tally.Add(r)
		}
	}
	checkFigure(t, "requests/s", Summarize(tally).RequestsPerSecond, 40)
}

func TestALoopWithNoSteadyPartSaysSo(t *testing.T) {
	tally := loopOf(8, 2, serial(8, slices.Repeat([]int{100}, 10)...))
	checkFigure(t, "requests/s", Summarize(tally).RequestsPerSecond, 10)
	if tally.Steady() {
		t.Error("ten requests over eight slots are steady")
	}
}

func TestRepliesThatTookNoTimeGiveFiniteRates(t *testing.T) {
	s := Summarize(loopOf(2, 0, slices.Repeat([]*Record{{Phase: Measure, Status: OK, Chunks: []time.Duration{0}, OutputTokens: 1}}, 9)))
	if rate := s.RequestsPerSecond; rate != nil && (math.IsNaN(*rate) || math.IsInf(*rate, 0)) {
		t.Errorf("requests/s = %v", *rate)
	}
}
