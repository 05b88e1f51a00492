package hook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loadgen/internal/support/safe"
)

func newRunner(t *testing.T) (r *Runner, log func() string) {
	r = &Runner{Log: filepath.Join(t.TempDir(), "hooks.log"), Secrets: new(safe.Secrets)}
	r.Secrets.Add("sk-0123456789")
	t.Cleanup(r.Close)
	return r, func() string {
		text, _ := os.ReadFile(r.Log)
		return string(text)
	}
}

func TestValuesAreVariablesAndOutputIsLogged(t *testing.T) {
	r, log := newRunner(t)
	err := r.Run(t.Context(), Command{
		Name: "before_level", Text: `printf '%s %s\033[31m\033[2J\n' "$LOADGEN_HOOK" "$X"; echo sk-0123456789 >&2; exit 9`,
		Env: []string{"X=$(echo spliced); a"}, Timeout: time.Minute,
	})
	const output = "before_level $(echo spliced); a\ufffd[2J"
	if err == nil || !strings.Contains(err.Error(), "exit status 9") || !strings.Contains(err.Error(), "| "+output+"\n  | REDACTED") {
		t.Errorf("err = %v", err)
	}
	if !strings.Contains(log(), output) || strings.Contains(log()+err.Error(), "sk-01") {
		t.Errorf("log = %q", log())
	}
}

func TestATimeoutEndsTheHooksChildren(t *testing.T) {
	r, _ := newRunner(t)
	// The pipe's reader sees its end only once the child that holds it has gone.
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := r.Run(t.Context(), Command{Text: "mkfifo " + pipe, Timeout: time.Minute}); err != nil {
		t.Fatal(err)
	}
	gone := make(chan error)
	go func() {
		_, err := os.ReadFile(pipe)
		gone <- err
	}()
	err := r.Run(t.Context(), Command{Name: "before_run", Text: "sleep 600 > " + pipe + " & wait", Timeout: time.Second})
	if err == nil || !strings.Contains(err.Error(), "still running after 1s; raise --hook-timeout") || <-gone != nil {
		t.Errorf("err = %v", err)
	}
}

// await waits until the log has a phrase. The test's own timeout bounds it.
func await(log func() string, phrase string) {
	for !strings.Contains(log(), phrase) {
		time.Sleep(5 * time.Millisecond)
	}
}

func TestOutputIsLoggedWhileTheHookRuns(t *testing.T) {
	r, log := newRunner(t)
	dir, done := t.TempDir(), make(chan error)
	const pause = "; until [ -e $1 ]; do sleep 0.01; done; shift; "
	text := "cd " + dir + "; set -- a b; printf 'whole\\npart sk-01234'" + pause + "echo 56789 end" + pause
	go func() { done <- r.Run(t.Context(), Command{Name: "hook", Text: text, Timeout: time.Minute}) }()
	for _, step := range [][2]string{{"hook| whole\nhook| part \n", "a"}, {"hook| REDACTED end\n", "b"}} {
		await(log, step[0])
		if err := os.WriteFile(filepath.Join(dir, step[1]), nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if err := <-done; err != nil || strings.Contains(log(), "| part sk") {
		t.Errorf("err = %v, log = %q", err, log())
	}
}

func TestAServerLeftBehindKeepsWritingToTheLog(t *testing.T) {
	r, log := newRunner(t)
	dir := t.TempDir()
	for _, c := range []Command{
		{Name: "before_target", Text: "cd " + dir + "; mkfifo go done; (cat go; echo la''ter; echo > done) &"},
		{Name: "after_target", Text: "cd " + dir + "; echo > go; cat done"},
	} {
		c.Timeout = time.Minute
		if r.Run(t.Context(), c) != nil {
			t.Fatal(log())
		}
	}
	r.Close()
	if !strings.Contains(log(), "before_target| later\n") {
		t.Errorf("log = %q", log())
	}
}

func TestWritingToDevStderrLosesNoLine(t *testing.T) {
	r, log := newRunner(t)
	err := r.Run(t.Context(), Command{Name: "hook", Text: "echo the fir''st; echo sec''ond > /dev/stderr; echo thi''rd", Timeout: time.Minute})
	if err != nil || !strings.Contains(log(), "hook| the first\nhook| second\nhook| third\n") {
		t.Errorf("err = %v, log = %q", err, log())
	}
}
