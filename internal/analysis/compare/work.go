package compare

import (
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/load"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
)

// refuseOtherWork says how two levels were sent different work, and lists that among the differences. It
// returns "" if they were not, or if a setting explains it, since that is then what is being compared.
func (c *Comparison) refuseOtherWork(base, candidate *analysis.Level) string {
	found := candidate.Work().Unlike(base.Work())
	if len(found) == 0 || slices.ContainsFunc(PointDifferences(base.Of, candidate.Of), changesWhatIsSent) {
		return ""
	}
	for _, u := range found {
		d := scenario.Difference{
			Key: scenario.Key(u.Key), Base: units.Round(u.Other), Candidate: units.Round(u.Own), Workload: true,
		}
		if !slices.ContainsFunc(c.Differences, func(known scenario.Difference) bool { return known.Key == d.Key }) {
			c.Differences = append(c.Differences, d)
		}
	}
	return "the candidate was sent other work than the base (" + found[0].String() + "); " +
		"run both with one release, and on a shuffled file"
}

func changesWhatIsSent(d scenario.Difference) bool {
	key := d.Key.Plain()
	return d.Workload && !load.IsSwept(key) && key != "slo" && key != "attainment"
}
