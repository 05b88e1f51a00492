package integrity

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"loadgen/internal/rundir"
	"loadgen/pkg/metrics"
)

// odds lists candidates from the given one up, of which the first is chosen.
func odds(first metrics.TokenID, logprobs ...float32) metrics.TokenOdds {
	o := metrics.TokenOdds{Token: first, Logprobs: logprobs}
	for i := range logprobs {
		o.Candidates = append(o.Candidates, first+metrics.TokenID(i))
	}
	return o
}

func TestDistance(t *testing.T) {
	type reply = []metrics.TokenOdds
	sampledOther := odds(1, -1, -2)
	sampledOther.Token = 2
	swappedLast := odds(1, -1, -2)
	swappedLast.Candidates[1] = 9
	for name, tt := range map[string]struct {
		a, b reply
		want float64
	}{
		"a certain token's runners-up": {reply{odds(1, 0, -20)}, reply{odds(1, 0, -22)}, math.Sqrt2},
		"a later token":                {reply{odds(1, 0), odds(5, -1)}, reply{odds(1, 0), odds(5, -3)}, math.Sqrt2},
		"a tie for the last place":     {reply{odds(1, -1, -2)}, reply{swappedLast}, 0},
		"no token in common":           {reply{odds(1, -1)}, reply{odds(5, -3)}, math.Sqrt2},
		"replies that part":            {reply{odds(1, -1, -2), odds(5, -1)}, reply{sampledOther, odds(7, -9)}, 0},
		"a dropped think tag": {
			reply{odds(9, 0, -20), odds(1, -1, -2), odds(5, -1)}, reply{odds(1, -1, -2), odds(5, -1)}, 0,
		},
	} {
		a, b := &metrics.Answer{Tokens: tt.a}, &metrics.Answer{Tokens: tt.b}
		there, _ := distance(a, b)
		back, isKnown := distance(b, a)
		if !isKnown || math.Abs(there-tt.want) > 1e-6 || there != back {
			t.Errorf("%s: got %g and %g, want %g", name, there, back, tt.want)
		}
	}
	torn := &metrics.Answer{Tokens: reply{{Candidates: []metrics.TokenID{1, 2}, Logprobs: []float32{-1}}}}
	if _, isKnown := distance(torn, torn); isKnown {
		t.Error("odds that lack a value were compared")
	}
}

// answer has odds that differ by about 1 from prompt to prompt. It adds noise of the given size, drawn from the seed.
func answer(prompt int, size float64, seed int) *metrics.Answer {
	own := rand.New(rand.NewPCG(uint64(prompt), 1))
	noise := rand.New(rand.NewPCG(uint64(prompt), uint64(seed)+2))
	a := &metrics.Answer{Prompt: fmt.Sprint(prompt)}
	for range 4 {
		logprobs := make([]float32, 5)
		for i := range logprobs {
			logprobs[i] = float32(-5 + own.NormFloat64()/math.Sqrt2 + size*noise.NormFloat64())
		}
		a.Tokens = append(a.Tokens, odds(1, logprobs...))
	}
	return a
}

// reads are those of 8 sessions, each once in a wave, on a server whose batch adds the given noise to short prompts.
type reads struct {
	noise  float64
	waves  int
	tokens func(session int) int
	answer func(session, reading int) *metrics.Answer
}

// judged reads sessions of unknown length twice.
func judged(noise float64, read func(session, reading int) *metrics.Answer) Verdict {
	return reads{noise, 2, func(int) int { return 0 }, read}.judge()
}

// judge returns the verdict on the last wave.
func (r reads) judge() Verdict {
	var checks []*Check
	for wave := range r.waves {
		checks = append(checks, r.check(wave))
	}
	return checks[r.waves-1].Judge(8, Scatter(checks))
}

func (r reads) check(wave int) *Check {
	c := Check{Method: rundir.ByLogprobs, Test: &rundir.NoiseTest{Batch: 8}}
	origin := new(Origin)
	for i := range 20 {
		origin.Alone = append(origin.Alone, rundir.Trial{Index: i, Answer: answer(100+i, 0, 0)})
		c.Test.Batched = append(c.Test.Batched, rundir.Trial{Index: i, Answer: answer(100+i, r.noise, 0)})
	}
	var cold []Reference
	for session := range 8 {
		cold = append(cold, origin.Refer(answer(session, 0, 0)))
	}
	for i := range 8 {
		c.Add(Subject{Session: new(i), Tokens: r.tokens(i)}, r.answer(i, wave), cold[i])
	}
	return &c
}

