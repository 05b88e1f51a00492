package load

import (
	"time"

	"loadgen/internal/scenario"
)

// openLoop sends requests at a rate, however many are in flight.
var openLoop = &Shape{
	Mode: "open",
	Usage: scenario.Usage{
		ChosenBy: "rate",
		Uses:     []scenario.Key{"arrival", "stop_saturated", "max_concurrency", "burstiness"},
	},
	Dial:    rateDial,
	Words:   Words{Name: "rate", Short: "rate", Axis: "offered rate (requests/s)"},
	Traits:  Traits{Scheduled: true, EvenRate: true},
	Check:   func(r scenario.Rules) { r.Need(r.Arrival == scenario.Gamma, "--arrival gamma", "burstiness") },
	Measure: measureOpenLoop,
	Warmup:  warmOpenLoop,
	// This covers the first 50 ms. More are opened as they are needed.
	Connections: func(level Level) int { return min(int(level.Rate/20)+1, 64) },
	Pace:        paceOpenLoop,
}

func measureOpenLoop(t *scenario.Target, level Level, traffic Traffic) scenario.Limit {
	limit, asked := askedLimit(t, level)
	if !asked {
		limit.Duration = 30 * time.Second
	}
	if traffic.ReadWhole && (!asked || t.SearchesSessions()) {
		return wholePasses(t, traffic, requestsIn(limit, level))
	}
	return limit
}

func requestsIn(limit scenario.Limit, level Level) float64 {
	return float64(limit.Requests) + level.Rate*limit.Duration.Seconds()
}

// warmOpenLoop lasts a whole conversation, since the load is short of its later turns until then.
func warmOpenLoop(t *scenario.Target, _ Level, traffic Traffic) Warmup {
	if warmup, asked := askedWarmup(t); asked || traffic.Fragile {
		return warmup
	}
	turns := traffic.SettlingTurns(t)
	think := t.ThinkTime.Mean()
	laterTurns := time.Duration(turns - 1)
	if traffic.Sharded {
		// Shards could not agree on the moment of the first reply, so they take a fixed time.
		return Warmup{Limit: scenario.Limit{Duration: 5*time.Second + laterTurns*(time.Second+think)}}
	}
	least := max(time.Second, laterTurns*think)
	warmup := Warmup{Limit: scenario.Limit{Duration: least}, UntilReply: true, Turns: turns}
	if t.TurnCounts.Varies() || t.ThinkTime.Varies() {
		warmup.Think = think
	}
	return warmup
}

func paceOpenLoop(t *scenario.Target, level Level, driver Driver) {
	requests := requestsIn(driver.Measured(), level)
	driver.Schedule(exactArrivals(level.Rate, requests, driver.Arrivals(t.GapShape()), driver.Turns))
}
