package source

import (
	"fmt"
	"strings"

	"loadgen/internal/scenario"
	"loadgen/internal/support/lengths"
)

var generatedKind = kind{
	Usage: scenario.Usage{ChosenBy: "input_tokens", Ignores: []scenario.Ignore{nothingCached}},
	open: func(b base) (Source, error) {
		return &generated{b}, b.checkFit(b.settings.ContextLimit)
	},
}

// generated makes new prompts of the asked lengths, which miss any cache.
type generated struct{ base }

func (g *generated) Describe(contextLimit int) ([]string, error) {
	inputs := strings.Join(g.distinctInputs(), ", ")
	outputs := strings.Join(lengths.Names(g.settings.Output), " ")
	lines := []string{fmt.Sprintf("prompts: %s tokens in, %s out", inputs, outputs)}
	if g.settings.Turns > 1 {
		lines = append(lines, fmt.Sprintf("later turns: %s tokens more in each", g.settings.TurnTokens))
	}
	return lines, g.checkFit(contextLimit)
}

func (g *generated) Jobs(o Order) (Jobs, error) {
	return Jobs{Measured: g.prompts(o).Source(), Warmup: g.prompts(o.forWarmup()).Source()}, nil
}
