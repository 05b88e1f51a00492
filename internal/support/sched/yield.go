// Package sched works around two habits of the Go scheduler that would end up
// in latency figures: it looks at sockets only when it has nothing else to run,
// and an idle process wakes from a timer up to a millisecond late.
package sched

import (
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"
)

// A Turnstile lets goroutines through one at a time, each only after the
// sockets that were ready when its turn came have been handed to their readers.
//
// It sends itself a byte through a pipe, so the caller queues in the network
// poller behind every ready socket. runtime.Gosched would not do: a goroutine
// that yields is still runnable, and that keeps the scheduler from polling.
type Turnstile struct {
	mu      sync.Mutex
	in, out *os.File
	raw     syscall.RawConn

	// backlog estimates how much work has been admitted since the poller last ran.
	backlog      time.Duration
	lastAdmitted time.Time
}

// maxBacklog is how long admitted work may keep readers waiting.
const maxBacklog = time.Millisecond

// NewTurnstile returns a Turnstile, which holds two descriptors until Close.
func NewTurnstile() (*Turnstile, error) {
	out, in, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("opening a pipe: %w", err)
	}
	raw, err := out.SyscallConn()
	if err != nil {
		_ = in.Close()
		_ = out.Close()
		return nil, fmt.Errorf("opening a pipe: %w", err)
	}
	return &Turnstile{in: in, out: out, raw: raw}, nil
}

// Admit is called before work that will take about cost. It waits for the
// caller's turn if the work is part of a burst. Otherwise, and after Close, it
// returns at once: a short wait would make a scheduled send late, while it
// costs a reader nothing, since the kernel has stamped the reader's bytes.
func (t *Turnstile) Admit(cost time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	mustWait := t.addWork(time.Now(), cost)
	if mustWait {
		t.pass()
	}
}

// addWork adds cost to the backlog, and reports whether the caller must now wait
// for the poller. The backlog shrinks by half of the time that passes. So work
// that fills less than half of the time never waits: the poller runs in the gaps.
func (t *Turnstile) addWork(now time.Time, cost time.Duration) (mustWait bool) {
	drained := now.Sub(t.lastAdmitted) / 2
	t.backlog = max(t.backlog-drained, 0) + cost
	t.lastAdmitted = now
	if t.backlog <= maxBacklog {
		return false
	}
	t.backlog = cost / 2
	return true
}

// pass returns once the network poller has run. Only one goroutine may call it
// at a time.
func (t *Turnstile) pass() {
	var token [1]byte
	written := false
	// The byte is written inside the callback because RawConn.Read forgets
	// any readiness from before it was called.
	_ = t.raw.Read(func(fd uintptr) bool {
		if !written {
			written = true
			_, err := t.in.Write(token[:])
			return err != nil
		}
		_, err := syscall.Read(int(fd), token[:])
		return err != syscall.EAGAIN
	})
}

// Close releases the pipe.
func (t *Turnstile) Close() {
	_ = t.out.Close()
	_ = t.in.Close()
}
