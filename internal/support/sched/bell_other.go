//go:build !linux

package sched

import (
	"context"
	"time"
)

// A bell does nothing here: kqueue takes its timeout in nanoseconds.
type bell struct{}

func newBell() bell               { return bell{} }
func (bell) ringIn(time.Duration) {}
func (bell) close()               {}

// A waker wakes its caller through the poller: a timer, then a turnstile.
type waker struct {
	open      context.Context
	stop      context.CancelFunc
	turnstile *Turnstile
}

func newWaker() (w waker, err error) {
	w.open, w.stop = context.WithCancel(context.Background())
	w.turnstile, err = NewTurnstile()
	return w, err
}

// until waits for t. It returns false once the waker is closed.
func (w waker) until(t time.Time) bool {
	defer w.turnstile.pass()
	return Sleep(w.open, time.Until(t))
}

func (w waker) close() {
	w.stop()
	w.turnstile.Close()
}
