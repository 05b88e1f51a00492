package analysis

import (
	"fmt"
	"slices"

	"loadgen/pkg/metrics"
)

// A Stage is the figures of one stage of a level. Its counts, latencies and attainment are those of
// the requests that were due in it, and its rates are those of what was delivered in its time.
type Stage struct {
	// Stage counts from 1, and Start in seconds from the first one's.
	Stage    int     `json:"stage"`
	Start    float64 `json:"start_s"`
	Duration float64 `json:"duration_s"`
	From     float64 `json:"rate_from"`
	To       float64 `json:"rate_to"`

	metrics.Summary
	Failures []Failure `json:"failures,omitempty"`
	Pace
	Cost
	Recovery
	Warnings []Note `json:"warnings"`
}

// addStages gives a staged level its stages, as parts and as it lists them. Its own notes must be complete.
func (l *Level) addStages() {
	schedule := l.Load.Schedule()
	var raised []Note
	for i, asked := range schedule {
		part, own := l.newStage(i)
		l.parts = append(l.parts, part)
		l.Stages = append(l.Stages, Stage{
			Stage:    i + 1,
			Start:    schedule[:i].Length().Seconds(),
			Duration: asked.Length.Seconds(),
			From:     asked.From,
			To:       asked.To,
			Summary:  part.Summary,
			Failures: part.Failures,
			Pace:     part.Pace,
			Cost:     part.Cost,
			Recovery: part.Recovery,
			Warnings: part.Warnings,
		})
		for _, note := range own {
			if !l.Warned(note.Code) && !hasCode(raised, note.Code) && note.Code != SomeFailures {
				raised = append(raised, note.ofStage(i, shareOf(attempts(part), attempts(l))))
			}
		}
	}
	// Only a backlog that is still growing at the end shows that the server did not keep up.
	if len(l.Stages) > 0 && l.Stages[len(l.Stages)-1].Backlog == Growing {
		l.Backlog = Growing
	}
	l.Warnings = append(l.Warnings, raised...)
}

func attempts(l *Level) int { return l.Requests.OK + l.Requests.Failed }

// newStage returns stage i as a part, and the warnings that its own requests gave.
func (l *Level) newStage(i int) (part *Level, own []Note) {
	var cells []*Cell
	var byRepeat [][]Note
	for _, c := range l.Cells {
		stage := c.stageCells()[i]
		cells = append(cells, stage)
		byRepeat = append(byRepeat, stage.notes.warnings)
	}
	part = new(*l)
	part.Part.Stage = i + 1
	part.Stats = *StatsOf(cells)
	part.Cells = cells
	part.Turns = nil
	part.Stages = nil
	part.Classes = nil
	part.OverTime = nil
	part.parts = nil
	var n notes
	if part.Requests.Failed > 0 {
		n.warn(SomeFailures, "%d of its %d requests failed: %s", part.Requests.Failed, attempts(part),
			describeFailures(part.Failures))
	}
	if !l.Warned(SkewedSample) {
		judgeAgainstFile(part, &n)
	}
	own = slices.Concat(n.warnings, poolNotes(byRepeat))
	part.Invalid = slices.Clone(l.Invalid)
	part.Warnings = append([]Note{}, own...)
	for _, note := range l.Warnings {
		part.inherit(note, l)
	}
	part.nameTouched()
	return part, own
}

// ownToEachStage lists the warnings that say nothing of a stage whose own requests do not give them.
var ownToEachStage = []Code{SomeFailures, Queued, NotRecovered}

// inherit gives a stage one of its level's warnings.
func (l *Level) inherit(note Note, whole *Level) {
	note.flaws = slices.Clone(note.flaws)
	if slices.Contains(ownToEachStage, note.Code) {
		note.flaws = nil
	}
	// A spike's recovery rests on the stages around it too.
	if len(l.Spikes) > 0 && note.Code != NotRecovered {
		note.touching(whole.flawsOfRecovery(note.Code)...)
	}
	n := notes{warnings: l.Warnings}
	if own := n.first(note.Code); own != nil {
		own.flaws = slices.Concat(own.flaws, note.flaws)
	} else if len(note.flaws) > 0 || !slices.Contains(ownToEachStage, note.Code) {
		l.Warnings = append(l.Warnings, note)
	}
}

// flawsOfRecovery returns what the level's warnings of one code mean for its time to recover, and for nothing else.
func (l *Level) flawsOfRecovery(code Code) (flaws []flaw) {
	for _, note := range l.Warnings {
		for _, feared := range []bias{flatters, harms} {
			if brief := l.doubtFrom(note, RecoveryTime, feared); brief != "" && note.Code == code {
				flaws = append(flaws, flaw{basis: onRecovery, bias: feared, brief: brief})
			}
		}
	}
	return flaws
}

// ofStage returns a note of stage i as one of its level, of whose requests the stage has a share.
func (n Note) ofStage(i int, share float64) Note {
	n.Message = fmt.Sprintf("in stage %d, %s", i+1, n.Message)
	n.flaws = slices.Clone(n.flaws)
	for j, f := range n.flaws {
		n.flaws[j].share = share
		if f.share > 0 {
			n.flaws[j].share *= f.share
		}
	}
	return n
}
