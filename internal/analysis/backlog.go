package analysis

import (
	"cmp"
	"slices"
	"time"

	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// A Backlog is how the waits of a load with an even rate went.
type Backlog string

// The backlogs.
const (
	Steady  Backlog = "steady"
	Growing Backlog = "growing"
)

// A wait is how long one request took, in seconds. It is small, since a level may have millions.
type wait struct {
	due, ttft float32
	// untilFirst and untilLast count from when it was due.
	untilFirst, untilLast float32
}

func waitOf(r *metrics.Record) wait {
	seconds := func(d time.Duration) float32 { return float32(d.Seconds()) }
	first, _ := r.TTFT()
	last, _ := r.E2E()
	return wait{
		due:        seconds(r.Due),
		ttft:       seconds(first),
		untilFirst: seconds(r.Lag() + first),
		untilLast:  seconds(r.Lag() + last),
	}
}

// judgeBacklog returns "" if there are too few requests to tell. It sorts the waits.
func judgeBacklog(waits []wait, n *notes) Backlog {
	const fewest = 15
	if len(waits) < fewest {
		return ""
	}
	slices.SortFunc(waits, func(a, b wait) int { return cmp.Compare(a.due, b.due) })
	from, to, growing := growth(waits, func(w wait) float32 { return w.untilFirst })
	if !growing {
		from, to, growing = growth(waits, func(w wait) float32 { return w.untilLast })
	}
	if !growing {
		return Steady
	}
	n.warn(GrowingBacklog, "the backlog kept growing (a request's wait rose from %s to %s), so the server cannot "+
		"sustain this rate and latencies depend on the level's length",
		units.Millis(1000*float64(from)), units.Millis(1000*float64(to))).
		touching(flaw{basis: onWaits, bias: flatters, brief: "the backlog kept growing"})
	return Growing
}

// growth returns the median wait of the first third and of the last. It is growing
// if it rises from each third to the next, and by at least 2% of the time passed, as it
// does on a server that takes 2% less than it is offered. It must also rise by half,
// or else by far more than the waits vary, since a long warm-up leaves them high.
func growth(waits []wait, length func(wait) float32) (from, to float32, growing bool) {
	third := len(waits) / 3
	var medians, times [3]float32
	var spread float32
	lengths := make([]float32, third)
	for i := range medians {
		part := waits[i*third : (i+1)*third]
		for j, w := range part {
			lengths[j] = length(w)
		}
		slices.Sort(lengths)
		medians[i] = lengths[third/2]
		spread = max(spread, lengths[third*9/10]-lengths[third/10])
		times[i] = part[third/2].due
	}
	from, to = medians[0], medians[2]
	rising := from < medians[1] && medians[1] < to
	isClear := to >= 1.5*from || to-from > 1.5*spread
	return from, to, rising && isClear && to-from > 0.02*(times[2]-times[0])
}
