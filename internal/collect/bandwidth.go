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
	// mayBeThrottled is set if short pauses are taken to lie within a load.
	mayBeThrottled bool
}

// rate returns the bytes per second between two readings.
func (c counter) rate(from, to int) float64 {
	return (c.bytes[to] - c.bytes[from]) / max((c.times[to]-c.times[from]).Seconds(), 1e-9)
}

func (c counter) summarize(names []string) *rundir.Device {
	d := &rundir.Device{Names: names, ReadBytes: max(c.bytes[len(c.bytes)-1]-c.bytes[0], 0)}
	var seen rundir.Resolution
	d.Busy, d.BusyBytes, seen = c.busy()
	if d.Busy > 0 {
		d.Resolution = &seen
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
// or more, what they read in it, and how finely that was seen.
func (c counter) busy() (span time.Duration, bytes float64, seen rundir.Resolution) {
	last := len(c.times) - 1
	seen.Step = (c.times[last] - c.times[0]) / time.Duration(last)
	var fastest float64
	for i := 1; i < len(c.bytes); i++ {
		fastest = max(fastest, c.rate(i-1, i))
	}
	lastBusy, burstFrom := 0, 0
	for i := 1; i < len(c.bytes); i++ {
		if fastest == 0 || c.rate(i-1, i) < fastest/20 {
			continue
		}
		from := i - 1
		if lastBusy > 0 && c.isHeldUp(lastBusy, i) {
			from = lastBusy
		}
		seen.Rises++
		if lastBusy == 0 || from > lastBusy {
			seen.Bursts++
			seen.Blur += c.blur(burstFrom, lastBusy)
			burstFrom = from
		}
		span += c.times[i] - c.times[from]
		bytes += c.bytes[i] - c.bytes[from]
		lastBusy = i
	}
	seen.Blur += c.blur(burstFrom, lastBusy)
	return span, bytes, seen
}

// blur returns the time that a burst between two readings may owe to its ends. The rate
// in the middle of a long burst tells for how much of them the devices were reading.
func (c counter) blur(from, to int) time.Duration {
	const leastMiddle = 3
	intervals := to - from
	span := c.times[to] - c.times[from]
	if intervals < leastMiddle+2 || c.rate(from+1, to-1) == 0 {
		return span / time.Duration(max(intervals-1, 1))
	}
	reading := (c.bytes[to] - c.bytes[from]) / c.rate(from+1, to-1)
	return (span - time.Duration(reading*float64(time.Second))).Abs()
}

// isHeldUp reports whether a read was under way in the pause before a reading. Linux's throttle lets
// bytes through every 100 ms, and a slow device counts each request of a megabyte or so only at its
// end. Without those pauses, a disk that is held to 8 MB/s would seem to read at 21.
func (c counter) isHeldUp(lastBusy, now int) bool {
	const (
		withinASlice = 75 * time.Millisecond
		longest      = 500 * time.Millisecond
		// fewRequests is less than the KV of any prompt that is worth loading.
		fewRequests = 8 << 20
	)
	pause := c.times[now-1] - c.times[lastBusy]
	isTrickle := pause <= longest && c.bytes[now]-c.bytes[lastBusy] <= fewRequests
	return c.mayBeThrottled && (pause <= withinASlice || isTrickle)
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
