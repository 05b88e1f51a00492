package collect

import "time"

// localDeviceInterval is the time between readings of this machine's devices.
const localDeviceInterval = 50 * time.Millisecond

// A Device is what the named block devices read, together, during a cell.
type Device struct {
	Names     []string `json:"names"`
	ReadBytes float64  `json:"read_bytes"`
	// Peak is the most bytes per second over any span of a second, or over the
	// whole busy window if that is shorter.
	Peak float64 `json:"peak_bytes_per_s"`
	// Busy is the time in which they read at a twentieth of their fastest or
	// more, and BusyBytes what they read in it.
	Busy      time.Duration `json:"busy_ns"`
	BusyBytes float64       `json:"busy_bytes"`
	Series    []Reading     `json:"series"`
}

// A Reading is the bytes read by a time, both counted from when watching began.
type Reading struct {
	At    time.Duration `json:"at_ns"`
	Bytes float64       `json:"bytes"`
}

// newDevice takes two or more readings of a counter.
func newDevice(names []string, times []time.Duration, counts []float64) *Device {
	d := &Device{Names: names, ReadBytes: max(counts[len(counts)-1]-counts[0], 0)}
	rate := func(from, to int) float64 {
		return (counts[to] - counts[from]) / max((times[to]-times[from]).Seconds(), 1e-9)
	}
	var fastest float64
	for i := 1; i < len(counts); i++ {
		fastest = max(fastest, rate(i-1, i))
	}
	for i := 1; i < len(counts); i++ {
		if fastest > 0 && rate(i-1, i) >= fastest/20 {
			d.Busy += times[i] - times[i-1]
			d.BusyBytes += counts[i] - counts[i-1]
		}
	}
	// One interval alone would show a burst that the sampling made.
	span := min(time.Second, d.Busy)
	for from, to := 0, 1; to < len(counts) && span > 0; to++ {
		for from+1 < to && times[to]-times[from+1] >= span {
			from++
		}
		if times[to]-times[from] >= span {
			d.Peak = max(d.Peak, rate(from, to))
		}
	}
	if d.Busy > 0 {
		d.Peak = max(d.Peak, d.BusyBytes/d.Busy.Seconds())
	}
	for _, i := range spread(len(counts)) {
		d.Series = append(d.Series, Reading{times[i], counts[i] - counts[0]})
	}
	return d
}
