package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// The warnings that a file's entries or rows were not the work that a level stands for.
const (
	SkewedSample  Code = "skewed_sample"
	RepeatsDiffer Code = "repeats_differ"
)

// Work is what the first turns of measured requests were, as far as a file decided it and not the level's label.
// Equal settings do not make it equal: a level sends only a file's start, and releases may read a file differently.
type Work struct {
	// prompt holds the lengths as the client knew them, and counted as the server did. Older runs may lack the first.
	prompt, counted, output rundir.Lengths
	// span is the time over which a replay's requests were due, and gaps counts those between them.
	span time.Duration
	gaps int
	// linked and unrelated count a replay's requests of every turn, by whether they were an agent's.
	linked, unrelated int
}

// Work returns what was sent.
func (s *Stats) Work() Work { return s.sent }

// An Unlikeness is a mean in which two pieces of work clearly differ.
type Unlikeness struct {
	// Key names it for programs, and What for people.
	Key, What  string
	Own, Other float64
}

func (u Unlikeness) String() string {
	return fmt.Sprintf("%s %s against %s", u.What, units.Round(u.Own), units.Round(u.Other))
}

// These are the least differences, in tokens, that change what a server has to do.
const (
	noticeablePrompt = 64
	noticeableOutput = 4
)

// clearRatio is how far apart two means must be to count as different work.
const clearRatio = 1.25

// Unlike returns the ways in which the work clearly differs from other work.
func (w Work) Unlike(other Work) []Unlikeness {
	return w.unlike(other, noticeablePrompt, noticeableOutput)
}

// unlikeInOneRun is stricter if only one of the two has the client's lengths. Then two releases have sent them to
// one server, and no luck or chat template explains even a small difference.
func (w Work) unlikeInOneRun(other Work) []Unlikeness {
	const fewTokens = 8
	if (w.prompt.Count == 0) != (other.prompt.Count == 0) {
		return w.unlike(other, fewTokens, 1)
	}
	return w.Unlike(other)
}

// unlike takes the least differences in prompts and in outputs that count, in tokens.
func (w Work) unlike(other Work, leastPrompt, leastOutput float64) (all []Unlikeness) {
	// The first turns of agents cannot be held against all of the same rows.
	if w.isFlat() && other.linked > 0 || other.isFlat() && w.linked > 0 {
		return []Unlikeness{{"sent_linked", "requests of agents", float64(w.linked), float64(other.linked)}}
	}
	own, others := w.prompt, other.prompt
	// The server's counts come second, since two servers may count one prompt differently.
	if own.Count == 0 || others.Count == 0 {
		own, others = w.counted, other.counted
	}
	if areUnlike(own, others, leastPrompt) {
		all = append(all, Unlikeness{"sent_prompt_tokens", "mean prompt length", own.Mean(), others.Mean()})
	}
	if areUnlike(w.output, other.output, leastOutput) {
		all = append(all, Unlikeness{"sent_output_tokens", "mean output length", w.output.Mean(), other.output.Mean()})
	}
	rate, otherRate := w.rate(), other.rate()
	// Shards may start a burst some milliseconds apart.
	isSpread := max(w.span, other.span) > 100*time.Millisecond
	if isSpread && rate > 0 && otherRate > 0 && max(rate, otherRate) > clearRatio*min(rate, otherRate) {
		all = append(all, Unlikeness{"sent_rate", "requests/s", rate, otherRate})
	}
	return all
}

func (w Work) isFlat() bool { return w.unrelated > 0 && w.linked == 0 }

// rate returns 0 for work that is no replay, or is one burst.
func (w Work) rate() float64 { return valueOr(ratio(w.gaps, w.span.Seconds()), 0) }

// areUnlike reports whether the means of two sets of lengths differ by more than a shuffled file would explain.
func areUnlike(a, b rundir.Lengths, noticeable float64) bool {
	const (
		// Means this far apart are different work, even if that is by chance.
		plainRatio = 3
		// This is in standard errors of the logarithms.
		beyondChance = 3.5
	)
	low, high := min(a.Mean(), b.Mean()), max(a.Mean(), b.Mean())
	switch {
	case !areFarApart(low, high, noticeable):
		return false
	case high >= plainRatio*low, a.Count == b.Count:
		// Entries are sent in order, so equal counts of them should be the same ones.
		return true
	}
	n, m := float64(a.Count), float64(b.Count)
	variance := (a.LogSquares - a.LogSum*a.LogSum/n + b.LogSquares - b.LogSum*b.LogSum/m) / (n + m - 2)
	return math.Abs(a.LogSum/n-b.LogSum/m) > beyondChance*math.Sqrt(max(variance, 0)*(1/n+1/m))
}

