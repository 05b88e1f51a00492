package recovery

import (
	"slices"
	"testing"
	"time"

	"loadgen/internal/scenario"
)

func parse(t *testing.T, text string) scenario.Stages {
	t.Helper()
	stages, err := scenario.ParseStages(text)
	if err != nil {
		t.Fatal(err)
	}
	return stages
}

func TestSpikes(t *testing.T) {
	for text, want := range map[string][]Spike{
		"5@1s":                                 nil,
		"5@1s,60@1s":                           nil,
		"5@1s,0@1s,5@1s":                       nil,
		"5-60@1s,60-5@1s":                      nil,
		"5@1s,60@1s,5-20@1s":                   {{1, 1}},
		"5@1s,60@1s,10-5@1s":                   {{1, 1}},
		"60@1s,5@1s":                           {{0, 0}},
		"5@1s,5-60@1s,60@1s,60-5@1s,5@1s":      {{1, 3}},
		"5@1s,20@1s,60@1s,30@1s,5@1s":          {{2, 2}},
		"2@1s,5@1s,20@1s,60@1s,5@1s":           {{2, 3}},
		"5@1s,60@1s,5@1s,30@1s,0@1s,0-9@1s":    {{1, 1}, {3, 3}},
		"5@1s,60@1s,60@1s,50@1s,60@1s,5@1000s": {{1, 2}, {4, 4}},
	} {
		if got := Spikes(parse(t, text)); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

// Each case changes the requests after a spike, which come ten a second for 30 s and are as quick as those before it.
func TestMeasure(t *testing.T) {
	slowIf := func(r *Request, condition bool) {
		if condition {
			r.Wait = 5 * time.Second
		}
	}
	for name, c := range map[string]struct {
		change  func(i int, r *Request)
		seconds float64
		atLeast bool
	}{
		"at once":       {func(int, *Request) {}, 0, false},
		"a drain":       {func(i int, r *Request) { slowIf(r, i < 50) }, 5, false},
		"stray slow":    {func(i int, r *Request) { slowIf(r, i < 50 || i == 60 || i >= 200 && i < 204) }, 5, false},
		"stray fast":    {func(i int, r *Request) { slowIf(r, i < 50 && i%10 > 2) }, 5, false},
		"a relapse":     {func(i int, r *Request) { slowIf(r, i < 50 || i >= 170 && i < 200) }, 20, false},
		"too near":      {func(i int, r *Request) { slowIf(r, i < 291) }, 29, true},
		"slow tokens":   {func(i int, r *Request) { r.PerToken <<= min(max(80-i, 0), 1) }, 8, false},
		"one failure":   {func(i int, r *Request) { r.Failed = i == 150 }, 0, false},
		"some failures": {func(i int, r *Request) { r.Failed = i < 100 && i%4 == 3 }, 10, false},
		"lasting ones":  {func(i int, r *Request) { r.Failed = i%10 == 0 && i <= 260 }, 26, true},
		"a dead server": {func(_ int, r *Request) { r.Failed = true }, 29.9, true},
	} {
		var requests []Request
		for i := range 450 {
			due := time.Duration(i) * 100 * time.Millisecond
			r := Request{Due: due, End: due + time.Second, Wait: 100 * time.Millisecond, PerToken: 20 * time.Millisecond}
			if i >= 150 {
				c.change(i-150, &r)
			}
			requests = append(requests, r)
		}
		slices.Reverse(requests)
		got := Measure(parse(t, "10@10s,50@5s,10@30s"), requests, Goal{})[0]
		if got.Time.Seconds() != c.seconds || got.AtLeast != c.atLeast || got.Unknown != "" {
			t.Errorf("%s: got %+v, want %g s, a lower bound: %v", name, got, c.seconds, c.atLeast)
		}
	}
}
