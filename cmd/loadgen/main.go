// Command loadgen measures how an OpenAI-compatible server behaves under load.
package main

import (
	"context"
	"io"
	"os"

	"loadgen/internal/support/console"
	"loadgen/internal/support/exit"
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
	root.SetFlagErrorFunc(explainFlags(args))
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
