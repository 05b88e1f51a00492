//go:build linux

// Command bench measures load generators against a server that knows when each
// token really left. `make bench` runs it on one core, and it runs each client
// on another. It prints Markdown tables; docs/performance.md has the method.
package main

import (
	"context"
	"flag"
	"fmt"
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
	step         = 20 * time.Millisecond
	outputTokens = 200
)

// A session is one invocation.
type session struct {
	loadgen, tools, scratch string
	only                    *regexp.Regexp
	limit                   time.Duration
	everyCase               bool
	repeats                 int
}

func main() {
	s := session{tools: os.Getenv("LOADGEN_TOOLS")}
	flag.StringVar(&s.loadgen, "loadgen", "bin/loadgen", "the binary to measure")
	flag.StringVar(&s.scratch, "keep", "", "keep each client's files in this folder")
	flag.DurationVar(&s.limit, "limit", 150*time.Second, "the longest that a client may take on one case")
	flag.BoolVar(&s.everyCase, "all", false, "run the peers on all nine cases, not on five")
	flag.IntVar(&s.repeats, "repeats", 3, "runs of each compiled client on each case; the Python ones have one")
	only := flag.String("only", "", "a regular expression for the rows to run, such as '^256/1k/' or '^goal/'")
	floorPort := flag.Int("floor", 0, "be the floor client, for the server on this port")
	streams, input := flag.Int("streams", 0, "the floor's streams"), flag.Int("input", 0, "the floor's prompt length")
	flag.Parse()
	log.SetFlags(0)
	var err error
	if *floorPort > 0 {
		err = floor(*floorPort, workload{*streams, *input, outputTokens}, "result.json")
	} else if s.only, err = regexp.Compile(*only); err == nil {
		err = s.run()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func (s session) run() (err error) {
	// The server's thread must not wait for the Go scheduler or the collector.
	runtime.GOMAXPROCS(3)
	debug.SetGCPercent(400)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if s.scratch == "" {
		if s.scratch, err = os.MkdirTemp("", "loadgen-bench-"); err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(s.scratch) }()
	}
	if s.loadgen, err = filepath.Abs(s.loadgen); err != nil {
		return err
	}
	fmt.Println("| Streams / prompt | Client | TTFT error p50 / p99 (ms) | Gap error p50 / p99 (ms) | CPU per token (µs) | Peak memory (MB) | First request (s) |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|")
	for _, input := range []int{1, 30, 128} {
		for _, streams := range []int{16, 256, 1024} {
			if err := s.compare(ctx, workload{streams, input << 10, outputTokens}); err != nil {
				return err
			}
		}
	}
	return s.goals(ctx)
}

func (s session) newTrial(name string, server *server) (*trial, error) {
	dir := filepath.Join(s.scratch, regexp.MustCompile(`\W+`).ReplaceAllString(name, "-"))
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	runtime.GC()
	return &trial{server: server, dir: dir}, os.MkdirAll(dir, 0o777)
}
