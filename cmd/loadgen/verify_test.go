package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/sim"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

const (
	verified       = "--verify-cache --wave --concurrency 4 --repeats 1 --output-tokens 7 "
	verifySessions = verified + "--sessions 4 --input-tokens 600 --settle 0s "
)

// damaged is a fast simulator, in whose cache the given share of chunks is wrong.
func damaged(share float64, change ...func(*sim.Config)) sim.Config {
	c := quick(change...)
	c.TimeScale = 40
	c.CorruptShare = share
	return c
}

// wantIntegrity holds each level's method, counts and codes of --verify-cache against a line.
func wantIntegrity(t *testing.T, result testkit.Result, want ...string) {
	t.Helper()
	equal(t, "integrity", each(result.Levels(), func(l *analysis.Level) string {
		in := l.Integrity
		if in == nil {
			return "null"
		}
		notes := slices.DeleteFunc(slices.Concat(l.Invalid, l.Warnings), func(n analysis.Note) bool {
			return n.Law != "cached_kv_is_right"
		})
		return fmt.Sprintf("%s %d/%d+%d %v", in.Method, in.Mismatched, in.Checked, in.Unchecked, testkit.Codes(notes))
	}), want...)
}

const (
	allRight = "logprobs 0/4+0 []"
	allWrong = "logprobs 4/4+0 [cache_corrupt]"
)

func TestVerifyCacheOnBothRoutes(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"--api chat", "--api completions --temperature 1"} {
		intact := measure(t, serve(t, damaged(0), nil).URL, verifySessions+flags+" --gate cache_mismatches<=0")
		wantIntegrity(t, intact.Exits(0).Shows("Checking cost a lone request"), allRight)

		corrupt := measure(t, serve(t, damaged(1), nil).URL, verifySessions+flags)
		wantIntegrity(t, corrupt.Exits(4).Says("sessions 0, 1, 2, 3"), allWrong)
		equal(t, "the rebuilt report", []string{loadgen(t, "report", corrupt.Dir).Stdout}, corrupt.Stdout)
	}
	notANumber := serve(t, damaged(1, func(c *sim.Config) { c.Corruption = sim.NotANumber }), nil)
	wantIntegrity(t, measure(t, notANumber.URL, verifySessions).Exits(4), allWrong)
}

func TestVerifyCacheFallsBackOnText(t *testing.T) {
	t.Parallel()
	refuses := func(w http.ResponseWriter, r seen) bool {
		isUnknown := r.body.Get("logprobs").Exists() || r.body.Get("cache_salt").Exists()
		return isUnknown && reply(w, http.StatusBadRequest, `{"error":"unknown field"}`)
	}
	url := serve(t, damaged(0), refuses).URL
	wantIntegrity(t, measure(t, url, verifySessions).Exits(0), "text 0/4+0 [verified_by_text]")
	wantIntegrity(t, measure(t, url, verifySessions+"--temperature 1").Exits(0), "none 0/0+4 [cache_unverified]")

	ignores := serve(t, damaged(1, func(c *sim.Config) {
		c.Logprobs = false
		c.Corruption = sim.Zeroed
	}), nil)
	measure(t, ignores.URL, verifySessions+"--sessions 16 --concurrency 16").Exits(4).Says("greedy text differs")
}

// Only the first round, and the first of two targets on one server, can compute the sessions cold.
func TestAHitIsNeverTheReference(t *testing.T) {
	t.Parallel()
	url := serve(t, damaged(1), nil).URL
	wantIntegrity(t, measure(t, url, verifySessions+"--rounds 2").Exits(4), "logprobs 8/8+0 [cache_corrupt]")
	targets := testkit.Write(t, "targets.yaml", "targets: [{name: a}, {name: b}, {name: c, populate: never}]")
	wantIntegrity(t, measure(t, url, verifySessions, targets).Exits(4), allWrong, allWrong, allWrong)
	wantIntegrity(t, measure(t, url, verifySessions+"--matrix cache_chunk=128,256").
		Exits(4), allWrong, allWrong)
	search := measure(t, url, "--verify-cache --search sessions --sessions 4-8 --slo ttft=10s --concurrency 2 "+
		"--input-tokens 600 --output-tokens 7 --settle 0s")
	equal(t, "the first step's sessions", search.Levels()[0].Integrity.Sessions, 0, 1, 2, 3)
	wantIntegrity(t, merged(t, url, verifySessions, 4), allWrong)

	cut := measure(t, url, verifySessions).Exits(4)
	events := testkit.Read(t, cut.Dir, rundir.EventsFile)
	kept, _, _ := strings.Cut(events, `{"event":"end"`)
	testkit.Must(t, os.WriteFile(filepath.Join(cut.Dir, rundir.EventsFile), []byte(kept), 0o600))
	loadgen(t, "run", "--resume", cut.Dir).Exits(4)
	wantIntegrity(t, cut, allWrong)
}

