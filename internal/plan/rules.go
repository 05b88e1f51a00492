package plan

import (
	"math"
	"slices"

	"loadgen/internal/load"
	"loadgen/internal/scenario"
	"loadgen/internal/support/lengths"
)

// rules says when each key acts, and a test holds it to naming every key. A rule need not cover what
// is refused anyway, or what a shape or a source lists in its Usage.Ignores, or what a source
// warns of on reading its file. A value that only switches something off is no surprise, so it counts as acting.
var rules = map[scenario.Key]rule{
	"url":                   always,
	"model":                 always,
	"api":                   always,
	"api_key_env":           unless(keyIsReplaced),
	"header":                eachHeader,
	"header_env":            eachSecretHeader,
	"session_header":        unless(hasNothingToEcho),
	"ca_cert":               unless(hasNoTLS, checksNoCertificate),
	"insecure":              unless(hasNoTLS),
	"extra_body":            eachExtraField,
	"priority":              unless(replacedInBody("priority")),
	"temperature":           unless(replacedInBody("temperature")),
	"ignore_eos":            unless(replacedInBody("ignore_eos")),
	"usage":                 unless(routeAlwaysCounts, replacedInBody("stream_options")),
	"max_completion_tokens": unless(routeNamesLength),
	"context_limit":         always,
	"timeout":               always,
	"idle_timeout":          unless(timeoutComesFirst),
	"wait":                  always,

	"concurrency":     searchedLevels,
	"wave":            always,
	"rate":            searchedLevels,
	"stages":          always,
	"arrival":         always,
	"burstiness":      unless(isNotGamma),
	"max_concurrency": unless(capIsOutOfReach),
	"stop_saturated":  unless(hasNoRateToSkip),
	"search":          always,
	"requests":        always,
	"duration":        always,
	"warmup":          unless(warmupWouldEvict, shapeHasNoWarmup),
	"repeats":         always,

	"input_tokens":  always,
	"output_tokens": always,
	"prompt":        always,
	"text":          always,
	"prefix_tokens": always,
	"prefix_groups": always,
	"trace":         always,
	"speed":         always,
	"max_think":     always,
	"trace_window":  always,
	"trace_unit":    always,
	"overlong":      unless(contextIsUnknown),
	"dataset":       always,
	"verbatim":      always,
	"turns":         always,
	"turn_tokens":   always,
	"think_time":    unless(hasNoConversation),

	"sessions":             always,
	"session_bytes":        always,
	"session_set":          always,
	"populate":             unlessOff(populatesNever, hasNoStock),
	"populate_concurrency": unless(hasNoStock),
	"settle":               unlessOff(settlesAtOnce, hasNoStock),
	"access":               unless(readsNoSession, hasOneSession),
	"zipf":                 unless(isNotZipf, readsNoSession, hasOneSession),
	"hit_ratio":            always,
	"read_shift":           unless(readsNoSession, shiftsFullCircle),

	"slo":            eachLimit,
	"attainment":     unless(hasNoSLO),
	"max_error_rate": always,

	"expect_cache":    always,
	"verify_cache":    always,
	"cache_chunk":     always,
	"reset":           always,
	"metrics_url":     always,
	"scrape_interval": unless(samplesNothing),
	"device":          always,
	"node_exporter":   unless(hasNoDevice),

	"serve":         always,
	"var":           eachVariable,
	"before_target": always,
	"after_target":  always,
	"before_level":  always,
	"after_level":   always,
	"hook_timeout":  unless(hasNoHook),

	"model_config":       unless(needsNoModelSize),
	"params":             unless(hasNoGPU),
	"active_params":      unless(hasNoGPU),
	"attention_size":     unless(hasNoGPU),
	"kv_bytes_per_token": unless(needsNoModelSize),
	"precision":          unless(needsNoPrecision),
	"gpu":                unless(presetIsReplaced),
	"gpus":               always,
	"gpu_hour_cost":      unless(hasNoGPUCount),
	"peak_tflops":        always,
	"peak_bandwidth":     always,

	"name":          always,
	"label":         always,
	"seed":          unless(drawsNothing),
	"rounds":        always,
	"matrix":        always,
	"gate":          always,
	"baseline":      unless(hasNothingToCompare),
	"control":       always,
	"before_run":    always,
	"after_run":     always,
	"keep_replies":  always,
	"out":           always,
	"dry_run":       always,
	"verbose":       always,
	"resume":        always,
	"shard":         always,
	"shard_timeout": unless(isNotSharded),
}