// A workAnalyzer gathers a group's Work.
type workAnalyzer struct {
	noNotes
	Work
	later laterTurns
	// replayed counts a replay's requests, and firstDue and lastDue are their range.
	replayed          int
	firstDue, lastDue time.Duration
}

func (a *workAnalyzer) add(g *Group, r *metrics.Record) {
	if !isAttempt(r) {
		return
	}
	a.countLinks(g, r)
	if g.found.Entries != nil {
		a.later.add(r)
	}
	if valueOr(r.Turn, 0) > 0 {
		return
	}
	// Lengths and tasks that are drawn at random differ from repeat to repeat by design,
	// and a sub-agent starts when the server lets it.
	if g.level.Input != "" || g.traits.KeepsAgentsAtWork || r.Stream > 0 {
		return
	}
	a.prompt.Add(max(r.AskedPromptTokens, r.LeastPromptTokens))
	a.counted.Add(valueOr(r.PromptTokens, 0))
	// A distribution is written with its name and brackets.
	if !strings.Contains(g.level.Output, "(") {
		a.output.Add(r.AskedOutputTokens)
	}
	if g.level.Speed == 0 {
		return
	}
	if a.replayed == 0 {
		a.firstDue = r.Due
	}
	a.replayed++
	a.firstDue = min(a.firstDue, r.Due)
	a.lastDue = max(a.lastDue, r.Due)
}

func (a *workAnalyzer) countLinks(g *Group, r *metrics.Record) {
	switch {
	case g.level.Speed == 0, len(g.settings.Classes) > 0:
	case r.Turn != nil:
		a.linked++
	default:
		a.unrelated++
	}
}

func (a *workAnalyzer) contribute(g *Group, s *Stats) {
	if !g.complete {
		return
	}
	s.sent.prompt.Merge(a.prompt)
	s.sent.counted.Merge(a.counted)
	s.sent.output.Merge(a.output)
	s.later.merge(a.later)
	s.sent.linked += a.linked
	s.sent.unrelated += a.unrelated
	s.sent.span += a.lastDue - a.firstDue
	s.sent.gaps += max(a.replayed-1, 0)
}

func (a *workAnalyzer) judgeLevel(l *Level, n *notes) {
	judgeAgainstFile(l, n)
	judgeRepeats(l, n)
}

func judgeAgainstFile(l *Level, n *notes) {
	entries := l.Of.Found.Entries
	if entries == nil {
		return
	}
	found := l.sent.Unlike(Work{prompt: entries.Prompt, output: entries.Output})
	found = append(found, l.later.unlike(entries)...)
	if len(found) == 0 {
		return
	}
	note := n.warn(SkewedSample, "the entries that it sent, in the dataset's order, are unlike the whole (%s, "+
		"in rough tokens), so each level may have other work; shuffle the file, "+
		"or send whole passes with --requests %d", found[0], entries.Prompt.Count)
	for _, u := range found {
		direction := harms
		if u.Own < u.Other {
			direction = flatters
		}
		note.touching(flaw{basis: onLoad, bias: direction, brief: "its entries were unlike the rest of the dataset"})
	}
}

// judgeLevelsAlike holds each level of a sweep against the first. It is for a run that an early
// release began, which has no account of its file, and which a later release may have resumed.
func (s *Sweep) judgeLevelsAlike() {
	first := s.Levels[0]
	for _, l := range s.Levels[1:] {
		found := l.sent.unlikeInOneRun(first.sent)
		if len(found) == 0 || l.Load.Speed != first.Load.Speed {
			continue
		}
		note := newNote(SkewedSample, "it was sent other work than %s (%s): the file may be sorted, or another "+
			"release began the run; start a new run, with a shuffled file", []any{first, found[0]})
		note.touching(flaw{basis: onLoad, brief: "it was sent other work than the first level"})
		l.nameFigures(&note, func(*Figure) bool { return true })
		// An earlier Run shares the list.
		l.Warnings = append(slices.Clip(l.Warnings), note)
	}
}

func judgeRepeats(l *Level, n *notes) {
	var first *Work
	for _, c := range l.Cells {
		if !c.Complete {
			continue
		}
		own := c.whole.work()
		first = cmp.Or(first, &own)
		if found := own.unlikeInOneRun(*first); len(found) > 0 {
			n.warn(RepeatsDiffer, "its repeats were not the same work (%s): another release may have begun the run, "+
				"or they got unequally far in a sorted file; start a new run, with a shuffled file", found[0]).
				touching(flaw{basis: onLoad, brief: "its repeats were not the same work"})
			return
		}
	}
}

// work is Stats.Work for one group, without the cost of its other figures.
func (g *Group) work() Work {
	var s Stats
	for _, a := range g.analyzers {
		if own, isWork := a.(*workAnalyzer); isWork {
			own.contribute(g, &s)
		}
	}
	return s.sent
}
