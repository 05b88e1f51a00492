package rank

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/support/units"
)

// conclude crowns the group's first entry if nothing speaks against it, and says so in a sentence.
func (g *Group) conclude(run *analysis.Run, by *analysis.Figure) {
	switch {
	case g.Size() == 1:
	case len(g.Entries) == 0:
		g.Message = fmt.Sprintf("None of the %d set-ups has a valid level%s.", g.Size(), g.inside())
	case g.Entries[0].Doubt != "":
		first := g.Entries[0]
		g.Message = fmt.Sprintf("No set-up is named the best: %s seems to lead, but %s.", first, first.Doubt)
	default:
		g.Message = g.judgeFirst(run, by)
	}
}

func (g *Group) inside() string {
	if !slices.ContainsFunc(g.sweeps, func(s *analysis.Sweep) bool { return s.Target.HasSLO() }) {
		return ""
	}
	return " inside the SLO"
}

func (g *Group) judgeFirst(run *analysis.Run, by *analysis.Figure) string {
	first := g.Entries[0]
	if run.HasEnded() && g.allKeptUp() {
		return fmt.Sprintf("The %d set-ups cannot be told apart, since each kept up%s with the highest load "+
			"that it was offered; raise the load, or use --search.", g.Size(), g.inside())
	}
	lead := g.describeFirst(by)
	obstacle := cmp.Or(g.cutShort(run), g.unevenGPUs(), g.otherCause(),
		g.ties(), g.unsureRival(), g.smallerWork(), g.cheaperRival(), g.openQuestion())
	if obstacle != "" {
		return fmt.Sprintf("%s leads%s, with %s, but %s.", first, g.inside(), lead, obstacle)
	}
	first.Best = true
	if len(g.Entries) == 1 {
		return fmt.Sprintf("%s is the only set-up with a valid level%s, with %s.", first, g.inside(), lead)
	}
	second := g.Entries[1]
	return fmt.Sprintf("%s is the best set-up%s, with %s; %s is next, at %s.",
		first, g.inside(), lead, second, units.Change(second.score/first.score-1))
}

// describeFirst gives the first entry's figure and load: "at least 2.5 good requests/s per GPU at concurrency 8".
func (g *Group) describeFirst(by *analysis.Figure) string {
	first := g.Entries[0]
	text := units.Round(first.score)
	if first.AtLeast {
		text = "at least " + text
	}
	if g.inside() != "" {
		text += " good"
	}
	text += " requests/s"
	if by == analysis.GoodputPerGPU {
		text += " per GPU"
	}
	return text + " at " + first.Level.Load.String()
}

// allKeptUp reports whether every set-up kept up with one and the same load, and was offered no more.
func (g *Group) allKeptUp() bool {
	first := g.Entries[0]
	return len(g.Unranked) == 0 && !slices.ContainsFunc(g.Entries, func(e *Entry) bool {
		isAlike := e.Level.Load == first.Level.Load && e.Of.Settings.GPUs == first.Of.Settings.GPUs
		return !isAlike || !e.keepsUp() || e.Doubt != "" || !isHighest(e.Level)
	})
}

func isHighest(level *analysis.Level) bool {
	return !slices.ContainsFunc(level.Of.LevelsLike(level), func(l *analysis.Level) bool {
		return l.Load.Value() > level.Load.Value()
	})
}

// rivals returns those of the other entries that are picked.
func (g *Group) rivals(picks func(*Entry) bool) []*Entry {
	return slices.DeleteFunc(slices.Clone(g.Entries[1:]), func(e *Entry) bool { return !picks(e) })
}

func (g *Group) withStanding(standing Standing) []*Entry {
	return g.rivals(func(e *Entry) bool { return e.AgainstFirst != nil && e.AgainstFirst.Standing == standing })
}

// list names the first two of some set-ups, and counts the rest.
func list[T fmt.Stringer](setups []T) string {
	const named = 2
	var names []string
	for _, setup := range setups[:min(len(setups), named)] {
		names = append(names, setup.String())
	}
	if len(setups) > named {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(setups)-named)
	}
	return strings.Join(names, " and ")
}

// Each of the following says why the first entry may not be the best, or returns "".

func (g *Group) cutShort(run *analysis.Run) string {
	switch {
	case !run.HasEnded():
		return "the run has not finished"
	case g.Entries[0].Of.Failure != "":
		return "it could not be measured to the end"
	}
	return ""
}

func (g *Group) unevenGPUs() string {
	gpus := g.Entries[0].Of.Settings.GPUs
	isUneven := slices.ContainsFunc(g.Entries, func(e *Entry) bool { return e.Of.Settings.GPUs != gpus })
	if isUneven && g.By == analysis.Goodput.Name {
		return "only some set-ups have --gpus, so the ranking cannot allow for their sizes"
	}
	return ""
}

// otherCause also looks at the set-ups that missed the SLO, which a slower machine may have made them do.
func (g *Group) otherCause() string {
	const undecided = "the ranking is undecided, since "
	for _, e := range g.Entries[1:] {
		if e.AgainstFirst != nil && e.AgainstFirst.Undecided != "" {
			return undecided + e.AgainstFirst.Undecided
		}
	}
	first := g.Entries[0].Level
	for _, u := range g.Unranked {
		contest := analysis.Contest{Winner: first, Loser: nearestTo(first, u.Of), LoserName: u.String()}
		if contest.Loser == nil {
			continue
		}
		if cause := contest.OtherCause(analysis.Attainment, math.Inf(1)); cause != "" {
			return undecided + cause
		}
	}
	return ""
}

