package report

import (
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
	"loadgen/internal/support/thin"
	"loadgen/internal/support/units"
)

// mostFoldBytes bounds what the figures over time add to a page.
const mostFoldBytes = 1_000_000

// overTimeSection draws every level's figures over time, or as many as fit.
func overTimeSection(sides []compare.Side) page.Section {
	var levels []closeUp
	for _, side := range sides {
		for _, l := range side.Target.Levels {
			if l.OverTime != nil {
				levels = append(levels, closeUp{name: words(sideName(side), levelName(l)), level: l})
			}
		}
	}
	if len(levels) == 0 {
		return page.Section{}
	}
	section := page.Section{Title: "Over time", Notes: []string{"TTFT and failures are those of the requests that " +
		"were due at the time. Waiting requests are due and have no token yet. Grey is the warm-up."}}
	// The first guess allows for the smallest of folds.
	most := mostFoldBytes / 4000
	for ; section.Folds == nil || sizeOf(section.Folds) > mostFoldBytes; most = most * 4 / 5 {
		section.Folds = nil
		for _, c := range thin.Evenly(levels, most) {
			section.Folds = append(section.Folds, overTimeFold(c))
		}
	}
	if drawn := len(section.Folds); drawn < len(levels) {
		section.Notes = append(section.Notes,
			fmt.Sprintf("%d of %d levels are drawn; summary.json has all of them.", drawn, len(levels)))
	}
	return section
}

func sizeOf(folds []page.Fold) (bytes int) {
	for _, fold := range folds {
		for _, svg := range fold.Charts {
			bytes += len(svg)
		}
	}
	return bytes
}

func overTimeFold(c closeUp) page.Fold {
	l, s := c.level, c.level.OverTime
	fold := page.Fold{Title: c.name, Open: l.Stages != nil, Caption: overTimeCaption(l)}
	frame := chart.Strip{Window: s.Window, Length: s.Window * float64(len(s.Due)), ShadedUntil: s.MeasuredFrom}
	for _, stage := range l.Stages {
		frame.Bounds = append(frame.Bounds, stage.Start)
		frame.Length = stage.Start + stage.Duration
	}
	draw := func(title string, traces ...chart.Trace) {
		frame.Title = title
		frame.Traces = traces
		if svg := frame.SVG(); svg != "" {
			fold.Charts = append(fold.Charts, svg)
		}
	}
	trace := func(name string, values []*float64) chart.Trace { return chart.Trace{Name: name, Values: values} }
	draw("Requests/s", trace("succeeded", s.Requests), trace("due", s.DueRate))
	draw("TTFT (ms)", trace("p50", s.TTFTP50), trace("max", s.TTFTMax))
	draw("TBT (ms)", trace("p50", s.TBTP50), trace("p99", s.TBTP99))
	draw("Output tokens/s", trace("", s.OutputTokens))
	draw("Requests", trace("in flight", s.InFlight), trace("waiting", s.Waiting))
	if slices.Max(s.Failed) > 0 {
		draw("Failed (% of those due)", trace("", percentages(s.Failed, s.Due)))
	}
	return fold
}

func percentages(parts, wholes []int) []*float64 {
	all := make([]*float64, len(parts))
	for i, whole := range wholes {
		if whole > 0 {
			all[i] = new(100 * float64(parts[i]) / float64(whole))
		}
	}
	return all
}

func overTimeCaption(l *analysis.Level) string {
	s := l.OverTime
	parts := []string{"Windows of " + units.Millis(1000*s.Window) + "."}
	if most, least := slices.Max(s.Repeats), slices.Min(s.Repeats); least < most {
		parts = append(parts, fmt.Sprintf("%d repeats lie over each other, and %d lasted to the end.", most, least))
	} else if most > 1 {
		parts = append(parts, fmt.Sprintf("%d repeats lie over each other.", most))
	}
	if slices.Max(s.Failed) == 0 {
		parts = append(parts, "No request failed.")
	}
	if !l.Valid {
		parts = append(parts, "The level is invalid.")
	} else if slices.ContainsFunc(l.Warnings, func(n analysis.Note) bool { return len(n.Touches) > 0 }) {
		parts = append(parts, "The level's reasons for doubt hold here too.")
	}
	return strings.Join(parts, " ")
}
