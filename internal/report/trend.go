package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"loadgen/internal/analysis/trend"
	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
)

// WriteTrend writes a trend's report.
func WriteTrend(w io.Writer, t *trend.Trend, format Format) error {
	return write(w, format, t, func(figures bool) *page.Page { return trendPage(t, figures) })
}

// TrendDoubts names the runs that a trend leaves out.
func TrendDoubts(t *trend.Trend) (doubts []page.Doubt) {
	all := slices.Clone(t.Unreadable)
	for _, h := range t.Histories {
		all = append(all, h.LeftOut...)
	}
	for _, left := range all {
		doubts = append(doubts, page.Doubt{Where: left.Run, Text: "left out: " + left.Reason})
	}
	return doubts
}

func trendPage(t *trend.Trend, figures bool) *page.Page {
	p := &page.Page{
		Title: "Trend", Subtitle: units.Plural(len(t.Histories), "scenario") + " in " + t.Dir, Doubts: TrendDoubts(t),
		Commands: []string{"loadgen trend " + safe.Shell(t.Dir)},
	}
	if t.Simulated {
		p.Banner = simulated
	}
	for _, h := range t.Histories {
		p.Answers = append(append(p.Answers, h.Name+": "+h.Message+"."), shifts(h)...)
		if figures {
			p.Add(historyFigures(h))
		}
		p.Add(nightSection(h), newestSection(h))
	}
	return p
}

// shifts names the night of each lasting change, by the first figure that shows it.
func shifts(h *trend.History) (answers []string) {
	named := map[int]bool{}
	for _, s := range h.Series {
		if s.Shift == nil || named[s.Shift.Night] || len(answers) == 3 {
			continue
		}
		night := h.Nights[s.Shift.Night]
		named[s.Shift.Night] = true
		answers = append(answers, fmt.Sprintf("%s: a lasting change for the %s began with %s (%s): %s at %s, %s.",
			h.Name, map[bool]string{true: "worse", false: "better"}[s.Shift.Worse], night.Run,
			strings.Join(append([]string{night.Started.UTC().Format("2006-01-02")}, labels(night.Labels)...), ", "),
			s.Measure.Label, s.Level, units.Change(s.Shift.Change)))
	}
	return answers
}

func nightSection(h *trend.History) page.Section {
	const shown = 30
	pooled := slices.DeleteFunc(slices.Clone(h.Series), func(s *trend.Series) bool { return s.Level != trend.AllLevels })
	if len(pooled) == 0 {
		pooled = h.Series[:min(len(h.Series), 3)] // searches
	}
	t := page.Table{Header: []string{"run", "date"}, Left: []int{0, 1, 2 + len(pooled)}}
	for _, s := range pooled {
		t.Header = append(t.Header, s.Measure.Label)
	}
	t.Header = append(t.Header, "labels")
	for i := max(len(h.Nights)-shown, 0); i < len(h.Nights); i++ {
		cells := []string{h.Nights[i].Run, h.Nights[i].Started.UTC().Format("2006-01-02")}
		for _, s := range pooled {
			cells = append(cells, optional(s.Values[i], s.Measure.Format))
		}
		t.Add("", append(cells, strings.Join(labels(h.Nights[i].Labels), " "))...)
	}
	return page.Section{Title: h.Name + ": night by night, as geometric means over levels", Table: t.Trimmed()}
}

func newestSection(h *trend.History) page.Section {
	t := page.Table{Header: []string{"level", "figure", "usual", "spread", "newest", "change", "finding"}, Left: []int{0, 1, 6}}
	for _, s := range h.Series {
		var findings []string
		tone := page.Tone("")
		if s.Regressed {
			findings, tone = []string{"regressed"}, page.Bad
		}
		if s.Shift != nil {
			findings = append(findings, units.Change(s.Shift.Change)+" since "+s.Shift.Run)
		}
		t.Add(tone, s.Level, s.Measure.Label, optional(s.Usual, s.Measure.Format), share(s.Spread),
			optional(s.Values[len(s.Values)-1], s.Measure.Format), optional(s.Change, units.Change), strings.Join(findings, "; "))
	}
	return page.Section{Title: h.Name + ": the newest valid run against the nights before it", Table: t.Trimmed()}
}

func historyFigures(h *trend.History) page.Section {
	const shown = 400
	first := max(len(h.Nights)-shown, 0)
	x := chart.Axis{Label: "night (month-day)"}
	for _, n := range h.Nights[first:] {
		x.Names = append(x.Names, n.Started.UTC().Format("01-02"))
	}
	var charts []chart.Lines
	for _, s := range h.Series {
		if s.Level == trend.AllLevels {
			continue
		}
		i := slices.IndexFunc(charts, func(c chart.Lines) bool { return c.Title == s.Measure.Label })
		if i < 0 {
			unit := cmp.Or(map[string]string{
				"output_tokens_per_s": " (tokens/s)", "goodput_per_s": " (requests/s)", "search.best": " (concurrency or requests/s)",
			}[s.Figure], " (ms)")
			i, charts = len(charts), append(charts, chart.Lines{Title: s.Measure.Label, X: x, Y: chart.Axis{Label: s.Measure.Label + unit}})
		}
		line := chart.Series{Name: s.Level, Group: len(charts[i].Series), Plain: len(x.Names) > 60}
		for night, v := range s.Values[first:] {
			if v != nil {
				line.Points = append(line.Points, chart.Point{X: float64(night), Y: *v})
			}
		}
		if len(charts[i].Series) < mostCurves {
			charts[i].Series = append(charts[i].Series, line)
		}
	}
	section := page.Section{Title: h.Name}
	for _, c := range charts {
		section.Draw(c)
	}
	return section
}
