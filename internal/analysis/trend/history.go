package trend

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/plan/point"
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
}

// An Outcome is how the newest run of a scenario did.
type Outcome string

// The outcomes.
const (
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
	h := &History{Name: name, Nights: []Night{}, LeftOut: []LeftOut{}, Series: []*Series{}}
	slices.SortStableFunc(nights, func(a, b Night) int { return a.Started.Compare(b.Started) })
	newest := nights[len(nights)-1]
	// The others are held against the newest night that has no flaw.
	reference := newest
	for _, n := range nights {
		if n.flaw == "" {
			reference = n
		}
	}
	for _, n := range nights {
		if reason := cmp.Or(n.flaw, n.unlike(reference)); reason != "" {
			h.LeftOut = append(h.LeftOut, LeftOut{Run: n.Run, Reason: reason})
		} else {
			h.Nights = append(h.Nights, n)
		}
	}
	if len(h.Nights) > 0 {
		h.Series = judge(align(h.Nights))
	}
	for _, s := range h.Series {
		if s.Shift != nil {
			s.Shift.Run = h.Nights[s.Shift.Night].Run
		}
	}
	h.Outcome, h.Message = h.conclude(newest)
	return h
}

// align returns the newest night's series, with every night's value in each.
func align(nights []Night) (all []*Series) {
	// The point is needed besides the level's name, since a session set can change
	// the lengths without any setting changing.
	type identity struct {
		level, figure string
		point         point.Key
	}
	identify := func(s *Series) identity { return identity{s.Level, s.Name, s.point} }
	aligned := map[identity]*Series{}
	for _, s := range nights[len(nights)-1].series {
		whole := *s
		whole.Values = make([]*float64, len(nights))
		aligned[identify(s)] = &whole
		all = append(all, &whole)
	}
	for i, n := range nights {
		for _, s := range n.series {
			if whole := aligned[identify(s)]; whole != nil {
				whole.Values[i] = s.Values[0]
			}
		}
	}
	return all
}

func (h *History) conclude(newest Night) (Outcome, string) {
	regressions := h.regressions()
	gated := slices.ContainsFunc(h.Series, func(s *Series) bool { return s.Change != nil })
	before := units.Plural(len(h.Nights)-1, "night")
	switch {
	case newest.flaw != "":
		return Invalid, fmt.Sprintf("the newest run, %s, cannot be gated: %s", newest.Run, newest.flaw)
	case regressions != "":
		return Regressed, fmt.Sprintf("%s is worse than the nights before it: %s", newest.Run, regressions)
	case !gated:
		return TooShort, fmt.Sprintf("the history is too short to gate %s, so it passes: "+
			"it needs %d earlier nights of the same levels, and has %s", newest.Run, FewestNights, before)
	}
	return Passed, fmt.Sprintf("%s is no worse than the spread of the %s before it", newest.Run, before)
}

// regressions names the first few series that regressed, or returns "".
func (h *History) regressions() string {
	const named = 4
	var worse []string
	for _, s := range h.Series {
		if s.Regressed {
			worse = append(worse, fmt.Sprintf("%s at %s by %s", s.Figure.Label, s.Level, units.Change(*s.Change)))
		}
	}
	if len(worse) > named {
		worse = append(worse[:named], fmt.Sprintf("%d more", len(worse)-named))
	}
	return strings.Join(worse, "; ")
}