func TestVerifyCacheOfAnEarlierRunsSet(t *testing.T) {
	t.Parallel()
	url := serve(t, damaged(1), nil).URL
	set := verifySessions + "--session-set " + filepath.Join(t.TempDir(), "set.json")
	measure(t, url, set).Exits(4)
	wantIntegrity(t, measure(t, url, set).Exits(4), allWrong)
	wantIntegrity(t, measure(t, url, set+" --populate always").Exits(4), allWrong)
	// Some servers scale log-probabilities by the temperature, so the saved ones are no reference at another.
	warmer := measure(t, url, set+" --temperature 0.7").Exits(0).Says("with this model, --temperature")
	wantIntegrity(t, warmer, "logprobs 0/0+4 [cache_unverified]")

	set = verifySessions + "--session-set " + filepath.Join(t.TempDir(), "unverified.json")
	measure(t, url, set+" --verify-cache=false").Exits(0)
	blind := measure(t, url, set+" --populate always --gate cache_mismatches<=0")
	wantIntegrity(t, blind, "logprobs 0/0+4 [cache_unverified]")
	if blind.Code == 0 {
		t.Error("the gate passed, though nothing was checked")
	}
}

func TestVerifyCacheThroughAnotherInstance(t *testing.T) {
	t.Parallel()
	first := serve(t, damaged(1), nil)
	second := serve(t, damaged(1), func(w http.ResponseWriter, r seen) bool {
		first.sim.ServeHTTP(w, r.Request)
		return true
	})
	result := measure(t, first.URL, verifySessions+"--read-shift 1 --metrics-url off --url "+second.URL)
	wantIntegrity(t, result.Exits(4), allWrong)
}

func TestVerifyCacheWithOtherPrompts(t *testing.T) {
	t.Parallel()
	s := serve(t, damaged(1), nil)
	const loop = "--verify-cache --concurrency 1 --requests 4 --output-tokens 7 "
	long := strings.Repeat("the same words ", 200)
	wantIntegrity(t, measure(t, s.URL, loop+"--warmup 1", "--prompt", long).Exits(4), allWrong)
	file := testkit.Write(t, "prompts.jsonl", `{"prompt":"other `+long+`"}`+"\n")
	wantIntegrity(t, measure(t, s.URL, loop+"--warmup 1 --verbatim --dataset "+file).Exits(4), allWrong)
	turns := measure(t, s.URL, loop+"--warmup 0 --sessions 2 --settle 0s --input-tokens 600 --turns 2")
	wantIntegrity(t, turns.Exits(4), "logprobs 2/2+2 [cache_corrupt cache_unverified]")

	measure(t, s.URL, loop+"--prefix-tokens 512").Exits(2).Says("--verify-cache", "--prefix-tokens sends none twice")
	measure(t, s.URL, loop+"--dataset "+file).Exits(2).Says("--verify-cache", "--verbatim")
}

func TestRecomputeTargetOnlyBearsTheCost(t *testing.T) {
	t.Parallel()
	s := serve(t, damaged(0), nil)
	result := measure(t, s.URL, verified+"--sessions 4 --input-tokens 600 --populate never --expect-cache miss")
	wantIntegrity(t, result.Exits(0), "null")
	equal(t, "the run's warnings", testkit.Codes(result.Summary().Warnings))
	equal(t, "asked", each(s.seen(), func(r seen) int64 { return r.body.Get("top_logprobs").Int() }), 5, 5, 5, 5)
	if r := result.Records(metrics.Measure)[0]; r.Answer != nil {
		t.Errorf("an answer was saved: %+v", r.Answer)
	}
}
