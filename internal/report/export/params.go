package export

import (
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/scenario"
)

// params adds a column for each key of the run's matrix. The level may be a blank one.
func (r *row) params(run *analysis.Run, l *analysis.Level) {
	for _, param := range run.Targets[0].Settings.Point.Params {
		r.text("params."+param.Key, l.Params[param.Key])
	}
}

// part adds the columns that name a class or a stage. They are empty for a whole level.
func (r *row) part(p analysis.Part) {
	r.text("class", p.Class)
	r.text("stage", p.StageText())
}

// withParams adds a label for each key of a matrix. Its names are the same however the keys were spelled.
func (l labels) withParams(at scenario.Point) labels {
	for _, param := range at.Params {
		l = l.with("param_"+notInLabelName.ReplaceAllString(param.Name, "_"), param.Value)
	}
	return l
}

// paramsInTag returns the part of an HdrHistogram tag that names a point, or "" without a matrix.
func paramsInTag(at scenario.Point) string {
	var tag strings.Builder
	for _, param := range at.Params {
		tag.WriteString("/" + param.Name + "=" + notInTag.ReplaceAllString(param.Brief(), "_"))
	}
	return tag.String()
}
