package collect

import (
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/support/thin"
)

// A counter is two or more readings of the bytes that some devices have read.
type counter struct {
	times []time.Duration
	bytes []float64
}

// rate returns the bytes per second between two readings.
func (c counter) rate(from, to int) float64 {
	return (c.bytes[to] - c.bytes[from]) / max((c.times[to]-c.times[from]).Seconds(), 1e-9)
}

func (c counter) summarize(names []string) *rundir.Device {
	d := &rundir.Device{Names: names, ReadBytes: max(c.bytes[len(c.bytes)-1]-c.bytes[0], 0)}
	d.Busy, d.BusyBytes = c.busy()
	if d.Busy > 0 {
		// One interval alone would show a burst that the sampling made.
		d.Peak = max(c.peak(min(time.Second, d.Busy)), d.BusyBytes/d.Busy.Seconds())
	}
	readings := make([]rundir.Reading, len(c.bytes))
	for i := range readings {
		readings[i] = rundir.Reading{At: c.times[i], Bytes: c.bytes[i] - c.bytes[0]}
	}
	d.Series = thin.Evenly(readings, maxPoints)
	return d
}

// busy returns the time in which the devices read at a twentieth of their fastest
// or more, and what they read in it.
func (c counter) busy() (span time.Duration, bytes float64) {
	var fastest float64
	for i := 1; i < len(c.bytes); i++ {
		fastest = max(fastest, c.rate(i-1, i))
	}
	for i := 1; i < len(c.bytes); i++ {
		if fastest > 0 && c.rate(i-1, i) >= fastest/20 {
			span += c.times[i] - c.times[i-1]
			bytes += c.bytes[i] - c.bytes[i-1]
		}
	}
	return span, bytes
}

// peak returns the highest rate over any time of at least the given span.
func (c counter) peak(span time.Duration) (highest float64) {
	from := 0
	for to := 1; to < len(c.bytes); to++ {
		for from+1 < to && c.times[to]-c.times[from+1] >= span {
			from++
		}
		if c.times[to]-c.times[from] >= span {
			highest = max(highest, c.rate(from, to))
		}
	}
	return highest
}
