package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

var reasonTexts = map[Reason]string{
	Same:     fmt.Sprintf("the same, within ±%g%%", 100*band),
	Trivial:  "too small to matter",
	TooNoisy: "too noisy to tell",
	TooFew:   "too few repeats",
	InDoubt:  "in doubt",
}

// Words gives a verdict in a few words, which for an unclear one are its reason.
func Words(verdict Verdict, reason Reason) string {
	return cmp.Or(reasonTexts[reason], string(verdict))
}

// IntervalText prints an interval, or says that there is none.
func IntervalText(i *metrics.Interval) string {
	if i == nil {
		return "none"
	}
	return endText(i.Low) + " to " + endText(i.High)
}

// endText keeps an end that is near zero from reading as zero, since a verdict hangs on its side.
func endText(end float64) string {
	if end != 0 && math.Abs(end) < 0.0005 {
		return fmt.Sprintf("%+.2f%%", math.Copysign(max(100*math.Abs(end), 0.01), end))
	}
	return units.Change(end)
}

// A wording has the formats that say how a figure moved. Each takes a size, and leaves out the subject.
type wording struct{ lower, higher, times string }

func wordingOf(figure *analysis.Figure) wording {
	switch figure {
	case analysis.TTFTMedian:
		return wording{"starts replies %s sooner", "starts replies %s later", "takes %s times as long to start replies"}
	case analysis.Throughput:
		return wording{"gives %s fewer tokens/s", "gives %s more tokens/s", "gives %s times the tokens/s"}
	}
	return wording{"has %s lower " + figure.Label, "has %s higher " + figure.Label, "has %s times the " + figure.Label}
}

// A group is the levels at which a figure has one verdict for one reason.
type group struct {
	pairs   []*Pair
	changes []Change
}

// groupsOf puts what was found before what was not.
func (c *Comparison) groupsOf(figure *analysis.Figure) (groups []group, levels int) {
	for _, kind := range []Change{
		{Verdict: Better, Reason: Clear}, {Verdict: Worse, Reason: Clear},
		{Reason: Same}, {Reason: Trivial}, {Reason: InDoubt}, {Reason: TooFew}, {Reason: TooNoisy},
	} {
		var g group
		for _, p := range c.Levels {
			change, exists := p.ChangeIn(figure)
			if exists && change.Reason == kind.Reason && change.Verdict == cmp.Or(kind.Verdict, Unclear) {
				g.pairs = append(g.pairs, p)
				g.changes = append(g.changes, change)
			}
		}
		if len(g.changes) > 0 {
			groups = append(groups, g)
			levels += len(g.changes)
		}
	}
	return groups, levels
}

// Sentence says how a figure went over all levels, with no full stop: "array starts replies 34% sooner (31% to 36%)".
// The subject stands for the candidate. It returns "" if no level has the figure.
func (c *Comparison) Sentence(subject string, figure *analysis.Figure) string {
	groups, levels := c.groupsOf(figure)
	measured := max(len(c.BaseSide.levels()), len(c.CandidateSide.levels()))
	var clauses []string
	for i, g := range groups {
		place := g.place(levels, levels < measured)
		switch reason := g.changes[0].Reason; {
		case i == 0:
			clauses = append(clauses, subject+" "+g.predicate(place))
		case reason == Clear:
			clauses = append(clauses, "but "+g.predicate(place))
		case reason == Same || reason == Trivial:
			clauses = append(clauses, reasonTexts[reason]+place)
		default:
			clauses = append(clauses, reasonTexts[reason]+place+" ("+g.seen()+")")
		}
	}
	return strings.Join(clauses, "; ")
}

// place says at which of the levels the group is, after a space. It is "" if there is only one.
// A partial comparison leaves out some levels of a side, and must not seem to speak for them.
func (g group) place(levels int, isPartial bool) string {
	switch p := g.pairs[0]; {
	case levels == 1 && !isPartial:
		return ""
	case len(g.pairs) == levels && !isPartial:
		return " at every level"
	case len(g.pairs) == 1 && p.IsWhole():
		return " at " + p.Candidate.NameAtPoint(p.Shape().Words.Name)
	case levels == 1:
		return " at the one level compared"
	case len(g.pairs) == levels:
		return fmt.Sprintf(" at the %d levels compared", levels)
	}
	return fmt.Sprintf(" at %d of %d levels", len(g.pairs), levels)
}

