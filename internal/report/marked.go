package report

import "loadgen/internal/analysis"

// Marked returns a level's figure as the main table has it, with the mark of any doubt.
func Marked(figure *analysis.Figure, l *analysis.Level) string {
	text, _ := cellOf(figure, l)
	return text
}
