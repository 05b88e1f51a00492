// Package interop runs loadgen against real servers on loopback. `make interop`
// installs them and names them in LOADGEN_INTEROP; without that, every test is skipped.
package interop

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// A lab is the binary, and a place for one server.
type lab struct {
	binary, state string
	port          int
}

func newLab(t *testing.T, server string) lab {
	t.Helper()
	if !slices.Contains(strings.Fields(os.Getenv("LOADGEN_INTEROP")), server) {
		t.Skipf("skipped: it needs a real server; run make interop SERVERS=%s", server)
	}
	l := lab{binary: testkit.Build(t), state: t.TempDir(), port: testkit.FreePort(t)}
	t.Cleanup(func() {
		l.server(t, "stop")
		logs, _ := filepath.Glob(filepath.Join(l.state, "*.log"))
		for _, log := range logs {
			text := testkit.Read(t, log)
			if t.Failed() {
				t.Logf("%s ends:\n%s", filepath.Base(log), text[max(len(text)-3000, 0):])
			}
		}
	})
	return l
}

func script() string { return filepath.Join(testkit.Root(), "interop", "server.sh") }

func (l lab) server(t *testing.T, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), script(), append([]string{l.state}, args...)...)
	testkit.Start(t, cmd)().Exits(0)
}

func (l lab) start(t *testing.T, server string, args ...string) {
	t.Helper()
	l.server(t, append([]string{server, strconv.Itoa(l.port)}, args...)...)
}

func (l lab) url() string { return fmt.Sprint("127.0.0.1:", l.port) }

// run measures the lab's server.
func (l lab) run(t *testing.T, flags string) testkit.Result {
	t.Helper()
	return l.loadgenRun(t, append(strings.Fields(flags), "--url", l.url(), "--wait", "10m")...)
}

// loadgenRun runs loadgen with the installed servers on its PATH, and logs the
// output. It keeps the run under LOADGEN_INTEROP_OUT if that is set.
func (l lab) loadgenRun(t *testing.T, args ...string) testkit.Result {
	t.Helper()
	parent := cmp.Or(os.Getenv("LOADGEN_INTEROP_OUT"), t.TempDir())
	testkit.Must(t, os.MkdirAll(parent, 0o777))
	dir, err := os.MkdirTemp(parent, strings.ReplaceAll(t.Name(), "/", "-")+"-")
	testkit.Must(t, err)
	const withTools = `. ./tools.sh && PATH=$LOADGEN_TOOLS/vllm/bin:$PATH exec "$@"`
	bashArgs := slices.Concat([]string{"-c", withTools, "bash", l.binary, "run", "--out", dir}, args)
	cmd := exec.CommandContext(t.Context(), "bash", bashArgs...)
	result := testkit.Start(t, cmd)()
	t.Logf("loadgen run %s\n%s\n%s", strings.Join(args, " "), result.Stdout, result.Stderr)
	result.Dir = dir
	return result
}

// checkSweep checks that a sweep's prompts have the given length, and that its totals match the server's.
func checkSweep(t *testing.T, result testkit.Result, input int) {
	t.Helper()
	for _, r := range result.Records(metrics.Measure) {
		if r.Status != metrics.OK || r.PromptTokens == nil || max(*r.PromptTokens-input, input-*r.PromptTokens) > 2 {
			t.Errorf("request %s: %s with %d prompt tokens, want ok with %d ± 2",
				r.ID, r.Status, *cmp.Or(r.PromptTokens, new(0)), input)
		}
	}
	unwanted := []analysis.Code{
		analysis.UnexpectedHits, analysis.ShortOutput, analysis.ForeignTraffic, analysis.PromptLength,
	}
	for _, l := range result.Levels() {
		if got, want := int(l.Cache.Server[rundir.OutputTokens]), l.Cache.Sent.OutputTokens; got != want {
			t.Errorf("level %d: the server counted %d output tokens, and we %d", l.Index, got, want)
		}
		for _, code := range unwanted {
			if l.Warned(code) {
				t.Errorf("level %d has the warning %s", l.Index, code)
			}
		}
	}
}

// checkTraffic runs a rate sweep, a conversation and a search.
func (l lab) checkTraffic(t *testing.T, rates, conversation, search string) {
	t.Run("rate", func(t *testing.T) {
		levels := l.run(t, rates+" --arrival constant").Exits(0).Levels()
		for _, level := range levels {
			ratio := *level.OfferedRate / *level.Rate
			if ratio < 0.9 || ratio > 1.1 || level.Requests.Failed > 0 {
				t.Errorf("rate %g: offered %g with %d failures", *level.Rate, *level.OfferedRate, level.Requests.Failed)
			}
		}
		if len(levels) != 2 {
			t.Errorf("got %d levels, want 2", len(levels))
		}
	})
	t.Run("conversation", func(t *testing.T) {
		result := l.run(t, conversation+" --turns 3 --requests 6 --concurrency 1 --warmup 0").Exits(0)
		turns := result.Levels()[0].Turns
		if len(turns) != 3 || *turns[0].CacheHitRatio > 0.1 || *turns[2].CacheHitRatio < 0.7 ||
			*turns[2].PromptTokens <= *turns[1].PromptTokens {
			t.Errorf("turns = %+v; want three that grow, the first a miss and the last a hit", turns)
		}
	})
	t.Run("search", func(t *testing.T) {
		// The limit follows the machine's speed, so that the knee is always in range.
		alone := l.run(t, search+" --concurrency 1").Exits(0).Levels()[0].TTFT
		slo := fmt.Sprintf("ttft=%.0fms", 2*alone.P50+1.5*alone.Max)
		found := l.run(t, search+" --search concurrency --concurrency 1-64 --slo "+slo).Exits(0).Summary().Search
		if found.Best == nil || *found.Best >= 64 {
			t.Fatalf("search = %+v; want a best inside the range", found)
		}
		// On a machine that it shares with the server, the client can put the next step in doubt.
		if !found.AtLeast && (!found.Confirmed || found.FailsAt == nil || *found.FailsAt != *found.Best+1) {
			t.Errorf("search = %+v; want a confirmed best just below a failure", found)
		}
	})
}
