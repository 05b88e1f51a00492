package report

import (
	"slices"
	"strconv"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
)

// cliffAnswers say between which working sets of a matrix the hits fall off.
func cliffAnswers(run *analysis.Run) (answers []string) {
	const most = 4
	for _, c := range firstOf(run.Cliffs, most) {
		if name := cliffName(run, c); name != "" {
			answers = append(answers, name+": "+c.Message)
		} else {
			answers = append(answers, c.Message)
		}
	}
	if more := len(run.Cliffs) - most; more > 0 {
		answers = append(answers, "summary.json has "+units.Plural(more, "more cliff")+".")
	}
	return answers
}

// cliffName tells a cliff from the run's others, or is "" if there are none.
func cliffName(run *analysis.Run, c *analysis.Cliff) string {
	var parts []string
	add := func(of func(*analysis.Cliff) string) {
		if slices.ContainsFunc(run.Cliffs, func(other *analysis.Cliff) bool { return of(other) != of(c) }) {
			parts = append(parts, of(c))
		}
	}
	at := c.Others
	add(func(c *analysis.Cliff) string { return c.Target })
	parts = append(parts, at.String())
	if !at.Varies(c.Load.Shape().Dial.Key) || len(c.Levels[0].Of.Levels) > len(c.Levels[0].Of.Sweeps) {
		add(func(c *analysis.Cliff) string { return c.Load.String() })
	}
	if len(c.Levels[0].Of.Sweeps) > 1 {
		add(func(c *analysis.Cliff) string { return c.Load.Lengths() })
	}
	return words(parts...)
}

// differsOnlyInSize reports whether the run's set-ups are just its working sets, of which none is the best.
func differsOnlyInSize(f *compare.Findings) bool {
	return len(f.Cliffs) > 0 && len(contested(f)) == 0
}

// workingSetCurves has a curve for each cliff and each search of the working set.
func workingSetCurves(run *analysis.Run) curves {
	c := curves{axis: chart.Axis{Label: "working set (sessions)", AtValues: true}}
	c.position = func(l *analysis.Level) float64 { return float64(l.WorkingSet.Sessions) }
	for _, cliff := range run.Cliffs {
		c.add(cliffName(run, cliff), cliff.Levels)
	}
	for _, t := range run.Targets {
		steps := slices.DeleteFunc(slices.Clone(t.Levels), func(l *analysis.Level) bool { return l.WorkingSet == nil })
		if t.Search != nil && len(steps) > 0 {
			c.add(sweepName(run, t.Sweeps[0]), steps)
		}
	}
	return c
}

// workingSetSection gives each set's size in all units.
func workingSetSection(run *analysis.Run) page.Section {
	return page.Section{Title: "Against the working set", Table: workingSetTable(workingSetCurves(run))}
}

func workingSetTable(c curves) page.Table {
	table := page.Table{
		Header: []string{"level", string(scenario.SessionsKey), "tokens", "KV", "reads that hit", "TTFT p50", "p99"},
		Left:   []int{0},
	}
	for _, curve := range c.all {
		for _, l := range curve.levels {
			w := l.WorkingSet
			_, tone := matrixRow{l.Of, l}.mark()
			hits := share(w.HitShare)
			if l.Doubt(analysis.CacheHits) != "" {
				hits += string(doubtMark)
			}
			bytes := optional(w.Bytes, units.Size)
			if w.Bytes != nil && l.Doubt(analysis.WorkingSetBytes) != "" {
				bytes += string(doubtMark)
			}
			ttft, _ := cellOf(analysis.TTFTMedian, l)
			table.Add(tone, l.String(), strconv.Itoa(w.Sessions), strconv.Itoa(w.Tokens),
				bytes, hits, ttft, tail(l.TTFT))
		}
	}
	return table.Trimmed()
}
