package source

import (
	"context"
	"fmt"
	"strings"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/lengths"
)

var generatedKind = kind{
	Usage: scenario.Usage{
		ChosenBy: "input_tokens",
		Uses:     []scenario.Key{"overlong"},
		Ignores:  []scenario.Ignore{nothingCached},
	},
	check: checkOverlong,
	open: func(b base) (Source, error) {
		g := &generated{base: b}
		return g, g.checkFit(b.settings.ContextLimit)
	},
}

// generated makes new prompts of the asked lengths, which miss any cache.
type generated struct {
	base
	// hasTold is set once the conversations that outgrow the context have been named.
	hasTold bool
}

func (g *generated) Describe(contextLimit int) ([]string, error) {
	inputs := strings.Join(g.distinctInputs(), ", ")
	outputs := strings.Join(lengths.Names(g.settings.Output), " ")
	lines := []string{fmt.Sprintf("prompts: %s tokens in, %s out", inputs, outputs)}
	if g.settings.Turns > 1 {
		lines = append(lines, fmt.Sprintf("later turns: %s tokens more in each", g.settings.TurnTokens))
	}
	err := g.checkFit(contextLimit)
	if overlong := g.describeOverlong(contextLimit); overlong != "" && err == nil {
		lines = append(lines, "  "+overlong)
	}
	return lines, err
}

func (g *generated) Learn(ctx context.Context, server Server, found *rundir.Target) error {
	if err := g.checkFit(found.ContextLimit()); err != nil {
		return err
	}
	return g.learnWords(ctx, server, found)
}

func (g *generated) Prepare(found *rundir.Target) error {
	err := g.base.Prepare(found)
	g.tellOfOverlong()
	return err
}

func (g *generated) Jobs(o Order) (Jobs, error) {
	p := g.prompts(o)
	return Jobs{Measured: p.Source(), Warmup: g.warmupPrompts(o).Source(), Turns: p.TurnsOf}, nil
}
