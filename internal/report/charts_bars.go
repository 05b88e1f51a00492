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

// These bound the charts that have a row for each level.
const (
	mostBars            = 12
	mostChangedLevels   = 6
	mostChartsOfChanges = 4
)

const partsTitle = "Where the time to the first token went"

// partsGallery stacks the parts of each level's mean TTFT. If the levels are too many, one stands for each sweep.
func partsGallery(sides []compare.Side) page.Gallery {
	var all, representatives []closeUp
	for _, side := range sides {
		for _, sweep := range side.Target.Sweeps {
			chosen := representative(sweep)
			for _, l := range sweep.Levels {
				if l.Breakdown == nil {
					continue
				}
				c := closeUp{name: words(sideName(side), l.Name(l.Load.Shape().Words.Short)), level: l}
				all = append(all, c)
				if l == chosen {
					representatives = append(representatives, c)
				}
			}
		}
	}
	shown := all
	if len(all) > mostBars && len(representatives) > 2 {
		shown = representatives
	}
	bars := chart.Bars{
		Title:    partsTitle,
		Quantity: "the parts of the mean, by the server's own account",
		Parts:    ttftPartNames,
	}
	for _, c := range thin.Evenly(shown, mostBars) {
		bars.Rows = append(bars.Rows, partsRow(c))
	}
	if len(bars.Rows) < len(all) {
		bars.Caption = fmt.Sprintf("These are %d of %d levels.", len(bars.Rows), len(all))
		if len(shown) < len(all) {
			bars.Caption += " Each is its sweep's best, or else its last."
		}
	}
	gallery := page.Gallery{Title: partsTitle}
	gallery.Draw(bars)
	return gallery
}

func partsRow(c closeUp) chart.Row {
	trust, why := trustIn(c.level, ttftParts...)
	row := chart.Row{Name: c.name, Text: units.Millis(c.level.TTFT.Mean), Trust: trust}
	var tips []string
	for _, part := range ttftParts {
		value, exists := part.Of(&c.level.Stats)
		row.Values = append(row.Values, value)
		if exists {
			tips = append(tips, part.Label+": "+units.Millis(value))
		}
	}
	row.Tip = strings.Join(withoutBlanks(append(tips, why)...), "\n")
	return row
}

// rankingGallery draws the top of the first ranking that has several set-ups.
func rankingGallery(f *compare.Findings) (gallery page.Gallery) {
	groups := contested(f)
	if !hasRanking(f) || len(groups) == 0 {
		return gallery
	}
	g := groups[0]
	bars := chart.Bars{Title: "Each set-up at its best level", Quantity: "good requests/s", Caption: g.Work}
	if len(g.Entries) > 0 && !g.Entries[0].Of.HasSLO() {
		bars.Quantity = "requests/s"
	}
	if f.By == analysis.GoodputPerGPU {
		bars.Quantity += " per GPU"
	}
	for _, e := range firstOf(g.Entries, mostRanked) {
		point, _ := pointOf(e.Level, f.By, e.Level.Spread())
		row := chart.Row{
			Name:   e.String(),
			Text:   units.Round(point.Y),
			Tip:    strings.Join(withoutBlanks(levelName(e.Level)+": "+point.Tip, standing(e)), "\n"),
			Values: []float64{point.Y},
			Range:  point.Range,
			Trust:  point.Trust,
		}
		if e.AtLeast {
			row.Text = "≥" + row.Text
		}
		if e.Doubt != "" {
			row.Trust = chart.Doubted
		}
		bars.Rows = append(bars.Rows, row)
	}
	if len(bars.Rows) < g.Size() {
		bars.Caption = words(fmt.Sprintf("These are the first %d of %d set-ups.", len(bars.Rows), g.Size()), g.Work)
	}
	gallery.Draw(bars)
	return gallery
}

