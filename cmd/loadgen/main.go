// Command loadgen measures how an OpenAI-compatible server behaves under load.
package main

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"loadgen/internal/console"
	"loadgen/internal/exit"
)

func main() {
	os.Exit(int(execute(untilSignal(), os.Args[1:], os.Stdout, os.Stderr)))
}

// An app is where a command writes.
type app struct {
	stdout, stderr io.Writer
	console        *console.Console
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) exit.Code {
	a := app{stdout, stderr, console.New(stderr)}
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil && cmd.Name() != "sim" { // for which a signal is the ordinary end
		err = context.Cause(ctx)
	}
	if err == nil {
		return exit.Done
	}
	a.console.Printf("loadgen: %v", err)
	if ctx.Err() != nil {
		return exit.CodeOf(context.Cause(ctx))
	}
	return exit.CodeOf(err)
}

// untilSignal returns a context that the first signal ends, so that what was
// measured is saved and clean-up hooks run. A second signal exits at once.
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
	go func() {
		cause := exit.Errorf(exit.Interrupted, "interrupted")
		if <-signals != os.Interrupt {
			cause = exit.Errorf(exit.Terminated, "terminated")
		}
		cancel(cause)
		<-signals
		os.Exit(int(exit.CodeOf(cause)))
	}()
	return ctx
}
