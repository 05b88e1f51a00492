package report

import (
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/page"
)

// runCharts leads with the chart that shows the run's answer.
func runCharts(f *compare.Findings) (charts page.Charts) {
	sides := sidesOf(f)
	if len(sides) == 0 {
		return charts
	}
	cliff := cliffGallery(f.Run)
	ranking := rankingGallery(f)
	changes := changeGallery(f)
	var load []page.Gallery
	if drawsLoad(f.Run) {
		load = loadGalleries(f, sides)
	}
	overTime := overTimeGallery(sides)
	requests := requestGallery(sides)

	charts.LeadWith(cliff)
	if needsRankingTable(f) {
		charts.LeadWith(ranking)
	}
	if len(load) > 0 {
		charts.LeadWith(load[0])
	}
	charts.LeadWith(changes)
	charts.LeadWith(ranking)
	if isStaged(sides[0].Target.Levels[0]) {
		charts.LeadWith(overTime)
	}
	charts.LeadWith(requests)
	charts.LeadWith(overTime)

	charts.Galleries = slices.Concat(
		[]page.Gallery{changes, cliff}, load, []page.Gallery{partsGallery(sides)}, frontierGalleries(f),
		[]page.Gallery{idleGallery(sides), overTime, requests, evidenceGallery(closeUps(sides))})
	return charts
}

func comparisonCharts(f *compare.Findings) (charts page.Charts) {
	sides := sidesOf(f)
	if len(sides) == 0 {
		return charts
	}
	charts.Galleries = slices.Concat([]page.Gallery{changeGallery(f)}, loadGalleries(f, sides), []page.Gallery{
		partsGallery(sides), idleGallery(sides), overTimeGallery(sides), requestGallery(sides),
		evidenceGallery(closeUps(sides)),
	})
	for _, g := range charts.Galleries {
		charts.LeadWith(g)
	}
	return charts
}

func isStaged(l *analysis.Level) bool { return l.Stages != nil }