func TestLongPromptsMayBeNoisier(t *testing.T) {
	all := func(size float64) []float64 { return slices.Repeat([]float64{size}, 8) }
	long := slices.Repeat([]int{30000}, 8)
	short := slices.Repeat([]int{600}, 8)
	for name, tt := range map[string]struct {
		waves  int
		tokens []int
		shifts []float64
		wrong  int
		drifts bool
	}{
		"one wave cannot tell":        {1, long, all(0.3), 0, true},
		"two waves show noise":        {2, long, all(0.3), 0, false},
		"too much for the length":     {1, short, all(0.3), 8, false},
		"too much, but new each time": {2, short, all(0.3), 0, true},
		"all as far as other prompts": {2, long, all(1), 8, false},
		"one stands out":              {2, long, append(all(0.1)[1:], 1), 1, false},
		"some are spared":             {1, short, append(all(0.15)[2:], 0, 0), 6, false},
		"one is far longer":           {1, append(slices.Clone(short[1:]), 30000), append(all(0.02)[1:], 0.2), 0, true},
	} {
		v := reads{
			noise: 0.015, waves: tt.waves,
			tokens: func(session int) int { return tt.tokens[session] },
			answer: func(session, reading int) *metrics.Answer { return answer(session, tt.shifts[session], reading) },
		}.judge()
		if len(v.Wrong) != tt.wrong || v.Drift > 0 != tt.drifts {
			t.Errorf("%s: got %+v", name, v)
		}
	}
}

func TestWhatPassesForNoise(t *testing.T) {
	for name, tt := range map[string]struct {
		noise, shift       float64
		isNewEachTime      bool
		wrong              int
		drifts, lacksPower bool
	}{
		"the tested noise":               {noise: 0.05, shift: 0.05, isNewEachTime: true},
		"twice that":                     {noise: 0.05, shift: 0.1},
		"every session a little wrong":   {noise: 0.001, shift: 0.1, drifts: true},
		"every session clearly wrong":    {noise: 0.001, shift: 0.3, wrong: 8},
		"new nonsense at every reading":  {noise: 0.001, shift: 1, isNewEachTime: true, wrong: 8},
		"a slightly lossy cache":         {noise: 0.001, shift: 0.02, drifts: true},
		"noise that only long hits have": {noise: 0.001, shift: 0.1, isNewEachTime: true, drifts: true},
		"noise as large as a session":    {noise: 1, shift: 1, isNewEachTime: true, lacksPower: true},
	} {
		v := judged(tt.noise, func(session, reading int) *metrics.Answer {
			if !tt.isNewEachTime {
				reading = 0
			}
			return answer(session, tt.shift, reading)
		})
		if len(v.Wrong) != tt.wrong || v.Drift > 0 != tt.drifts || v.Power < 0.5 != tt.lacksPower {
			t.Errorf("%s: got %+v", name, v)
		}
	}
}

func TestOneBadReadingIsNamed(t *testing.T) {
	v := judged(0.02, func(session, reading int) *metrics.Answer {
		if session == 3 && reading == 1 {
			return answer(session, 0.2, reading)
		}
		return answer(session, 0.02, reading)
	})
	if len(v.Wrong) != 1 || *v.Wrong[0].Session != 3 {
		t.Errorf("got %+v, want one hit of session 3", v)
	}
}

func TestTheGridOf16BitLogitsIsFound(t *testing.T) {
	steps := []float64{stepOf([]float32{-0.3, -1.425, -2.55}), stepOf([]float32{-0.3, -1.41, -2.55})}
	if !slices.Equal(steps, []float64{0.125, 0}) {
		t.Errorf("got %v, want 0.125 and none", steps)
	}
}

func TestChanceOfFlips(t *testing.T) {
	// With no flip in 20, the next prompt flips with a chance of 1 in 22, and then the one after with 2 in 23.
	for _, tt := range []struct {
		k, n int
		want float64
	}{{0, 4, 1}, {1, 1, 1.0 / 22}, {2, 2, 2.0 / (22 * 23)}} {
		if got := chanceOf(tt.k, tt.n, 0, 20); math.Abs(got-tt.want) > 1e-9 {
			t.Errorf("%d of %d: got %g, want %g", tt.k, tt.n, got, tt.want)
		}
	}
}

// vLLM puts the sampled token first, and drops the last of the likeliest to make room for it.
func TestAnUnlikelySampleIsNoDifference(t *testing.T) {
	sampled := func(tokens []metrics.TokenID, logprobs ...float32) *metrics.Answer {
		return &metrics.Answer{Tokens: []metrics.TokenOdds{{Token: tokens[0], Candidates: tokens, Logprobs: logprobs}}}
	}
	likely := sampled([]metrics.TokenID{2, 1, 3, 4, 5}, -2.04, -1.96, -2.5, -3.35, -3.55)
	unlikely := sampled([]metrics.TokenID{9, 1, 2, 3, 4}, -6.55, -1.96, -2.04, -2.5, -3.35)
	for _, pair := range [][2]*metrics.Answer{{likely, unlikely}, {unlikely, likely}} {
		if got, found := distance(pair[0], pair[1]); got != 0 || !found {
			t.Errorf("two samples from the same odds are %v apart", got)
		}
	}
}
