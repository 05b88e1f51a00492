package source

import (
	"cmp"
	"fmt"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/load"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/lengths"
	"loadgen/internal/support/units"
	"loadgen/pkg/workload"
)

// Where lengths are drawn, the longest conversation that could ever be drawn is far longer than any that
// is. So generated conversations end with their last turn that fits the context, and a run is refused
// only if that would happen to many.

// fewOverlong is the share of conversations that may end early without --overlong clip, and without a warning.
const fewOverlong = 0.02

// checkOverlong states what the kinds that generate conversations need of --overlong.
func checkOverlong(r scenario.Rules) {
	r.Need(r.Turns > 1, "--dataset, --trace or --turns", "overlong")
	r.Require(r.Overlong != scenario.Skip, "generated conversations cannot be skipped; "+
		"use --overlong clip, which ends each with its last turn that fits")
}

// Traffic lets a closed loop start conversations part-way, if they differ in length.
func (g *generated) Traffic(int) load.Traffic {
	return load.Traffic{StartsPartWay: g.settings.TurnCounts.Varies()}
}

// Cuts reports whether any conversation could outgrow the context.
func (g *generated) Cuts(contextLimit int) bool {
	return g.settings.Turns > 1 && g.base.checkFit(contextLimit) != nil
}

// checkFit refuses a first turn that cannot fit the context, and conversations of which many outgrow it.
func (g *generated) checkFit(limit int) error {
	t := g.settings
	if !g.Cuts(limit) {
		return g.base.checkFit(limit)
	}
	if err := g.withTurns(1).checkFit(limit); err != nil || t.Overlong == scenario.Clip {
		return err
	}
	share := g.overlongShare(limit)
	isFixed := !t.TurnCounts.Varies() && !t.TurnTokens.Varies()
	switch {
	case isFixed && share == 1:
		return g.base.checkFit(limit)
	case share > fewOverlong:
		return exit.Errorf(exit.BadInput, "about %s of the conversations would not fit the model's context of %d; "+
			"lower --turns, --turn-tokens, --input-tokens or --output-tokens, or add --overlong clip to end each "+
			"with its last turn that fits", units.Percent(share), limit)
	}
	return nil
}

// overlongShare returns the share of a sample of conversations that outgrow a context, at the longest lengths.
func (g *generated) overlongShare(limit int) float64 {
	const sample = 1000
	longest := func(all []lengths.Distribution) string {
		byMean := func(a, b lengths.Distribution) int { return cmp.Compare(a.Mean(), b.Mean()) }
		return slices.MaxFunc(all, byMean).String()
	}
	// The seed is not the run's, so that no seed decides whether a run is refused.
	p := g.base.prompts(Order{Input: longest(g.inputs), Output: longest(g.settings.Output)})
	p.ContextLimit = limit
	overlong := 0
	for index := range sample {
		if p.TurnsOf(index) < p.DrawnTurns(index) {
			overlong++
		}
	}
	return float64(overlong) / sample
}

// describeOverlong returns "" if every conversation fits.
func (g *generated) describeOverlong(limit int) string {
	if !g.Cuts(limit) {
		return ""
	}
	const fate = "would outgrow the context of %d, and end with their last turn that fits"
	if share := g.overlongShare(limit); share > 0 {
		return fmt.Sprintf("about %s of the conversations "+fate, units.Percent(share), limit)
	}
	return fmt.Sprintf("under 0.1%% of the conversations "+fate, limit)
}

// tellOfOverlong names the conversations that end early, once.
func (g *generated) tellOfOverlong() {
	if g.hasTold || !g.Cuts(g.contextLimit) {
		return
	}
	g.hasTold = true
	switch share := g.overlongShare(g.contextLimit); {
	case share > fewOverlong:
		g.opener.Warnf(analysis.IgnoredSetting, "%s (--overlong clip); give targets one --context-limit, "+
			"so that they are sent the same", g.describeOverlong(g.contextLimit))
	case share > 0:
		g.opener.Printf("%s", g.describeOverlong(g.contextLimit))
	}
}

// prompts adds the context to what is common to the prompts of an order.
func (g *generated) prompts(o Order) workload.Prompts {
	p := g.base.prompts(o)
	if g.Cuts(g.contextLimit) {
		p.ContextLimit = g.contextLimit
	}
	return p
}

// warmupPrompts returns the prompts of an order's warm-up.
func (g *generated) warmupPrompts(o Order) workload.Prompts {
	p := g.prompts(g.forWarmup(o))
	if p.ContextLimit > 0 {
		// The lengths decide the turns, which have to be those of the measured jobs.
		p.Seed = o.Seed
	}
	p.PartWay = o.PartWay
	return p
}
