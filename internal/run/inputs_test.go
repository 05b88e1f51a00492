package run

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/run/shard"
	"loadgen/internal/rundir"
	"loadgen/internal/support/console"
	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
)

const (
	traceHeader = "TIMESTAMP,ContextTokens,GeneratedTokens\n"
	smallTrace  = traceHeader + "0,20,1\n1,20,1\n"
	otherTrace  = traceHeader + "0,20,1\n1,300,1\n"
	smallConfig = `{"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4,
		"intermediate_size": 128, "vocab_size": 100}`
)

func put(t *testing.T, path, content string) {
	t.Helper()
	testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
}

// setUp checks flags, which are split at spaces, and runs nothing.
func (f *fake) setUp(flags string) (*Setup, error) {
	return newSetup(testkit.Input(f.t, "", strings.Fields(flags)...), console.New(io.Discard), f.world())
}

// measured runs flags into a folder, and reads it back.
func (f *fake) measured(out, flags string) *analysis.Run {
	f.t.Helper()
	_, err := f.start(f.t.Context(), testkit.Input(f.t, "", strings.Fields(flags+" --out "+out)...))
	testkit.Must(f.t, err)
	run, err := analysis.Load(out, analysis.Options{})
	testkit.Must(f.t, err)
	return run
}

func wantBadInput(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if exit.CodeOf(err) != exit.BadInput {
		t.Errorf("got %v, want an error of bad input", err)
	}
	wantError(t, err, phrases...)
}

func differences(base, candidate *analysis.Run) string {
	return fmt.Sprint(compare.Differences(base.Targets[0], candidate.Targets[0]))
}

func TestAFileIsKnownByItsContent(t *testing.T) {
	for _, c := range []struct{ flag, content, other string }{
		{"--dataset", "Name a fruit\n", "Name a tree\n"},
		{"--trace", smallTrace, otherTrace},
		{"--model-config", smallConfig, strings.Replace(smallConfig, "128", "256", 1)},
	} {
		t.Chdir(t.TempDir())
		inVirtualTime(t, func(t *testing.T, f *fake) {
			flags := "--requests 2 " + c.flag
			put(t, "input", c.content)
			put(t, "copy", strings.ReplaceAll(c.content, "\n", "\r\n"))
			first := f.measured("first", flags+" input")
			if got := differences(first, f.measured("copied", flags+" copy")); got != "[]" {
				t.Errorf("%s: a copy differs in %s", c.flag, got)
			}

			put(t, "input", c.other)
			changed := f.measured("changed", flags+" input")
			testkit.Contains(t, differences(first, changed), " input@", " true}")
			wantBadInput(t, shard.Mismatch(first.Manifest, changed.Manifest, 1), "shard 1 has", "input@")
			_, err := f.setUp("--resume first")
			wantBadInput(t, err, c.flag, "input has changed")
			_, err = f.setUp("--resume first " + c.flag + " copy")
			testkit.Must(t, err)

			// A run without digests goes by names.
			first.Manifest.Resolved = nil
			testkit.Must(t, rundir.WriteJSON(filepath.Join("first", rundir.ManifestFile), first.Manifest))
			_, err = f.setUp("--resume first")
			testkit.Must(t, err)
			old, err := analysis.Load("first", analysis.Options{})
			testkit.Must(t, err)
			if got := differences(old, changed); got != "[]" {
				t.Errorf("%s: a run without digests differs in %s", c.flag, got)
			}
		})
	}
}

func TestATraceThatChangesStopsTheRun(t *testing.T) {
	for _, moment := range []string{"before", "load default"} {
		t.Chdir(t.TempDir())
		inVirtualTime(t, func(t *testing.T, f *fake) {
			put(t, "trace.csv", smallTrace)
			f.on = func(entry string) error {
				if entry == moment {
					put(t, "trace.csv", otherTrace)
				}
				return nil
			}
			_, err := f.start(t.Context(), testkit.Input(t, "trace: trace.csv\nbefore_level: before", "--out", f.dir))
			wantBadInput(t, err, "trace.csv has changed during the run")
			if moment == "before" {
				return
			}
			put(t, "trace.csv", smallTrace)
			_, err = f.resume()
			testkit.Must(t, err)
			f.wantDiary("before, load default")
		})
	}
}