// nearestTo returns a target's valid level at another's load or, since a search may never have got so far,
// its heaviest with the same lengths. It returns nil if there is none.
func nearestTo(other *analysis.Level, t *analysis.Target) (nearest *analysis.Level) {
	if match := t.Match(other); match != nil && match.Valid {
		return match
	}
	for _, l := range t.LevelsLike(other) {
		if l.Valid && (nearest == nil || l.Load.Value() > nearest.Load.Value()) {
			nearest = l
		}
	}
	return nearest
}

func (g *Group) ties() string {
	tied := g.withStanding(Tied)
	if len(tied) == 0 {
		return ""
	}
	text := "it cannot be told apart from " + list(tied)
	if tied[0].mayCarryAsMuchAs(g.Entries[0]) {
		text += " at the loads that were offered; use --search"
	}
	return text
}

func (g *Group) unsureRival() string {
	first := g.Entries[0]
	if doubted := g.withStanding(Doubted); len(doubted) > 0 {
		why := doubted[0].Level.DoubtOfVerdict(analysis.Goodput, false)
		return fmt.Sprintf("%s may be better than measured, since %s", doubted[0], why)
	}
	for _, e := range g.rivals(func(e *Entry) bool { return e.Doubt != "" }) {
		// An entry that trails though it is flattered is no rival.
		isOnlyFlattered := e.Level.DoubtOfVerdict(analysis.Goodput, false) == ""
		if !isOnlyFlattered || e.AtLeast || e.score > (1-resolution)*first.score {
			return fmt.Sprintf("%s is not ranked, since %s", e, e.Doubt)
		}
	}
	for _, e := range g.rivals(func(e *Entry) bool { return e.doubtedBetter != nil }) {
		if score := goodputOf(e.doubtedBetter) / e.gpus; score > first.score {
			return fmt.Sprintf("%s may well be better: it seems to reach %s at %s, where %s",
				e, units.Round(score), e.doubtedBetter.Load, doubtOf(e.doubtedBetter))
		}
	}
	for _, u := range g.Unranked {
		if u.isOpen {
			return fmt.Sprintf("%s is not ranked: %s", u, u.Reason)
		}
	}
	return ""
}

// smallerWork looks for what the settings do not show, such as a model that ends its replies sooner.
func (g *Group) smallerWork() string {
	const tolerance = 1.1
	first := g.Entries[0].Level
	isLarger := func(tokens, firstTokens int, l *analysis.Level) bool {
		return float64(tokens)/float64(l.Requests.OK) > tolerance*float64(firstTokens)/float64(first.Requests.OK)
	}
	for _, e := range g.Entries[1:] {
		l := e.Level
		hasPrompts := l.TotalPromptTokens != nil && first.TotalPromptTokens != nil
		switch {
		case isLarger(l.TotalOutputTokens, first.TotalOutputTokens, l):
			return fmt.Sprintf("its replies were shorter than those of %s", e)
		case hasPrompts && isLarger(*l.TotalPromptTokens, *first.TotalPromptTokens, l):
			return fmt.Sprintf("its prompts were shorter than those of %s", e)
		}
	}
	return ""
}

func (g *Group) cheaperRival() string {
	forItsPrice := func(e *Entry) float64 {
		return e.Goodput / (float64(e.Of.Settings.GPUs) * e.Of.Settings.GPUHourCost)
	}
	first := g.Entries[0]
	cheaper := g.rivals(func(e *Entry) bool {
		price := e.Of.Settings.GPUHourCost
		costsLess := e.Of.Settings.GPUs > 0 && price > 0 && price < first.Of.Settings.GPUHourCost
		return costsLess && e.Doubt == "" && forItsPrice(e) > (1-resolution)*forItsPrice(first)
	})
	if len(cheaper) == 0 {
		return ""
	}
	cheapest := slices.MaxFunc(cheaper, func(a, b *Entry) int { return cmp.Compare(forItsPrice(a), forItsPrice(b)) })
	rate := analysis.Goodput.Label
	if g.inside() == "" {
		rate = analysis.RequestRate.Label
	}
	return fmt.Sprintf("%s has cheaper GPUs, and its %s for the money is %s",
		cheapest, rate, units.Change(forItsPrice(cheapest)/forItsPrice(first)-1))
}

// openQuestion names what more measuring would settle.
func (g *Group) openQuestion() string {
	var questions []string
	if untested := g.withStanding(Untested); len(untested) > 0 {
		questions = append(questions, fmt.Sprintf(
			"one repeat cannot tell the gap to %s (%s) from noise (use --repeats 3)",
			untested[0], units.Change(untested[0].AgainstFirst.Estimate)))
	}
	if rising := g.rivals(func(e *Entry) bool { return e.AtLeast }); len(rising) > 0 && !g.isOneWave() {
		questions = append(questions, list(rising)+" may do more at a higher load")
	}
	return strings.Join(questions, ", and ")
}

// isOneWave reports whether every set-up was sent one and the same wave. That asks which of them
// finishes it first, and not how much each can carry.
func (g *Group) isOneWave() bool {
	wave := g.Entries[0].Level.Load
	isOther := func(l *analysis.Level) bool { return l.Load != wave }
	hasOther := func(s *analysis.Sweep) bool { return slices.ContainsFunc(s.Levels, isOther) }
	return wave.Shape().Simultaneous && !slices.ContainsFunc(g.sweeps, hasOther)
}
