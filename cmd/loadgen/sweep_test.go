package main

import (
	"encoding/pem"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/sim"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

func succeeded(l *analysis.Level) int { return l.Requests.OK }

// together holds marked requests, and releases them all once wanted(n) are waiting, where n numbers the latest.
func together(wanted func(n int) int) front {
	var mu sync.Mutex
	var waiting []chan struct{}
	return func(_ http.ResponseWriter, r seen) bool {
		if r.n == 0 {
			return false
		}
		release := make(chan struct{})
		mu.Lock()
		waiting = append(waiting, release)
		if len(waiting) >= wanted(r.n) {
			for _, other := range waiting {
				close(other)
			}
			waiting = nil
		}
		mu.Unlock()
		select {
		case <-release:
		case <-r.Context().Done():
		}
		return false
	}
}

func TestASweepHoldsEachLevelAndNeverHitsTheCache(t *testing.T) {
	s := serve(t, quick(), together(func(n int) int { return []int{1, 2, 4, 4}[(n-1)/8%4] }))
	const flags = short + "--concurrency 1-4,4 --requests 8 --seed 1 --slo ttft=1m --timeout 30s"
	measure(t, s.URL, flags).Exits(0)
	// Which level is best is not asked: with so few and so short requests, its rate may well be in doubt.
	result := measure(t, s.URL, flags).Exits(0).Shows("SLO ttft=1m0s", "goodput")
	levels := result.Levels()
	equal(t, "successes", each(levels, succeeded), 8, 8, 8, 8)
	equal(t, "peaks", each(levels, func(l *analysis.Level) int { return l.PeakConcurrency }), 1, 2, 4, 4)
	for _, r := range result.Records(metrics.Measure) {
		if *r.PromptTokens != 300 || *r.CachedTokens != 0 || len(r.Chunks) != marked {
			t.Errorf("request %s: %d tokens, %d cached, %d chunks",
				r.ID, *r.PromptTokens, *r.CachedTokens, len(r.Chunks))
		}
	}
	for _, l := range levels {
		server := l.Cache.Server
		counts := []float64{server[rundir.Requests], server[rundir.PromptTokens], server[rundir.OutputTokens]}
		equal(t, "the server's counts", counts, 8, 2400, 56)
	}
	peers := each(s.seen()[32:], func(r seen) string { return r.RemoteAddr })
	slices.Sort(peers)
	if connections := len(slices.Compact(peers)); connections > 16 {
		t.Errorf("%d connections for 32 requests", connections)
	}
	for line := range strings.Lines(result.Stdout) {
		if utf8.RuneCountInString(line) > 101 {
			t.Errorf("a line is over 100 columns: %s", line)
		}
	}
	// The end of a run and a later report are one calculation.
	table := loadgen(t, "report", result.Dir).Exits(0).Stdout
	equal(t, "the rebuilt table", []string{table}, result.Stdout)
	summary := loadgen(t, "report", result.Dir, "--format", "json").Stdout
	equal(t, "the rebuilt summary", []string{summary}, testkit.Read(t, result.Dir, "summary.json"))
}

func TestATimedLevelWarmsUpAndCoolsDown(t *testing.T) {
	const flags = "--concurrency 2 --duration 700ms --warmup 4 --input-tokens 100 --output-tokens 7"
	result := measure(t, serve(t, quick(), nil).URL, flags).Exits(0)
	l := result.Levels()[0]
	measured := result.Records(metrics.Measure)
	warmups := result.Records(metrics.Warmup)
	if l.WindowSeconds != 0.7 || len(warmups) < 4 || l.Requests != (metrics.Counts{OK: len(measured)}) {
		t.Errorf("a window of %g s with %+v", l.WindowSeconds, l.Requests)
	}
	// Only the requests at the window's two edges can differ.
	if arrived := *l.RequestsPerSecond * 0.7; math.Abs(arrived-float64(len(measured))) > 2.001 {
		t.Errorf("%g requests ended in the window, and %d were due in it", arrived, len(measured))
	}
}

func TestFailuresMissTheSLOAndTooManyMakeALevelInvalid(t *testing.T) {
	s := serve(t, quick(), func(w http.ResponseWriter, r seen) bool {
		switch r.n % 10 {
		case 1:
			return reply(w, http.StatusTooManyRequests, `{"error": {"message": "slow down"}}`)
		case 2:
			return reply(w, http.StatusOK, "data: {\"error\": \"engine died\"}\n\ndata: [DONE]\n\n")
		}
		return false
	})
	const flags = short + "--concurrency 1 --requests 10 "
	result := measure(t, s.URL, flags).Exits(4).
		Says("2 of 10 requests failed", "429", "slow down", "engine died").
		Shows("No level is valid")
	if l := result.Levels()[0]; *l.Attainment != 0.8 || l.TTFT.N != 8 {
		t.Errorf("attainment %g, with %d TTFTs", *l.Attainment, l.TTFT.N)
	}
	result = measure(t, s.URL, flags+"--max-error-rate 20% --gate attainment>=90%").Exits(3).Says("attainment is 80%")
	loadgen(t, "report", result.Dir, "--gate", "attainment>=80%").Exits(0)
	loadgen(t, "report", result.Dir, "--gate", "attainment>=80%", "--slo", "ttft=1us").Exits(3).
		Says("attainment is 0%")
}

func TestPromptLengthsOnServersWithLessToOffer(t *testing.T) {
	bare := func(w http.ResponseWriter, r seen) bool {
		return !strings.HasSuffix(r.URL.Path, "completions") && reply(w, http.StatusNotFound, "")
	}
	const lengths = "--concurrency 1 --requests 2 --warmup 0 --input-tokens 3k,uniform(500,900) --output-tokens 7 "
	for flags, f := range map[string]front{
		"--api completions":             nil,
		"--model sim":                   bare,
		"--model sim --api completions": bare,
	} {
		result := measure(t, serve(t, quick(), f).URL, lengths+flags).Exits(0)
		for _, r := range result.Records(metrics.Measure) {
			if *r.PromptTokens != r.AskedPromptTokens || r.Level == 0 && *r.PromptTokens != 3072 {
				t.Errorf("%s: %d tokens for %d", flags, *r.PromptTokens, r.AskedPromptTokens)
			}
		}
	}
	measure(t, serve(t, quick(), bare).URL, short+"--model sim --usage off --concurrency 1 --requests 2").Exits(0).
		Says("prompt lengths are a guess", "count a chunk as one token").Shows("~ chunks counted as tokens")
	measure(t, serve(t, quick(), bare).URL, short).Exits(1).Says("name one with --model")
}

func TestRefusalsComeBeforeAnyLoad(t *testing.T) {
	s := serve(t, quick(func(c *sim.Config) { c.ContextLimit = 8000 }), nil)
	measure(t, s.URL, "--input-tokens 7994 --output-tokens 7").Exits(2).
		Says("7994 input and 7 output tokens do not fit the model's context of 8000")
	measure(t, s.URL, "--input-tokens 7900 --output-tokens 7 --turns 3").Exits(2).Says("142 more from earlier turns")
	measure(t, s.URL, "--output-tokens 7 --prompt", strings.Repeat("long ", 9000)).Exits(2).Says("context of 8000")
	measure(t, s.URL, short+"--model nope").Exits(2).Says(`no model "nope"; it lists sim`)
	measure(t, s.URL, short+"--device no-such-disk --node-exporter "+s.URL).Exits(2).
		Says(`no device "no-such-disk"`)
	underAFile := filepath.Join(testkit.Write(t, "file", ""), "run")
	measure(t, s.URL, short+"--out "+underAFile).Exits(1).Says("cannot write results", "--out")
	gone := measure(t, fmt.Sprint("127.0.0.1:", testkit.FreePort(t)), short).Exits(1).Says("cannot reach", "--wait")
	if _, err := os.Stat(gone.Dir); err == nil || len(s.seen()) > 0 {
		t.Errorf("a refused run left its folder, or sent %d requests", len(s.seen()))
	}
}

func TestARefusedFieldIsTracedToItsFlag(t *testing.T) {
	for _, c := range []struct{ field, message, flag string }{
		{"ignore_eos", "Unrecognized request argument supplied: ignore_eos", "--ignore-eos=false"},
		{"ignore_eos", "bad request", "--ignore-eos=false"},
		{"stream_options", "Extra inputs are not permitted", "--usage off"},
		{"max_tokens", "Use 'max_completion_tokens' instead", "--max-completion-tokens"},
	} {
		s := serve(t, quick(), func(w http.ResponseWriter, r seen) bool {
			return r.body.Get(c.field).Exists() && reply(w, http.StatusBadRequest, c.message)
		})
		measure(t, s.URL, short).Exits(2).Says(c.message, c.flag)
		measure(t, s.URL, short+"--concurrency 1 --requests 1 "+c.flag).Exits(0)
	}
}

func TestWaitOutlastsAStartingServer(t *testing.T) {
	var tries atomic.Int64
	s := serve(t, quick(), func(w http.ResponseWriter, _ seen) bool {
		return tries.Add(1) <= 12 && reply(w, http.StatusServiceUnavailable, "Loading model")
	})
	measure(t, s.URL, short).Exits(1).Says("Loading model", "--wait")
	for _, model := range []string{"", "sim"} {
		tries.Store(9)
		measure(t, s.URL, short+"--concurrency 1 --requests 1 --wait 5m --model="+model).Exits(0).
			Says("waiting for", "serves sim, context 262144")
	}
}

func TestAPrivateAuthority(t *testing.T) {
	s := unstarted(t, quick(), nil)
	s.StartTLS()
	measure(t, s.URL, short).Exits(1).Says("cannot trust", "--ca-cert")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
	ca := testkit.Write(t, "ca.pem", string(certificate))
	result := measure(t, s.URL, short+"--concurrency 2 --requests 4 --ca-cert "+ca).Exits(0)
	equal(t, "successes", each(result.Levels(), succeeded), 4)
}

func TestAServerThatGoesAwayEndsTheRun(t *testing.T) {
	var result testkit.Result
	for _, length := range []string{"--duration 10m", "--requests 5"} {
		s := unstarted(t, quick(), nil)
		s.front = func(_ http.ResponseWriter, r seen) bool {
			if r.n == 3 {
				_ = s.Listener.Close()
				panic(http.ErrAbortHandler)
			}
			return false
		}
		s.Start()
		result = measure(t, s.URL, short+"--concurrency 1 "+length).Exits(1).
			Says("restart it, then continue with --resume")
		equal(t, "successes kept", each(result.Levels(), succeeded), 2)
	}
	loadgen(t, "run", "--resume", result.Dir, "--url", serve(t, quick(), nil).URL).Exits(0)
	equal(t, "successes after resuming", each(result.Levels(), succeeded), 5)
}
