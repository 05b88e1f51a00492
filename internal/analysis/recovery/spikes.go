package recovery

import (
	"time"

	"loadgen/internal/scenario"
)

// A Spike is the stages, from First to Last and counted from 0, in which the rate is up before it comes down again.
type Spike struct{ First, Last int }

// Spikes returns those of some stages, in order. Each is followed by at least one stage.
func Spikes(stages scenario.Stages) (all []Spike) {
	// calm is the first stage after the latest spike.
	calm := 0
	for top := 0; top < len(stages); top++ {
		if top > 0 && !risesInto(stages, top) {
			continue
		}
		peak := stages[top].Peak()
		s := Spike{First: top, Last: top}
		for s.Last+1 < len(stages) && goesOn(stages[s.Last], stages[s.Last+1], peak) {
			s.Last++
		}
		if s.Last+1 == len(stages) {
			break
		}
		after := stages[s.Last+1].From
		// A level that merely begins, and then pauses, has had no spike.
		if after >= peak || top == 0 && after == 0 {
			continue
		}
		for s.First-1 > calm && stages[s.First-1].Peak() > after && risesInto(stages, s.First-1) {
			s.First--
		}
		all = append(all, s)
		top = s.Last
		calm = s.Last + 1
	}
	return all
}

func risesInto(stages scenario.Stages, i int) bool { return stages[i].Peak() > stages[i-1].To }

// goesOn reports whether the next stage holds a spike's peak, or ramps down from where the last one ended.
func goesOn(last, next scenario.Stage, peak float64) bool {
	return next.From == last.To && (next.To < next.From || next.From == peak && next.To == peak)
}

// calmUntil returns when the rate after a spike first climbs a quarter above what it was before it or just after it.
func (s Spike) calmUntil(stages scenario.Stages) time.Duration {
	usual := stages[s.Last+1].From
	if s.First > 0 {
		usual = max(usual, stages[s.First-1].Peak())
	}
	limit := 1.25 * usual
	for i := s.Last + 1; i < len(stages); i++ {
		stage := stages[i]
		switch {
		case stage.From > limit:
			return stages[:i].Length()
		case stage.To > limit:
			share := (limit - stage.From) / (stage.To - stage.From)
			return stages[:i].Length() + time.Duration(share*float64(stage.Length))
		}
	}
	return stages.Length()
}
