package source

import (
	"context"
	"fmt"
	"math/rand/v2"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/support/safe"
	"loadgen/pkg/workload"
)

var literalKind = kind{
	Usage: scenario.Usage{
		ChosenBy: "prompt",
		Refuses:  sharingKeys,
		Ignores:  []scenario.Ignore{ownTurns, {Key: "text", Why: "the prompt is given, not generated"}},
	},
	generatesNothing: true,
	repeats:          always,
	open: func(b base) (Source, error) {
		return &literal{b}, b.checkFit(b.settings.ContextLimit)
	},
}

// literal sends the same text every time.
type literal struct{ base }

func (l *literal) Describe(contextLimit int) ([]string, error) {
	return []string{fmt.Sprintf("prompt: %q", safe.Clip(l.settings.Prompt, 60))}, l.checkFit(contextLimit)
}

// Learn needs no vocabulary. It only checks that the prompt fits.
func (l *literal) Learn(ctx context.Context, server Server, found *rundir.Target) error {
	text := l.settings.Prompt
	limit := found.ContextLimit()
	// A token is at least a byte, so a short prompt needs no counting.
	if l.checkPromptFits(len(text), limit) == nil {
		return nil
	}
	if tokens, counted := server.CountTokens(ctx, found.Servers[0].Model, text); counted {
		return l.checkPromptFits(tokens, limit)
	}
	return l.checkFit(limit)
}

func (l *literal) Jobs(o Order) (Jobs, error) {
	return Jobs{Measured: l.source(o), Warmup: l.source(l.forWarmup(o)), Turns: l.prompts(o).DrawnTurns}, nil
}

func (l *literal) source(o Order) workload.Source {
	p := l.prompts(o)
	return func(index int) workload.Job {
		random := rand.New(rand.NewPCG(p.Seed, uint64(index)))
		turns := make([]workload.Turn, p.DrawnTurns(index))
		for i := range turns {
			turns[i] = server.UserTurn(l.settings.Prompt, p.Output.Draw(random))
		}
		return p.Script(workload.Step{}, p.WithPauses(index, turns)...)
	}
}
