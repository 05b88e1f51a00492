//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// A workload is a closed loop in which each stream makes two requests.
type workload struct{ streams, input, output int }

func (w workload) requests() int { return 2 * w.streams }

// An observed is what a client says of one request.
type observed struct {
	// ID is its X-Request-Id. A client that does not say has Text, which starts with the request's index.
	ID, Text  string
	TTFT, Lag time.Duration
	Gaps      []time.Duration
}

// A trial is one client's run against a fresh server.
type trial struct {
	server *server
	dir    string

	// toFirst is from launch to the first request, and cpu from there to the last token.
	toFirst, cpu time.Duration
	memory       int
	// err is set if the client did not finish.
	err error
}

// run starts a server, and the command that it is given for, on the client's core.
func (t *trial) run(ctx context.Context, limit time.Duration, command func() []string) error {
	var pid int
	var launched time.Time
	started := make(chan struct{})
	t.server.onLoad = func(last bool) {
		if <-started; last {
			t.cpu += cpuTime(pid)
		} else {
			t.toFirst, t.cpu = time.Since(launched), -cpuTime(pid)
		}
	}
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
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = t.dir, log, log, &syscall.SysProcAttr{Setpgid: true}
	launched = time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	pid = cmd.Process.Pid
	close(started)
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for running := true; running; {
		select {
		case t.err = <-ended:
			running = false
		case <-time.After(min(100*time.Millisecond*time.Duration(len(tree(pid))), time.Second)):
			t.memory = max(t.memory, memory(pid))
		}
	}
	_ = syscall.Kill(-pid, syscall.SIGKILL) // any workers that it left
	if limited.Err() != nil {
		t.err = fmt.Errorf("not finished in %v", limit)
	}
	return ctx.Err()
}

// An accuracy holds how far a client's figures are from the truth.
type accuracy struct{ ttft, ttftWithLag, gaps []time.Duration }

// add returns how many of the requests it could match with the server's.
func (e *accuracy) add(t *trial, all []observed) (matched int) {
	byID := map[string]*truth{}
	for index, truth := range t.server.truths {
		byID[truth.id], byID[fmt.Sprint(index)] = truth, truth
	}
	for _, o := range all {
		var index int
		if _, err := fmt.Sscanf(o.Text, "#%d#", &index); err == nil {
			o.ID = fmt.Sprint(index)
		}
		truth := byID[o.ID]
		if o.ID == "" || truth == nil || len(truth.sent) == 0 {
			continue
		}
		matched++
		off := o.TTFT - time.Duration(truth.sent[0]-truth.arrived)
		e.ttft, e.ttftWithLag = append(e.ttft, off.Abs()), append(e.ttftWithLag, (off+o.Lag).Abs())
		for i, gap := range o.Gaps[:min(len(o.Gaps), len(truth.sent)-1)] {
			e.gaps = append(e.gaps, (gap - time.Duration(truth.sent[i+1]-truth.sent[i])).Abs())
		}
	}
	return matched
}

// percentile is nearest-rank, in milliseconds.
func percentile(values []time.Duration, p float64) string {
	if len(values) == 0 {
		return "-"
	}
	slices.Sort(values)
	return millis(values[max(int(math.Ceil(p*float64(len(values))))-1, 0)])
}

func millis(d time.Duration) string {
	ms := float64(d) / 1e6
	return fmt.Sprintf("%.*f", max(0, min(3, 2-int(math.Floor(math.Log10(max(ms, 1e-3)))))), ms)
}
