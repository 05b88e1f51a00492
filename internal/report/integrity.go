package report

import (
	"fmt"
	"slices"
	"strconv"

	"loadgen/internal/analysis"
	"loadgen/internal/report/page"
)

func integritySection(run *analysis.Run) page.Section {
	header := []string{"by", "checked", "wrong", "largest", "threshold", "other prompt", "TTFT cost"}
	return perLevel(run, "Cache integrity", header, integrityRow,
		"largest, threshold and other prompt are distances from a cold answer's log-probabilities. "+
			"TTFT cost is what asking for those added to a lone request.")
}

func integrityRow(l *analysis.Level) []string {
	in := l.Integrity
	if in == nil {
		return nil
	}
	distance := func(v *float64) string { return optional(v, func(v float64) string { return fmt.Sprintf("%.2g", v) }) }
	return []string{
		string(in.Method), strconv.Itoa(in.Checked), strconv.Itoa(in.Mismatched),
		distance(in.Largest), distance(in.Threshold), distance(in.Between), optional(in.TTFTCost, signedMillis),
	}
}

func signedMillis(ms float64) string { return fmt.Sprintf("%+.1f ms", ms) }

// verifiedCell gives the hits that matched, out of those that were checked.
func verifiedCell(in *analysis.Integrity) string {
	if in == nil {
		return page.None
	}
	return fmt.Sprintf("%d/%d", in.Matched(), in.Checked)
}

// verifiedNotes explains verifiedCell, if the run has any.
func verifiedNotes(run *analysis.Run) []string {
	if !slices.ContainsFunc(run.Levels, func(l *analysis.Level) bool { return l.Integrity != nil }) {
		return nil
	}
	note := "right is the checked hits that gave their cold answer."
	var costs []float64
	for _, l := range run.Levels {
		if cost, isKnown := analysis.CheckCost.Of(&l.Stats); isKnown {
			costs = append(costs, cost)
		}
	}
	switch {
	case len(costs) == 0:
	case slices.Max(costs) < 0.05:
		note += " Checking cost a lone request no TTFT that could be measured."
	default:
		note += fmt.Sprintf(" Checking cost a lone request %s of TTFT.", signedMillis(slices.Max(costs)))
	}
	return []string{note}
}
