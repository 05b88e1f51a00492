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
func odds(first metrics.TokenID, logprobs ...float32) metrics.Odds {
	o := metrics.Odds{Token: first, Logprobs: logprobs}
	for i := range logprobs {
		o.Candidates = append(o.Candidates, first+metrics.TokenID(i))
	}
	return o
}

func TestDistance(t *testing.T) {
	type reply = []metrics.Odds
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

// judged reads each of 8 sessions twice, on a server whose batch adds the given noise.
func judged(noise float64, read func(session, reading int) *metrics.Answer) Verdict {
	c := Check{Method: rundir.ByLogprobs, Test: &rundir.NoiseTest{Batch: 8}}
	origin := new(Origin)
	for i := range 20 {
		origin.Alone = append(origin.Alone, rundir.Trial{Index: i, Answer: answer(100+i, 0, 0)})
		c.Test.Batched = append(c.Test.Batched, rundir.Trial{Index: i, Answer: answer(100+i, noise, 0)})
	}
	var cold []Reference
	for session := range 8 {
		cold = append(cold, origin.Refer(answer(session, 0, 0)))
	}
	for i := range 16 {
		c.Add(Subject{Session: new(i % 8)}, read(i%8, i/8), cold[i%8])
	}
	return c.Judge(8)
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
		"every session a little wrong":   {noise: 0.001, shift: 0.1, wrong: 16},
		"new nonsense at every reading":  {noise: 0.001, shift: 1, isNewEachTime: true, wrong: 16},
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
