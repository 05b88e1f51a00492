package trend

import (
	"cmp"
	"fmt"
	"slices"

	"loadgen/internal/support/units"
)

// A History is the comparable runs of one scenario, oldest first.
type History struct {
	Name    string    `json:"name"`
	Outcome Outcome   `json:"outcome"`
	Message string    `json:"message"`
	Nights  []Night   `json:"nights"`
	LeftOut []LeftOut `json:"left_out"`
	Series  []*Series `json:"series"`
	// NotGated lists the figures that the outcome says nothing about.
	NotGated []Gap `json:"not_gated"`
}

// An Outcome is how the newest run of a scenario did.
type Outcome string

// The outcomes.
const (
	// Passed covers the figures that could be gated.
	Passed    Outcome = "passed"
	TooShort  Outcome = "too_short"
	Regressed Outcome = "regressed"
	Invalid   Outcome = "invalid"
)

// A LeftOut is a run that is not in a history.
type LeftOut struct {
	Run    string `json:"run"`
	Reason string `json:"reason"`
}

func newHistory(name string, nights []Night) *History {
	h := &History{Name: name, Nights: []Night{}, LeftOut: []LeftOut{}, Series: []*Series{}, NotGated: []Gap{}}
	slices.SortStableFunc(nights, func(a, b Night) int { return a.Started.Compare(b.Started) })
	nights = h.withoutCopies(nights)
	newest := nights[len(nights)-1]
	// The others are held against the newest night that has no flaw.
	reference := newest
	for _, n := range nights {
		if n.flaw == "" {
			reference = n
		}
	}
	for _, n := range nights {
		switch reason := cmp.Or(n.flaw, n.unlike(reference)); {
		case reason == "":
			h.Nights = append(h.Nights, n)
		case !n.isUnreadable:
			h.LeftOut = append(h.LeftOut, LeftOut{Run: n.Run, Reason: reason})
		}
	}
	noteServerChanges(h.Nights)
	if len(h.Nights) > 0 {
		h.Nights[len(h.Nights)-1].admitFlattered()
		h.Series = judge(align(h.Nights))
	}
	if newest.flaw == "" {
		h.NotGated = gapsOf(h.Nights, h.Series)
	}
	for _, s := range h.Series {
		if s.Shift != nil {
			s.Shift.Run = h.Nights[s.Shift.Night].Run
		}
	}
	h.Outcome, h.Message = h.conclude(newest)
	if newest.flaw == "" && newest.failed > 0 {
		h.Message += describeFailures(h.Nights)
	}
	return h
}

// withoutCopies keeps one folder of each run, and a sound one if there is any. Copies would pass for nights
// without noise, and a copy of the newest would vouch for it.
func (h *History) withoutCopies(nights []Night) (kept []Night) {
	for _, n := range nights {
		i := slices.IndexFunc(kept, func(other Night) bool { return n.identity.IsSame(other.identity) })
		if i < 0 {
			kept = append(kept, n)
			continue
		}
		if kept[i].flaw != "" && n.flaw == "" {
			kept[i], n = n, kept[i]
		}
		h.LeftOut = append(h.LeftOut, LeftOut{Run: n.Run, Reason: "it is the same run as " + kept[i].Run})
	}
	return kept
}

// align returns the newest night's series, with every night's value in each.
func align(nights []Night) (all []*Series) {
	aligned := map[seriesKey]*Series{}
	for _, s := range nights[len(nights)-1].series {
		whole := *s
		whole.Values = make([]*float64, len(nights))
		whole.replies = make([]replies, len(nights))
		aligned[s.key()] = &whole
		all = append(all, &whole)
	}
	for i, n := range nights {
		for _, s := range n.series {
			if whole := aligned[s.key()]; whole != nil {
				whole.Values[i] = s.Values[0]
				whole.replies[i] = s.replies[0]
			}
		}
	}
	return all
}

func (h *History) conclude(newest Night) (Outcome, string) {
	regressions := h.regressions()
	before := units.Plural(len(h.Nights)-1, "night")
	var gaps string
	if len(h.NotGated) > 0 {
		gaps = ". Not gated: " + units.FirstFew(describeGaps(h.NotGated))
	}
	switch {
	case newest.flaw != "":
		return Invalid, fmt.Sprintf("the newest run, %s, cannot be gated: %s", newest.Run, newest.flaw)
	case regressions != "":
		return Regressed, fmt.Sprintf("%s is worse than the nights before it: %s%s", newest.Run, regressions, gaps)
	case areAllInDoubt(h.Series) && gaps != "":
		return TooShort, fmt.Sprintf("%s has no figure that can be gated, so it passes%s", newest.Run, gaps)
	case !hasGated(h.Series):
		return TooShort, fmt.Sprintf("the history is too short to gate %s, so it passes: "+
			"it needs %d earlier nights of the same levels, and has %s%s", newest.Run, FewestNights, before, gaps)
	case gaps != "":
		return Passed, fmt.Sprintf("%s could be gated only in part against the %s before it, "+
			"and that part passes%s", newest.Run, before, gaps)
	}
	return Passed, fmt.Sprintf("%s is no worse than the spread of the %s before it", newest.Run, before)
}

// describeFailures tells of the newest night's failures, which no latency shows.
func describeFailures(nights []Night) string {
	newest := nights[len(nights)-1]
	text := fmt.Sprintf(". %d of its %s failed, which no latency shows",
		newest.failed, units.Plural(newest.attempted, "request"))
	failed, attempted := 0, 0
	for _, n := range nights[:len(nights)-1] {
		failed += n.failed
		attempted += n.attempted
	}
	if attempted == 0 {
		return text
	}
	return text + fmt.Sprintf("; in the nights before it, %d of %d did", failed, attempted)
}

// regressions names the first few series that regressed, or returns "".
func (h *History) regressions() string {
	var worse []string
	for _, s := range h.Series {
		if s.Regressed && !s.Echo {
			worse = append(worse, fmt.Sprintf("%s at %s by %s", s.Figure.Label, s.Level, units.Change(*s.Change)))
		}
	}
	return units.FirstFew(worse)
}

// Gaps describes what was not gated, with a phrase for each level and reason.
func (h *History) Gaps() []string { return describeGaps(h.NotGated) }
