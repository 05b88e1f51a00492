package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"

	"loadgen/internal/analysis/hardware"
	"loadgen/internal/collect"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/source/traffic"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/units"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// An arm is a target with everything that it needs for sending.
type arm struct {
	*scenario.Target
	index int
	alone bool // the scenario has no other

	web     *server.Client
	clients []*stream.Client // one for each URL
	trace   *traffic.Trace
	dataset *traffic.Dataset
	// saved is the named session set, if it exists.
	saved *savedSet

	// Known once the target has been reached.
	found                 rundir.Target
	sources               *collect.Sources
	corpus, sessionCorpus *workload.Corpus
	traceRequests         int
}

// newArm reads the target's files and variables. It does not connect.
func (e *Experiment) newArm(t *scenario.Target) (*arm, error) {
	a := &arm{Target: t, index: len(e.arms), alone: len(e.Targets) == 1}
	var hardwareErr error
	a.found.System, hardwareErr = hardware.Resolve(t.Hardware)
	problems := []error{hardwareErr, e.prepareClients(a), e.openTraffic(a)}
	if hardwareErr == nil {
		problems = append(problems, e.sizeSessions(a))
	}
	return a, errors.Join(append(problems, a.checkLengths(t.ContextLimit))...)
}

func (e *Experiment) prepareClients(a *arm) (err error) {
	if a.web, err = server.New(a.Target, &e.console.Secrets); err != nil {
		return err
	}
	header, _ := a.Header() // both were read for the client above
	config, _ := a.TLS()
	for _, endpoint := range a.URLs {
		client, err := stream.NewClient(stream.Options{
			URL: endpoint.Route(a.API), Header: header, TLS: config, Timeout: a.Timeout, IdleTimeout: a.IdleTimeout,
		})
		if err != nil {
			return exit.With(exit.BadInput, err)
		}
		a.clients = append(a.clients, client)
	}
	if e.DryRun {
		return nil
	}
	return allowFiles(e.shard.Share(max(slices.Max(append(a.Concurrency, 0)), a.MaxConcurrency)))
}

// allowFiles makes sure of a descriptor for each connection. Go has already
// raised the soft limit to the hard one, which only root may raise further.
func allowFiles(connections int) error {
	const spare = 64
	var limit syscall.Rlimit
	needed := uint64(connections + spare)
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return fmt.Errorf("reading the open-file limit: %w", err)
	}
	if connections == 0 || limit.Cur >= needed ||
		syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: needed, Max: max(needed, limit.Max)}) == nil {
		return nil
	}
	return fmt.Errorf("%d connections need %d open files, but the limit is %d and cannot be raised; "+
		"raise the hard limit (ulimit -Hn %[2]d as root, or LimitNOFILE), or spread the load with --shard", connections, needed, limit.Cur)
}

// openTraffic reads each file once, however many targets name it.
func (e *Experiment) openTraffic(a *arm) (err error) {
	for _, other := range e.arms {
		if other.Trace == a.Trace && other.Dataset == a.Dataset && other.Turns == a.Turns {
			a.trace, a.dataset = other.trace, other.dataset
		}
	}
	switch {
	case a.Trace != "" && slices.ContainsFunc(a.Output, func(l workload.Lengths) bool { least, most := l.Bounds(); return least != most }):
		return exit.Errorf(exit.BadInput, "--output-tokens replaces a trace's output lengths with a count, not a distribution; give a count or drop it")
	case a.Trace != "" && a.trace == nil:
		if a.trace, err = traffic.OpenTrace(a.Trace); err == nil {
			e.noteSkipped(a.Trace, a.trace.Skipped)
		}
	case a.Dataset != "" && a.dataset == nil:
		if a.dataset, err = traffic.OpenDataset(a.Dataset, a.Turns); err == nil {
			if e.noteSkipped(a.Dataset, a.dataset.Skipped); a.dataset.Cut {
				e.console.Warnf("%s: only its first %d entries are used, which fill the limit of 128 MiB", a.Dataset, a.dataset.Len())
			}
		}
	}
	return err
}

func (e *Experiment) noteSkipped(path string, skips traffic.Skips) {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(skips)) {
		parts = append(parts, fmt.Sprintf("%s (%s)", units.Plural(skips[reason], "row"), reason))
	}
	if len(parts) > 0 {
		e.console.Warnf("%s: skipped %s", path, strings.Join(parts, ", "))
	}
}

// contextLimit returns the smallest among the target's servers, or 0.
func (a *arm) contextLimit() int {
	limit := a.ContextLimit
	for _, s := range a.found.Servers {
		limit = min(cmp.Or(limit, s.ContextLimit), cmp.Or(s.ContextLimit, limit))
	}
	return limit
}

func longest(all []workload.Lengths) (n int) {
	for _, l := range all {
		_, most := l.Bounds()
		n = max(n, most)
	}
	return n
}

func (a *arm) checkLengths(limit int) error { return a.checkFit(longest(a.Input), limit) }

// checkFit refuses a request that cannot fit the context, given its first prompt.
func (a *arm) checkFit(input, limit int) error {
	output := longest(a.Output)
	grown := (a.Turns - 1) * (output + longest([]workload.Lengths{a.TurnTokens}))
	if limit == 0 || input+grown+output <= limit {
		return nil
	}
	what, remedy := fmt.Sprintf("%d input and %d output tokens", input, output), "lower --input-tokens or --output-tokens"
	if grown > 0 {
		what, remedy = fmt.Sprintf("%s, and %d more from earlier turns,", what, grown), remedy+" or --turns"
	}
	return exit.Errorf(exit.BadInput, "%s do not fit the model's context of %d; %s (k is 1024)", what, limit, remedy)
}

// named says which target an error is about.
func (a *arm) named(err error) error {
	if a.alone {
		return err
	}
	return fmt.Errorf("target %s: %w", a.Name, err)
}

// hangUp closes the idle connections.
func (a *arm) hangUp(ctx context.Context) {
	for _, client := range a.clients {
		_ = client.Connect(ctx, 0) // it opens none, so it cannot fail
	}
}

func (a *arm) close() {
	for _, client := range a.clients {
		_ = client.Close()
	}
}
