package workload

import (
	"slices"
	"testing"
	"time"

	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
)

// steps returns the times of the tokens from first to last, where token i comes after i times 10 ms.
func steps(first, last int) (times []time.Duration) {
	for i := first; i <= last; i++ {
		times = append(times, time.Duration(i)*10*ms)
	}
	return times
}

func TestEveryTokenGetsItsTime(t *testing.T) {
	const lastToken = 1000 * ms
	everyFourth := slices.DeleteFunc(steps(1, 97), func(at time.Duration) bool { return at/(10*ms)%4 != 1 })
	var inTens []time.Duration
	for i := 10; i <= 100; i += 10 {
		inTens = append(inTens, steps(i, i)...)
	}
	for _, tt := range []struct {
		name   string
		result stream.Result
		// Each reply has 100 tokens. A tpot of 0 stands for none.
		tpot, e2e      time.Duration
		early, guessed int
	}{
		{
			name:   "hidden reasoning",
			result: stream.Result{Chunks: steps(91, 100), TextTokens: 10, Usage: stream.Usage{ReasoningTokens: 90}},
			tpot:   10 * ms, e2e: lastToken, early: 90,
		},
		{
			name:   "reasoning that came as text",
			result: stream.Result{Chunks: steps(1, 100), TextTokens: 100, Usage: stream.Usage{ReasoningTokens: 90}},
			tpot:   10 * ms, e2e: lastToken,
		},
		{
			name: "hidden reasoning after a first scrap of text",
			result: stream.Result{
				Chunks: append(steps(1, 1), steps(82, 100)...), TextTokens: 20, Usage: stream.Usage{ReasoningTokens: 80},
			},
			tpot: 10 * ms, e2e: lastToken,
		},
		{
			name: "hidden reasoning on both sides of it",
			result: stream.Result{
				Chunks: append(steps(41, 41), steps(82, 100)...), TextTokens: 20, Usage: stream.Usage{ReasoningTokens: 80},
			},
			tpot: 10 * ms, e2e: lastToken, early: 40, guessed: 80,
		},
		{
			name: "a summary of the reasoning",
			result: stream.Result{
				Chunks: steps(60, 100), ReasoningChunks: 1, ReasoningTextTokens: 10, TextTokens: 110,
				Usage: stream.Usage{ReasoningTokens: 60},
			},
			tpot: 10 * ms, e2e: lastToken, early: 59,
		},
		{
			name:   "hidden behind long words",
			result: stream.Result{Chunks: steps(36, 100), TextTokens: 150, LikelyTextTokens: 65, FirstTextTokens: 1},
			tpot:   10 * ms, e2e: lastToken, early: 35, guessed: 35,
		},
		{
			name: "words of several tokens, with no time to hide any",
			result: stream.Result{
				Chunks: append(everyFourth, lastToken), TextTokens: 100, LikelyTextTokens: 26, FirstTextTokens: 1,
			},
			tpot: 10 * ms, e2e: lastToken,
		},
		{
			name:   "a late finish, though the text could hold all",
			result: stream.Result{Chunks: steps(1, 25), TextTokens: 150, Finished: lastToken},
			tpot:   10 * ms, e2e: lastToken, guessed: 75,
		},
		{
			name:   "ten tokens in every chunk",
			result: stream.Result{Chunks: inTens, TextTokens: 230, FirstTextTokens: 27},
			tpot:   10 * ms, e2e: lastToken, early: 9,
		},
		{
			name:   "hidden and not declared",
			result: stream.Result{Chunks: steps(91, 100), TextTokens: 10, Finished: lastToken},
			tpot:   10 * ms, e2e: lastToken, early: 90, guessed: 90,
		},
		{
			name:   "no text at the end",
			result: stream.Result{Chunks: steps(1, 10), Blanks: steps(11, 100), TextTokens: 10},
			tpot:   10 * ms, e2e: lastToken,
		},
		{
			name:   "no text at the start",
			result: stream.Result{Blanks: steps(1, 90), Chunks: steps(91, 100), TextTokens: 10},
			tpot:   10 * ms, e2e: lastToken, early: 90,
		},
		{
			name:   "no event at the end",
			result: stream.Result{Chunks: steps(1, 10), TextTokens: 10, Finished: lastToken},
			tpot:   10 * ms, e2e: lastToken, guessed: 90,
		},
		{
			name:   "the end of text is the finish",
			result: stream.Result{Chunks: steps(1, 99), TextTokens: 130, Finished: lastToken},
			tpot:   10 * ms, e2e: lastToken,
		},
		{
			name:   "a parser holds the start back",
			result: stream.Result{Chunks: steps(50, 100), TextTokens: 100, FirstTextTokens: 50},
			tpot:   10 * ms, e2e: lastToken, early: 49, guessed: 49,
		},
		{
			name:   "one chunk",
			result: stream.Result{Chunks: steps(100, 100), TextTokens: 120, FirstTextTokens: 120},
			e2e:    lastToken, early: 99,
		},
		{
			name: "several tokens a chunk, with keep-alives",
			result: stream.Result{
				Chunks: append(everyFourth, lastToken), Blanks: []time.Duration{2 * ms, 4 * ms, 15 * ms},
				TextTokens: 130, FirstTextTokens: 1,
			},
			tpot: 10 * ms, e2e: lastToken,
		},
	} {
		tt.result.Usage.OutputTokens = 100
		r := new(level).record(new(task), &tt.result)
		tpot, _ := r.TPOT()
		e2e, _ := r.E2E()
		if tpot != tt.tpot || e2e != tt.e2e || r.EarlyTokens != tt.early || r.GuessedTokens != tt.guessed {
			t.Errorf("%s: TPOT %v, E2E %v, %d early and %d guessed; want %v, %v, %d and %d",
				tt.name, tpot, e2e, r.EarlyTokens, r.GuessedTokens, tt.tpot, tt.e2e, tt.early, tt.guessed)
		}
	}
}