// changeGallery draws each comparison's changes with their intervals.
func changeGallery(f *compare.Findings) page.Gallery {
	gallery := page.Gallery{Title: "Changes"}
	for _, c := range firstOf(f.Comparisons, mostChartsOfChanges) {
		gallery.Draw(changeChart(c))
	}
	gallery.Notes = []string{"A change is taken over rounds or repeats, each by itself. " +
		"The other charts pool them, so their points may lie further apart or closer."}
	if all := len(f.Comparisons); all > mostChartsOfChanges {
		cut := fmt.Sprintf("Only the first %d of %d comparisons are drawn.", mostChartsOfChanges, all)
		gallery.Notes = append(gallery.Notes, cut)
	}
	return gallery
}

// changeChart has every figure of a lone level, or the two main figures of several.
func changeChart(c *compare.Comparison) chart.Changes {
	drawn := chart.Changes{
		Title:    c.Candidate + " against " + c.Base,
		Quantity: "change, with the interval that its verdict rests on",
	}
	all := slices.DeleteFunc(slices.Clone(c.Levels), func(p *compare.Pair) bool { return len(p.Changes) == 0 })
	pairs := pairsToDraw(all)
	figures := compare.Headlines
	if len(pairs) == 1 {
		figures = analysis.FiguresIn(analysis.Comparisons)
		drawn.Caption = "At " + pairName(pairs[0]) + "."
	}
	if len(pairs) < len(all) {
		drawn.Caption = fmt.Sprintf("These are %d of %d levels; the tables have them all.", len(pairs), len(all))
	}
	for _, figure := range figures {
		for _, pair := range pairs {
			change, exists := pair.ChangeIn(figure)
			if !exists || !hasRow(pair, change) {
				continue
			}
			row := changeRow(pair, change)
			if len(pairs) > 1 {
				row.Name += ", " + pairName(pair)
			}
			drawn.Rows = append(drawn.Rows, row)
		}
	}
	if !slices.ContainsFunc(drawn.Rows, func(row chart.Change) bool { return row.Range != nil }) {
		drawn.Quantity = "change, from too few repeats for an interval"
	}
	return drawn
}

// pairsToDraw keeps their order. It samples those that got worse apart from the others, so that a lone one shows.
func pairsToDraw(all []*compare.Pair) []*compare.Pair {
	isWorse := func(p *compare.Pair) bool {
		return slices.ContainsFunc(p.Changes, func(c compare.Change) bool {
			return c.Verdict == compare.Worse && slices.Contains(compare.Headlines, c.Figure)
		})
	}
	worse := slices.DeleteFunc(slices.Clone(all), func(p *compare.Pair) bool { return !isWorse(p) })
	others := slices.DeleteFunc(slices.Clone(all), isWorse)
	worse = thin.Evenly(worse, max(mostChangedLevels-len(others), mostChangedLevels/2))
	chosen := slices.Concat(worse, thin.Evenly(others, mostChangedLevels-len(worse)))
	return slices.DeleteFunc(slices.Clone(all), func(p *compare.Pair) bool { return !slices.Contains(chosen, p) })
}

func pairName(p *compare.Pair) string { return p.Candidate.NameAtPoint(p.Shape().Words.Short) }

func changeRow(pair *compare.Pair, change compare.Change) chart.Change {
	figure := change.Figure
	size, interval := sizeCells(change)
	row := chart.Change{
		Name:     figure.Label,
		Text:     size,
		Estimate: change.Estimate,
		Better:   change.Verdict == compare.Better,
		Worse:    change.Verdict == compare.Worse,
	}
	tips := []string{figure.Unit.Format(change.Base) + " → " + figure.Unit.Format(change.Candidate)}
	if change.VerdictInterval != nil {
		row.Range = &chart.Range{Low: change.VerdictInterval.Low, High: change.VerdictInterval.High}
	}
	if interval != page.None {
		tips = append(tips, interval)
	}
	tips = append(tips, verdictCell(change))
	for _, l := range []*analysis.Level{pair.Base, pair.Candidate} {
		if trust, why := trustIn(l, figure); trust > row.Trust {
			row.Trust = trust
			tips = append(tips, why)
		}
	}
	if change.Reason == compare.InDoubt && row.Trust == chart.Sound {
		row.Trust = chart.Doubted
		tips = append(tips, change.Undecided)
	}
	row.Tip = strings.Join(tips, "\n")
	return row
}
