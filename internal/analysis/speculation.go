package analysis

import (
	"loadgen/internal/rundir"
	"loadgen/pkg/metrics"
)

// Speculation is how well speculative decoding guessed, over all phases.
type Speculation struct {
	// Acceptance is the accepted tokens over the drafted ones.
	Acceptance *float64 `json:"acceptance"`
	// AcceptedLength is the mean tokens that one step gave a request, with the one that the model adds itself.
	AcceptedLength *float64 `json:"mean_accepted_length"`
}

// The figures of speculative decoding.
var (
	DraftAcceptance = &Figure{
		Name: "draft_acceptance", Alias: "speculation.acceptance", Label: "draft acceptance",
		Unit: Share, HigherIsBetter: true, In: Comparisons | Trends | Exports,
		value: func(s *Stats) *float64 { return valueOr(s.Speculation, Speculation{}).Acceptance },
	}
	AcceptedLength = &Figure{
		Name: "mean_accepted_length", Alias: "speculation.mean_accepted_length", Label: "accepted length",
		Unit: Plain, HigherIsBetter: true, In: Comparisons | Trends | Exports,
		value: func(s *Stats) *float64 { return valueOr(s.Speculation, Speculation{}).AcceptedLength },
	}
)

// drafting is what some groups showed of speculative decoding.
type drafting struct {
	steps, drafted, accepted float64
	// gauges stand in for a server that has no such counters.
	gauges rundir.Acceptance
}

// figures returns nil if nothing was drafted.
func (d drafting) figures() *Speculation {
	var s Speculation
	switch {
	case d.drafted > 0:
		s.Acceptance = ratio(d.accepted, d.drafted)
		s.AcceptedLength = ratio(d.steps+d.accepted, d.steps)
	case d.gauges.Readings > 0:
		s.AcceptedLength = ratio(d.gauges.LengthSum, d.gauges.Readings)
		if d.gauges.RateSum > 0 {
			s.Acceptance = ratio(d.gauges.RateSum, d.gauges.Readings)
		}
	default:
		return nil
	}
	return &s
}

// A speculationAnalyzer reads the server's counts of drafts, from its page or else from its replies.
type speculationAnalyzer struct {
	noNotes
	inReplies drafting
}

func (a *speculationAnalyzer) add(_ *Group, r *metrics.Record) {
	a.inReplies.drafted += float64(r.DraftedTokens)
	a.inReplies.accepted += float64(r.AcceptedTokens)
}

func (a *speculationAnalyzer) contribute(g *Group, s *Stats) {
	d := &s.drafting
	if a.inReplies.drafted > 0 && g.server()[rundir.DraftTokens] == 0 {
		d.drafted += a.inReplies.drafted
		d.accepted += a.inReplies.accepted
		s.Speculation = d.figures()
		return
	}
	if g.evidence == nil || g.lost(rundir.Drafts, rundir.DraftTokens, rundir.AcceptedTokens) {
		return
	}
	d.steps += g.server()[rundir.Drafts]
	d.drafted += g.server()[rundir.DraftTokens]
	d.accepted += g.server()[rundir.AcceptedTokens]
	if read := g.evidence.Acceptance; read != nil {
		d.gauges.Readings += read.Readings
		d.gauges.RateSum += read.RateSum
		d.gauges.LengthSum += read.LengthSum
	}
	s.Speculation = d.figures()
}