// seen gives the span of the changes, with their signs.
func (g group) seen() string {
	least, most := g.span(func(c Change) (float64, float64) { return c.Estimate, c.Estimate })
	return between(units.Change(least), units.Change(most))
}

func (g group) predicate(place string) string {
	first := g.changes[0]
	label := first.Figure.Label
	seen := g.seen()
	switch first.Reason {
	case Clear:
		return g.describeFinding(place)
	case Same:
		return fmt.Sprintf("has the same %s%s, within ±%g%%", label, place, 100*band)
	case Trivial:
		return fmt.Sprintf("differs too little in %s to matter%s", label, place)
	case InDoubt:
		return fmt.Sprintf("shows %s in %s%s, which is in doubt", seen, label, place)
	case TooFew:
		return fmt.Sprintf("shows %s in %s%s, from too few repeats to tell", seen, label, place)
	}
	return fmt.Sprintf("shows %s in %s%s, which is too noisy to tell", seen, label, place)
}

// span returns the lowest and the highest of the ends that the group's changes have.
func (g group) span(ends func(Change) (low, high float64)) (lowest, highest float64) {
	lowest, highest = ends(g.changes[0])
	for _, c := range g.changes[1:] {
		low, high := ends(c)
		lowest = min(lowest, low)
		highest = max(highest, high)
	}
	return lowest, highest
}

// describeFinding gives the size of changes that all go one way, with its interval. Of several sizes, it gives
// the least that any interval allows.
func (g group) describeFinding(place string) string {
	figure := g.changes[0].Figure
	least, most := g.span(func(c Change) (float64, float64) { return math.Abs(c.Estimate), math.Abs(c.Estimate) })
	low, high := g.span(func(c Change) (float64, float64) { return c.VerdictInterval.Low, c.VerdictInterval.High })
	words := wordingOf(figure)
	format := words.higher
	size := percentText
	switch {
	case most >= unbounded:
		return fmt.Sprintf("has %s above zero%s, where the base has none", figure.Label, place)
	case high < 0:
		format = words.lower
		low, high = -high, -low
	case least >= 1:
		format = words.times
		size = timesText
	}
	text := fmt.Sprintf(format, between(size(least), size(most))) + place
	if size(least) == size(most) {
		return fmt.Sprintf("%s (%s to %s)", text, size(low), size(high))
	}
	return fmt.Sprintf("%s (at least %s, allowing for noise)", text, size(low))
}

func between(low, high string) string {
	if low == high {
		return low
	}
	return low + " to " + high
}

// percentText rounds a size to whole percents, unless that would make it read as none or as all.
func percentText(size float64) string {
	if size < 0.01 || size > 0.99 && size < 1 {
		return units.Percent(size)
	}
	return fmt.Sprintf("%.0f%%", 100*size)
}

func timesText(size float64) string {
	if size >= 9 {
		return fmt.Sprintf("%.0f", 1+size)
	}
	return fmt.Sprintf("%.1f", 1+size)
}

// Advice says how many units would settle those of the figures that are open, with no full stop, or returns "".
func (c *Comparison) Advice(figures ...*analysis.Figure) string {
	var needed []int
	var unit string
	hasInterval := false
	for _, p := range c.Levels {
		for _, change := range p.Changes {
			if change.UnitsNeeded > 0 && slices.Contains(figures, change.Figure) {
				needed = append(needed, change.UnitsNeeded)
				unit = p.unitName
				hasInterval = hasInterval || change.Interval != nil
			}
		}
	}
	switch {
	case len(needed) == 0:
		return ""
	case !hasInterval:
		return fmt.Sprintf("It takes at least %d %ss on each side (--%[2]ss 5 is better)", fewestUnits, unit)
	}
	slices.Sort(needed)
	return fmt.Sprintf("About %d %ss on each side should tell more (--%[2]ss %[1]d)", needed[len(needed)/2], unit)
}
