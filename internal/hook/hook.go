// Package hook runs the user's shell commands and keeps their output.
package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"loadgen/internal/safe"
)

const (
	// maxOutput is how much of the end of one hook's output is kept.
	maxOutput = 8 << 20
	// grace is how long a hook has between SIGTERM and SIGKILL.
	grace = 3 * time.Second
)

// A Hook is one command to run.
type Hook struct {
	// Name is its scenario key, such as "before_level".
	Name, Command string
	// Env holds NAME=value items to add. Values are never put into Command.
	Env     []string
	Timeout time.Duration
	// Lingers says that the hook may leave a server behind that keeps writing.
	Lingers bool
}

// A Runner runs hooks one at a time, and appends their output to a log.
type Runner struct {
	Log     string
	Secrets *safe.Secrets

	lingering []*output
}

// An output is a nameless file. A pipe would not do: a server that the hook
// leaves behind would block on it, or die when it closes.
type output struct {
	file   *os.File
	hook   string
	logged int64
}

// Run runs a hook, if it has a command. A failure quotes the end of its output.
func (r *Runner) Run(ctx context.Context, h Hook) error {
	if h.Command == "" {
		return nil
	}
	file, err := os.CreateTemp("", "loadgen-hook-")
	if err != nil {
		return fmt.Errorf("the %s hook needs a temporary file (set TMPDIR): %w", h.Name, err)
	}
	_ = os.Remove(file.Name())
	out := &output{file: file, hook: h.Name}
	began := time.Now()
	err = execute(ctx, h, file)
	outcome := "done"
	if err != nil {
		outcome = err.Error()
	}
	text := r.drain(out, fmt.Sprintf("%s %s: %s after %v\n== %s\n== $ %s", began.UTC().Format(time.RFC3339), h.Name, outcome,
		time.Since(began).Round(time.Millisecond), strings.Join(h.Env, " "), h.Command))
	if h.Lingers {
		r.lingering = append(r.lingering, out)
	} else {
		_ = file.Close()
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return fmt.Errorf("the %s hook failed (%w): %s%s", h.Name, err, safe.Clip(r.Secrets.Hide(h.Command), 200), lastLines(text))
}

func execute(ctx context.Context, h Hook, out *os.File) error {
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", h.Command)
	cmd.Env = append(append(os.Environ(), "LOADGEN_HOOK="+h.Name), h.Env...)
	cmd.Stdout, cmd.Stderr = out, out
	// A session of its own keeps Ctrl-C from reaching a clean-up hook, lets a
	// timeout end the hook's children too, and makes a password prompt fail
	// at once where it would hang.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = grace
	err := cmd.Run()
	if err != nil && ctx.Err() != nil && cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("still running after %v; raise --hook-timeout, or start a server in the background with &", h.Timeout)
	}
	return err
}

// drain logs what has been written since the last call, under a heading, and returns it.
func (r *Runner) drain(out *output, heading string) string {
	info, err := out.file.Stat()
	if err != nil {
		return ""
	}
	start := max(out.logged, info.Size()-maxOutput)
	data, _ := io.ReadAll(io.NewSectionReader(out.file, start, info.Size()-start))
	out.logged = info.Size()
	text := safe.Lines(strings.TrimRight(r.Secrets.Hide(string(data)), "\n"))
	// A log that cannot be written must not stop a clean-up hook.
	if log, err := os.OpenFile(r.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err == nil {
		_, _ = fmt.Fprintf(log, "== %s\n%s\n", safe.Lines(r.Secrets.Hide(heading)), text)
		_ = log.Close()
	}
	return text
}

// Collect logs what the processes that hooks left behind have written since,
// and returns the last lines of it, each after a line break.
func (r *Runner) Collect() (last string) {
	for _, out := range r.lingering {
		if info, err := out.file.Stat(); err == nil && info.Size() > out.logged {
			last = lastLines(r.drain(out, "later output of "+out.hook))
		}
	}
	return last
}

// Close collects for the last time.
func (r *Runner) Close() {
	r.Collect()
	for _, out := range r.lingering {
		_ = out.file.Close()
	}
	r.lingering = nil
}

func lastLines(text string) (quoted string) {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
	for _, line := range lines[max(len(lines)-8, 0):] {
		quoted += "\n  | " + safe.Clip(line, 300)
	}
	return quoted
}
