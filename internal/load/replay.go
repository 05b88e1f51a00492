package load

import (
	"time"

	"loadgen/internal/scenario"
)

// replay sends a trace's requests at their recorded times, or faster. By default
// all of the trace is measured, with no warm-up.
var replay = &Shape{
	Mode: "trace",
	Usage: scenario.Usage{
		ChosenBy: "trace",
		Uses:     []scenario.Key{"speed", "max_concurrency"},
		Refuses:  []scenario.Key{"search", "arrival"},
	},
	Dial:   speedDial,
	Words:  Words{Name: "speed", Short: "speed", Axis: "replay speed (×)"},
	Traits: Traits{Scheduled: true, Recorded: true},
	Measure: func(t *scenario.Target, level Level, _ Traffic) scenario.Limit {
		limit, _ := askedLimit(t, level)
		return limit
	},
	Warmup: func(t *scenario.Target, _ Level, _ Traffic) Warmup {
		warmup, _ := askedWarmup(t)
		return warmup
	},
	Connections: func(level Level) int { return min(max(level.Together, 1), mostOpenedAhead) },
	Pace:        paceReplay,
}

// mostOpenedAhead bounds the connections that a replay opens before it begins.
const mostOpenedAhead = 256

func paceReplay(_ *scenario.Target, level Level, driver Driver) {
	recorded := driver.Recorded()
	driver.Schedule(func(index int) (time.Duration, bool) {
		at, exists := recorded(index)
		return time.Duration(float64(at) / level.Speed), exists
	})
}