// unlessOff is unless for a key that has a value which switches its feature off.
func unlessOff(isOff func(s situation) bool, reason func(s situation) string) rule {
	return unless(func(s situation) string { return because(!isOff(s), reason(s)) })
}

// searchedLevels is the rule of a list of levels. A search takes only its ends, which
// loses nothing if the list doubles as the search does.
func searchedLevels(s situation) []scenario.Effect {
	values := s.planned.Shape.Dial.Values(s.Target)
	if s.Search == "" {
		return always(s)
	}
	for i := 1; i < len(values)-1; i++ {
		if values[i] != 2*values[i-1] {
			return []scenario.Effect{{Part: "between its ends", WhyNone: "a search picks its own levels"}}
		}
	}
	return always(s)
}

func capIsOutOfReach(s situation) string {
	isInReach := func(p Point) bool { return mostInFlight(s, p) > float64(s.MaxConcurrency) }
	return because(s.Search == "" && !slices.ContainsFunc(s.planned.Points, isInReach),
		"no level can have more requests than that in flight")
}

// mostInFlight returns a bound on a point's requests in flight, which may be infinite.
func mostInFlight(s situation, p Point) float64 {
	most := math.Inf(1)
	isCounted := p.Measure.Requests > 0 && p.Warmup.Duration == 0 && !p.Warmup.UntilReply
	if isCounted {
		most = float64(p.Warmup.Requests + p.Measure.Requests)
	}
	rate := p.Level.Rate
	if len(s.Stages) > 0 {
		rate = s.Stages.Peak()
	}
	if rate > 0 && s.Timeout > 0 && s.GapShape() >= 1 && s.Turns == 1 {
		// Only those that arrived within one timeout can be in flight. Six deviations cover chance.
		mean := rate * s.Timeout.Seconds()
		most = min(most, mean+6*math.Sqrt(mean)+6)
	}
	return most
}

func isNotGamma(s situation) string {
	return because(s.Arrival != scenario.Gamma, "it needs --arrival gamma")
}

func isNotZipf(s situation) string {
	return because(s.Access != scenario.Zipf, "it needs --access zipf")
}

func hasNoRateToSkip(s situation) string {
	if s.Search != "" {
		return "a search picks its own rates"
	}
	for i, rate := range s.Rates {
		// A later round knows of all the rates, and the first only of those before.
		known := s.Rates[:i]
		if s.run.Rounds > 1 {
			known = s.Rates
		}
		if len(known) > 0 && slices.Min(known) < rate {
			return ""
		}
	}
	return "no --rate comes after a lower one"
}

func warmupWouldEvict(s situation) string {
	return because(s.SearchesSessions() && *s.Warmup != scenario.Limit{},
		"its prompts would evict the sessions of --search sessions, and populating warms the server")
}

func shapeHasNoWarmup(s situation) string {
	isDropped := *s.Warmup != scenario.Limit{} && s.planned.Points[0].Warmup == load.Warmup{}
	if isDropped && s.planned.Shape.Staged {
		return "a warm-up runs at the first rate of --stages, which is 0"
	}
	return because(isDropped, "nothing is sent before the measured part of "+s.planned.Shape.ChosenBy.Flag())
}

func contextIsUnknown(s situation) string {
	return because(s.facts.Servers[s.Whole().ID()].LacksContextLimit,
		"the server does not say how long its context is; give --context-limit")
}

func hasNoConversation(s situation) string {
	return because(s.planned.traffic.Turns == 1, "no prompt of the file has a second turn")
}

func populatesNever(s situation) bool { return s.Populate == scenario.PopulateNever }
func settlesAtOnce(s situation) bool  { return s.Settle == 0 }

func hasNoStock(s situation) string {
	switch {
	case s.planned.Source.Stock().Requests > 0:
		return ""
	case s.Populate == scenario.PopulateNever:
		return "--populate never leaves nothing to populate"
	case s.SessionSet != "":
		return "an earlier run has populated the session set; add --populate always"
	}
	return "there is nothing to populate without --sessions or --prefix-tokens"
}

