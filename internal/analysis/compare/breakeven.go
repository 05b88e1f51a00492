package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/load"
	"loadgen/internal/scenario"
	"loadgen/internal/support/lengths"
)

// A BreakEven says from which context length loading KV beats recomputing it, at one load.
type BreakEven struct {
	// Target loads, and Recompute does not.
	Target    string `json:"target"`
	Recompute string `json:"recompute"`
	// Params is the point in the matrix, without its input_tokens.
	Params map[string]string `json:"params,omitempty"`
	// Load has no input length.
	Load   load.Level `json:"load"`
	Answer Answer     `json:"answer"`
	// Tokens is the length from which loading wins at every longer one that was decided. It is set only for From.
	Tokens    *float64   `json:"input_tokens"`
	Crossings []Crossing `json:"crossings"`
	Lengths   []Length   `json:"lengths"`
	Message   string     `json:"message"`

	// Where names the load and the point.
	Where string `json:"-"`
}

// An Answer is the kind of a BreakEven.
type Answer string

// The answers.
const (
	// From is a length between two measured ones.
	From Answer = "from"
	// BelowShortest means that loading won at the shortest length and lost at none.
	BelowShortest Answer = "below_shortest"
	// AtMost means that it lost at none, and won first at a length that is not the shortest.
	AtMost Answer = "at_most"
	// Band means that it won at some lengths, but lost at the longest that was decided.
	Band Answer = "band"
	// Never means that it lost at every length.
	Never Answer = "at_no_measured_length"
	// NoAnswer means that it won at none, and that some are open.
	NoAnswer Answer = "undecided"
)

// A Crossing is a length at which the lead changes hands.
type Crossing struct {
	Tokens float64 `json:"input_tokens"`
	// Between holds the nearest lengths on either side that have a verdict.
	Between [2]float64 `json:"between_input_tokens"`
	// LoadingWins says who leads above it.
	LoadingWins bool `json:"loading_wins_above"`
}

// A Length is loading against recomputing at one measured length.
type Length struct {
	Tokens float64 `json:"input_tokens"`
	// Loading and Recomputing are the TTFT p50 of each. They are nil if the two cannot be compared.
	Loading     *float64 `json:"loading_ttft_ms"`
	Recomputing *float64 `json:"recompute_ttft_ms"`
	Verdict     Verdict  `json:"verdict"`
	Reason      Reason   `json:"reason"`
	// Undecided says why there is no verdict, unless that is only because the two are close.
	Undecided string `json:"undecided,omitempty"`
}

// saving is what loading takes off TTFT. The length must have been compared.
func (l Length) saving() float64 { return *l.Recomputing - *l.Loading }

// findBreakEvens sets each target that loads against each that recomputes, in the run or in its base.
func (f *Findings) findBreakEvens() []*BreakEven {
	var sides []Side
	for _, name := range f.Scenario.Names() {
		sides = append(sides, Side{Name: name, Run: f.Run, Target: f.Target(name)})
	}
	all := []*BreakEven{}
	for _, recompute := range slices.DeleteFunc(slices.Clone(sides), func(s Side) bool { return !s.recomputes() }) {
		for _, loading := range sides {
			all = append(all, f.breakEvens(recompute, loading)...)
		}
	}
	for _, c := range f.Comparisons {
		switch {
		case f.Base == nil:
		case c.BaseSide.recomputes():
			all = append(all, f.breakEvens(c.BaseSide, c.CandidateSide)...)
		case c.CandidateSide.recomputes():
			all = append(all, f.breakEvens(c.CandidateSide, c.BaseSide)...)
		}
	}
	return all
}

func (s Side) levels() (levels []*analysis.Level) {
	for _, t := range s.Points() {
		levels = append(levels, t.Levels...)
	}
	return levels
}

func (s Side) recomputes() bool {
	levels := s.levels()
	return slices.ContainsFunc(levels, (*analysis.Level).Recomputes) && !slices.ContainsFunc(levels, mayLoad)
}

// mayLoad takes hits for loads, unless the server says that they came from the GPU.
func mayLoad(l *analysis.Level) bool {
	_, knowsTier := l.Cache.Server.External()
	return !l.Recomputes() && (l.Loads() || l.Reuses() && !knowsTier)
}

// breakEvens returns one for each load at which the two sides share several lengths.
func (f *Findings) breakEvens(recompute, loading Side) (found []*BreakEven) {
	levels := loading.levels()
	hasLengths := slices.ContainsFunc(levels, func(l *analysis.Level) bool { return l.Input != levels[0].Input })
	if !hasLengths || !slices.ContainsFunc(levels, mayLoad) || recompute.Target.Model() != loading.Target.Model() {
		return nil
	}
	byPlace := map[string]*BreakEven{}
	for _, p := range f.comparisonOf(recompute, loading).Levels {
		b := &BreakEven{Target: loading.Name, Recompute: recompute.Name, Params: maps.Clone(p.Params), Load: p.Level}
		b.Load.Input = ""
		delete(b.Params, "input_tokens")
		// A map is printed in the order of its keys.
		place := fmt.Sprintf("%#v %q", b.Load, b.Params)
		if byPlace[place] == nil {
			b.Where = describePlace(b, p.Candidate.Of.Settings)
			byPlace[place] = b
			found = append(found, b)
		}
		byPlace[place].add(p)
	}
	found = slices.DeleteFunc(found, func(b *BreakEven) bool { return len(b.Lengths) < 2 })
	for _, b := range found {
		b.conclude()
	}
	return found
}

