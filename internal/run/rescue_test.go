package run

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
)

// takenAt is a moment at which the run does nothing, so that it cannot write while its files are being taken.
const takenAt = 15*time.Second + 7*time.Microsecond

func TestARunWhoseFilesVanishIsRescued(t *testing.T) {
	requests := func(dir string) string { return filepath.Join(dir, rundir.RequestsFile) }
	for name, takeAway := range map[string]func(dir string) error{
		"deleted":          os.RemoveAll,
		"renamed":          func(dir string) error { return os.Rename(dir, dir+"-old") },
		"parent deleted":   func(dir string) error { return os.RemoveAll(filepath.Dir(dir)) },
		"log deleted":      func(dir string) error { return os.Remove(filepath.Join(dir, rundir.EventsFile)) },
		"log replaced":     func(dir string) error { return rundir.WriteFile(requests(dir), nil) },
		"manifest deleted": func(dir string) error { return os.Remove(filepath.Join(dir, rundir.ManifestFile)) },
	} {
		t.Setenv("TMPDIR", t.TempDir())
		inVirtualTime(t, func(t *testing.T, f *fake) {
			time.AfterFunc(takenAt, func() { testkit.Must(t, takeAway(f.dir)) })
			began := time.Now()
			result, err := f.run(t.Context(), "concurrency: 1,2\nduration: 10s\nafter_run: clean")
			if exit.CodeOf(err) != exit.CannotRun || time.Since(began) > takenAt+time.Second {
				t.Errorf("%s: ended after %v with %v", name, time.Since(began), err)
			}
			wantError(t, err, "during the run", "rescued to "+result.Dir)
			f.wantDiary("load default, load default, clean")
			if saved := strings.Count(testkit.Read(t, requests(result.Dir)), "\n"); saved < len(f.prompts) {
				t.Errorf("%s: %d of %d requests were saved", name, saved, len(f.prompts))
			}

			f.dir = result.Dir
			result, err = f.resume()
			testkit.Must(t, err)
			f.wantDiary("load default, clean")
			if !result.Findings.Complete || len(result.Findings.Warnings) > 0 {
				t.Errorf("%s: the resumed run has warnings %v", name, result.Findings.Warnings)
			}
		})
	}
}

func TestAnOverwrittenLogIsMeasuredAgain(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		time.AfterFunc(takenAt, func() { put(t, filepath.Join(f.dir, rundir.RequestsFile), "") })
		result, err := f.run(t.Context(), "concurrency: 1,2\nduration: 10s")
		wantError(t, err, "destroyed its earlier lines")
		f.dir = result.Dir
		_, err = f.resume()
		testkit.Must(t, err)
		f.wantDiary("load default, load default")
	})
}

func TestTheLastHookMayTakeTheFiles(t *testing.T) {
	for name, take := range map[string]func(dir string) error{
		"packed":   func(dir string) error { return os.Remove(filepath.Join(dir, rundir.EventsFile)) },
		"moved":    func(dir string) error { return os.Rename(dir, dir+"-kept") },
		"uploaded": os.RemoveAll,
	} {
		inVirtualTime(t, func(t *testing.T, f *fake) {
			f.on = func(entry string) error {
				if entry != "clean" {
					return nil
				}
				defer time.Sleep(time.Minute)
				return take(f.dir)
			}
			result, err := f.run(t.Context(), "concurrency: 1\nrequests: 3\nafter_run: clean")
			testkit.Must(t, err)
			if got := result.Findings; !got.Complete || got.Levels[0].Requests.OK != 3 || result.Dir != f.dir {
				t.Errorf("%s: got %+v in %s, want a whole run that was not rescued", name, got.Run, result.Dir)
			}
			if name != "moved" {
				return
			}
			kept, err := analysis.Load(f.dir+"-kept", analysis.Options{})
			testkit.Must(t, err)
			if !kept.Complete {
				t.Errorf("the moved run has %v, want it complete", kept.Warnings)
			}
		})
	}
}
