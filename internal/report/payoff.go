package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/page"
	"loadgen/internal/support/units"
)

// mostPayoffs keeps the top of a page short. The tables have the rest.
const mostPayoffs = 3

// payoffAnswers say whether storage pays, and whether faster storage would.
func payoffAnswers(f *compare.Findings) []string {
	return slices.Concat(breakEvenAnswers(f), withoutBlanks(headroomAnswer(f.Run), storingAnswer(f.Run)))
}

func breakEvenAnswers(f *compare.Findings) (answers []string) {
	for _, b := range firstOf(f.BreakEvens, mostPayoffs) {
		answers = append(answers, b.Message)
	}
	if more := len(f.BreakEvens) - mostPayoffs; more > 0 {
		answers = append(answers, "The other formats have "+units.Plural(more, "more break-even length")+".")
	}
	return answers
}

// headroomAnswer speaks for each target of the level where a faster device could gain most.
func headroomAnswer(run *analysis.Run) string {
	const negligible = 0.1
	var parts []string
	isWorthless := true
	for _, name := range run.Scenario.Names() {
		l, isWhole := mostHeldBack(run.Points(name))
		if l == nil {
			continue
		}
		if gains := describeGains(l); gains != "" {
			parts = append(parts, gains+" at "+l.String())
		}
		isWorthless = isWorthless && isWhole && *l.Headroom.TTFT < negligible
	}
	if len(parts) == 0 {
		return ""
	}
	answer := "A faster device could at best give " + strings.Join(firstOf(parts, mostPayoffs), "; ") + "."
	if isWorthless {
		answer += " It would not pay at these loads."
	}
	return answer
}

// describeGains rounds up, since the gains are upper bounds. It leaves out a bound of all of TTFT, which says nothing.
func describeGains(l *analysis.Level) string {
	var gains []string
	if percent := roundUp(100 * *l.Headroom.TTFT); percent < 100 {
		gains = append(gains, fmt.Sprintf("%d%% less TTFT", percent))
	}
	switch gain := l.Headroom.Throughput; {
	case gain == nil || l.Doubt(analysis.ThroughputHeadroom) != "":
	case *gain < 1:
		gains = append(gains, fmt.Sprintf("%d%% more throughput", roundUp(100**gain)))
	default:
		tenths := roundUp(10 * (1 + *gain))
		gains = append(gains, fmt.Sprintf("%g times the throughput", float64(tenths)/10))
	}
	return strings.Join(gains, " and ")
}

func roundUp(v float64) int {
	const rounding = 1e-9
	return int(math.Ceil(v - rounding))
}

// mostHeldBack returns the sound level with the most headroom, or nil. It also reports whether
// every level that loads has a sound one.
func mostHeldBack(points []*analysis.Target) (most *analysis.Level, isWhole bool) {
	isWhole = true
	for _, t := range points {
		for _, l := range t.Levels {
			switch {
			case l.Headroom == nil || !l.Valid || l.Doubt(analysis.TTFTHeadroom) != "":
				isWhole = isWhole && !l.Loads()
			case most == nil || *l.Headroom.TTFT > *most.Headroom.TTFT:
				most = l
			}
		}
	}
	return most, isWhole
}

// storingAnswer speaks for each target of the level whose prompts cost most to store.
func storingAnswer(run *analysis.Run) string {
	var parts []string
	for _, name := range run.Scenario.Names() {
		var most *analysis.Level
		for _, l := range run.Levels {
			isSound := l.Target == name && l.Storing != nil && l.Valid && l.Doubt(analysis.StoringCost) == ""
			if isSound && (most == nil || l.Storing.Added > most.Storing.Added) {
				most = l
			}
		}
		if most != nil {
			parts = append(parts, describeStoring(most))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "To a cold request's TTFT, storing adds " + strings.Join(firstOf(parts, mostPayoffs), "; ") + "."
}

func describeStoring(l *analysis.Level) string {
	s := l.Storing
	text := fmt.Sprintf("%s (%s) on %s at %s tokens", units.Millis(s.Added), units.Change(s.Share), l.Of, l.Input)
	if !s.IsClear {
		text += ", which may be noise"
	}
	return text
}

func payoffSection(run *analysis.Run) page.Section {
	header := []string{"TTFT gain", "throughput gain", "storing adds", "stored", "written/read"}
	return perLevel(run, "Whether storage pays", header, payoffRow,
		"A gain is the most that a faster device could bring; stored is what populating wrote for the sessions read.")
}

func payoffRow(l *analysis.Level) []string {
	cells := []string{
		knownCell(analysis.TTFTHeadroom, l),
		knownCell(analysis.ThroughputHeadroom, l),
		knownCell(analysis.StoringCost, l),
		page.None,
		knownCell(analysis.WrittenPerRead, l),
	}
	if device := l.Cache.Device; device != nil {
		cells[3] = optional(device.StoredBytes, units.Size)
	}
	if !l.Reuses() || !slices.ContainsFunc(cells, func(cell string) bool { return cell != page.None }) {
		return nil
	}
	if l.Storing != nil && !l.Storing.IsClear {
		cells[2] += " (noise)"
	}
	return cells
}

func breakEvenSection(f *compare.Findings) page.Section {
	table := page.Table{
		Header: []string{"target", "against", "load", "tokens", "TTFT loading", "recomputing", "loading is"},
		Left:   []int{0, 1, 2, 6},
	}
	var notes []string
	for _, b := range f.BreakEvens {
		for _, l := range b.Lengths {
			verdict := compare.Words(l.Verdict, l.Reason)
			table.Add(verdictTones[l.Verdict], b.Target, b.Recompute, b.Where,
				units.Round(l.Tokens), millis(l.Loading), millis(l.Recomputing), verdict)
		}
		notes = append(notes, b.Message)
	}
	return page.Section{Title: "From which length loading pays", Table: table, Notes: notes}
}

func controlSection(run *analysis.Run) page.Section {
	row := func(l *analysis.Level) []string {
		if l.Control == nil {
			return nil
		}
		return []string{millis(l.Control.TTFT), millis(l.Control.TPOT)}
	}
	return perLevel(run, "The control", []string{"TTFT", "TPOT"}, row,
		"Short new prompts, sent one at a time before and after the target's levels.")
}
