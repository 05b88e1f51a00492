// Package overtime gives a level's figures window by window.
//
// A Log takes records in any order and keeps none. Its windows double in width whenever they would be
// too many, so its memory has a bound, and the logs of repeats of any lengths can be laid over each other.
package overtime

import (
	"time"

	"loadgen/pkg/metrics"
)

// narrowest is the width that all others are doubled from. It leads to whole seconds.
const narrowest = time.Second / 512

// A Log is the windows of one measurement.
type Log struct {
	origin time.Duration
	// length is 0 if the records decide it.
	length time.Duration
	most   int

	width   time.Duration
	windows []window
	// firstMeasured is when the first measured request was due, counted from origin, or −1 if there is none.
	firstMeasured time.Duration
}

// A window is what happened in one span of time.
type window struct {
	// due counts the requests that were due in it. Failed and ttft are of those.
	due, failed int
	ttft        histogram
	// tbt has the gaps that began in it.
	tbt histogram
	// ended counts the successes that ended in it, and tokens those that arrived.
	ended  int
	tokens float64
	// inFlight and waiting are in request-seconds.
	inFlight, waiting float64
}

func (w *window) merge(other *window) {
	w.due += other.due
	w.failed += other.failed
	w.ttft.merge(&other.ttft)
	w.tbt.merge(&other.tbt)
	w.ended += other.ended
	w.tokens += other.tokens
	w.inFlight += other.inFlight
	w.waiting += other.waiting
}

// NewLog returns a Log with at most so many windows. It covers a timed window, or else all of a load that began then.
func NewLog(timed metrics.Window, began time.Duration, most int) *Log {
	l := &Log{origin: began, most: most, width: narrowest, firstMeasured: -1}
	if timed.End > timed.Start {
		l.origin = timed.Start
		l.length = timed.End - timed.Start
		l.firstMeasured = 0
		l.reach(l.length - 1)
	}
	return l
}

// reach makes windows up to the one that holds a time.
func (l *Log) reach(t time.Duration) {
	for t/l.width >= time.Duration(l.most) {
		l.windows = pairUp(l.windows)
		l.width *= 2
	}
	for len(l.windows) <= int(t/l.width) {
		l.windows = append(l.windows, window{})
	}
}

// pairUp returns new windows of twice the width.
func pairUp(windows []window) []window {
	wider := make([]window, (len(windows)+1)/2)
	for i := range windows {
		wider[i/2].merge(&windows[i])
	}
	return wider
}

// end returns how far the log covers. After a load that was counted, the rest of its last window was idle.
func (l *Log) end() time.Duration {
	if l.length > 0 {
		return l.length
	}
	return time.Duration(len(l.windows)) * l.width
}

// at returns the window that holds a time, or nil.
func (l *Log) at(t time.Duration) *window {
	if t < 0 || t >= l.end() {
		return nil
	}
	return &l.windows[t/l.width]
}

// Add takes in a record of any phase, and does not keep it.
func (l *Log) Add(r *metrics.Record) {
	due, sent := r.Due-l.origin, r.Sent-l.origin
	last, _ := r.E2E()
	end := sent + max(r.End-r.Linger(), last)
	if l.length == 0 && end >= 0 {
		l.reach(end)
	}
	if r.Phase == metrics.Measure && (l.firstMeasured < 0 || due < l.firstMeasured) {
		l.firstMeasured = max(due, 0)
	}
	answered := end
	if first, hasOutput := r.TTFT(); hasOutput {
		answered = sent + first
	}
	l.spread(sent, end, func(w *window, seconds float64) { w.inFlight += seconds })
	l.spread(due, answered, func(w *window, seconds float64) { w.waiting += seconds })
	hasFailed := r.Status != metrics.OK && r.Status != metrics.Cancelled
	// A warm-up's last requests can be due at the very start of a timed window.
	if w := l.at(due); w != nil && (l.length == 0 || r.Phase == metrics.Measure) {
		w.due++
		if hasFailed {
			w.failed++
		} else if len(r.Chunks) > 0 {
			w.ttft.add(r.Chunks[0])
		}
	}
	if hasFailed {
		return
	}
	l.addChunks(r)
	if w := l.at(sent + last); w != nil && r.Status == metrics.OK {
		w.ended++
	}
}

// spread gives each window the seconds that it has of a span.
func (l *Log) spread(from, to time.Duration, add func(w *window, seconds float64)) {
	to = min(to, l.end())
	for from = max(from, 0); from < to; {
		next := min((from/l.width+1)*l.width, to)
		add(l.at(from), (next - from).Seconds())
		from = next
	}
}

func (l *Log) addChunks(r *metrics.Record) {
	for i, at := range r.Chunks {
		w := l.at(r.Sent - l.origin + at)
		if w == nil {
			continue
		}
		if len(r.ChunkTokens) == len(r.Chunks) {
			w.tokens += float64(r.ChunkTokens[i])
		} else {
			w.tokens += float64(r.OutputTokens) / float64(len(r.Chunks))
		}
		if i+1 < len(r.Chunks) {
			w.tbt.add(r.Chunks[i+1] - at)
		}
	}
}
