package collect

import (
	"maps"
	"math"
	"slices"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/support/thin"
)

// An exporter shows the same reading until it next refreshes, which for DCGM's is
// after 30 s. So a reading belongs to the moment at which it first showed.

// A point is a GPU's joules or watts at a moment.
type point struct {
	at    time.Duration
	value float64
}

// An energyCurve is the energy that one GPU had drawn at some moments. It has none if that is unknown.
type energyCurve struct {
	rundir.EnergySeries
	// refresh is 0 if it did not show, and blur is how far off the moment of a refresh may be.
	refresh, blur time.Duration
	fromPower     bool
	wasReset      bool
}

// addCurves adds the GPUs of one exporter that no other has given. It reports whether the exporter showed any.
func addCurves(curves map[string]*energyCurve, times []time.Duration, scrapes []gpuScrape) bool {
	joules, watts := map[string][]point{}, map[string][]point{}
	shown := map[string]bool{}
	add := func(to map[string][]point, at time.Duration, readings map[string]float64) {
		for id, value := range readings {
			shown[id] = true
			if value > 0 {
				to[id] = append(to[id], point{at, value})
			}
		}
	}
	for i, s := range scrapes {
		add(joules, times[i], s.joules)
		add(watts, times[i], s.watts)
	}
	for id := range shown {
		if known := curves[id]; known != nil && len(known.EnergySeries) > 0 {
			continue
		}
		curves[id] = counterCurve(joules[id])
		if (len(curves[id].EnergySeries) == 0 || curves[id].wasReset) && len(watts[id]) > 1 {
			curves[id] = powerCurve(watts[id])
		}
	}
	return len(shown) > 0
}

// refreshes returns the readings that were new, each at its likeliest moment, and how far off that may be.
func refreshes(readings []point) (fresh []point, blur time.Duration) {
	const fewest = 3
	spacing := medianGap(readings)
	changes := 0
	for i := 1; i < len(readings); i++ {
		before, now := readings[i-1], readings[i]
		if now.value == before.value {
			continue
		}
		changes++
		// After some failed scrapes, there is no telling when it changed.
		if now.at-before.at <= 3*spacing {
			fresh = append(fresh, point{(before.at + now.at) / 2, now.value})
		}
	}
	// The last scrape may follow the one before it too closely to show a change.
	if changes >= fewest && changes >= len(readings)-2 {
		return readings[:changes+1], 0 // the exporter reads the GPU when it is scraped
	}
	return fresh, spacing
}

// medianGap returns the usual time between some points, or 0 if there is only one.
func medianGap(points []point) time.Duration {
	var gaps []time.Duration
	for i := 1; i < len(points); i++ {
		gaps = append(gaps, points[i].at-points[i-1].at)
	}
	if len(gaps) == 0 {
		return 0
	}
	slices.Sort(gaps)
	return gaps[len(gaps)/2]
}

// counterCurve follows a cumulative counter. Across a reset, it takes the mean power of the rest.
func counterCurve(readings []point) *energyCurve {
	fresh, blur := refreshes(readings)
	c := &energyCurve{refresh: medianGap(fresh), blur: blur}
	var joules, seconds float64
	for i := 1; i < len(fresh); i++ {
		if rise := fresh[i].value - fresh[i-1].value; rise >= 0 {
			joules += rise
			seconds += (fresh[i].at - fresh[i-1].at).Seconds()
		}
	}
	if joules == 0 {
		return c
	}
	c.accumulate(fresh, func(from, to point) float64 {
		if to.value >= from.value {
			return to.value - from.value
		}
		c.wasReset = true
		return joules / seconds * (to.at - from.at).Seconds()
	})
	return c
}

// powerCurve adds up a gauge of power by trapezoids.
func powerCurve(readings []point) *energyCurve {
	const fewest = 3
	c := &energyCurve{fromPower: true}
	corners := readings
	// With fewer changes, a steady gauge cannot be told from a stale one, and the scrapes are all there is.
	if fresh, _ := refreshes(readings); len(fresh) >= fewest {
		c.refresh = medianGap(fresh)
		corners = withPlateaus(readings, fresh, c.refresh)
	}
	c.accumulate(corners, func(from, to point) float64 {
		return (from.value + to.value) / 2 * (to.at - from.at).Seconds()
	})
	return c
}

// withPlateaus adds the refreshes that gave the same reading again, and so did not show.
func withPlateaus(readings, fresh []point, refresh time.Duration) (corners []point) {
	first, last := readings[0], readings[len(readings)-1]
	if fresh[0].at-first.at > refresh*3/2 {
		corners = append(corners, first)
	}
	for _, next := range fresh {
		if n := len(corners); n > 0 && next.at-corners[n-1].at > refresh*3/2 {
			corners = append(corners, point{next.at - refresh, corners[n-1].value})
		}
		corners = append(corners, next)
	}
	if last.at > corners[len(corners)-1].at {
		corners = append(corners, last)
	}
	return corners
}

// accumulate fills in the curve, given the joules between two neighbouring points.
func (c *energyCurve) accumulate(points []point, between func(from, to point) float64) {
	total := 0.0
	for i, p := range points {
		if i > 0 {
			total += between(points[i-1], p)
		}
		c.EnergySeries = append(c.EnergySeries, rundir.EnergyReading{At: p.at, Joules: total})
	}
}

// sumCurves adds up the GPUs over the time that is known of them all.
func sumCurves(byGPU map[string]*energyCurve) *rundir.Energy {
	e := new(rundir.Energy)
	var curves []*energyCurve
	var moments []time.Duration
	from, to := time.Duration(0), time.Duration(math.MaxInt64)
	for _, id := range slices.Sorted(maps.Keys(byGPU)) {
		c := byGPU[id]
		if len(c.EnergySeries) == 0 {
			e.UnreadGPUs++
			continue
		}
		curves = append(curves, c)
		e.GPUs++
		e.Refresh = max(e.Refresh, c.refresh)
		e.Blur = max(e.Blur, c.blur)
		e.FromPower = e.FromPower || c.fromPower
		e.WasReset = e.WasReset || c.wasReset
		from = max(from, c.EnergySeries[0].At)
		to = min(to, c.EnergySeries[len(c.EnergySeries)-1].At)
		for _, reading := range c.EnergySeries {
			moments = append(moments, reading.At)
		}
	}
	moments = slices.DeleteFunc(moments, func(at time.Duration) bool { return at < from || at > to })
	slices.Sort(moments)
	for _, at := range thin.Evenly(slices.Compact(moments), maxPoints) {
		joules := 0.0
		for _, c := range curves {
			joules += c.JoulesAt(at) - c.JoulesAt(from)
		}
		e.Series = append(e.Series, rundir.EnergyReading{At: at, Joules: math.Round(joules*1e3) / 1e3})
	}
	return e
}
