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

	// debt is the work let through since the poller last surely ran, as of since.
	debt  time.Duration
	since time.Time
}

// mostDebt is how long work may keep readers waiting.
const mostDebt = time.Millisecond

// NewTurnstile returns a Turnstile, which holds two descriptors until Close.
func NewTurnstile() (*Turnstile, error) {
	out, in, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("opening a pipe: %w", err)
	}
	raw, err := out.SyscallConn()
	if err != nil {
		_, _ = in.Close(), out.Close()
		return nil, fmt.Errorf("opening a pipe: %w", err)
	}
	return &Turnstile{in: in, out: out, raw: raw}, nil
}

// Pass waits for the caller's turn. After Close it returns at once.
func (t *Turnstile) Pass() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pass()
}

// Admit is Pass for work that will take about cost, but it lets work straight
// through unless that comes in a burst. A reader loses nothing by a short wait,
// since the kernel has stamped its bytes; a scheduled send does.
func (t *Turnstile) Admit(cost time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.owes(time.Now(), cost) {
		t.pass()
	}
}

// owes forgives work that takes under half of the time, since the poller runs in the rest.
func (t *Turnstile) owes(now time.Time, cost time.Duration) bool {
	t.debt, t.since = max(t.debt-now.Sub(t.since)/2, 0)+cost, now
	if t.debt <= mostDebt {
		return false
	}
	t.debt = cost / 2
	return true
}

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
	_, _ = t.out.Close(), t.in.Close()
}
