package run

import (
	"context"
	"errors"
	"hash/fnv"

	"loadgen/internal/load"
	"loadgen/internal/plan"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/source"
	"loadgen/pkg/metrics"
	"loadgen/pkg/workload"
)

// This file sends one cell of a target that has classes.

// openJobs gets the cell's jobs from the target's source, or from that of each class.
func (m *meter) openJobs(c *measurement) (err error) {
	name := c.id() + m.journal.resumeSalt
	if len(c.target.classes) == 0 {
		c.jobs, err = c.target.Source.Jobs(source.Order{
			Name:   name,
			Seed:   m.seed(c.Name),
			Input:  c.Level.Input,
			Output: c.Level.Output,

			Concurrency: c.Level.Concurrency,
			Sessions:    c.Level.Sessions,
			FirstJob:    c.Level.FirstJob(c.Name.Repeat),
			PartWay:     c.Warmup.PartWay,
		})
		return err
	}
	c.classJobs = map[*target]source.Jobs{}
	return c.target.eachClass(func(class *target) (err error) {
		lengths := class.Points[0].Level
		c.classJobs[class], err = class.Source.Jobs(source.Order{
			Name:   name + class.idSuffix(),
			Seed:   m.classSeed(c, class),
			Input:  lengths.Input,
			Output: lengths.Output,

			Concurrency: class.levelIn(c.Cell).Concurrency,
		})
		return err
	})
}

// closeJobs reports any file that could not be read to its end.
func (c *measurement) closeJobs() (err error) {
	closeOne := func(jobs source.Jobs) {
		if jobs.Close != nil {
			err = errors.Join(err, jobs.Close())
		}
	}
	closeOne(c.jobs)
	for _, jobs := range c.classJobs {
		closeOne(jobs)
	}
	return err
}

// idSuffix keeps the prompts and the request ids of a class apart from those of the others.
// It is "" for a whole target.
func (t *target) idSuffix() string {
	if !t.Settings.IsClass() {
		return ""
	}
	return ".c" + t.number
}

// classSeed goes by the class's name, so that it draws the same in every target, and unlike the other classes.
func (m *meter) classSeed(c *measurement, class *target) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(class.Settings.Class.Name)) // a hash takes all that it is given
	return m.seed(c.Name) ^ hash.Sum64()
}

// sendMix sends the classes that share the level's load, beside those that have their own.
func (m *meter) sendMix(ctx context.Context, c *measurement) (metrics.Window, error) {
	var sharing []*target
	together := workload.Mix{Measure: workload.Limit(c.Measure), Warmup: workload.Limit(c.Warmup.Limit)}
	for _, class := range c.target.classes {
		if class.Settings.HasOwnLoad() {
			together.Background = append(together.Background, m.ownLoad(c, class))
		} else {
			sharing = append(sharing, class)
		}
	}
	if len(sharing) == 0 {
		return together.Run(ctx)
	}
	pacing := &driver{settings: c.target.Pooled(), seed: m.seed(c.Name), measured: c.Measure}
	lead := m.loadOf(c, c.target, sharing, c.Level, pacing)
	if len(together.Background) == 0 {
		return workload.Run(ctx, lead)
	}
	together.Lead = &lead
	return together.Run(ctx)
}

func (m *meter) ownLoad(c *measurement, class *target) workload.Options {
	// If the window's length is not known, short blocks keep the rate exact over any window.
	const shortBlock = 4
	measured := scenario.Limit{Duration: c.Expected()}
	if measured.Duration == 0 {
		measured.Requests = shortBlock
	}
	pacing := &driver{settings: class.Settings, seed: m.classSeed(c, class), measured: measured}
	return m.loadOf(c, class, []*target{class}, class.levelIn(c.Cell), pacing)
}

// loadOf returns one load, which is paced by its owner's shape and divided among some classes.
func (m *meter) loadOf(
	c *measurement, owner *target, classes []*target, level load.Level, pacing *driver,
) workload.Options {
	var dealt workload.Classes
	for _, class := range classes {
		jobs := c.classJobs[class]
		dealt = append(dealt, &workload.Class{
			Name:          class.Settings.Class.Name,
			Share:         class.Settings.Class.Share,
			Senders:       c.progress.Watch(class.senders(), class.Settings.Class.Name),
			EndpointShift: class.Settings.ReadShift,
			Affinity:      server.Affinity(class.Settings),
			Source:        class.asking(jobs.Measured),
			WarmupSource:  class.asking(jobs.Warmup),
			Turns:         (&driver{settings: class.Settings, jobs: jobs}).Turns,
		})
	}
	pacing.jobs.Turns = dealt.Turns()
	owner.Shape.Pace(pacing.settings, level, pacing)
	opts := m.cellOptions(c, owner, pacing.pacer)
	opts.WarmupTurns = min(opts.WarmupTurns, owner.SettlingTurns())
	dealt.Apply(&opts)
	return opts
}

// levelIn returns the load that a class is sent at in a cell: its own, or else the cell's.
func (t *target) levelIn(c plan.Cell) load.Level {
	if t.Settings.HasOwnLoad() {
		return t.Points[0].Level
	}
	return c.Level
}

// connections returns how many a class may need at once, or a target that has none. Any slot may go to any share.
func (t *target) connections(c plan.Cell) int {
	all := t.Shape.Connections(t.levelIn(c))
	if t.Settings.IsClass() && t.Shape.Simultaneous {
		return min(int(float64(all)*t.Settings.Class.Share)+1+t.SettlingTurns(), all)
	}
	return all
}
