package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"loadgen/internal/support/exit"
)

// echoTime is how long after a signal another is taken for a copy of it. GNU
// timeout signals a process and then its group, and sudo and srun pass signals on.
const echoTime = 300 * time.Millisecond

// untilSignal returns a context that the first signal ends, so that what was
// measured is saved and clean-up hooks run. A deliberate second signal exits at once.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A reader that has gone, such as an interrupted tee, must not end the
	// process before its clean-up hooks have run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() { os.Exit(int(awaitSecondSignal(signals, cancel))) }()
	return ctx
}

// awaitSecondSignal passes on the first signal, and returns its exit code once
// someone has insisted. A terminal that closes does not insist.
func awaitSecondSignal(signals <-chan os.Signal, stop context.CancelCauseFunc) exit.Code {
	cause := exit.Errorf(exit.Terminated, "terminated")
	if <-signals == os.Interrupt {
		cause = exit.Errorf(exit.Interrupted, "interrupted")
	}
	first := time.Now()
	stop(cause)
	for next := range signals {
		if next != syscall.SIGHUP && time.Since(first) >= echoTime {
			break
		}
	}
	return exit.CodeOf(cause)
}
