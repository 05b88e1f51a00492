package analysis

import (
	"fmt"
	"math"
	"slices"

	"loadgen/internal/support/units"
)

// ControlDiffers is for targets, or moments, that differ at work which touches no cache.
const ControlDiffers Code = "control_differs"

// A difference in the control is warned of if it is over notableRatio, and over warningErrors standard
// errors. A run has many chances of a false alarm, so that is stricter than what withholds a verdict.
const (
	notableRatio  = 1.15
	warningErrors = 5
)

const steadyTheMachine = "stop other work on the machines, check their clocks and cooling, and add --rounds"

func isNotable(slow, fast timing, of task) bool {
	return slow.log-fast.log > math.Log(notableRatio) && slow.exceeds(fast, warningErrors, of)
}

// A Machine is a target as its control saw it, under the name that a message should give it.
type Machine struct {
	name       string
	control    *Control
	recomputes bool
}

// Machine pools the control of all of the target's levels.
func (t *Target) Machine(name string) Machine {
	m := Machine{name: name, recomputes: len(t.Levels) > 0}
	for _, l := range t.Levels {
		m.recomputes = m.recomputes && l.Recomputes()
		for _, b := range valueOr(l.Control, Control{}).brackets {
			m.control = m.control.with(b)
		}
	}
	return m
}

// HasControl reports whether the control was measured.
func (m Machine) HasControl() bool { return m.control != nil }

// ControlNote returns a warning about the two machines that differ most, or false if none differ notably.
func ControlNote(machines []Machine) (note Note, differ bool) {
	widest := 0.0
	for _, of := range tasks {
		speeds := map[*Control]timing{}
		measured := slices.DeleteFunc(slices.Clone(machines), func(m Machine) bool {
			s, exists := m.control.speed(of)
			speeds[m.control] = s.usual
			return !exists
		})
		if len(measured) == 0 {
			continue
		}
		slowest := measured[0]
		for _, m := range measured {
			if speeds[m.control].log > speeds[slowest.control].log {
				slowest = m
			}
		}
		slow := speeds[slowest.control]
		for _, m := range measured {
			fast := speeds[m.control]
			gap := slow.log - fast.log
			if gap <= widest || !isNotable(slow, fast, of) || isConnectorsCost(gap, m.recomputes, slowest.recomputes) {
				continue
			}
			widest = gap
			note = newNote(ControlDiffers, "%s was %s than %s at work that touches no cache (%s %s against %s), "+
				"so they differ in more than storage, and no verdict is given that this could explain; "+steadyTheMachine,
				[]any{slowest.name, slower(gap), m.name, of.label(), units.Millis(slow.millis()), units.Millis(fast.millis())})
		}
	}
	return note, widest > 0
}

// slower puts the logarithm of a ratio of times in words.
func slower(gap float64) string {
	ratio := math.Exp(gap)
	if ratio >= 2 {
		return fmt.Sprintf("%.1f times slower", ratio)
	}
	return fmt.Sprintf("%.0f%% slower", max(100*(ratio-1), 1))
}

// noteControl warns once of targets that differ, and once of a target that drifted. Several targets are
// held against each other at equal points of a matrix, and a lone one at all of its points.
func noteControl(run *Run, n *notes) {
	if !run.Manifest.Control {
		return
	}
	sets := make([][]Machine, run.Scenario.Points())
	var all []Machine
	for _, t := range run.Targets {
		m := t.Machine(t.String())
		all = append(all, m)
		sets[t.Settings.Point.Index] = append(sets[t.Settings.Point.Index], m)
	}
	if len(run.Scenario.Names()) == 1 {
		sets = [][]Machine{all}
	}
	for _, machines := range sets {
		if note, differ := ControlNote(machines); differ {
			n.warnings = append(n.warnings, note)
			break
		}
	}
	noteDrift(all, n)
}

// noteDrift names the widest drift between the two passes of one round.
func noteDrift(machines []Machine, n *notes) {
	var widest float64
	var note Note
	for _, m := range machines {
		for _, b := range valueOr(m.control, Control{}).brackets {
			for _, of := range tasks {
				before, hasBefore := b.before.timing(of)
				after, hasAfter := b.after.timing(of)
				gap := math.Abs(after.log - before.log)
				if !hasBefore || !hasAfter || gap <= widest || !isNotable(before, after, of) && !isNotable(after, before, of) {
					continue
				}
				widest = gap
				note = newNote(ControlDiffers, "%s drifted in round %d: at work that touches no cache, its %s was %s "+
					"before its levels and %s after them. No verdict is given that this could explain; "+steadyTheMachine,
					[]any{m.name, b.before.round + 1, of.label(), units.Millis(before.millis()), units.Millis(after.millis())})
			}
		}
	}
	if widest > 0 {
		n.warnings = append(n.warnings, note)
	}
}
