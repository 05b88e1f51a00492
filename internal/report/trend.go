package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"loadgen/internal/analysis/trend"
	"loadgen/internal/report/page"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
)

// WriteTrend writes a trend's report.
func WriteTrend(w io.Writer, t *trend.Trend, format Format) error {
	if format == Brief {
		return writeScreen(w, trendScreen(t))
	}
	return write(w, format, t, func() *page.Page { return trendPage(t) }, func() page.Charts { return trendCharts(t) })
}

// These bound what a page shows of one history.
const (
	mostShifts        = 3
	mostColumns       = 3
	mostNightsInTable = 30
)

func trendPage(t *trend.Trend) *page.Page {
	p := trendHead(t)
	for _, h := range t.Histories {
		p.Add(nightSection(h, mostNightsInTable), newestSection(h, h.Series), configHistory(h))
	}
	return p
}

// trendHead returns a trend's page with its answers, and no section yet.
func trendHead(t *trend.Trend) *page.Page {
	p := &page.Page{
		Title:       "Trend",
		Subtitle:    units.Plural(len(t.Histories), "scenario") + " in " + t.Dir,
		Doubts:      TrendDoubts(t),
		BriefDoubts: BriefTrendDoubts(t),
		Commands:    []string{"loadgen trend " + safe.Shell(t.Dir)},
	}
	if t.Simulated {
		p.Banner = simulated
	}
	// The first answer is the headline, which must not be that of a scenario which passed while another failed.
	for _, h := range slices.SortedStableFunc(slices.Values(t.Histories), failedFirst) {
		if h.Outcome == trend.Regressed {
			p.Alarm = "Regressed"
		}
		if h.Outcome == trend.Invalid && p.Alarm == "" {
			p.Alarm = "The newest run cannot be gated"
		}
		p.Answers = append(p.Answers, h.Name+": "+h.Message+".")
		p.Answers = append(p.Answers, newestConfig(h)...)
		p.Answers = append(p.Answers, shifts(h)...)
	}
	return p
}

func failedFirst(a, b *trend.History) int {
	gravity := map[trend.Outcome]int{trend.Regressed: 2, trend.Invalid: 1}
	return gravity[b.Outcome] - gravity[a.Outcome]
}

func dateOf(night trend.Night) string { return night.Started.UTC().Format(time.DateOnly) }

// shifts names the night of each lasting change, by the first figure that shows it beyond doubt, or else at all.
func shifts(h *trend.History) (answers []string) {
	named := map[int]bool{}
	isUnsure := func(s *trend.Series) bool { return s.Shift == nil || s.Shift.Doubt != "" }
	sure := slices.DeleteFunc(slices.Clone(h.Series), isUnsure)
	for _, s := range slices.Concat(sure, h.Series) {
		if s.Shift == nil || named[s.Shift.Night] {
			continue
		}
		named[s.Shift.Night] = true
		night := h.Nights[s.Shift.Night]
		about := append([]string{dateOf(night)}, labels(night.Labels)...)
		direction := "better"
		if s.Shift.Worse {
			direction = "worse"
		}
		size := units.Change(s.Shift.Change)
		if s.Shift.Doubt != "" {
			size += ", which is in doubt because " + s.Shift.Doubt
		}
		answers = append(answers, fmt.Sprintf("%s: a lasting change for the %s began with %s (%s): %s at %s, %s.%s",
			h.Name, direction, night.Run, strings.Join(about, ", "), s.Figure.Label, s.Level, size,
			changedThatNight(night)))
	}
	return firstOf(answers, mostShifts)
}

// nightSection has a row for each of the latest nights.
func nightSection(h *trend.History, mostNights int) page.Section {
	isOfOneLevel := func(s *trend.Series) bool { return s.Level != trend.AllLevels }
	columns := slices.DeleteFunc(slices.Clone(h.Series), isOfOneLevel)
	if len(columns) == 0 {
		// Searches have no levels in common to pool.
		columns = firstOf(h.Series, mostColumns)
	}
	table := page.Table{Header: []string{"run", "date"}, Left: []int{0, 1, 2 + len(columns)}}
	for _, s := range columns {
		table.Header = append(table.Header, s.Figure.Label)
	}
	table.Header = append(table.Header, "labels")
	for i := max(len(h.Nights)-mostNights, 0); i < len(h.Nights); i++ {
		night := h.Nights[i]
		cells := []string{night.Run, dateOf(night)}
		for _, s := range columns {
			cells = append(cells, optional(s.Values[i], s.Figure.Unit.Format))
		}
		cells = append(cells, strings.Join(labels(night.Labels), " "))
		table.Add("", cells...)
	}
	return page.Section{Title: h.Name + ": night by night, as geometric means over levels", Table: table.Trimmed()}
}

func describeShift(shift *trend.Shift) string {
	text := units.Change(shift.Change) + " since " + shift.Run
	if shift.Doubt != "" {
		text += " (in doubt)"
	}
	return text
}

func newestSection(h *trend.History, series []*trend.Series) page.Section {
	table := page.Table{
		Header: []string{"level", "figure", "usual", "spread", "newest", "change", "finding"},
		Left:   []int{0, 1, 6},
	}
	for _, s := range series {
		if s.Echo {
			continue
		}
		var findings []string
		var tone page.Tone
		if s.Regressed {
			findings = append(findings, "regressed")
			tone = page.Bad
		} else if s.NewestDoubt() != "" {
			findings = append(findings, "in doubt")
		}
		if s.Shift != nil {
			findings = append(findings, describeShift(s.Shift))
		}
		format := s.Figure.Unit.Format
		table.Add(tone,
			s.Level,
			s.Figure.Label,
			optional(s.Usual, format),
			share(s.Spread),
			optional(s.Values[len(s.Values)-1], format),
			optional(s.Change, units.Change),
			strings.Join(findings, "; "))
	}
	return page.Section{Title: h.Name + ": the newest valid run against the nights before it", Table: table.Trimmed()}
}
