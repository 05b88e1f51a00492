package main

import (
	"context"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/internal/support/exit"
)

func TestOnlyADeliberateSecondSignalExits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancelCause(t.Context())
		signals := make(chan os.Signal)
		code := make(chan exit.Code, 1)
		go func() { code <- awaitSecondSignal(signals, stop) }()
		signals <- syscall.SIGTERM
		time.Sleep(50 * time.Millisecond)
		signals <- syscall.SIGTERM
		time.Sleep(time.Second)
		signals <- syscall.SIGHUP
		synctest.Wait()
		if len(code) > 0 || exit.CodeOf(context.Cause(ctx)) != exit.Terminated {
			t.Fatalf("exited = %v with cause %v; want only a stop", len(code) > 0, context.Cause(ctx))
		}
		signals <- os.Interrupt
		equal(t, "exit code", []exit.Code{<-code}, exit.Terminated)
	})
}
