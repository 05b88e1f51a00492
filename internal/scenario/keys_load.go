package scenario

import (
	"loadgen/internal/support/units"
)

func loadKeys(l *Load) []key {
	return []key{
		{
			name:   "concurrency",
			arg:    "LIST",
			help:   "closed-loop levels, or agents at work: 1,2,4; 1-16 doubles; 1-16:1 steps (default 1-8)",
			bind:   to(&l.Concurrency, parseConcurrency),
			traits: list | spelledOut | setsLoad,
		},
		{
			name:   "wave",
			def:    "false",
			help:   "make each level one simultaneous burst",
			bind:   to(&l.Wave, boolean),
			traits: choosesShape,
		},
		{
			name:   "rate",
			arg:    "LIST",
			help:   "open-loop levels in requests per second, written like --concurrency",
			bind:   to(&l.Rates, parseRates),
			traits: list | spelledOut | setsLoad | choosesShape,
		},
		{
			name:   "stages",
			arg:    "LIST",
			help:   "one open-loop level whose rate steps or ramps, such as 5@30s,60@10s,5-20@1m",
			bind:   to(&l.Stages, ParseStages),
			traits: list | spelledOut | setsLoad | choosesShape,
		},
		{
			name: "arrival",
			arg:  "poisson|constant|gamma",
			def:  "poisson",
			help: "the gaps between open-loop requests",
			bind: to(&l.Arrival, oneOf(Poisson, Constant, Gamma)),
		},
		{
			name:   "burstiness",
			arg:    "SHAPE",
			def:    "0.5",
			help:   "the shape of gamma gaps: 1 is Poisson, less is burstier",
			traits: shapesMode,
			bind:   to(&l.Burstiness, number(0.001, 1e6)),
		},
		{
			name: "max_concurrency",
			arg:  "N",
			help: "the most open-loop requests in flight; waiting is lag (default 4096)",
			bind: to(&l.MaxConcurrency, count(1)),
		},
		{
			name:   "stop_saturated",
			def:    "false",
			help:   "skip the higher rates once the backlog grows or too many requests fail",
			bind:   to(&l.StopSaturated, boolean),
			traits: setup,
		},
		{
			name: "search",
			arg:  "concurrency|rate|sessions",
			help: "find the highest load or working set that meets the SLO; the flag of that name gives the range",
			bind: to(&l.Search, oneOf[Key]("concurrency", "rate", SessionsKey)),
		},
		{
			name: "requests",
			arg:  "N",
			help: "measured requests per level and repeat (default 8 per slot, at least 20)",
			bind: to(&l.Requests, count(1)),
		},
		{
			name: "duration",
			arg:  "D",
			help: "measured time per level and repeat (default 30s for --rate)",
			bind: to(&l.Duration, positiveDuration),
		},
		{
			name: "warmup",
			arg:  "N|D",
			help: "unmeasured requests or time before each level (default one request's length)",
			bind: to(&l.Warmup, optional(parseLimit)),
		},
		{
			name:   "repeats",
			arg:    "N",
			def:    "1",
			help:   "times to measure each level",
			bind:   to(&l.Repeats, countUpTo(1, maxRepeats)),
			traits: setup,
		},
	}
}

func sloKeys(t *Target) []key {
	return []key{
		{
			name:   "slo",
			arg:    "LIMITS",
			help:   "per-request limits on ttft, tpot, e2e, tbt or tbt.p95, such as ttft=500ms,tpot=50ms",
			bind:   to(&t.SLO, ParseSLO),
			traits: cumulative | spelledOut | list,
			joiner: "=",
		},
		{
			name:   "attainment",
			arg:    "SHARE",
			def:    "95%",
			help:   "the share of requests that must meet the SLO",
			bind:   to(&t.Attainment, positiveShare),
			traits: setup,
		},
		{
			name:   "max_error_rate",
			arg:    "SHARE",
			def:    "5%",
			help:   "the failures that a valid level may have",
			bind:   to(&t.MaxErrorRate, units.Share),
			traits: setup,
		},
	}
}
