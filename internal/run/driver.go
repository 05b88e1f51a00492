package run

import (
	"time"

	"loadgen/internal/load"
	"loadgen/internal/scenario"
	"loadgen/internal/source"
	"loadgen/pkg/workload"
)

// A driver implements load.Driver. It turns what a shape asks for into a pacer of package workload.
type driver struct {
	settings *scenario.Target
	seed     uint64
	measured scenario.Limit
	jobs     source.Jobs
	// primed returns when the agents of all shards start.
	primed func() time.Time

	pacer workload.Pacer
}

func (d *driver) Slots(n int) { d.pacer = workload.Slots(n) }
func (d *driver) Wave(n int)  { d.pacer = workload.Wave(n) }

func (d *driver) Agents(n int) { d.pacer = workload.Agents{Count: n, Primed: d.primed} }

func (d *driver) Schedule(at load.Times) { d.pacer = d.schedule(at) }

func (d *driver) Timetable(at, warmupAt load.Times) {
	d.pacer = workload.Timetable{Schedule: d.schedule(at), WarmupAt: warmupAt}
}

func (d *driver) schedule(at load.Times) workload.Schedule {
	return workload.Schedule{At: at, MaxConcurrency: d.settings.MaxConcurrency, MaxWait: d.settings.Timeout}
}

func (d *driver) Arrivals(gapShape float64) load.Times { return workload.Arrivals(1, gapShape, d.seed) }

func (d *driver) Measured() scenario.Limit { return d.measured }

func (d *driver) Turns(index int) int {
	if d.jobs.Turns == nil {
		return d.settings.Turns
	}
	return d.jobs.Turns(index)
}

func (d *driver) Recorded() load.Times { return d.jobs.Times }
