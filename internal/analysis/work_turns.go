package analysis

import (
	"loadgen/internal/rundir"
	"loadgen/pkg/metrics"
)

// laterTurns is what a dataset's conversations were beyond their first turns.
type laterTurns struct {
	// each starts at the second turn.
	each []rundir.TurnLengths
	// counts holds how many turns each conversation was to have.
	counts rundir.Lengths
}

func (t *laterTurns) add(r *metrics.Record) {
	turn := valueOr(r.Turn, 0)
	switch {
	case turn == 0:
		t.counts.Add(r.Turns)
	case turn <= rundir.MostProfiledTurns:
		own := t.at(turn - 1)
		own.Prompt.Add(max(r.AskedPromptTokens, r.LeastPromptTokens))
		own.Output.Add(r.AskedOutputTokens)
	}
}

func (t *laterTurns) at(index int) *rundir.TurnLengths {
	for len(t.each) <= index {
		t.each = append(t.each, rundir.TurnLengths{})
	}
	return &t.each[index]
}

func (t *laterTurns) merge(other laterTurns) {
	t.counts.Merge(other.counts)
	for i, turn := range other.each {
		t.at(i).Prompt.Merge(turn.Prompt)
		t.at(i).Output.Merge(turn.Output)
	}
}

// unlike returns the ways in which the turns clearly differ from the whole file's.
func (t *laterTurns) unlike(entries *rundir.Entries) (all []Unlikeness) {
	const noticeableTurns = 0.5
	check := func(what string, own, whole rundir.Lengths, noticeable float64) {
		if areUnlike(own, whole, noticeable) {
			all = append(all, Unlikeness{What: what, Own: own.Mean(), Other: whole.Mean()})
		}
	}
	check("mean number of turns", t.counts, entries.Turns, noticeableTurns)
	own, whole := t.beside(entries.Later, func(turn rundir.TurnLengths) rundir.Lengths { return turn.Prompt })
	check("mean prompt length of later turns", own, whole, noticeablePrompt)
	own, whole = t.beside(entries.Later, func(turn rundir.TurnLengths) rundir.Lengths { return turn.Output })
	check("mean output length of later turns", own, whole, noticeableOutput)
	return all
}

// beside pools one kind of length over the turns, for the level and for the file. A window cuts conversations
// short, so each of the file's turns weighs as much as the level had of it.
func (t *laterTurns) beside(
	file []rundir.TurnLengths, of func(rundir.TurnLengths) rundir.Lengths,
) (own, whole rundir.Lengths) {
	var weighted rundir.Lengths
	for i := range min(len(t.each), len(file)) {
		sent, all := of(t.each[i]), of(file[i])
		if all.Count > 0 {
			own.Merge(sent)
			weighted.Merge(all.Resized(sent.Count))
			whole.Count += all.Count
		}
	}
	// Even as many requests as the file has need not be the same ones, so the counts are kept unequal.
	return own, weighted.Resized(max(whole.Count, own.Count+1))
}
