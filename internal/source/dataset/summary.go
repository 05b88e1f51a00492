package dataset

import (
	"slices"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/lengths"
)

// A Summary counts what one pass over a dataset sends.
type Summary struct {
	Requests int
	// MostTurns is the most requests that an entry has. Unsent counts the recorded turns beyond --turns.
	MostTurns, Unsent int
	// Generated counts the entries that give a length in place of a prompt. WithTools counts those that have tools.
	Generated, WithTools int
	// LongestGenerated is the most tokens that are generated for one entry, over all its turns.
	LongestGenerated int
	// Prompt measures each entry's first prompt, in tokens that are estimated unless it is generated.
	Prompt Range
	// Own measures the output lengths that requests bring, and Guessed those that only a recorded reply gives.
	Own, Guessed Range
}

// A Range sums up some counts of tokens.
type Range struct {
	Count, Sum, Least, Most int
}

func (r *Range) add(tokens int) {
	if r.Count == 0 || tokens < r.Least {
		r.Least = tokens
	}
	r.Most = max(r.Most, tokens)
	r.Count++
	r.Sum += tokens
}

// Summarize goes through the entries once.
func (d *Dataset) Summarize() (s Summary) {
	for _, e := range d.entries {
		first := e.turns[0]
		s.Requests += len(e.turns)
		s.MostTurns = max(s.MostTurns, len(e.turns))
		s.Unsent += e.unsent
		s.Prompt.add(first.generated + roughTokens(first.textBytes+len(e.body["tools"])))
		if first.generated > 0 {
			s.Generated++
		}
		if e.body["tools"] != nil {
			s.WithTools++
		}
		generated := 0
		for _, t := range e.turns {
			generated += t.generated
			s.LongestGenerated = max(s.LongestGenerated, generated)
			if t.output > 0 {
				s.Own.add(t.output)
			} else if t.guess > 0 {
				s.Guessed.add(t.guess)
			}
		}
	}
	return s
}

// Profile describes the turns as their records will, so that a level can be held against the whole file.
func (d *Dataset) Profile(target *scenario.Target, leastOutput int) *rundir.Entries {
	given := lengths.Longest(target.Output)
	isDrawn := slices.ContainsFunc(target.Output, func(l lengths.Distribution) bool {
		least, most := l.Bounds()
		return least != most
	})
	var turns []rundir.TurnLengths
	var counts rundir.Lengths
	for _, e := range d.entries {
		counts.Add(len(e.turns))
		history := 0
		if !target.Verbatim && e.turns[0].generated == 0 {
			history = TagTokens
		}
		for i, t := range e.turns[:min(len(e.turns), 1+rundir.MostProfiledTurns)] {
			if i == len(turns) {
				turns = append(turns, rundir.TurnLengths{})
			}
			history += t.generated + t.least
			turns[i].Prompt.Add(min(history, e.promptLimit(target)))
			if !isDrawn && !target.SweepsOutput() {
				turns[i].Output.Add(max(t.outputTokens(given, false), leastOutput))
			}
		}
	}
	if len(turns) == 0 {
		return new(rundir.Entries)
	}
	profile := &rundir.Entries{Prompt: turns[0].Prompt, Output: turns[0].Output, Later: turns[1:]}
	if len(turns) > 1 && !target.TurnCounts.Varies() {
		profile.Turns = counts
	}
	return profile
}

// NamedModels returns the models that entries name, in the order of the file, and whether every entry names one.
func (d *Dataset) NamedModels() (names []string, isAll bool) {
	seen := map[string]bool{}
	for _, e := range d.entries {
		if e.model != "" && !seen[e.model] {
			names = append(names, e.model)
		}
		seen[e.model] = true
	}
	return names, !seen[""]
}
