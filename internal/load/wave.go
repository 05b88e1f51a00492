package load

import (
	"fmt"

	"loadgen/internal/scenario"
)

// wave sends one simultaneous burst. The burst is all that is measured, and nothing comes before it.
var wave = &Shape{
	Mode:         "wave",
	Usage:        scenario.Usage{ChosenBy: "wave", Refuses: []scenario.Key{"requests", "duration"}},
	Dial:         concurrencyDial,
	Words:        Words{Name: "wave", Short: "wave", Axis: "wave (simultaneous requests)"},
	Traits:       Traits{Simultaneous: true},
	Check:        checkWaveSearch,
	CheckTraffic: checkWave,
	Measure: func(_ *scenario.Target, level Level, _ Traffic) scenario.Limit {
		return scenario.Limit{Requests: level.Concurrency}
	},
	Warmup:      func(*scenario.Target, Level, Traffic) Warmup { return Warmup{} },
	Connections: func(level Level) int { return level.Concurrency },
	Pace:        func(_ *scenario.Target, level Level, driver Driver) { driver.Wave(level.Concurrency) },
}

// checkWaveSearch allows only the search that leaves the wave's size as it is.
func checkWaveSearch(r scenario.Rules) {
	if !r.SearchesSessions() {
		r.Exclude("wave", "search")
	}
}

func checkWave(level Level, traffic Traffic) error {
	if traffic.Distinct > 0 && level.Concurrency > traffic.Distinct {
		return fmt.Errorf("a wave of %d would read some of the %d sessions twice; raise --sessions",
			level.Concurrency, traffic.Distinct)
	}
	return nil
}
