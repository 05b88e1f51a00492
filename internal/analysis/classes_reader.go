package analysis

import (
	"cmp"

	"loadgen/internal/load"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/pkg/metrics"
)

// addTarget makes the log of a target or a class, with the settings that it is scored by.
func (r *Reader) addTarget(t *scenario.Target, opts Options) *targetLog {
	scored := *t
	scored.SLO = valueOr(opts.SLO, t.SLO)
	scored.Attainment = cmp.Or(opts.Attainment, t.Attainment)
	scored.GPUs = cmp.Or(opts.GPUs, t.GPUs)
	scored.GPUHourCost = cmp.Or(opts.GPUHourCost, t.GPUHourCost)
	log := &targetLog{settings: &scored, levels: map[int]*levelLog{}, control: controlLog{isAsked: r.manifest.Control}}
	r.targets[t.ID()] = log
	scored.Classes = nil
	for _, class := range t.Classes {
		scored.Classes = append(scored.Classes, r.addTarget(class, opts).settings)
	}
	summarizeClasses(&scored)
	return log
}

// summarizeClasses gives a target with classes the SLO and the expectation that bear on its pooled figures.
// No request is judged by that SLO. It names every limit of a class, so that the right doubts reach them.
func summarizeClasses(t *scenario.Target) {
	for i, class := range t.Classes {
		switch {
		case i == 0:
			t.SLO = class.SLO
			t.Expect = class.Expect
		case class.ExpectsLoads():
			t.Expect = class.Expect
		case class.Expect != t.Expect && !t.ExpectsLoads():
			t.Expect = ""
		}
		t.SLO = metrics.TightestSLO(t.SLO, class.SLO)
	}
}

// classOf returns the log of the class that a cell names, or else that of its target, or nil.
func (r *Reader) classOf(name metrics.Cell) *targetLog {
	target := r.targetOf(name)
	if target == nil {
		return nil
	}
	if class := target.settings.ClassNamed(name.Class); class != nil {
		return r.targets[class.ID()]
	}
	return target
}

// newMix returns what a new cell needs to know of its target's classes, or nil if there are none.
func (r *Reader) newMix(t *scenario.Target) *cellMix {
	if len(t.Classes) == 0 {
		return nil
	}
	m := &cellMix{settings: t}
	for _, class := range t.Classes {
		work := class.Work()
		level := load.Level{Input: work["input_tokens"], Output: work["output_tokens"]}
		if class.HasOwnLoad() {
			level = load.OwnLevel(class, level.Input, level.Output)
		}
		m.known = append(m.known, conditions{
			settings: class,
			found:    cmp.Or(r.manifest.Targets[class.ID()], new(rundir.Target)),
			level:    level,
			answers:  &r.targets[class.ID()].answers,
			warmedBy: r.texts.begin(class, level),
		})
	}
	return m
}

// newTarget returns a target or a class, without its levels.
func (r *Reader) newTarget(log *targetLog) *Target {
	t := &Target{
		Name:     log.settings.Name,
		Params:   log.settings.Point.Map(),
		Failure:  log.failure,
		SLO:      log.settings.SLO.String(),
		Skipped:  log.skipped,
		Settings: log.settings,
		Found:    valueOr(r.manifest.Targets[log.settings.ID()], rundir.Target{}),
	}
	t.Servers = t.Found.Servers
	for _, class := range log.settings.Classes {
		t.Classes = append(t.Classes, r.newTarget(r.targets[class.ID()]))
	}
	if len(t.Classes) > 0 {
		t.SLO = t.describeClasses(func(class *Target) string { return class.SLO })
	}
	return t
}
