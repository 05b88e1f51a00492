package hook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loadgen/internal/safe"
)

func newRunner(t *testing.T) (r *Runner, log func() string) {
	r = &Runner{Log: filepath.Join(t.TempDir(), "hooks.log"), Secrets: new(safe.Secrets)}
	r.Secrets.Add("sk-0123456789")
	return r, func() string {
		text, _ := os.ReadFile(r.Log)
		return string(text)
	}
}

func TestValuesAreVariablesAndOutputIsLogged(t *testing.T) {
	r, log := newRunner(t)
	err := r.Run(t.Context(), Hook{
		Name: "before_level", Command: `printf '%s %s\033[31m\n' "$LOADGEN_HOOK" "$X"; echo sk-0123456789 >&2; exit 9`,
		Env: []string{"X=$(echo spliced); a"}, Timeout: time.Minute,
	})
	const output = "before_level $(echo spliced); a\ufffd[31m"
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
	if err := r.Run(t.Context(), Hook{Command: "mkfifo " + pipe, Timeout: time.Minute}); err != nil {
		t.Fatal(err)
	}
	gone := make(chan error)
	go func() {
		_, err := os.ReadFile(pipe)
		gone <- err
	}()
	err := r.Run(t.Context(), Hook{Name: "before_run", Command: "sleep 600 > " + pipe + " & wait", Timeout: time.Second})
	if err == nil || !strings.Contains(err.Error(), "still running after 1s; raise --hook-timeout") || <-gone != nil {
		t.Errorf("err = %v", err)
	}
}

func TestAServerLeftBehindKeepsWritingToTheLog(t *testing.T) {
	r, log := newRunner(t)
	dir := t.TempDir()
	for _, h := range []Hook{
		{Name: "before_target", Command: "cd " + dir + "; mkfifo go done; (cat go; echo la''ter; echo > done) &", Lingers: true},
		{Name: "after_target", Command: "cd " + dir + "; echo > go; cat done"},
	} {
		if h.Timeout = time.Minute; r.Run(t.Context(), h) != nil {
			t.Fatal(log())
		}
	}
	if r.Close(); !strings.Contains(log(), "later output of before_target\n\nlater\n") {
		t.Errorf("log = %q", log())
	}
}
