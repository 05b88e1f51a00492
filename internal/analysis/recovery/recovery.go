// Package recovery finds the spikes of a staged level, and how long the server took to get over each.
//
// It goes by single requests and not by windows of time, so its resolution is the gap between two of them.
// A request is slow if it failed, or if it is outside the SLO and unlike those before the spike. The trouble
// ends where a running count of the slow ones, less the share that is allowed, has its peak. A stray slow
// request does not move that peak, and nor does a stray fast one.
package recovery

import (
	"cmp"
	"slices"
	"time"

	"loadgen/internal/scenario"
)

// A Request is a measured one that ran its course. Due and End count from the start of the first stage.
type Request struct {
	Due, End time.Duration
	// Wait runs from when it was due to its first token, and PerToken is its TPOT, or 0.
	Wait, PerToken time.Duration
	// MetSLO is false if there is no SLO.
	Failed, MetSLO bool
}

// A Goal is what the SLO asks for.
type Goal struct {
	// HasSLO is false if there is none, and Attainment is the share of requests that have to meet it.
	HasSLO     bool
	Attainment float64
}

// A Result is the recovery from one spike.
type Result struct {
	Spike
	// Time counts from the spike's end. AtLeast is set if the level ended, or the next spike began, first.
	Time    time.Duration
	AtLeast bool
	// UnseenIn names the class that makes Time a lower bound, if the level as a whole was seen to recover.
	UnseenIn string
	// Unknown says why there is no Time, or is "".
	Unknown string
}

// fewest is how many requests it takes to show how the server is doing.
const fewest = 5

// Measure returns a Result for each spike. It sorts the requests.
func Measure(stages scenario.Stages, requests []Request, goal Goal) (results []Result) {
	slices.SortFunc(requests, func(a, b Request) int { return cmp.Compare(a.Due, b.Due) })
	spikes := Spikes(stages)
	var usual baseline
	// settled is when the last spike was over for good.
	var settled time.Duration
	for i, spike := range spikes {
		start, end := stages[:spike.First].Length(), stages[:spike.Last+1].Length()
		until := stages.Length()
		if i+1 < len(spikes) {
			until = stages[:spikes[i+1].First].Length()
		}
		before := between(requests, max(stages[:max(spike.First-1, 0)].Length(), settled), start)
		own, whyNone := newBaseline(before)
		// A spike that follows hard on another is held to that one's baseline.
		if own.exists() {
			usual = own
		}
		a := aftermath{
			baseline: usual, goal: goal, end: end,
			during: between(requests, start, end), after: between(requests, end, until),
		}
		result := Result{Unknown: whyNone + ", and there is no --slo to go by"}
		if usual.exists() || goal.HasSLO {
			result = a.measure(spike.calmUntil(stages))
		}
		result.Spike = spike
		results = append(results, result)
		settled = end + result.Time
		if result.AtLeast {
			settled = until
		}
	}
	return results
}

// between returns the requests that were due in a span of time.
func between(requests []Request, from, to time.Duration) []Request {
	return requests[dueBefore(requests, min(from, to)):dueBefore(requests, to)]
}

func dueBefore(requests []Request, t time.Duration) int {
	n, _ := slices.BinarySearchFunc(requests, t, func(r Request, t time.Duration) int { return cmp.Compare(r.Due, t) })
	return n
}

// An aftermath is the requests around the end of one spike.
type aftermath struct {
	baseline
	goal          Goal
	end           time.Duration
	during, after []Request
}

// measure watches all of the calm after the spike. It looks further only for as long as the trouble lasts,
// since what a higher rate does to a server that has recovered is not the spike's doing.
func (a aftermath) measure(calmUntil time.Duration) Result {
	watched := max(dueBefore(a.after, calmUntil), 4*fewest)
	for ; ; watched *= 2 {
		requests := a.after[:min(watched, len(a.after))]
		t := a.troubleIn(requests)
		switch {
		case t.isOver(len(requests)):
			return Result{Time: a.timeOf(t)}
		case watched < len(a.after):
		case t.end == 0:
			return Result{Unknown: "too few requests came after it"}
		default:
			return Result{Time: requests[t.end-1].Due - a.end, AtLeast: true}
		}
	}
}

// timeOf returns how long after the spike the first good request was due. If every slow
// one was through before that, as they may be in a pause, it goes by the last of those.
func (a aftermath) timeOf(t trouble) time.Duration {
	cleared := a.end
	for _, r := range slices.Concat(a.during, a.after[:t.end]) {
		if a.isSlow(r) {
			cleared = max(cleared, a.clearedAt(r))
		}
	}
	return min(cleared, a.after[t.end].Due) - a.end
}

// troubleIn returns the latest of three: the requests at the start, most of which were
// slow; a later run of very slow ones; and a run with more failures than before.
func (a aftermath) troubleIn(requests []Request) trouble {
	const most = 0.5
	n := float64(len(requests))
	leading := leadingTrouble(requests, a.isSlow, most)
	latest := leading
	for _, later := range []trouble{
		a.relapse(requests[leading.end:], a.forRelapse(a.during).isSlow, max(8, n/20)),
		a.relapse(requests[leading.end:], hasFailed, max(3.5, n/100)),
	} {
		later.start += leading.end
		later.end += leading.end
		if later.end > latest.end {
			latest = later
		}
	}
	return latest
}

// relapse returns the last trouble whose excess is at least the given one, and twice any in the baseline.
func (a aftermath) relapse(requests []Request, isBad func(Request) bool, least float64) (last trouble) {
	var allowed float64
	if a.exists() {
		// The one more allows for a baseline that had none by luck.
		allowed = 0.02 + 1.5*float64(count(a.requests, isBad)+1)/float64(len(a.requests)+2)
	}
	if a.goal.HasSLO {
		allowed = max(allowed, 1-a.goal.Attainment)
	}
	for _, t := range troubles(a.requests, isBad, allowed) {
		least = max(least, 2*t.excess)
	}
	for _, t := range troubles(requests, isBad, allowed) {
		if t.excess >= least {
			last = t
		}
	}
	return last
}

func count(requests []Request, isBad func(Request) bool) (n int) {
	for _, r := range requests {
		if isBad(r) {
			n++
		}
	}
	return n
}
