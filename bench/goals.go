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

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"
)

// goalTimeLimit is the longest that loadgen may take on one goal.
const goalTimeLimit = 10 * time.Minute

// A goal is a run of loadgen alone, and what to read from it.
type goal struct {
	name, flags string
	// step is the server's time between tokens, and output the tokens in each reply.
	step   time.Duration
	output int
	// needsTruths is set if describe reads the server's record of each request.
	needsTruths bool
	// describe words the result, given the first level of the run's summary.
	describe func(t *trial, level gjson.Result) string
}

var goals = []goal{
	{
		name:        "20 waves of 32 30k-token requests",
		flags:       "--wave --concurrency 32 --repeats 20 --input-tokens 30k",
		step:        stepTime,
		output:      4,
		needsTruths: true,
		describe:    describeWavesOf32,
	},
	{
		name:     "1,000 requests/s for 10 s",
		flags:    "--rate 1000 --duration 10s --input-tokens 1k",
		step:     stepTime,
		output:   8,
		describe: describeLag,
	},
	{
		name:   "16 slots of 128k-token prompts",
		flags:  "--concurrency 16 --duration 10s --input-tokens 128k",
		step:   stepTime,
		output: 25,
		describe: func(t *trial, level gjson.Result) string {
			return fmt.Sprintf("%.2f of 16 in flight; %s", level.Get("mean_concurrency").Num, describeLag(t, level))
		},
	},
	{
		name:   "10,000 streams, a token a second",
		flags:  "--concurrency 10000 --requests 10000 --warmup 0 --input-tokens 1k",
		step:   time.Second,
		output: 20,
		describe: func(t *trial, level gjson.Result) string {
			peak := level.Get("peak_concurrency").Int()
			return fmt.Sprintf("peak of %d in flight; %s", peak, describeMemory(t, level))
		},
	},
	{
		name:     "20,000 requests of 8 tokens",
		flags:    "--concurrency 64 --requests 20000 --warmup 0 --input-tokens 30k",
		step:     time.Millisecond,
		output:   8,
		describe: describeMemory,
	},
	{
		name:     "20,000 requests of 128 tokens",
		flags:    "--concurrency 64 --requests 20000 --warmup 0 --input-tokens 30k",
		step:     time.Millisecond,
		output:   128,
		describe: describeMemory,
	},
	{
		name:   "a million requests, with the report",
		flags:  "--concurrency 32 --requests 1000000 --warmup 0 --input-tokens 100",
		step:   time.Millisecond,
		output: 2,
		describe: func(t *trial, level gjson.Result) string {
			page, _ := os.ReadFile(filepath.Join(t.dir, "run", "report.html"))
			return fmt.Sprintf("%s; report.html %d kB; %.0f requests/s",
				describeMemory(t, level), len(page)/1000, level.Get("requests_per_s").Num)
		},
	},
}

func describeMemory(t *trial, _ gjson.Result) string {
	return fmt.Sprintf("%.0f MB", megabytes(t.peakMemory))
}

func describeLag(_ *trial, level gjson.Result) string {
	lag := level.Get("lag_ms")
	return fmt.Sprintf("lag p50 %.3f ms, p99 %.3f ms, max %.2f ms",
		lag.Get("p50").Num, lag.Get("p99").Num, lag.Get("max").Num)
}

// describeWavesOf32 sets how far apart each wave's requests really arrived against what loadgen says.
func describeWavesOf32(t *trial, level gjson.Result) string {
	var spreads []time.Duration
	for wave := range slices.Chunk(t.server.truths, 32) {
		var arrivals []int64
		for _, request := range wave {
			arrivals = append(arrivals, request.arrived)
		}
		spreads = append(spreads, time.Duration(slices.Max(arrivals)-slices.Min(arrivals)))
	}
	return fmt.Sprintf("first to last arrival: median %s ms, worst %s ms; reported skew %.2f ms",
		percentile(spreads, 0.5), percentile(spreads, 1), level.Get("start_skew_ms").Num)
}

