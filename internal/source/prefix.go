package source

import (
	"fmt"

	"loadgen/internal/scenario"
	"loadgen/pkg/workload"
)

var prefixKind = kind{
	Usage:    scenario.Usage{ChosenBy: "prefix_tokens", Uses: []scenario.Key{"prefix_groups", "overlong"}},
	askedFor: func(t *scenario.Target) bool { return t.PrefixTokens > 0 },
	check: func(r scenario.Rules) {
		checkOverlong(r)
		for _, input := range r.Input {
			_, longest := input.Bounds()
			r.Require(r.PrefixTokens < longest,
				"--prefix-tokens must be below --input-tokens, which counts the whole prompt")
		}
	},
	open: func(b base) (Source, error) {
		s := &prefixed{generated{base: b}}
		s.warnIfUnderAChunk("a prefix", b.settings.PrefixTokens, "prefix_tokens")
		return s, s.checkFit(b.settings.ContextLimit)
	},
}

// prefixed makes new prompts, each of which starts with one of a few shared prefixes.
type prefixed struct{ generated }

func (s *prefixed) Describe(contextLimit int) ([]string, error) {
	t := s.settings
	lines, err := s.generated.Describe(contextLimit)
	line := fmt.Sprintf("shared prefixes: %d of %d tokens, populate %s", t.PrefixGroups, t.PrefixTokens, t.Populate)
	return append(lines, line), err
}

func (s *prefixed) withPrefix(p workload.Prompts) workload.Source {
	t := s.settings
	p.Prefix = workload.Prefix{Tokens: t.PrefixTokens, Groups: t.PrefixGroups, Name: t.ID()}
	return p.Source()
}

func (s *prefixed) Jobs(o Order) (Jobs, error) {
	p := s.prompts(o)
	return Jobs{Measured: s.withPrefix(p), Warmup: s.withPrefix(s.warmupPrompts(o)), Turns: p.TurnsOf}, nil
}

func (s *prefixed) Stock() Stock {
	t := s.settings
	if t.Populate == scenario.PopulateNever {
		return Stock{}
	}
	// Job i has group i and URL i, each modulo their number. Every pair that can
	// occur does so within the least common multiple of the two.
	requests := t.PrefixGroups
	for requests%len(t.URLs) != 0 {
		requests += t.PrefixGroups
	}
	what := fmt.Sprintf("%d shared prefixes", t.PrefixGroups)
	if t.PrefixGroups == 1 {
		what = "1 shared prefix"
	}
	return Stock{
		What:     what,
		Requests: requests,
		Inputs:   s.distinctInputs(),
		Jobs:     func(name, input string) workload.Source { return s.withPrefix(s.forStock(name, input)) },
	}
}
