//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"
	"time"
)

// A trial is one client's run against a fresh server.
type trial struct {
	server *server
	dir    string
	// metricsURL is set if the client has a page to sample.
	metricsURL string
	// sampleEvery is the time between readings of a one-process client's memory.
	sampleEvery time.Duration

	// toFirstRequest is the time from the client's launch to the first request of the load.
	toFirstRequest time.Duration
	// loadCPU is the client's CPU time from that request to the last token.
	loadCPU    time.Duration
	peakMemory int
	// totalCPU is the client's user and system time, from its start to its exit.
	totalCPU time.Duration
	// written counts the bytes that it wrote in that time, to files and sockets alike.
	written int
	// err is set if the client did not finish.
	err error
}

var unsafeInFileName = regexp.MustCompile(`\W+`)

// newTrial makes an empty folder for the client to run in.
func (b benchmark) newTrial(name string, s *server) (*trial, error) {
	dir := filepath.Join(b.scratch, unsafeInFileName.ReplaceAllString(name, "-"))
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	// The last trial's garbage must not be collected during this one.
	runtime.GC()
	return &trial{server: s, dir: dir, sampleEvery: 100 * time.Millisecond}, nil
}

// run starts the server, and then runs a client on its own core for at most limit.
// The client's command line comes from a function, because it needs the server's port.
func (t *trial) run(ctx context.Context, limit time.Duration, command func() []string) error {
	// The server's callbacks run on its thread. They may read pid and launched once started is closed.
	var pid int
	var launched time.Time
	started := make(chan struct{})
	var cpuBeforeLoad time.Duration
	t.server.onLoadStart = func() {
		<-started
		t.toFirstRequest = time.Since(launched)
		cpuBeforeLoad = cpuTime(pid)
	}
	t.server.onLoadEnd = func() { t.loadCPU = cpuTime(pid) - cpuBeforeLoad }
	if err := t.server.start(); err != nil {
		return err
	}
	defer t.server.close()

	log, err := os.Create(filepath.Join(t.dir, "log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := exec.CommandContext(limited, "taskset", append([]string{"-c", clientCore}, command()...)...)
	cmd.Dir = t.dir
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	launched = time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	pid = cmd.Process.Pid
	close(started)

	t.err = t.waitAndSample(cmd)
	// This ends any workers that the client left behind.
	_ = syscall.Kill(-pid, syscall.SIGKILL)
	if limited.Err() != nil {
		t.err = fmt.Errorf("not finished in %v", limit)
	}
	return ctx.Err()
}

// waitAndSample follows the client's memory until it exits, and returns its error. The kernel's
// own figure for the peak is of no use, because a child inherits this process's peak.
func (t *trial) waitAndSample(cmd *exec.Cmd) error {
	pid := cmd.Process.Pid
	exited := make(chan struct{})
	go func() {
		waitWithoutReaping(pid)
		close(exited)
	}()
	for {
		// Sampling takes time from the server's core, so a client with more processes is sampled less often.
		pause := min(t.sampleEvery*time.Duration(len(processTree(pid))), time.Second)
		select {
		case <-exited:
			return t.reap(cmd)
		case <-time.After(pause):
			t.peakMemory = max(t.peakMemory, memoryUse(pid))
		}
	}
}

// reap collects the totals of a client that has exited, and returns its error. Only root can read
// such a process's count of bytes written, but reaping it adds that count to this process's own.
func (t *trial) reap(cmd *exec.Cmd) error {
	before := bytesWritten(os.Getpid())
	err := cmd.Wait()
	t.written = bytesWritten(os.Getpid()) - before
	if state := cmd.ProcessState; state != nil {
		t.totalCPU = state.UserTime() + state.SystemTime()
	}
	return err
}
