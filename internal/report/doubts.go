package report

import (
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/page"
	"loadgen/internal/support/units"
)

// Doubts lists every reason to mistrust the findings, the grave ones first.
// Notes that differ only in their numbers share an entry.
func Doubts(f *compare.Findings) (doubts []page.Doubt) {
	for _, t := range topicsOf(f) {
		doubts = append(doubts, t.inFull(f.IsMatrix()))
	}
	return doubts
}

// BriefDoubts has an entry for each of Doubts, but counts most of its levels and figures without naming them.
func BriefDoubts(f *compare.Findings) (doubts []page.Doubt) {
	for _, t := range topicsOf(f) {
		doubts = append(doubts, t.inBrief())
	}
	return doubts
}

// A topic is the first of some alike notes, with the places and the touched figures of all.
type topic struct {
	isGrave bool
	message string
	// varies is set if the others' numbers are not those of the message.
	varies  bool
	places  []place
	touched []string
}

// A place is a level, or a whole run if level is nil. Its prefix names the run, if there are two.
type place struct {
	prefix string
	level  *analysis.Level
}

func (p place) String() string {
	if p.level == nil {
		return p.prefix + "whole run"
	}
	return p.prefix + p.level.String()
}

func topicsOf(f *compare.Findings) []*topic {
	type namedRun struct {
		prefix string
		*analysis.Run
	}
	runs := []namedRun{{"", f.Run}}
	if f.Base != nil {
		base, candidate := compare.RunNames(f.Base, f.Run)
		runs = []namedRun{{candidate + ", ", f.Run}, {base + ", ", f.Base}}
	}
	grave := topicList{isGrave: true}
	var mild topicList
	for _, run := range runs {
		mild.add(place{prefix: run.prefix}, run.Warnings)
		for _, l := range run.Levels {
			grave.add(place{run.prefix, l}, l.Invalid)
			mild.add(place{run.prefix, l}, l.Warnings)
		}
	}
	return append(grave.inOrder, mild.inOrder...)
}

type topicList struct {
	isGrave bool
	inOrder []*topic
	known   map[analysis.Topic]*topic
}

func (list *topicList) add(where place, notes []analysis.Note) {
	if list.known == nil {
		list.known = map[analysis.Topic]*topic{}
	}
	for _, note := range notes {
		t := list.known[note.Topic]
		if t == nil {
			t = &topic{isGrave: list.isGrave, message: note.Message}
			list.known[note.Topic] = t
			list.inOrder = append(list.inOrder, t)
		}
		t.places = append(t.places, where)
		t.varies = t.varies || note.Message != t.message
		for _, figure := range note.Touched {
			// An invalid level has no figure that is not in doubt.
			if !list.isGrave && !slices.Contains(t.touched, figure) {
				t.touched = append(t.touched, figure)
			}
		}
		if slices.Contains(t.touched, analysis.EveryFigure) {
			t.touched = []string{analysis.EveryFigure}
		}
	}
}

// inFull names every place, except in a matrix, which can have thousands.
func (t *topic) inFull(isMatrix bool) page.Doubt {
	doubt := page.Doubt{Grave: t.isGrave, Where: t.places[0].String(), Text: t.message}
	if len(t.touched) > 0 {
		doubt.Text += ". In doubt: " + strings.Join(t.touched, ", ")
	}
	var others []string
	for _, p := range t.places[1:] {
		others = append(others, p.String())
	}
	switch {
	case len(others) == 0:
	case isMatrix:
		doubt.Text += ". Likewise at: " + units.FirstFew(others) + t.caveat()
	default:
		doubt.Text += ". Likewise at: " + strings.Join(others, "; ") + t.caveat()
	}
	return doubt
}

// caveat follows the other places, so that the first one's numbers are not taken for theirs.
func (t *topic) caveat() string {
	if t.varies {
		return ", with other numbers"
	}
	return ""
}

func (t *topic) inBrief() page.Doubt {
	mostFigures := 3
	if len(t.touched) == mostFigures+1 {
		mostFigures++ // its name is no longer than its count
	}
	doubt := page.Doubt{Grave: t.isGrave, Where: t.places[0].String() + t.otherPlaces(), Text: t.message}
	if len(t.touched) > 0 {
		doubt.Text += ". In doubt: " + strings.Join(firstOf(t.touched, mostFigures), ", ")
	}
	if more := len(t.touched) - mostFigures; more > 0 {
		doubt.Text += fmt.Sprintf(" and %d more", more)
	}
	return doubt
}

// otherPlaces names the loads after the first if they are a few of one sweep, and otherwise counts the levels.
func (t *topic) otherPlaces() string {
	const mostLoads = 5
	first, others := t.places[0], t.places[1:]
	if len(others) == 0 {
		return ""
	}
	var loads []string
	for _, p := range others {
		if first.level != nil && p.level != nil && p.level.Of == first.level.Of && len(p.level.Of.Sweeps) == 1 {
			loads = append(loads, p.level.Load.ValueText())
		}
	}
	switch {
	case len(loads) == len(others) && len(loads) <= mostLoads:
		return " (likewise " + strings.Join(loads, ", ") + t.caveat() + ")"
	case len(others) == 1:
		return " (likewise " + others[0].String() + t.caveat() + ")"
	}
	return fmt.Sprintf(" (and %d more%s)", len(others), t.caveat())
}