func readsNoSession(s situation) string {
	return because(s.HitRatio == 0, "no request reads a session at --hit-ratio 0")
}

func hasOneSession(s situation) string {
	return because(s.Sessions == 1 && !s.SearchesSessions(), "there is only one session to pick")
}

func shiftsFullCircle(s situation) string {
	return because(s.ReadShift%len(s.URLs) == 0,
		"it is a multiple of the number of URLs, so it leads back to the same one")
}

// eachLimit is the rule of an SLO.
func eachLimit(s situation) (effects []scenario.Effect) {
	// A dataset's own lengths come before --output-tokens.
	hasOneToken := lengths.Longest(s.Output) == 1 && s.Dataset == ""
	for _, name := range s.SLO.Names() {
		needsGaps := name != "ttft" && name != "e2e"
		why := because(needsGaps && hasOneToken,
			"a reply of one token has no time between tokens; raise --output-tokens")
		effects = append(effects, scenario.Effect{Part: name, WhyNone: why})
	}
	return effects
}

func hasNoSLO(s situation) string {
	return because(s.SLO.String() == "", "there is no --slo to attain")
}

func samplesNothing(s situation) string {
	isOff := slices.Equal(s.MetricsURLs, []string{scenario.MetricsOff}) && len(s.Devices) == 0
	return because(isOff || s.facts.Servers[s.Whole().ID()].LacksCounters, "there is no Prometheus page or --device to sample")
}

func hasNoDevice(s situation) string { return because(len(s.Devices) == 0, "there is no --device") }

func (s situation) hasPeaks() bool { return s.GPU != "" || s.PeakTFLOPS > 0 || s.PeakBandwidth > 0 }

// usesKVSize reports whether a figure or the size of a working set follows from the KV cache of a token.
func (s situation) usesKVSize() bool { return len(s.Devices) > 0 || s.UsesSessions() }

func hasNoGPU(s situation) string {
	return because(!s.hasPeaks(), "MFU and MBU also need --gpu, --peak-tflops or --peak-bandwidth")
}

func needsNoModelSize(s situation) string {
	return because(!s.hasPeaks() && !s.usesKVSize(), "the model's size serves only --gpu, --device and sessions")
}

func needsNoPrecision(s situation) string {
	setsKVSize := s.ModelConfig != "" && s.KVBytesPerToken == 0 && s.usesKVSize()
	return because(!setsKVSize, hasNoGPU(s))
}

func presetIsReplaced(s situation) string {
	return because(s.PeakTFLOPS > 0 && s.PeakBandwidth > 0,
		"--peak-tflops and --peak-bandwidth replace both of its peaks")
}

func hasNoGPUCount(s situation) string {
	return because(s.GPUs == 0, "a cost also needs --gpus, which loadgen report takes too")
}

func drawsNothing(s situation) string {
	drawn := slices.Concat(s.Input, s.Output, []lengths.Distribution{s.TurnTokens, s.TurnCounts})
	hasRandomLengths := slices.ContainsFunc(drawn, lengths.Distribution.Varies)
	hasRandomTimes := len(s.Rates)+len(s.Stages) > 0 && s.Arrival != scenario.Constant || s.ThinkTime.Varies()
	// A named set keeps the seed, and may have lengths of its own.
	hasRandomSessions := s.Access != scenario.InOrder || s.SessionSet != ""
	hasRandomStarts := s.planned.Shape.KeepsAgentsAtWork
	return because(!hasRandomStarts && !hasRandomLengths && !hasRandomTimes && !hasRandomSessions,
		"no length, arrival or session is drawn at random, and the text is new in every run")
}

func hasNothingToCompare(s situation) string {
	others := s.facts.BaselineTargets
	if others == nil {
		return because(len(s.run.Names()) == 1, "it names the only target, so there is nothing to compare")
	}
	return because(len(others) > 1 && !slices.Contains(others, s.Name),
		"that run has several targets, and none of the same name")
}

func isNotSharded(s situation) string { return because(!s.facts.Sharded, "the run has no shards") }
