// Package hook runs the user's shell commands: hooks, which end by themselves,
// and servers, which loadgen stops. Their output goes to one log as it is written.
package hook

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"loadgen/internal/support/safe"
)

// hookGrace is how long a hook has between SIGTERM and SIGKILL.
const hookGrace = 3 * time.Second

// A Command is one shell command to run.
type Command struct {
	// Name labels it in the log. For a hook it is the scenario key, such as "before_level".
	Name string
	Text string
	// Env holds NAME=value items to add. Values are never put into Text.
	Env []string
	// Dir is its working directory, or "" for loadgen's own.
	Dir string
	// Timeout bounds a hook. A server has none.
	Timeout time.Duration
}

// A Runner starts commands one at a time, and appends their output to a log.
type Runner struct {
	Log     string
	Secrets *safe.Secrets

	logMu sync.Mutex
	// outputs holds the newest, and those that some process may still write to.
	outputs []*output
}

// Run runs a hook, if it has any text. A failure quotes the end of its output.
func (r *Runner) Run(ctx context.Context, c Command) error {
	if c.Text == "" {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	began := time.Now()
	cmd := shell(limited, markPID, append([]string{"LOADGEN_HOOK=" + c.Name}, c.Env...))
	cmd.Args = append(cmd.Args, "hook", c.Text)
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = hookGrace
	out, err := r.start(cmd, c)
	if err != nil {
		return fmt.Errorf("the %s hook could not start: %w", c.Name, err)
	}
	err = cmd.Wait()
	if err != nil && limited.Err() != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	if err != nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("still running after %v; raise --hook-timeout, or start a server with --serve", c.Timeout)
	}
	lastLines := out.lastLines()
	outcome := "done"
	if err != nil {
		outcome = err.Error()
	}
	r.announce(c, fmt.Sprintf("%s after %v", outcome, time.Since(began).Round(time.Millisecond)))
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return fmt.Errorf("the %s hook failed (%w): %s%s", c.Name, err, r.quote(c), lastLines)
}

// shell prepares a command in a session of its own. That keeps Ctrl-C from
// reaching a clean-up hook, lets a signal reach the command's children too, and
// makes a password prompt fail at once where it would hang.
func shell(ctx context.Context, text string, env []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", text)
	cmd.Env = append(os.Environ(), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// start starts a process, and follows its output.
func (r *Runner) start(cmd *exec.Cmd, c Command) (*output, error) {
	writer, out, err := r.newOutput(c.Name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = writer.Close() }()
	r.announce(c, fmt.Sprintf("started\n== %s\n== $ %s", strings.Join(c.Env, " "), strings.TrimSpace(c.Text)))
	cmd.Dir = c.Dir
	cmd.Stdout = writer
	cmd.Stderr = writer
	return out, cmd.Start()
}

// quote returns a command's text, short and without secrets.
func (r *Runner) quote(c Command) string {
	return safe.Clip(r.Secrets.Hide(strings.TrimSpace(c.Text)), 200)
}

// announce logs what has happened to a command.
func (r *Runner) announce(c Command, news string) {
	text := fmt.Sprintf("== %s %s: %s\n", time.Now().UTC().Format(time.RFC3339), c.Name, news)
	r.appendToLog(safe.Lines(r.Secrets.Hide(text)))
}

// appendToLog drops any error, since a log that cannot be written must not stop a clean-up hook.
func (r *Runner) appendToLog(text string) {
	r.logMu.Lock()
	defer r.logMu.Unlock()
	log, err := os.OpenFile(r.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return
	}
	_, _ = log.WriteString(text)
	_ = log.Close()
}

// LastLines quotes the end of the newest output of any command, each line after a line break.
func (r *Runner) LastLines() string {
	for i := len(r.outputs) - 1; i >= 0; i-- {
		if quoted := r.outputs[i].lastLines(); quoted != "" {
			return quoted
		}
	}
	return ""
}

// Close logs what processes that are still running have written, and stops following them.
func (r *Runner) Close() {
	var closing sync.WaitGroup
	for _, out := range r.outputs {
		closing.Go(out.close)
	}
	closing.Wait()
	r.outputs = nil
}
