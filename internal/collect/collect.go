// Package collect records what servers, devices and loadgen itself say happened
// during a cell. It only records: package analysis judges.
package collect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/support/sched"
)

// finders lists a function for each kind of collector. Each checks what the
// target names, and returns nil if there is nothing for it to watch.
var finders = []func(context.Context, surroundings) (collector, error){findDevices, findPages, findGPUs}

// surroundings are what a finder may look at.
type surroundings struct {
	settings *scenario.Target
	web      *server.Web
	// sources are the Prometheus pages that have answered.
	sources []*source
}

// A collector gathers one kind of evidence.
type collector interface {
	// watch samples until the returned function is called. Times count from began.
	watch(ctx context.Context, began time.Time) finish
}

// A finish stops a collector and adds what it saw. Sent is the work that loadgen sent meanwhile.
type finish func(into *rundir.Evidence, sent rundir.Sample)

// A storeWatcher is a collector that can see a cache's stores.
type storeWatcher interface {
	// awaitStores returns true once they are done, or false at once if it sees none.
	awaitStores(ctx context.Context) (bool, error)
}

// Collectors are the sources of evidence that have answered for one target.
type Collectors struct {
	settings *scenario.Target
	sources  []*source
	all      []collector
}

// Find checks the pages and devices that the target names, and looks for its
// servers' own pages, which need not exist.
func Find(ctx context.Context, t *scenario.Target, web *server.Web) (*Collectors, error) {
	sources, err := findSources(ctx, t, web)
	if err != nil {
		return nil, err
	}
	found := &Collectors{settings: t, sources: sources}
	for _, find := range finders {
		c, err := find(ctx, surroundings{settings: t, web: web, sources: sources})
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

// Unknown describes each page that has shown nothing that we read. Some counters
// appear only with the first request, so it is worth asking only after a cell.
func (c *Collectors) Unknown() (messages []string) {
	for _, s := range c.sources {
		if !s.isKnown {
			messages = append(messages, describeExpected(s.address))
		}
	}
	return messages
}

// Watch samples until the returned function is called. That takes about how many requests and
// tokens were sent, by which two servers that count alike are told from two pages of one server.
func (c *Collectors) Watch(ctx context.Context) (stop func(sent rundir.Sample) *rundir.Evidence) {
	began := time.Now()
	var stops []finish
	for _, one := range c.all {
		stops = append(stops, one.watch(ctx, began))
	}
	return func(sent rundir.Sample) *rundir.Evidence {
		evidence := new(rundir.Evidence)
		// The pages come late, since they wait for the server's counters to catch up. The devices
		// come last, since those counters tell them whether there are more bytes to wait for.
		for _, stop := range slices.Backward(stops) {
			stop(evidence, sent)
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

// describeExpected says what a page would have to show for loadgen to read it.
func describeExpected(address string) string {
	return fmt.Sprintf("--metrics-url %s has no series that loadgen reads. It expects a Prometheus page of "+
		"vLLM (vllm:), SGLang (sglang:), TensorRT-LLM (trtllm_, at /prometheus/metrics), Dynamo (dynamo_), "+
		"llama.cpp (llamacpp:) or LMCache (lmcache), or a GPU exporter's power or energy (%s, %s). "+
		"A node_exporter's page belongs in --node-exporter",
		server.SafeAddress(address), powerMeters[0].name, energyMeters[1].name)
}
