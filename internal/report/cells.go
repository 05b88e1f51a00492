package report

import (
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/report/page"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// A mark is a sign in a table, which a legend explains.
type mark string

const (
	noMark       mark = ""
	bestMark     mark = "*"
	invalidMark  mark = "!"
	failedMark   mark = "x"
	doubtMark    mark = "?"
	maximumMark  mark = "^"
	estimateMark mark = "~"
)

// cellOf prints one of a level's figures for a table, and returns the mark that it carries.
func cellOf(figure *analysis.Figure, l *analysis.Level) (string, mark) {
	text := page.None
	value, exists := figure.Of(&l.Stats)
	if exists {
		text = figure.Unit.FormatBriefly(value)
	}
	switch {
	case figure.IsEstimated(&l.Stats):
		return string(estimateMark) + text, estimateMark
	case exists && l.Doubt(figure) != "":
		return text + string(doubtMark), doubtMark
	case figure.IsMerelyMax(&l.Summary):
		return text + string(maximumMark), maximumMark
	}
	return text, noMark
}

// mainCell is cellOf, but gives no figure that needs an SLO for a level that has none.
func mainCell(figure *analysis.Figure, l *analysis.Level) (string, mark) {
	if figure.NeedsSLO() && !l.Of.HasSLO() {
		return page.None, noMark
	}
	return cellOf(figure, l)
}

// knownCell is cellOf for a table that drops the columns which no level has.
func knownCell(figure *analysis.Figure, l *analysis.Level) string {
	if _, exists := figure.Of(&l.Stats); !exists {
		return page.None
	}
	cell, _ := cellOf(figure, l)
	return cell
}

// optional prints a value that may not exist.
func optional(v *float64, format func(float64) string) string {
	if v == nil {
		return page.None
	}
	return format(*v)
}

func number(v *float64) string { return optional(v, units.Round) }
func share(v *float64) string  { return optional(v, units.Percent) }
func millis(v *float64) string { return optional(v, units.Millis) }

func isMerelyMax(d *metrics.Distribution) bool { return slices.Contains(d.MerelyMax, "p99") }

func median(d *metrics.Distribution) string {
	if d == nil {
		return page.None
	}
	return units.Millis(d.P50)
}

func tail(d *metrics.Distribution) string {
	switch {
	case d == nil:
		return page.None
	case isMerelyMax(d):
		return units.Millis(d.P99) + string(maximumMark)
	}
	return units.Millis(d.P99)
}

func withoutBlanks(parts ...string) []string {
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

// words joins with spaces the parts that are not blank.
func words(parts ...string) string { return strings.Join(withoutBlanks(parts...), " ") }

func firstOf[T any](items []T, most int) []T { return items[:min(len(items), most)] }
