package metrics

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Figure names one number of a level, such as "ttft.p95" or "attainment".
type Figure struct {
	name       string
	latency    latency // empty for a rate or a share
	percentile float64 // 0 for the mean
}

// plainFigures are the figures that are not latencies.
var plainFigures = map[string]func(Summary) *float64{
	"requests_per_s":       func(s Summary) *float64 { return s.RequestsPerSecond },
	"output_tokens_per_s":  func(s Summary) *float64 { return s.OutputTokensPerSecond },
	"input_tokens_per_s":   func(s Summary) *float64 { return s.InputTokensPerSecond },
	"total_tokens_per_s":   func(s Summary) *float64 { return s.TotalTokensPerSecond },
	"goodput_per_s":        func(s Summary) *float64 { return s.GoodputPerSecond },
	"goodput_tokens_per_s": func(s Summary) *float64 { return s.GoodputTokensPerSecond },
	"attainment":           func(s Summary) *float64 { return s.Attainment },
	"cache_hit_ratio":      func(s Summary) *float64 { return s.CacheHitRatio },
	"error_rate": func(s Summary) *float64 {
		return ratio(float64(s.Requests.Failed), float64(s.Requests.OK+s.Requests.Failed))
	},
}

// ParseFigure reads a figure's name. A latency, in milliseconds, is ttft, tbt,
// tpot, e2e or lag, then a dot, then mean, max or a percentile such as p99.9.
// The rates are requests_per_s, output_tokens_per_s, input_tokens_per_s,
// total_tokens_per_s, goodput_per_s and goodput_tokens_per_s. The shares, from 0
// to 1, are attainment, error_rate and cache_hit_ratio.
func ParseFigure(name string) (Figure, error) {
	if plainFigures[name] != nil {
		return Figure{name: name}, nil
	}
	metric, stat, _ := strings.Cut(name, ".")
	f := Figure{name: name, latency: latency(metric)}
	known := slices.Contains([]latency{ttft, tbt, tpot, e2e, lag}, f.latency)
	switch stat {
	case "mean":
	case "max":
		f.percentile = 100
	default:
		var ok bool
		f.percentile, ok = parsePercentile(stat)
		known = known && ok
	}
	if !known {
		return Figure{}, fmt.Errorf("%q is not a figure; "+
			"use ttft, tbt, tpot, e2e or lag with .mean, .max or a percentile (ttft.p95), "+
			"or requests_per_s, output_tokens_per_s, input_tokens_per_s, total_tokens_per_s, "+
			"goodput_per_s, goodput_tokens_per_s, attainment, error_rate or cache_hit_ratio", name)
	}
	return f, nil
}

// String returns the figure's name.
func (f Figure) String() string { return f.name }

// Of returns the figure as a [Summary] of the tallies has it, if it exists.
func (f Figure) Of(tallies ...*Tally) (float64, bool) { return f.value(tallies, false) }

// Felt is like Of, but as users felt it: TTFT and E2E include lag, and failed
// requests rank as infinitely slow. TBT pools gaps, not requests, so it has one
// endless gap for each stream that began and then failed.
func (f Figure) Felt(tallies ...*Tally) (float64, bool) { return f.value(tallies, true) }

func (f Figure) value(tallies []*Tally, felt bool) (float64, bool) {
	if f.latency == "" {
		if pick := plainFigures[f.name]; pick != nil {
			if v := pick(summarizeCounts(tallies)); v != nil {
				return *v, true
			}
		}
		return 0, false
	}
	p := latencies(tallies, f.latency, felt)
	for _, t := range tallies {
		switch {
		case felt && f.latency == tbt:
			p.failures += t.brokenOff
		case felt:
			p.failures += t.counts.Failed
		}
	}
	switch {
	case p.n+p.failures == 0:
		return 0, false
	case f.percentile > 0:
		return p.percentile(f.percentile), true
	case p.failures > 0:
		return math.Inf(1), true
	}
	return p.sum / float64(p.n), true
}
