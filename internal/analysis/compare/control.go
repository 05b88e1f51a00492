package compare

import (
	"math"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/gate"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// contest sets the pair's levels against each other, with the candidate as the winner or as the loser.
func (p *Pair) contest(candidateWins bool) analysis.Contest {
	if candidateWins {
		return analysis.Contest{Winner: p.Candidate, Loser: p.Base, LoserName: p.baseName}
	}
	return analysis.Contest{Winner: p.Base, Loser: p.Candidate, LoserName: p.candidateName}
}

// leastLead returns the ratio between the two sides at the end of an interval that is nearer to no change.
func leastLead(i *metrics.Interval) float64 {
	if i.Low > 0 {
		return 1 + i.Low
	}
	return 1 / (1 + i.High)
}

// otherCause says why a gate's outcome, on which its whole interval agrees, may not be the storage's doing.
// A pass has to survive a slower base, and a failure a slower candidate.
func (p *Pair) otherCause(g gate.Gate, c Change) string {
	holds := g.Holds(c.Estimate)
	// An outcome that no change would have had too does not rest on the change.
	if why := p.otherCauseOf(c); why != "" && g.Holds(0) != holds {
		return why
	}
	isGood := isOnGoodSide(g, c.Estimate)
	contest := p.contest(isGood)
	if why := contest.MissingControl(g.Figure); why != "" {
		return why
	}
	ratio, why := contest.Handicap(g.Figure)
	if isGood == g.Figure.HigherIsBetter {
		ratio = 1 / ratio
	}
	for _, end := range []float64{c.Interval.Low, c.Interval.High} {
		corrected := math.Min((1+end)*ratio-1, unbounded)
		if why != "" && g.Holds(corrected) != holds {
			return why + ", without which it might be " + units.Change(corrected)
		}
	}
	return ""
}

// compareControls holds the two sides' machines against each other at one point. Within one run,
// the run's own warning does that.
func (c *Comparison) compareControls(base, candidate *analysis.Target) {
	if c.BaseSide.Run == c.CandidateSide.Run || len(c.Warnings) > 0 {
		return
	}
	machines := []analysis.Machine{base.Machine(c.Base), candidate.Machine(c.Candidate)}
	if note, differ := analysis.ControlNote(machines); differ {
		c.Warnings = append(c.Warnings, note)
	}
	const lopsided = "Only one side has a control, so a slower machine would not show; run both with --control."
	if machines[0].HasControl() != machines[1].HasControl() && !slices.Contains(c.Notes, lopsided) {
		c.note(lopsided)
	}
}

// adoptWarnings gives a run the warnings of its comparisons with another.
func (f *Findings) adoptWarnings() {
	for _, c := range f.Comparisons {
		for _, note := range c.Warnings {
			if !slices.ContainsFunc(f.Warnings, func(n analysis.Note) bool { return n.Message == note.Message }) {
				f.Warnings = append(f.Warnings, note)
			}
		}
	}
}