func TestSessionsAreDescribedAsTheyAre(t *testing.T) {
	t.Chdir(t.TempDir())
	inVirtualTime(t, func(t *testing.T, f *fake) {
		const flags = "--concurrency 1 --output-tokens 1 --kv-bytes-per-token 1000 --session-set kept.json "
		first := f.measured("first", flags+"--sessions 4 --input-tokens 100")
		for out, more := range map[string]string{"reused": "", "bytes": "--session-bytes 400kB"} {
			if got := differences(first, f.measured(out, flags+more)); got != "[]" {
				t.Errorf("%q differs in %s", more, got)
			}
		}
		_, err := f.setUp(flags + "--gate ttft.p50{input_tokens=100}<=1s")
		testkit.Must(t, err)
		_, err = f.setUp(flags + "--gate ttft.p50{input_tokens=1k}<=1s")
		wantBadInput(t, err, "selects no level")

		testkit.Must(t, os.Remove("kept.json"))
		f.measured("remade", flags+"--sessions 5 --input-tokens 200")
		testkit.Contains(t, differences(first, f.measured("other", flags)),
			"{input_tokens 100 200 true}", "{sessions 4 5 true}", "kept.json@")
		_, err = f.setUp("--resume first")
		if exit.CodeOf(err) != exit.BadInput {
			t.Errorf("resuming the run that made the set: %v", err)
		}
		_, err = f.setUp("--resume reused")
		wantBadInput(t, err, "kept.json has changed")
	})
}

func TestRunsAreComparedByWhatWasDone(t *testing.T) {
	t.Chdir(t.TempDir())
	inVirtualTime(t, func(t *testing.T, f *fake) {
		put(t, "trace.csv", "timestamp_s,ContextTokens,GeneratedTokens\n0,20,1\n1,20,1\n")
		for i, c := range []struct{ flags, spelledOut string }{
			{"--rate 0.2", "--duration 30s --max-concurrency 4k"},
			{"--trace trace.csv", "--trace-unit s"},
		} {
			plain := f.measured(fmt.Sprint("plain", i), c.flags)
			if got := differences(plain, f.measured(fmt.Sprint("typed", i), c.flags+" "+c.spelledOut)); got != "[]" {
				t.Errorf("%s differs in %s", c.spelledOut, got)
			}
		}
		const skipping = "--trace trace.csv --overlong skip"
		roomy, tight := f.measured("roomy", skipping), f.measured("tight", skipping)
		roomy.Targets[0].Servers[0].ContextLimit = 200
		tight.Targets[0].Servers[0].ContextLimit = 100
		testkit.Contains(t, differences(roomy, tight), "{context_limit 200 100 true}")
	})
}

func TestAReplacedBaselineIsNotComparedWith(t *testing.T) {
	t.Chdir(t.TempDir())
	inVirtualTime(t, func(t *testing.T, f *fake) {
		const flags = "--concurrency 1 --requests 2"
		f.measured("base", flags)
		run := f.measured("new", flags+" --baseline base")
		testkit.Must(t, os.RemoveAll("base"))
		f.measured("base", flags)
		_, err := f.setUp("--resume new")
		wantBadInput(t, err, "base has been replaced")
		opts, err := compare.Saved(run, analysis.Options{})
		testkit.Must(t, err)
		findings := compare.Judge(run, opts)
		if len(findings.Comparisons) > 0 || len(findings.Warnings) != 1 {
			t.Errorf("got comparisons %v and warnings %v", findings.Comparisons, findings.Warnings)
		}
	})
}