// comparisonOf prefers a comparison that is shown, so that a break-even rests on the verdicts in its table.
func (f *Findings) comparisonOf(base, candidate Side) *Comparison {
	for _, c := range f.Comparisons {
		if c.BaseSide == base && c.CandidateSide == candidate {
			return c
		}
	}
	return Targets(base, candidate)
}

func describePlace(b *BreakEven, settings *scenario.Target) string {
	text := b.Load.String()
	if len(settings.Output) > 1 {
		text += ", " + b.Load.Output + " out"
	}
	for _, name := range slices.Sorted(maps.Keys(b.Params)) {
		text += ", " + name + "=" + b.Params[name]
	}
	return text
}

// add keeps the first pair at each length.
func (b *BreakEven) add(p *Pair) {
	tokens, isKnown := tokensOf(p.Candidate)
	if !isKnown || slices.ContainsFunc(b.Lengths, func(l Length) bool { return l.Tokens == tokens }) {
		return
	}
	figure := analysis.TTFTMedian
	l := Length{Tokens: tokens, Verdict: Unclear, Reason: InDoubt}
	change, exists := p.ChangeIn(figure)
	switch {
	case !exists:
		l.Undecided = cmp.Or(p.Refused, "a side has no TTFT")
	case !mayLoad(p.Candidate):
		l.Undecided = b.Target + " loaded nothing"
	case !p.Base.Recomputes():
		l.Undecided = b.Recompute + " is not known to have missed the cache"
	default:
		l.Loading = &change.Candidate
		l.Recomputing = &change.Base
		// A crossing rests on the size of each gap, so even a doubt that leaves its sign counts.
		l.Undecided = cmp.Or(change.Undecided, p.Candidate.Doubt(figure), p.Base.Doubt(figure))
		if p.hasOneUnit() {
			l.Undecided = fmt.Sprintf("one %s gives no interval; use --%[1]ss 5", p.unitName)
			l.Reason = TooFew
		}
		if l.Undecided == "" {
			l.Verdict = change.Verdict
			l.Reason = change.Reason
		}
	}
	b.Lengths = append(b.Lengths, l)
}

// tokensOf returns the length that was asked for, or the mean of lengths that vary.
func tokensOf(l *analysis.Level) (float64, bool) {
	input, err := lengths.Parse(l.Input)
	if err != nil {
		return 0, false
	}
	if least, most := input.Bounds(); least == most {
		return float64(least), true
	}
	if l.TotalPromptTokens == nil || l.Requests.OK == 0 {
		return 0, false
	}
	return float64(*l.TotalPromptTokens) / float64(l.Requests.OK), true
}

// conclude finds the crossings, and the answer that follows from them.
func (b *BreakEven) conclude() {
	slices.SortFunc(b.Lengths, func(x, y Length) int { return cmp.Compare(x.Tokens, y.Tokens) })
	b.Crossings = []Crossing{}
	last := -1
	for i, l := range b.Lengths {
		if l.Verdict == Unclear {
			continue
		}
		if last >= 0 && b.Lengths[last].Verdict != l.Verdict {
			b.Crossings = append(b.Crossings, crossingOf(b.Lengths[last:i+1]))
		}
		last = i
	}
	wins := last >= 0 && b.Lengths[last].Verdict == Better
	switch {
	case wins && len(b.Crossings) > 0:
		b.Answer = From
		b.Tokens = &b.Crossings[len(b.Crossings)-1].Tokens
	case wins && b.Lengths[0].Verdict == Better:
		b.Answer = BelowShortest
	case wins:
		b.Answer = AtMost
	case len(b.Crossings) > 0:
		b.Answer = Band
	case len(b.lengthsWith(Unclear)) == 0:
		b.Answer = Never
	default:
		b.Answer = NoAnswer
	}
	b.Message = b.describe()
}

// crossingOf takes a run of lengths whose first and last have opposite verdicts. Those in between
// that are merely close to a tie say best where it lies. The saving is taken as straight from one to the next.
func crossingOf(run []Length) Crossing {
	first := run[0]
	last := run[len(run)-1]
	c := Crossing{Between: [2]float64{first.Tokens, last.Tokens}, LoadingWins: last.Verdict == Better}
	sound := slices.DeleteFunc(slices.Clone(run), func(l Length) bool { return l.Undecided != "" })
	// The last length at which the old leader still led, so that noise cannot make the answer too hopeful.
	i := len(sound) - 2
	for i > 0 && sound[i].saving()*last.saving() > 0 {
		i--
	}
	from := sound[i]
	to := sound[i+1]
	c.Tokens = from.Tokens + (to.Tokens-from.Tokens)*from.saving()/(from.saving()-to.saving())
	return c
}

func (b *BreakEven) lengthsWith(verdict Verdict) []Length {
	return slices.DeleteFunc(slices.Clone(b.Lengths), func(l Length) bool { return l.Verdict != verdict })
}
