package load

import (
	"math"

	"loadgen/internal/scenario"
)

// sessionsDial is what the steps of a search for the working set differ in. Their shape's own dial stands still.
var sessionsDial = &Dial{
	Key:     scenario.SessionsKey,
	Whole:   true,
	Highest: 4096,
	get:     func(l Level) float64 { return float64(l.Sessions) },
	set:     func(l *Level, v float64) { l.Sessions = int(v) },
}

var sessionsWords = Words{Name: "sessions", Short: "sessions", Axis: "working set (sessions)"}

// SearchedDial returns the dial that a target's search turns.
func SearchedDial(t *scenario.Target) *Dial {
	if t.SearchesSessions() {
		return sessionsDial
	}
	return Of(t).Dial
}

// With returns the level with a dial at another value.
func (l Level) With(dial *Dial, value float64) Level {
	dial.set(&l, value)
	return l
}

// Pacing returns the level without the working set that a search has given it, so that it goes by its load.
func (l Level) Pacing() Level {
	l.Sessions = 0
	return l
}

// Repeats returns how many cells a round has of the level, when so many repeats were asked for.
// A wave cannot be made longer, so it takes more waves to read a whole set, or to confirm a step.
func (l Level) Repeats(asked int, confirms bool) int {
	cells := asked * max(l.Waves, 1)
	if confirms && l.Shape().Simultaneous {
		return 2 * cells
	}
	return cells
}

// FirstJob returns how many jobs the level's earlier cells have taken, if each goes on where the last one ended.
func (l Level) FirstJob(repeat int) int {
	if l.Waves == 0 {
		return 0
	}
	return repeat * l.Concurrency
}

// IsSweptBy reports whether a key lists the target's levels, or gives the range of its search.
func IsSweptBy(t *scenario.Target, name scenario.Key) bool {
	if t.SearchesSessions() {
		return name == scenario.SessionsKey
	}
	return IsSwept(name)
}

// wholePasses returns the limit of at least so many requests that reads every session equally often.
func wholePasses(t *scenario.Target, traffic Traffic, requests float64) scenario.Limit {
	pass := traffic.Pass * traffic.usualTurns(t)
	return scenario.Limit{Requests: pass * max(int(math.Ceil(requests/float64(pass))), 1)}
}
