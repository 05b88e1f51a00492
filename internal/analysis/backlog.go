package analysis

import (
	"cmp"
	"math"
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
	// perToken is its TPOT, or 0 if it has none.
	perToken float32
}

func waitOf(r *metrics.Record) wait {
	first, _ := r.TTFT()
	last, _ := r.E2E()
	perToken, _ := r.TPOT()
	return wait{
		due:        inSeconds(r.Due),
		ttft:       inSeconds(first),
		untilFirst: inSeconds(r.Lag() + first),
		untilLast:  inSeconds(r.Lag() + last),
		perToken:   inSeconds(perToken),
	}
}

func inSeconds(d time.Duration) float32 { return float32(d.Seconds()) }

// A measure is one of a wait's times.
type measure func(wait) float32

func untilFirst(w wait) float32 { return w.untilFirst }
func untilLast(w wait) float32  { return w.untilLast }
func perToken(w wait) float32   { return w.perToken }

// A queue is the measured successes of a load with a schedule.
type queue struct {
	// waits are in the order in which they were due.
	waits []wait
	// rate is how many successes a second were asked for, and tokens is the length of a mean reply.
	rate, tokens float32
	// stall is the most that the client's own lateness can have added to a wait.
	stall float32
}

// untilTypical is how long a request would have taken with a reply of the mean length.
func (q queue) untilTypical(w wait) float32 { return w.untilFirst + w.perToken*(q.tokens-1) }

// fewestWaits is how many it takes to see a trend.
const fewestWaits = 15

// judgeBacklog returns "" if there are too few requests to tell.
func (q queue) judgeBacklog(g *Group, n *notes) Backlog {
	if len(q.waits) < fewestWaits {
		return ""
	}
	rise := q.trendOf(untilFirst)
	if !q.isOverload(rise, untilFirst) {
		rise = q.trendOf(q.untilTypical)
		if !q.isOverload(rise, untilLast) {
			return Steady
		}
	}
	const brief = "the backlog kept growing"
	load := "this rate"
	if g.traits.Recorded {
		load = "the trace at this speed"
	}
	note := n.warn(GrowingBacklog, brief+" (a request's wait rose from %s to %s), so the server cannot "+
		"sustain %s and latencies depend on the level's length",
		units.Millis(1000*float64(rise.medians[0])), units.Millis(1000*float64(rise.medians[2])), load)
	note.touching(flaw{basis: onWaits, bias: flatters, brief: brief})
	// A server that takes the backlog into its batch slows every token down.
	if pace := q.trendOf(perToken).medians; max(pace[1], pace[2]) > 1.1*pace[0] {
		note.touching(flaw{basis: onStreaming, bias: flatters, brief: brief})
	}
	return Growing
}

// A trend is how one measure of the waits went from each third of them to the next.
type trend struct {
	medians [3]float32
	// spread is the widest range from a third's p10 to its p90, and elapsed the time from the first third to the last.
	spread, elapsed float32
}

func (q queue) trendOf(length measure) (t trend) {
	third := len(q.waits) / 3
	lengths := make([]float32, third)
	for i := range t.medians {
		for j, w := range q.waits[i*third : (i+1)*third] {
			lengths[j] = length(w)
		}
		slices.Sort(lengths)
		t.medians[i] = lengths[third/2]
		t.spread = max(t.spread, lengths[third*9/10]-lengths[third/10])
	}
	t.elapsed = q.waits[2*third+third/2].due - q.waits[third/2].due
	return t
}

// isLevel reports whether requests took about as long in every third.
func (q queue) isLevel() bool {
	if len(q.waits) < fewestWaits {
		return false
	}
	medians := q.trendOf(q.untilTypical).medians
	return slices.Max(medians[:]) <= 1.1*slices.Min(medians[:])
}

// isOverload reports whether the waits rose from each third to the next, and by at least 2% of the time
// passed, as they do on a server that takes 2% less than it is offered. They must also rise by half and
// beyond the noise of a median, or else by far more than they vary, since a long warm-up leaves them high.
// Where bunched arrivals could explain the rise, the server must have been too slow while it had work.
func (q queue) isOverload(t trend, served measure) bool {
	from, to := t.medians[0], t.medians[2]
	rise := to - from - q.stall
	noise := 2 * t.spread / float32(math.Sqrt(float64(len(q.waits)/3)))
	isRising := from < t.medians[1] && t.medians[1] < to && rise > 0.02*t.elapsed
	isClear := to >= 1.5*from && rise > noise || rise > 1.5*t.spread
	return isRising && isClear && (rise > q.bunching() || q.rateWhileBusy(served) < q.rate)
}

// bunching returns the longest that these arrivals would take at a server that can only just keep up.
func (q queue) bunching() (longest float32) {
	var free float64
	for _, w := range q.waits {
		free = max(free, float64(w.due)) + 1/float64(q.rate)
		longest = max(longest, float32(free)-w.due)
	}
	return longest
}

// rateWhileBusy returns how many of the later half were served a second, over the time in which any was waiting.
func (q queue) rateWhileBusy(served measure) float32 {
	later := slices.Clone(q.waits[len(q.waits)/2:])
	servedAt := func(w wait) float32 { return w.due + served(w) }
	slices.SortFunc(later, func(a, b wait) int { return cmp.Compare(servedAt(a), servedAt(b)) })
	var busy float32
	for i, w := range later[1:] {
		busy += servedAt(w) - max(servedAt(later[i]), w.due)
	}
	return float32(len(later)-1) / busy
}