func TestKeepAlivesHideNoStall(t *testing.T) {
	var blanks []time.Duration
	for i := 55; i < 145; i += 10 {
		blanks = append(blanks, steps(i, i)...)
	}
	// Of 100 tokens, 90 have a chunk. If the text has no more than that, the blanks may as well be tokens.
	for text, want := range map[int]struct{ chunks, slowBlanks int }{100: {90, 0}, 90: {99, 9}} {
		result := stream.Result{
			Chunks: append(steps(1, 45), steps(145, 189)...), Blanks: blanks,
			TextTokens: text, Usage: stream.Usage{OutputTokens: 100},
		}
		if r := new(level).record(new(task), &result); len(r.Chunks) != want.chunks || r.SlowBlanks != want.slowBlanks {
			t.Errorf("text of %d tokens: %d chunks and %d slow blanks, want %v", text, len(r.Chunks), r.SlowBlanks, want)
		}
	}
}

func TestRunningCountsFollowTheBlanks(t *testing.T) {
	result := stream.Result{
		Chunks: []time.Duration{1, 3}, ChunkTokens: []int{1, 2}, Blanks: []time.Duration{2, 4},
		TextTokens: 2, Usage: stream.Usage{OutputTokens: 4},
	}
	r := new(level).record(new(task), &result)
	if !slices.Equal(r.ChunkTokens, []int{1, 1, 1, 1}) || r.BlankChunks != 2 {
		t.Errorf("got counts %v and %d blank chunks, want four ones and 2", r.ChunkTokens, r.BlankChunks)
	}
}

func TestAPaceThatCannotBeMeasuredIsNotMet(t *testing.T) {
	for _, limit := range []string{"tpot=1h", "tbt=1h", "tbt.p50=1h"} {
		slo, _ := metrics.ParseSLO(limit)
		for tokens, want := range map[int]bool{1: true, 2: true, 100: false} {
			r := &metrics.Record{Status: metrics.OK, FinishReason: "stop", Chunks: steps(1, 1), OutputTokens: tokens}
			if slo.Met(r) != want {
				t.Errorf("%s with %d tokens in one chunk: met is %v", limit, tokens, !want)
			}
		}
	}
}
