//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A goal is a run of loadgen alone, and what to read from it.
type goal struct {
	name, flags string
	step        time.Duration
	output      int
	describe    func(t *trial, level gjson.Result) string
}

func megabytes(t *trial, _ gjson.Result) string { return fmt.Sprintf("%.0f MB", float64(t.memory)/1e6) }

func lag(_ *trial, level gjson.Result) string {
	return fmt.Sprintf("lag p50 %.3f ms, p99 %.3f ms, max %.2f ms", level.Get("lag_ms.p50").Num, level.Get("lag_ms.p99").Num, level.Get("lag_ms.max").Num)
}

var goals = []goal{
	{"20 waves of 32 30k-token requests", "--wave --concurrency 32 --repeats 20 --input-tokens 30k", step, 4, func(t *trial, level gjson.Result) string {
		var spreads []time.Duration
		for wave := range slices.Chunk(t.server.truths, 32) {
			byArrival := func(a, b *truth) int { return int(a.arrived - b.arrived) }
			spreads = append(spreads, time.Duration(slices.MaxFunc(wave, byArrival).arrived-slices.MinFunc(wave, byArrival).arrived))
		}
		return fmt.Sprintf("first to last arrival: median %s ms, worst %s ms; reported skew %.2f ms", percentile(spreads, 0.5), percentile(spreads, 1), level.Get("start_skew_ms").Num)
	}},
	{"1,000 requests/s for 10 s", "--rate 1000 --duration 10s --input-tokens 1k", step, 8, lag},
	{"16 slots of 128k-token prompts", "--concurrency 16 --duration 10s --input-tokens 128k", step, 25, func(t *trial, level gjson.Result) string {
		return fmt.Sprintf("%.2f of 16 in flight; %s", level.Get("mean_concurrency").Num, lag(t, level))
	}},
	{"10,000 streams, a token a second", "--concurrency 10000 --requests 10000 --warmup 0 --input-tokens 1k", time.Second, 20, func(t *trial, level gjson.Result) string {
		return fmt.Sprintf("peak of %d in flight; %s", level.Get("peak_concurrency").Int(), megabytes(t, level))
	}},
	{"20,000 requests of 8 tokens", "--concurrency 64 --requests 20000 --warmup 0 --input-tokens 30k", time.Millisecond, 8, megabytes},
	{"20,000 requests of 128 tokens", "--concurrency 64 --requests 20000 --warmup 0 --input-tokens 30k", time.Millisecond, 128, megabytes},
	{"a million requests, with the report", "--concurrency 32 --requests 1000000 --warmup 0 --input-tokens 100", time.Millisecond, 2, func(t *trial, level gjson.Result) string {
		page, _ := os.ReadFile(filepath.Join(t.dir, "run", "report.html"))
		return fmt.Sprintf("%s; report.html %d kB; %.0f requests/s", megabytes(t, level), len(page)/1000, level.Get("requests_per_s").Num)
	}},
}

func (s session) goals(ctx context.Context) error {
	fmt.Print("\n| loadgen alone | Result | Failed | Valid |\n|---|---|--:|---|\n")
	for _, g := range goals {
		if !s.only.MatchString("goal/" + g.name) {
			continue
		}
		t, err := s.newTrial(g.name, &server{step: g.step, want: g.output, quiet: !strings.Contains(g.flags, "--wave")})
		if err == nil {
			err = t.run(ctx, 10*time.Minute, func() []string {
				return append([]string{s.loadgen}, strings.Fields(fmt.Sprintf("run --out run --url 127.0.0.1:%d --output-tokens %d %s", t.server.port, g.output, g.flags))...)
			})
		}
		if err != nil {
			return err
		}
		level := parse(t.dir, "run", "summary.json").Get("levels.0")
		fmt.Printf("| %s | %s | %s | %s |\n", g.name, g.describe(t, level), level.Get("requests.failed"), level.Get("valid"))
	}
	return nil
}
