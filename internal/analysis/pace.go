package analysis

import (
	"cmp"
	"math"
	"slices"
	"time"

	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// paceStats holds when the attempted, measured requests were due and sent.
type paceStats struct {
	n                   int
	firstDue, lastDue   time.Duration
	firstSent, lastSent time.Duration
	queued              int
	points              []point // of the successes
	backlog             Backlog
}

// A point is one request, in seconds. The waits count from when it was due.
type point struct{ due, ttft, firstWait, lastWait float32 }

func (s *paceStats) add(r *metrics.Record) {
	if s.n++; s.n == 1 {
		s.firstDue, s.lastDue, s.firstSent = r.Due, r.Due, math.MaxInt64
	}
	s.firstDue, s.lastDue = min(s.firstDue, r.Due), max(s.lastDue, r.Due)
	if r.Turn == nil || *r.Turn == 0 {
		s.firstSent, s.lastSent = min(s.firstSent, r.Sent), max(s.lastSent, r.Sent)
	}
	if r.Queue > 0 {
		s.queued++
	}
	if first, ok := r.TTFT(); ok && r.Status == metrics.OK {
		last, _ := r.E2E()
		seconds := func(d time.Duration) float32 { return float32(d.Seconds()) }
		s.points = append(s.points, point{seconds(r.Due), seconds(first), seconds(r.Lag() + first), seconds(r.Lag() + last)})
	}
}

// TTFTs returns the level's TTFTs in milliseconds, sorted.
func (l *Level) TTFTs() []float32 {
	values := make([]float32, 0, l.Requests.OK)
	for _, c := range l.Cells {
		for _, p := range c.pace.points {
			values = append(values, 1000*p.ttft)
		}
	}
	slices.Sort(values)
	return values
}

// growth reports whether a wait rises through a cell: from its first third to
// its second to its last, by half in all, and by at least 2% of the time passed.
// A server that takes 2% less than it is offered does that.
func growth(points []point, wait func(point) float32) (from, to float32, growing bool) {
	third := len(points) / 3
	var medians, times [3]float32
	waits := make([]float32, third)
	for i := range medians {
		part := points[i*third : (i+1)*third]
		for j, p := range part {
			waits[j] = wait(p)
		}
		slices.Sort(waits)
		medians[i], times[i] = waits[third/2], part[third/2].due
	}
	from, to = medians[0], medians[2]
	return from, to, from < medians[1] && medians[1] < to && to >= 1.5*from && to-from > 0.02*(times[2]-times[0])
}

func (c *Cell) judgePace() {
	if c.Requests.OK == 0 {
		return
	}
	switch c.load.Mode {
	case scenario.ClosedLoop:
		c.judgeClosedLoop()
	case scenario.WaveMode:
		if skew := c.pace.lastSent - c.pace.firstSent; skew > lateLimit && units.ToMillis(skew) > c.TTFT.P50/20 {
			c.doubts.warn(StartSkew, "the wave took %s to send, against a median TTFT of %s, so it was not simultaneous; %s", units.Time(skew), units.Millis(c.TTFT.P50), moreClient)
		}
	case scenario.OpenLoop, scenario.Replay:
		c.judgeOpenLoop()
	}
	if c.timed() && c.E2E.P50 > 1000*c.WindowSeconds/2 {
		c.doubts.warn(ShortWindow, "the window of %s is short beside requests of %s, so requests/s is coarse; raise --duration", units.Millis(1000*c.WindowSeconds), units.Millis(c.E2E.P50))
	}
}

func (c *Cell) judgeClosedLoop() {
	const remedy = "raise --requests or use --duration"
	asked, d := c.load.Concurrency, &c.doubts
	if c.MeanConcurrency == nil {
		return
	}
	mean := units.Round(*c.MeanConcurrency)
	requests := units.Plural(c.pace.n, "request")
	// A slot is rightly empty while its user thinks.
	full := *c.MeanConcurrency >= 0.85*float64(asked) || c.settings.ThinkTime > 0
	switch {
	case c.timed() && full:
	case c.timed():
		d.warn(LowConcurrency, "a mean of %s requests were in flight, not %d; the rest were connecting or waiting for the client (see lag)", mean, asked)
	case !full && c.pace.n < asked:
		d.warn(LowConcurrency, "%s cannot fill %d slots (a mean of %s were in flight); raise --requests", requests, asked, mean)
	case asked > 1 && c.pace.n < 2*asked:
		d.warn(RampDrain, "%s over %d slots is one burst and its drain, not a steady state; %s", requests, asked, remedy)
	case !c.tally.Steady():
		d.warn(RampDrain, "%s over %d slots are too few to show a steady rate, so throughput and goodput are rough; %s", requests, asked, remedy)
	case !full:
		d.warn(RampDrain, "a mean of %s requests were in flight, not %d, so some latencies are those of a lighter load, in the ramp and the drain; %s", mean, asked, remedy)
	}
}

func (c *Cell) judgeOpenLoop() {
	s, d := &c.pace, &c.doubts
	if s.queued > 0 {
		d.warn(Queued, "%d of %d requests waited under --max-concurrency; that wait is lag, and counts against the SLO but not in TTFT", s.queued, s.n)
	}
	if c.load.Mode == scenario.Replay {
		return
	}
	const fewest = 15
	slices.SortFunc(s.points, func(a, b point) int { return cmp.Compare(a.due, b.due) })
	for _, wait := range []func(point) float32{func(p point) float32 { return p.firstWait }, func(p point) float32 { return p.lastWait }} {
		if len(s.points) < fewest {
			break
		}
		s.backlog = Steady
		if from, to, growing := growth(s.points, wait); growing {
			s.backlog = Growing
			d.warn(GrowingBacklog, "the backlog kept growing (a request's wait rose from %s to %s), so the server cannot sustain this rate and latencies depend on the level's length",
				units.Millis(1000*float64(from)), units.Millis(1000*float64(to)))
			return
		}
	}
	if warmup := c.window.Start - c.began; c.timed() && units.ToMillis(warmup) < c.E2E.P50/2 && c.E2E.P50 > 1000*c.WindowSeconds/20 {
		d.warn(ShortWarmup, "the warm-up of %s was shorter than a request (%s), so the window opens on an idle server; raise --warmup", units.Time(warmup), units.Millis(c.E2E.P50))
	} else if ramp := c.WindowSeconds - (s.lastDue - s.firstDue).Seconds(); !c.timed() && ramp > 0.15*c.WindowSeconds {
		d.warn(RampDrain, "requests were due in only %s of the window, so draining lowers the throughput; raise --requests or use --duration", units.Percent(1-ramp/c.WindowSeconds))
	}
}

func (l *Level) addPace() {
	var due int
	var span, skew time.Duration
	for _, c := range l.Cells {
		if l.Backlog != Growing {
			l.Backlog = cmp.Or(c.pace.backlog, l.Backlog)
		}
		skew = max(skew, c.pace.lastSent-c.pace.firstSent)
		if c.timed() {
			due, span = due+c.pace.n, span+c.window.End-c.window.Start
		} else {
			due, span = due+max(c.pace.n-1, 0), span+c.pace.lastDue-c.pace.firstDue
		}
	}
	switch l.Mode {
	case scenario.WaveMode:
		l.StartSkew = new(units.ToMillis(skew))
	case scenario.OpenLoop, scenario.Replay:
		l.OfferedRate = ratio(due, span.Seconds())
	case scenario.ClosedLoop:
	}
}
