package report

import (
	"cmp"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
	"loadgen/pkg/workload"
)

// mostCurves bounds the lines of one chart, and so the size of a page.
const mostCurves = 12

// armsOf returns the targets to draw, those of a base run included.
func armsOf(f *compare.Findings) (arms []compare.Arm) {
	add := func(a compare.Arm) {
		if len(a.Target.Levels) > 0 && !slices.ContainsFunc(arms, func(b compare.Arm) bool { return a.Target == b.Target }) {
			arms = append(arms, a)
		}
	}
	for _, c := range f.Comparisons {
		if f.Base != nil {
			add(c.Arms[0])
			add(c.Arms[1])
		}
	}
	for _, t := range f.Targets {
		add(compare.Arm{Name: t.Name, Run: f.Run, Target: t})
	}
	if len(arms) == 1 {
		arms[0].Name = ""
	}
	return arms[:min(len(arms), mostCurves)]
}

func words(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

// A curve is the levels that make one line, in order along the axis.
type curve struct {
	name   string
	levels []*analysis.Level
}

// curvesOf draws against load, or against prompt length if that is all that varies.
func curvesOf(arms []compare.Arm) (curves []curve, x chart.Axis, position func(*analysis.Level) float64) {
	first := arms[0].Target.Levels[0].Load
	x.AtValues, x.Label = true, map[scenario.Mode]string{
		scenario.ClosedLoop: "concurrency (requests in flight)", scenario.WaveMode: "wave (simultaneous requests)",
		scenario.OpenLoop: "offered rate (requests/s)", scenario.Replay: "replay speed (×)",
	}[first.Mode]
	position = func(l *analysis.Level) float64 { return l.Load.Load() }
	byLength := len(arms[0].Target.Levels) > 1 && !slices.ContainsFunc(arms, func(a compare.Arm) bool {
		return slices.ContainsFunc(a.Target.Levels, func(l *analysis.Level) bool { return l.Load.Load() != first.Load() || l.Output != first.Output })
	}) && len(groupsOf(arms[0].Target)) > 1
	if byLength {
		x.Label, position = "prompt length (tokens)", func(l *analysis.Level) float64 {
			lengths, _ := workload.ParseLengths(l.Input)
			least, most := lengths.Bounds()
			return float64(least+most) / 2
		}
	}
	for _, a := range arms {
		if a.Target.Levels[0].Mode != first.Mode {
			x.Label = "load (each target in its own unit)"
		}
		all := groupsOf(a.Target)
		if byLength {
			all = []group{{levels: a.Target.Levels}}
		}
		for _, g := range all {
			c := curve{a.Name, slices.SortedStableFunc(slices.Values(g.levels), func(a, b *analysis.Level) int { return cmp.Compare(position(a), position(b)) })}
			if len(all) > 1 {
				c.name = words(c.name, g.lengths)
			}
			curves = append(curves, c)
		}
	}
	return curves[:min(len(curves), mostCurves)], x, position
}

// A pick takes one number from a level, or nil.
type pick func(*analysis.Level) *float64

// series draws the first pick solid, and the second dashed.
func series(curves []curve, x pick, names [2]string, picks ...pick) (all []chart.Series) {
	for group, c := range curves {
		for i, y := range picks {
			s := chart.Series{Name: cmp.Or(words(c.name, names[i]), "levels"), Group: group, Dashed: i > 0}
			for _, l := range c.levels {
				if at, v := x(l), y(l); at != nil && v != nil {
					s.Points = append(s.Points, chart.Point{X: *at, Y: *v, Doubtful: !l.Valid})
				}
			}
			all = append(all, s)
		}
	}
	return all
}

// timeUnit returns the unit, and its milliseconds, that suits times up to the longest.
func timeUnit(longest float64) (name string, ms float64) {
	if longest >= 5000 {
		return "s", 1000
	}
	return "ms", 1
}

func latencyChart(curves []curve, x chart.Axis, at pick, name string, of func(*analysis.Level) *metrics.Distribution, limits ...string) chart.Lines {
	var longest float64
	for _, c := range curves {
		for _, l := range c.levels {
			longest = max(longest, cmp.Or(of(l), new(metrics.Distribution)).P99)
		}
	}
	unit, scale := timeUnit(longest)
	percentile := func(field func(*metrics.Distribution) float64) pick {
		return func(l *analysis.Level) *float64 {
			if d := of(l); d != nil {
				return new(field(d) / scale)
			}
			return nil
		}
	}
	lines := chart.Lines{X: x, Y: chart.Axis{Label: name + " (" + unit + ")"}, Series: series(curves, at, [2]string{"p50", "p99"},
		percentile(func(d *metrics.Distribution) float64 { return d.P50 }), percentile(func(d *metrics.Distribution) float64 { return d.P99 }))}
	for _, c := range curves {
		for clause := range strings.SplitSeq(c.levels[0].Of.SLO, ",") {
			key, _, _ := strings.Cut(clause, "=")
			metric, _, _ := strings.Cut(key, ".")
			limit, _ := c.levels[0].Of.Settings.SLO.Limit(key)
			if rule := (chart.Rule{Name: "SLO " + clause, Y: units.ToMillis(limit) / scale}); slices.Contains(limits, metric) && !slices.Contains(lines.Rules, rule) {
				lines.Rules = append(lines.Rules, rule)
			}
		}
	}
	return lines
}

func loadFigures(arms []compare.Arm) (s page.Section) {
	if len(arms) == 0 || len(arms) == 1 && len(arms[0].Target.Levels) == 1 {
		return s // one point makes no curve
	}
	s.Title = "Against load"
	curves, x, position := curvesOf(arms)
	at := func(l *analysis.Level) *float64 { return new(position(l)) }
	ttft := latencyChart(curves, x, at, "TTFT", func(l *analysis.Level) *metrics.Distribution { return l.TTFT }, "ttft")
	tbt := latencyChart(curves, x, at, "TBT", func(l *analysis.Level) *metrics.Distribution { return l.TBT }, "tbt", "tpot")
	ttft.Title, tbt.Title = "Time to first token", "Time between tokens"
	s.Draw(ttft)
	s.Draw(tbt)

	tokens := func(l *analysis.Level) *float64 {
		if l.Requests.OK == 0 {
			return nil
		}
		return l.OutputTokensPerSecond
	}
	picks := []pick{tokens}
	rates := chart.Lines{Title: "Throughput", X: x, Y: chart.Axis{Label: "output tokens/s", Linear: true}}
	if slices.ContainsFunc(arms, func(a compare.Arm) bool { return a.Target.SLO != "" }) {
		rates.Title, rates.Caption = "Throughput and goodput", "Goodput counts only the requests that met the SLO."
		picks = append(picks, func(l *analysis.Level) *float64 { return l.GoodputTokensPerSecond })
	}
	rates.Series = series(curves, at, [2]string{"throughput", "goodput"}, picks...)
	s.Draw(rates)

	perUser := func(l *analysis.Level) *float64 {
		if l.TPOT == nil || l.TPOT.P50 <= 0 {
			return nil
		}
		return new(1000 / l.TPOT.P50)
	}
	s.Draw(chart.Lines{
		Title: "Throughput against one user's speed", Caption: "Each point is a level. Up and to the right is better.",
		X: chart.Axis{Label: "tokens/s for one user (1 / median TPOT)", Linear: true}, Y: rates.Y, Series: series(curves, perUser, [2]string{}, tokens),
	})
	return s
}
