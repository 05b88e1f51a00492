package sched

import (
	"context"
	"time"
)

// Sleep waits for d and reports whether it did so without ctx ending.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return ctx.Err() == nil
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// An Alarm sleeps with sub-millisecond precision where the system allows it.
// It serves one goroutine at a time.
type Alarm struct{ bell bell }

// NewAlarm returns an Alarm, which may hold a descriptor until Close.
func NewAlarm() *Alarm { return &Alarm{bell: newBell()} }

// Until waits for t and reports whether it did so without ctx ending.
func (a *Alarm) Until(ctx context.Context, t time.Time) bool {
	if d := time.Until(t); d > 0 {
		a.bell.ringIn(d)
	}
	return Sleep(ctx, time.Until(t))
}

// Close releases the Alarm's descriptor.
func (a *Alarm) Close() { a.bell.close() }
