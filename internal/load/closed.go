package load

import "loadgen/internal/scenario"

// closedLoop keeps a number of requests in flight, and replaces each as it ends.
var closedLoop = &Shape{
	Mode:        "closed",
	Usage:       scenario.Usage{ChosenBy: "concurrency"},
	Dial:        concurrencyDial,
	Words:       Words{Name: "concurrency", Short: "conc", Axis: "concurrency (requests in flight)"},
	Traits:      Traits{KeepsSlotsFull: true},
	Measure:     measureClosedLoop,
	Warmup:      warmClosedLoop,
	Connections: func(level Level) int { return level.Concurrency },
	Pace:        func(_ *scenario.Target, level Level, driver Driver) { driver.Slots(level.Concurrency) },
}

func measureClosedLoop(t *scenario.Target, level Level, traffic Traffic) scenario.Limit {
	if t.SearchesSessions() {
		return wholePasses(t, traffic, float64(leastInStep(t, level)))
	}
	if limit, asked := askedLimit(t, level); asked {
		return limit
	}
	turns := traffic.usualTurns(t)
	if traffic.Pass > 0 {
		// Each stored prompt is read once, since a second read would find it in a faster tier.
		return scenario.Limit{Requests: max(traffic.Pass, level.Concurrency) * turns}
	}
	// Each slot gets whole conversations, so that every turn counts alike.
	perSlot := max((8+turns-1)/turns, 2) * turns
	return scenario.Limit{Requests: max(20, level.Concurrency*perSlot)}
}

// leastInStep returns how many requests a step of a search for the working set needs, however small its set is.
func leastInStep(t *scenario.Target, level Level) int {
	if limit, asked := askedLimit(t, level); asked {
		return limit.Requests
	}
	if level.Concurrency == 1 {
		return 1 // one slot has no ramp and no drain to outlast
	}
	return 8 * level.Concurrency
}

// warmClosedLoop gives each slot a whole conversation, unless the slots can join theirs part-way.
func warmClosedLoop(t *scenario.Target, level Level, traffic Traffic) Warmup {
	slots := level.Concurrency
	warmup, asked := askedWarmup(t)
	switch {
	case asked || traffic.Fragile:
	case traffic.StartsPartWay:
		// A slot's first request stores its context, and its second may wait behind those of the others.
		warmup.Requests = 3 * slots
	default:
		warmup.Requests = slots * traffic.SettlingTurns(t)
	}
	// Those first requests are not a part of the steady load, so the warm-up has to hold them all.
	if traffic.StartsPartWay && (warmup.Requests >= slots || warmup.Duration > 0) {
		warmup.PartWay = slots
	}
	return warmup
}
