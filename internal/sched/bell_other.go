//go:build !linux

package sched

import "time"

// A bell does nothing here: kqueue takes its timeout in nanoseconds.
type bell struct{}

func newBell() bell               { return bell{} }
func (bell) ringIn(time.Duration) {}
func (bell) close()               {}
