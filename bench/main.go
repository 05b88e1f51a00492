//go:build linux

// Command bench measures load generators against a server that knows when each
// token really left. `make bench` runs it on one core, and it runs each client
// on another. It prints Markdown tables; docs/performance.md has the method.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"time"
)

const (
	clientCore   = "1"
	stepTime     = 20 * time.Millisecond
	outputTokens = 200
)

// A benchmark holds the settings of one invocation.
type benchmark struct {
	// loadgen is the binary to measure, tools the folder of the peers, and scratch the folder for the trials.
	loadgen, tools, scratch string

	only      *regexp.Regexp
	peers     bool
	everyCase bool
	limit     time.Duration
	repeats   int
}

func main() {
	b := benchmark{tools: os.Getenv("LOADGEN_TOOLS")}
	flag.StringVar(&b.loadgen, "loadgen", "bin/loadgen", "the binary to measure")
	flag.StringVar(&b.scratch, "keep", "", "keep each client's files in this folder")
	flag.DurationVar(&b.limit, "limit", 150*time.Second, "the longest that a client may take on one case")
	flag.BoolVar(&b.peers, "peers", true, "run the other projects' clients too; PEERS=no turns this off in run.sh")
	flag.BoolVar(&b.everyCase, "all", false, "run the peers on all nine cases, not on five")
	flag.IntVar(&b.repeats, "repeats", 3, "runs of each compiled client on each case; the Python ones have one")
	only := flag.String("only", "", "a regular expression for the rows to run, such as '^256/1k/' or '^goal/'")
	floorPort := flag.Int("floor", 0, "be the floor client, for the server on this port")
	floorLoad := workload{output: outputTokens}
	flag.IntVar(&floorLoad.streams, "streams", 0, "the floor's streams")
	flag.IntVar(&floorLoad.input, "input", 0, "the floor's prompt length")
	flag.Parse()
	log.SetFlags(0)

	var err error
	if *floorPort > 0 {
		err = runFloor(*floorPort, floorLoad, "result.json")
	} else {
		err = b.run(*only)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// run prints the tables, with the rows whose names match a regular expression.
func (b benchmark) run(only string) (err error) {
	b.only, err = regexp.Compile(only)
	if err != nil {
		return err
	}
	b.loadgen, err = filepath.Abs(b.loadgen)
	if err != nil {
		return err
	}
	if b.scratch == "" {
		b.scratch, err = os.MkdirTemp("", "loadgen-bench-")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(b.scratch) }()
	}
	// The server's thread must not wait for the Go scheduler or the collector.
	runtime.GOMAXPROCS(3)
	debug.SetGCPercent(400)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := b.compareClients(ctx); err != nil {
		return err
	}
	if err := b.runGoals(ctx); err != nil {
		return err
	}
	return b.runGrowthGoals(ctx)
}