// runGoals prints the table of goals.
func (b benchmark) runGoals(ctx context.Context) error {
	fmt.Print("\n| loadgen alone | Result | Failed | Valid |\n|---|---|--:|---|\n")
	for _, g := range goals {
		if !b.only.MatchString("goal/" + g.name) {
			continue
		}
		t, err := b.newTrial(g.name, &server{step: g.step, loadOutput: g.output, keepTruths: g.needsTruths})
		if err != nil {
			return err
		}
		if err := b.runLoadgen(ctx, t, g.flags); err != nil {
			return err
		}
		level := readJSON(t.dir, "run", "summary.json").Get("levels.0")
		fmt.Printf("| %s | %s | %s | %s |\n",
			g.name, g.describe(t, level), level.Get("requests.failed"), level.Get("valid"))
	}
	return nil
}

// A growth goal is met if its run takes less than these. The bytes limit both the peak memory and what is written.
const (
	growthCPULimit   = 15 * time.Second
	growthBytesLimit = 200e6
)

// A growthGoal is a run of many tiny parts, whose cost is nearly all loadgen's bookkeeping.
// It is also run at a quarter of its size, where a linear cost is about a quarter too.
type growthGoal struct {
	size int
	// parts says what size counts.
	parts string
	// flags returns the flags that make a run of so many parts.
	flags func(size int) string
}

var growthGoals = []growthGoal{
	{
		size:  1000,
		parts: "tiny levels",
		flags: func(size int) string {
			return "--concurrency " + strings.Join(slices.Repeat([]string{"1"}, size), ",")
		},
	},
	{
		size:  5000,
		parts: "repeats of a tiny level",
		flags: func(size int) string { return fmt.Sprintf("--concurrency 1 --repeats %d", size) },
	},
}

// requestsPerPart is the requests in each level or repeat of a growth goal.
const requestsPerPart = 2

func (g growthGoal) name(size int) string { return humanize.Comma(int64(size)) + " " + g.parts }

// runGrowthGoals prints the table of growth goals.
func (b benchmark) runGrowthGoals(ctx context.Context) error {
	fmt.Printf("\n| loadgen alone, start to exit | CPU (s) | Peak memory (MB) | Written (MB) "+
		"| Under %.0f s and %.0f MB |\n", growthCPULimit.Seconds(), megabytes(growthBytesLimit))
	fmt.Println("|---|--:|--:|--:|---|")
	for _, g := range growthGoals {
		if !b.only.MatchString("goal/" + g.name(g.size)) {
			continue
		}
		for _, size := range []int{g.size / 4, g.size} {
			if err := b.runGrowthGoal(ctx, g, size); err != nil {
				return err
			}
		}
	}
	return nil
}

// runGrowthGoal runs a goal at one size, and prints its row.
func (b benchmark) runGrowthGoal(ctx context.Context, g growthGoal, size int) error {
	t, err := b.newTrial(g.name(size), &server{step: time.Millisecond, loadOutput: 2})
	if err != nil {
		return err
	}
	// Memory may peak just before the exit, while the report is written.
	t.sampleEvery = 10 * time.Millisecond
	flags := fmt.Sprintf("%s --requests %d --warmup 0 --input-tokens 100", g.flags(size), requestsPerPart)
	if err := b.runLoadgen(ctx, t, flags); err != nil {
		return err
	}
	fmt.Printf("| %s | %.2f | %.0f | %.1f | %s |\n", g.name(size),
		t.totalCPU.Seconds(), megabytes(t.peakMemory), megabytes(t.written), growthVerdict(t, size*requestsPerPart))
	return nil
}

// growthVerdict says whether a run stayed within the limits. One that did not do all of its work has not.
func growthVerdict(t *trial, requests int) string {
	switch {
	case t.err != nil:
		return fmt.Sprintf("no (%v)", t.err)
	case t.server.finished < requests:
		return fmt.Sprintf("no (only %d of %d requests were answered)", t.server.finished, requests)
	case t.totalCPU >= growthCPULimit || max(t.peakMemory, t.written) >= growthBytesLimit:
		return "no"
	default:
		return "yes"
	}
}

// runLoadgen runs loadgen with the given flags against a trial's server.
func (b benchmark) runLoadgen(ctx context.Context, t *trial, flags string) error {
	return t.run(ctx, goalTimeLimit, func() []string {
		args := fmt.Sprintf("run --out run --url 127.0.0.1:%d --output-tokens %d %s",
			t.server.port, t.server.loadOutput, flags)
		return append([]string{b.loadgen}, strings.Fields(args)...)
	})
}
