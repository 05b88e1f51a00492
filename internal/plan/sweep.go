package plan

import (
	"slices"

	"loadgen/internal/load"
	"loadgen/internal/plan/point"
	"loadgen/pkg/metrics"
)

// A sweep measures some targets side by side, point by point. At each repeat it
// takes them in turn, and at the next in the other order.
type sweep struct {
	round   int
	targets []*Target
	done    Progress
}

// A stop is a point that some of a sweep's targets have.
type stop struct {
	key     point.Key
	members []member
}

// A member is a target at a stop, with that point's index in its own sweep.
type member struct {
	*Target
	level int
}

func (m member) repeats() int { return m.Points[m.level].Level.Repeats(m.Settings.Repeats, false) }

// stops merges the targets' points, so that each target keeps its own order.
func (s sweep) stops() (all []stop) {
	for _, t := range s.targets {
		next := 0
		for level, p := range t.Points {
			ahead := slices.IndexFunc(all[next:], func(s stop) bool { return s.key == p.Key })
			if ahead >= 0 {
				next += ahead
			} else {
				all = slices.Insert(all, next, stop{key: p.Key})
			}
			all[next].members = append(all[next].members, member{t, level})
			next++
		}
	}
	return all
}

// cells reports whether to go on.
func (s sweep) cells(yield func(Cell) bool) bool {
	for _, stop := range s.stops() {
		repeats := 0
		skipped := map[member]bool{}
		for _, m := range stop.members {
			repeats = max(repeats, m.repeats())
			skipped[m] = s.isPastSaturation(m)
		}
		for repeat := range repeats {
			for _, m := range alternate(stop.members, s.round+repeat) {
				// A level is skipped once, and not at each repeat.
				if repeat >= m.repeats() || skipped[m] && repeat > 0 {
					continue
				}
				name := metrics.Cell{Level: m.level, Round: s.round, Repeat: repeat}
				c, needed := nextAttempt(m.Target, m.Points[m.level], name, s.done)
				c.Skip = skipped[m]
				if needed && !yield(c) {
					return false
				}
			}
		}
	}
	return true
}

// isPastSaturation reports whether --stop-saturated applies: a lower load at the
// same lengths was too much for the server.
func (s sweep) isPastSaturation(m member) bool {
	if !m.Settings.StopSaturated {
		return false
	}
	level := m.Points[m.level].Level
	return slices.ContainsFunc(s.done.Saturated(m.Settings.ID()), func(saturated load.Level) bool {
		return saturated.Value() < level.Value() && saturated.Input == level.Input && saturated.Output == level.Output
	})
}
