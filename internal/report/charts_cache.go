package report

import (
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
	"loadgen/internal/support/thin"
	"loadgen/internal/support/units"
)

// cliffGallery draws hits and TTFT against the working set.
func cliffGallery(run *analysis.Run) page.Gallery {
	c := workingSetCurves(run).thinned(nil)
	if len(c.all) == 0 {
		return page.Gallery{}
	}
	gallery := page.Gallery{Title: "Against the working set", Notes: c.notes()}
	gallery.Draw(hitsChart(c), c.latencyChart(analysis.TTFT, "p50", "p99"), c.throughputChart())
	return gallery
}

func hitsChart(c curves) chart.Lines {
	drawn := chart.Lines{
		Title:   "Cache hits",
		Caption: describeOneSession(c),
		X:       c.axis,
		Y:       chart.Axis{Label: "reads that hit (%)", Linear: true, End: 100},
	}
	for group, curve := range c.all {
		series := chart.Series{Name: curve.name, Group: group}
		for _, l := range curve.levels {
			if hits := l.WorkingSet.HitShare; hits != nil {
				trust, why := trustIn(l, analysis.CacheHits)
				series.Points = append(series.Points,
					chart.Point{X: c.position(l), Y: 100 * *hits, Trust: trust, Tip: words(share(hits), why)})
			}
		}
		drawn.Series = append(drawn.Series, series)
	}
	return drawn
}

// describeOneSession turns the axis into tokens and bytes, or returns "" if the curves' sessions are unlike.
func describeOneSession(c curves) string {
	var sizes []string
	for _, curve := range c.all {
		w := curve.levels[len(curve.levels)-1].WorkingSet
		size := units.Plural(w.Tokens/w.Sessions, "token")
		if w.Bytes != nil {
			size += " and " + units.Size(*w.Bytes/float64(w.Sessions)) + " of KV"
		}
		sizes = append(sizes, size)
	}
	if len(slices.Compact(sizes)) > 1 {
		return ""
	}
	return "A session has " + sizes[0] + "."
}

// drawsLoad reports whether the charts against load have anything to add to those against the working set.
func drawsLoad(run *analysis.Run) bool {
	return len(run.Cliffs) > 1 || slices.ContainsFunc(run.Levels, func(l *analysis.Level) bool {
		return l.WorkingSet == nil
	})
}

// idleGallery draws a few levels of one target, or the heaviest of each of several.
func idleGallery(sides []compare.Side) page.Gallery {
	shown := closeUps(sides)
	if len(sides) == 1 {
		shown = nil
		for _, l := range thin.Evenly(sides[0].Target.Levels, mostLevelsInOneChart) {
			shown = append(shown, closeUp{name: levelName(l), level: l})
		}
	}
	lines := chart.Lines{
		Title:   idleTitle,
		Caption: "Hits fall where the cache no longer keeps a context for that long.",
		X:       chart.Axis{Label: "time since the context was last used", Names: analysis.IdleLabels()},
		Y:       chart.Axis{Label: "hits (% of the ideal)", Linear: true, End: 100},
	}
	reached := 0
	for group, c := range shown {
		series := chart.Series{Name: c.name, Group: group}
		for i, figure := range analysis.IdleHits {
			if point, exists := pointOf(c.level, figure, nil); exists {
				point.X = float64(i)
				reached = max(reached, i)
				series.Points = append(series.Points, scaled(point, percentScale))
			}
		}
		lines.Series = append(lines.Series, series)
	}
	lines.X.Names = lines.X.Names[:reached+1]
	gallery := page.Gallery{Title: idleTitle}
	// With one idle time there is no curve.
	if slices.ContainsFunc(lines.Series, func(s chart.Series) bool { return len(s.Points) > 1 }) {
		gallery.Draw(lines)
	}
	return gallery
}
