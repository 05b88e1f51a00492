package scenario

import (
	"cmp"
	"slices"
	"strings"

	"loadgen/internal/analysis/gate"
	"loadgen/pkg/workload"
)

// check notes the settings that are each valid but make no sense together.
func (s *Scenario) check(found *mistakes) {
	parsed := len(*found) == 0
	for _, t := range s.Targets {
		prefix := ""
		if len(s.Targets) > 1 {
			prefix = "target " + t.Name + ": "
		}
		for _, problem := range t.problems(parsed, s.Targets) {
			found.add("%s%s", prefix, problem)
		}
		if t.Search != "" && s.Rounds > 1 {
			found.add("%s--search cannot be combined with --rounds; use --repeats", prefix)
		}
	}
	for _, g := range s.Gates {
		switch {
		case g.Relative && len(s.Targets) == 1 && (s.Baseline == "" || s.Target(s.Baseline) != nil):
			found.add("--gate %q tests a change, which needs a second target or --baseline DIR", g.Text)
		case parsed && !s.canSelect(g):
			found.add("--gate %q selects no level of this run; check its target and load", g.Text)
		}
	}
}

func (s *Scenario) canSelect(g gate.Gate) bool {
	selector, baseline := g.Selector, cmp.Or(s.Baseline, s.Targets[0].Name)
	return slices.ContainsFunc(s.Targets, func(t *Target) bool {
		// The baseline has no change of its own.
		return (!g.Relative || t.Name != baseline) && slices.ContainsFunc(t.Levels(), func(l Level) bool {
			if t.Search != "" {
				l.Concurrency, l.Rate = selector.Concurrency, selector.Rate // not known yet
			}
			return l.SelectedBy(selector, t.Name)
		})
	})
}

// SelectedBy reports whether a gate's selector takes in this level of a target.
func (l Level) SelectedBy(s gate.Selector, target string) bool {
	return (s.Target == "" || s.Target == target) &&
		(s.Concurrency == 0 || s.Concurrency == l.Concurrency) && (s.Rate == 0 || s.Rate == l.Rate) &&
		(s.Input == "" || s.Input == l.Input) && (s.Output == "" || s.Output == l.Output)
}

// problems leaves out the checks that read values unless all of them parsed.
func (t *Target) problems(parsed bool, all []*Target) (found []string) {
	flag := func(name string) string { return "--" + strings.ReplaceAll(name, "_", "-") }
	unless := func(fine bool, problem string) {
		if !fine {
			found = append(found, problem)
		}
	}
	exclude := func(a string, others ...string) {
		for _, b := range others {
			unless(!t.Given(a) || !t.Given(b), flag(a)+" and "+flag(b)+" cannot be combined; drop one")
		}
	}
	need := func(fine bool, what string, names ...string) {
		for _, name := range names {
			unless(fine || !t.Given(name), flag(name)+" needs "+what)
		}
	}
	for _, set := range rivals {
		for i, name := range set {
			exclude(name, set[i+1:]...)
		}
	}
	exclude("wave", "requests", "duration", "search")
	exclude("trace", "search", "turns", "prefix_tokens", "arrival")
	for _, name := range []string{"sessions", "session_bytes", "session_set", "prefix_tokens"} {
		exclude(name, "prompt", "dataset", "trace")
	}
	exclude("prefix_tokens", "sessions", "session_bytes", "session_set")
	if !parsed {
		return found
	}
	mode := t.Mode()
	need(mode == OpenLoop, "--rate", "arrival", "stop_saturated")
	need(mode == OpenLoop || mode == Replay, "--rate or --trace; a closed loop has --concurrency", "max_concurrency")
	need(mode == Replay, "--trace", "speed", "trace_window", "overlong")
	need(t.Arrival == Gamma, "--arrival gamma", "burstiness")
	need(t.Dataset != "", "--dataset", "verbatim")
	need(t.Turns > 1, "--turns", "turn_tokens", "think_time")
	need(t.UsesSessions(), "--sessions", "access", "hit_ratio", "read_shift")
	need(t.Access == Zipf, "--access zipf", "zipf")
	need(t.PrefixTokens > 0, "--prefix-tokens", "prefix_groups")
	need(len(t.URLs) > 1, "a second --url", "read_shift")
	// One machine's exporter may be named once for targets of which only some have a device.
	need(slices.ContainsFunc(all, func(other *Target) bool { return len(other.Devices) > 0 }), "--device", "node_exporter")
	need(t.SLO.String() != "", "an --slo to search against", "search")
	knowsKV := t.KVBytesPerToken > 0 || t.ModelConfig != ""
	need(knowsKV, "--kv-bytes-per-token or --model-config", "session_bytes")

	unless(t.Expect != ExpectDisk || (knowsKV && len(t.Devices) > 0),
		"--expect-cache disk needs --device, and --kv-bytes-per-token or --model-config")
	unless(t.Search != SearchRate || mode == OpenLoop, "--search rate takes its range from --rate, not --concurrency")
	unless(t.Search != SearchConcurrency || mode == ClosedLoop, "--search concurrency takes its range from --concurrency, not --rate")
	unless(t.Search == "" || (len(t.Input) <= 1 && len(t.Output) <= 1), "--search takes one input and one output length, not a list")
	unless(!slices.ContainsFunc(t.URLs, func(e Endpoint) bool { return e.api != "" && e.api != t.API }),
		"--url names another route than --api; drop the route from the URL")
	unless(!t.Wave || t.Sessions == 0 || t.Access != InOrder || t.HitRatio < 1 || slices.Max(append(t.Concurrency, 0)) <= t.Sessions,
		"a wave is larger than --sessions, so it would read some sessions twice; raise --sessions")
	unless(!slices.ContainsFunc(t.Input, func(l workload.Lengths) bool { _, longest := l.Bounds(); return t.PrefixTokens >= longest }),
		"--prefix-tokens must be below --input-tokens, which counts the whole prompt")
	unless(max(len(t.Input), 1)*max(len(t.Output), 1)*(len(t.Concurrency)+len(t.Rates)) <= maxLevels,
		"the lists of lengths and loads make more than the limit of 1000 levels")
	return found
}
