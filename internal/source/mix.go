package source

import (
	"context"

	"loadgen/internal/load"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
)

// A Mix is the source of a target that has classes. It says what they come to together.
// Each class learns, is populated and makes its jobs by its own Source.
type Mix struct {
	// Source is the first class's, which sends the control.
	Source
	settings *scenario.Target
	// Classes has the source of each of the target's classes.
	Classes []Source
}

func (o *Opener) openMix(t *scenario.Target, system rundir.System) (Source, error) {
	m := &Mix{settings: t}
	err := t.EachClass(func(class *scenario.Target) error {
		prompts, err := o.Open(class, system)
		if err == nil && len(prompts.Inputs()) > 1 {
			err = exit.Errorf(exit.BadInput, "its session set has several lengths; pick one with input_tokens")
		}
		m.Classes = append(m.Classes, prompts)
		return err
	})
	if err != nil {
		return nil, err
	}
	m.Source = m.Classes[0]
	return m, nil
}

// Inputs implements Source. Lengths belong to the classes, and so do the things below.
func (*Mix) Inputs() []string { return nil }

// Models implements Source.
func (*Mix) Models() []string { return nil }

// Resolved implements Source.
func (*Mix) Resolved() (none scenario.Resolved) { return none }

// Learn implements Source.
func (*Mix) Learn(context.Context, Server, *rundir.Target) error { return nil }

// Prepare implements Source.
func (*Mix) Prepare(*rundir.Target) error { return nil }

// Traffic describes the classes that share the level's load. It is Fragile if any class is.
func (m *Mix) Traffic(int) (all load.Traffic) {
	for i, class := range m.settings.Classes {
		own := m.Classes[i].Traffic(0)
		all.Fragile = all.Fragile || own.Fragile
		if class.HasOwnLoad() {
			continue
		}
		turns := own.SettlingTurns(class)
		all.Turns = max(all.Turns, turns)
		// The level's pass ends when the first class has made its own.
		requests := int(float64(own.Pass*turns)/class.Class.Share + 0.5)
		if own.Pass > 0 && (all.Pass == 0 || requests < all.Pass) {
			all.Pass = requests
		}
	}
	// A pass counts jobs of the most turns.
	if all.Pass > 0 {
		all.Pass = max(all.Pass/all.Turns, 1)
	}
	return all
}

// Stock only counts the requests of all classes.
func (m *Mix) Stock() (all Stock) {
	for _, class := range m.Classes {
		all.Requests += class.Stock().Requests
	}
	return all
}

// CheckFiles implements Source.
func (m *Mix) CheckFiles() error {
	for _, class := range m.Classes {
		if err := class.CheckFiles(); err != nil {
			return err
		}
	}
	return nil
}
