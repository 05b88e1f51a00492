// Package collect records what servers, devices and loadgen itself say happened
// during a cell. It only records: package analysis judges.
package collect

import (
	"context"
	"slices"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/support/sched"
)

// finders lists a function for each kind of collector. Each checks what the
// target names, and returns nil if there is nothing for it to watch.
var finders = []func(context.Context, *scenario.Target, *server.Web) (collector, error){findPages, findDevices}

// A collector gathers one kind of evidence.
type collector interface {
	// watch samples until the returned function is called, which adds what it saw.
	// Times count from began.
	watch(ctx context.Context, began time.Time) (stop func(into *rundir.Evidence))
}

// A storeWatcher is a collector that can see a cache's stores.
type storeWatcher interface {
	// awaitStores returns true once they are done, or false at once if it sees none.
	awaitStores(ctx context.Context) (bool, error)
}

// Collectors are the sources of evidence that have answered for one target.
type Collectors struct {
	settings *scenario.Target
	all      []collector
}

// Find checks the pages and devices that the target names, and looks for its
// servers' own pages, which need not exist.
func Find(ctx context.Context, t *scenario.Target, web *server.Web) (*Collectors, error) {
	found := &Collectors{settings: t}
	for _, find := range finders {
		c, err := find(ctx, t, web)
		if err != nil {
			return nil, err
		}
		if c != nil {
			found.all = append(found.all, c)
		}
	}
	return found, nil
}

// IsEmpty reports whether there is nothing to sample.
func (c *Collectors) IsEmpty() bool { return len(c.all) == 0 }

// Watch samples until the returned function is called.
func (c *Collectors) Watch(ctx context.Context) (stop func() *rundir.Evidence) {
	began := time.Now()
	var stops []func(*rundir.Evidence)
	for _, one := range c.all {
		stops = append(stops, one.watch(ctx, began))
	}
	return func() *rundir.Evidence {
		evidence := new(rundir.Evidence)
		// The pages come last, since they wait for the server's counters to catch up.
		for _, stop := range slices.Backward(stops) {
			stop(evidence)
		}
		return evidence
	}
}

// Settle waits until the stores that populating began are done: by metrics where
// there are any, and otherwise for the target's pause. It reports whether metrics showed it.
func (c *Collectors) Settle(ctx context.Context) (byMetrics bool, err error) {
	for _, one := range c.all {
		watcher, watches := one.(storeWatcher)
		if !watches {
			continue
		}
		if done, err := watcher.awaitStores(ctx); done || err != nil {
			return done, err
		}
	}
	sched.Sleep(ctx, c.settings.Settle)
	return false, context.Cause(ctx)
}
