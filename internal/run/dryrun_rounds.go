package run

import (
	"fmt"
	"slices"
	"strings"
)

// A roundText is the lines that describe one round.
type roundText struct {
	round int
	lines []string
	// steps are the lines without the round's number.
	steps []string
}

func (r roundText) hasSameSteps(other roundText) bool {
	return slices.Equal(slices.Sorted(slices.Values(r.steps)), slices.Sorted(slices.Values(other.steps)))
}

// describeRounds shows a round in full only if it does something else than the one before, as after --resume.
func (d *dryRun) describeRounds() {
	for left := d.roundTexts(); len(left) > 0; {
		shown := left[0]
		end := 1
		for end < len(left) && left[end].round == shown.round+end && left[end].hasSameSteps(shown) {
			end++
		}
		d.lines = append(d.lines, shown.lines...)
		d.describeAlike(shown, left[1:end])
		left = left[end:]
	}
}

// roundTexts returns the rounds that have work left.
func (d *dryRun) roundTexts() (texts []roundText) {
	begin := len(d.lines)
	for group := range d.plan.Groups() {
		unfinished, _ := group.Split(d.progress)
		if len(unfinished.Targets) == 0 {
			continue
		}
		if len(texts) == 0 || texts[len(texts)-1].round != group.Round {
			texts = append(texts, roundText{round: group.Round})
		}
		text := &texts[len(texts)-1]
		d.describeGroup(unfinished)
		for _, line := range d.lines[begin:] {
			text.lines = append(text.lines, line)
			text.steps = append(text.steps, strings.Replace(line, roundLabel(group.Round, d.plan.Rounds), "", 1))
		}
		d.lines = d.lines[:begin]
	}
	return texts
}

func (d *dryRun) describeAlike(shown roundText, alike []roundText) {
	if len(alike) == 0 {
		return
	}
	which := fmt.Sprintf("round %d", alike[0].round+1)
	if len(alike) > 1 {
		which = fmt.Sprintf("rounds %d-%d", alike[0].round+1, alike[len(alike)-1].round+1)
	}
	order := ""
	if !slices.Equal(alike[0].steps, shown.steps) {
		order = ", with the order of targets and points reversed each round"
	}
	d.add(1, "%s: the same as round %d%s", which, shown.round+1, order)
}
