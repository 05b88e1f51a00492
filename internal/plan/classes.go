package plan

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"loadgen/internal/load"
	"loadgen/internal/scenario"
	"loadgen/internal/source"
)

// addClasses plans each class as a target of its own. One with its own load has that as its only point.
func (t *Target) addClasses(sharded bool) {
	mix, isMix := t.Source.(*source.Mix)
	if !isMix {
		return
	}
	for i, settings := range t.Settings.Classes {
		class := newTarget(t.Index, settings, mix.Classes[i], sharded)
		t.Classes = append(t.Classes, class)
		t.text += "\n" + settings.Class.Name + " " + class.text
	}
}

// Sharing returns the classes that divide the level's requests.
func (t *Target) Sharing() []*Target {
	return slices.DeleteFunc(slices.Clone(t.Classes), func(c *Target) bool { return c.Settings.HasOwnLoad() })
}

// Pooled returns the settings by which the classes that divide the level's requests are paced.
func (t *Target) Pooled() *scenario.Target { return t.Settings.Pooled(t.Settings.Sharing()) }

// mixPointAt is pointAt for a target with classes.
func (t *Target) mixPointAt(level load.Level) Point {
	pooled := t.Pooled()
	p := Point{
		Key:     level.Key(),
		Level:   level,
		Measure: load.MeasureClasses(t.Settings, level, t.traffic, t.Shape.Measure(pooled, level, t.traffic)),
		Warmup:  t.Shape.Warmup(pooled, level, t.traffic),
	}
	// Stages that begin at a rate of 0 have nothing to warm up with.
	if !t.Settings.HasOwnLoads() || t.Shape.Staged && p.Warmup == (load.Warmup{}) {
		return p
	}
	all := t.traffic
	if t.Shape.Simultaneous {
		// A wave sends nothing before it is measured, so only the other classes' caches can be disturbed.
		all.Fragile = slices.ContainsFunc(t.Classes, func(c *Target) bool {
			return c.Settings.HasOwnLoad() && c.traffic.Fragile
		})
	}
	for _, class := range t.Classes {
		all.Turns = max(all.Turns, class.SettlingTurns())
	}
	p.Warmup = load.WarmBeside(t.Settings.Pooled(t.Settings.Classes), all)
	return p
}

// SettlingTurns returns the turns of a conversation that a warm-up has to outlast. Of a mix, only the shares count.
func (t *Target) SettlingTurns() int { return t.traffic.SettlingTurns(t.Settings) }

// Expected returns how long a point's window will be, or 0 if that depends on the server.
func (p Point) Expected() time.Duration {
	if p.Measure.Duration == 0 && p.Level.Rate > 0 {
		return time.Duration(float64(p.Measure.Requests) / p.Level.Rate * float64(time.Second))
	}
	return p.Measure.Duration
}

// checkClassTraffic holds each class's part of the largest level against its prompts.
func (t *Target) checkClassTraffic() error {
	for _, class := range t.Sharing() {
		for _, p := range slices.Backward(t.Points) {
			part := p.Level
			part.Concurrency = int(math.Round(float64(part.Concurrency) * class.Settings.Class.Share))
			if err := t.Shape.CheckTraffic(part, class.traffic); err != nil {
				return fmt.Errorf("%s%w", class.Settings.ClassPrefix(), err)
			}
		}
	}
	return nil
}

// checkShardedClasses refuses loads that could not agree on one window without hearing from each other.
func (t *Target) checkShardedClasses() error {
	p := t.Points[0]
	hasAgents := slices.ContainsFunc(t.Classes, func(c *Target) bool { return c.Shape.KeepsAgentsAtWork })
	if t.traffic.Sharded && hasAgents {
		return errors.New("a class of agents cannot be sharded, since each shard's priming ends at another time; " +
			"use one process")
	}
	if t.traffic.Sharded && t.Settings.HasOwnLoads() && (p.Measure.Duration == 0 || p.Warmup.Requests > 0) {
		return errors.New("shards of a class with its own rate or concurrency must agree on the window beforehand; " +
			"use --duration and a --warmup in time, not --requests, --wave or a count")
	}
	return nil
}

// WithClasses returns every target, each followed by its classes.
func (p *Plan) WithClasses() (all []*Target) {
	for _, t := range p.Targets {
		all = append(append(all, t), t.Classes...)
	}
	return all
}
