package export

import (
	"slices"
	"strings"

	"loadgen/internal/analysis"
)

// An export is read far from the report, so each carries the marks of its own figures.

// codesOf returns each code of some notes once.
func codesOf(notes ...[]analysis.Note) (names []string) {
	for _, note := range slices.Concat(notes...) {
		if !slices.Contains(names, string(note.Code)) {
			names = append(names, string(note.Code))
		}
	}
	return names
}

// codes returns the same as one text, with spaces between.
func codes(notes ...[]analysis.Note) string { return strings.Join(codesOf(notes...), " ") }

// figureOf returns a statistic of a latency as a figure.
func figureOf(latency *analysis.Latency, statistic string) *analysis.Figure {
	figure, _ := analysis.FigureNamed(latency.Name + "." + statistic) // Every one of analysis.Statistics is a figure.
	return figure
}

// isDoubtful reports whether a level has a figure, and a warning touches it or it rests on estimated tokens.
func isDoubtful(l *analysis.Level, figure *analysis.Figure) bool {
	_, exists := figure.Of(&l.Stats)
	return exists && (l.Doubt(figure) != "" || figure.IsEstimated(&l.Stats))
}

// doubtfulFigures names a level's doubtful figures as gates do, such as "tpot.p50".
func doubtfulFigures(l *analysis.Level) (names []string) {
	var all []*analysis.Figure
	for _, latency := range analysis.Latencies {
		for _, statistic := range analysis.Statistics {
			all = append(all, figureOf(latency, statistic))
		}
	}
	for _, figure := range append(all, analysis.FiguresIn(analysis.Exports)...) {
		if isDoubtful(l, figure) {
			names = append(names, figure.Name)
		}
	}
	return names
}
