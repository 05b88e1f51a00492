package run

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/stream"
)

const everyHook = `
concurrency: 1,2
wave: true
before_run: begin
after_run: end
before_target: up
after_target: down
serve: [cache, engine]
before_level: enter $CONCURRENCY
after_level: leave $CONCURRENCY
`

const (
	opening     = "begin, up, cache, engine, "
	firstLevel  = "enter 1, load default, leave 1, "
	secondLevel = "enter 2, load default, leave 2, "
	closing     = "stop, down, end"
)

func TestEveryCleanUpRunsWhateverFails(t *testing.T) {
	for failing, want := range map[string]string{
		"nothing": opening + firstLevel + secondLevel + closing,
		"begin":   "begin, end",
		"up":      "begin, up, down, end",
		"engine":  opening + closing,
		"enter 2": opening + firstLevel + "enter 2, leave 2, " + closing,
		"leave 1": opening + firstLevel + closing,
		"stop":    opening + firstLevel + secondLevel + closing,
	} {
		inVirtualTime(t, func(t *testing.T, f *fake) {
			f.failAt(failing)
			_, err := f.run(t.Context(), everyHook)
			f.wantDiary(want)
			if failing == "nothing" {
				testkit.Must(t, err)
			} else {
				wantError(t, err, failing+" failed")
			}
		})
	}
}

func TestAnInterruptionStillCleansUp(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		ctx, stop := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, errors.New("interrupted"))
		defer stop()
		result, err := f.run(ctx, everyHook)
		wantError(t, err, "interrupted")
		f.wantDiary(opening + firstLevel + closing)
		if result.Findings.Levels[0].Complete {
			t.Error("the interrupted level is complete")
		}
	})
}

func TestARunThatSentNothingLeavesNoFiles(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.failAt("up")
		result, _ := f.run(t.Context(), everyHook)
		if _, err := os.Stat(f.dir); result.Findings != nil || !errors.Is(err, os.ErrNotExist) {
			t.Errorf("got findings %v and a folder (%v), want neither", result.Findings, err)
		}
	})
}

func TestAFailedCleanUpIsTriedAgainOnResuming(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.failAt("down")
		_, err := f.run(t.Context(), everyHook)
		wantError(t, err, "down failed")
		_, err = f.resume()
		testkit.Must(t, err)
		f.wantDiary("down")
	})
}

func TestAKilledRunsCleanUpsComeFirstOnResuming(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		killed := f.killAt("enter 2")
		_, err := f.run(t.Context(), everyHook)
		testkit.Must(t, err)
		f.dir = killed
		result, err := f.resume()
		testkit.Must(t, err)
		f.wantDiary("leave 2, stop orphans, down, end, " + opening + secondLevel + closing)
		if !result.Findings.Complete {
			t.Error("the resumed run is not complete")
		}
	})
}

func TestACellWhoseServerDiesIsMeasuredAgain(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		// The engine dies first, so requests fail for a while before the process ends.
		f.on = func(entry string) error {
			if entry == "enter 2" {
				f.status = stream.HTTPError
				time.AfterFunc(2*time.Second, func() { f.exit(errors.New("a server ended")) })
			}
			return nil
		}
		_, err := f.run(t.Context(), everyHook)
		wantError(t, err, "a server ended")
		result, err := f.resume()
		testkit.Must(t, err)
		f.wantDiary(opening + secondLevel + closing)
		if l := result.Findings.Levels[1]; l.Requests.OK != 2 || l.Requests.Failed != 0 {
			t.Errorf("the second level has %+v", l.Requests)
		}
	})
}

func TestAServerThatAnswersTooEarlyIsRefused(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.answers = true
		_, err := f.run(t.Context(), everyHook)
		wantError(t, err, "answers before --serve has started anything")
		f.wantDiary("begin, up, down, end")
	})
}

func TestAnotherServerInOursPlaceIsADoubt(t *testing.T) {
	for name, c := range map[string]struct {
		yaml     string
		answers  bool
		stranger string
	}{
		"before a hook":    {yaml: "before_target: up\nafter_target: down", answers: true},
		"that was loading": {yaml: "serve: engine", stranger: "process 7 (vllm)"},
	} {
		inVirtualTime(t, func(t *testing.T, f *fake) {
			f.answers = c.answers
			f.stranger = c.stranger
			result, err := f.run(t.Context(), "concurrency: 1\n"+c.yaml)
			testkit.Must(t, err)
			if got := testkit.Codes(result.Findings.Warnings); !slices.Equal(got, []analysis.Code{analysis.StaleServer}) {
				t.Errorf("a server %s: got warnings %v", name, got)
			}
		})
	}
}

func TestResumedCommandsRunWhereTheFirstOnesDid(t *testing.T) {
	began := t.TempDir()
	now := t.TempDir()
	t.Chdir(now)
	for workDir, want := range map[string]commands{
		now:             {out: "run"},
		began:           {out: filepath.Join(now, "run"), workDir: began},
		began + "-gone": {out: "run"},
	} {
		got := newCommands(nil, &rundir.Manifest{WorkDir: workDir}, "run")
		if got.out != want.out || got.workDir != want.workDir {
			t.Errorf("begun in %s: got %q in %q, want %q in %q", workDir, got.out, got.workDir, want.out, want.workDir)
		}
	}
}
