package load

import (
	"time"

	"loadgen/internal/scenario"
)

// agentLoop keeps a number of agents at work, and gives each a new task as its last has drained. An
// agent may be pausing or have several sub-agents, so the requests in flight are another number.
var agentLoop = &Shape{
	Mode:        "agents",
	Usage:       scenario.Usage{ChosenBy: "trace", Uses: []scenario.Key{"speed", "max_concurrency"}},
	AlsoNeeds:   "concurrency",
	Dial:        concurrencyDial,
	Words:       Words{Name: "agents", Short: "agents", Axis: "concurrency (agents at work)"},
	Traits:      Traits{Recorded: true, KeepsAgentsAtWork: true},
	Check:       checkAgents,
	Measure:     measureAgents,
	Warmup:      warmAgents,
	Connections: func(level Level) int { return level.Concurrency },
	Pace:        func(_ *scenario.Target, level Level, driver Driver) { driver.Agents(level.Concurrency) },
}

func checkAgents(r scenario.Rules) {
	r.Require(!r.Given("max_concurrency"), "--max-concurrency would hold back the agents of --concurrency; drop one")
}

// measureAgents counts requests by default, since no one time suits all pauses and servers.
func measureAgents(t *scenario.Target, level Level, traffic Traffic) scenario.Limit {
	const perAgent, fewest, shardedLength = 10, 40, 5 * time.Minute
	if limit, asked := askedLimit(t, level); asked {
		return limit
	}
	if traffic.Sharded {
		// Shards would reach their counts at different times.
		return scenario.Limit{Duration: shardedLength}
	}
	return scenario.Limit{Requests: max(perAgent*level.Concurrency, fewest)}
}

// warmAgents follows the priming, after which the agents that are not in a pause all send at once.
func warmAgents(t *scenario.Target, level Level, traffic Traffic) Warmup {
	if warmup, asked := askedWarmup(t); asked {
		return warmup
	}
	if length := measureAgents(t, level, traffic).Duration; length > 0 {
		return Warmup{Limit: scenario.Limit{Duration: length / 5}}
	}
	return Warmup{Limit: scenario.Limit{Requests: level.Concurrency}}
}

// together returns a replay whose tasks all start at once. Nothing else in it is on a schedule.
func together() *Shape {
	shape := *replay
	shape.Traits = Traits{Recorded: true}
	return &shape
}
