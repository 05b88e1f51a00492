package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/support/units"
)

// CoarseDevice is the warning for readings of a device that do not show for how long it was reading.
const CoarseDevice Code = "coarse_device"

// mostBlur is the share of a busy time that may come of the sampling.
const mostBlur = 0.2

// A sighting is how well some groups' readings showed when a device was reading. The zero value finds no fault.
type sighting struct {
	// isCoarse is set if they give no busy time or rate.
	isCoarse bool
	// mayJump is set for a counter that is not known to rise as the bytes are read.
	mayJump bool
	blur    time.Duration
	// rises, bursts and loads are counted only for a counter on a page.
	rises, bursts, loads int
}

func (s *sighting) add(other sighting) {
	s.isCoarse = s.isCoarse || other.isCoarse
	s.mayJump = s.mayJump || other.mayJump
	s.blur += other.blur
	s.rises += other.rises
	s.bursts += other.bursts
	s.loads += other.loads
}

// isCeiling reports whether the device cannot have read for much longer than it seemed to. A counter on a page must
// not have paused within loads. If it may jump at their ends or at a refresh, it must have been caught in mid-load.
func (s sighting) isCeiling() bool {
	return !s.isCoarse || s.bursts <= s.loads && (!s.mayJump || s.rises > s.loads)
}

// sightingOf judges the readings of a group's device, if it has any.
func sightingOf(g *Group) (s sighting) {
	if g.evidence == nil || g.evidence.Device == nil || g.evidence.Device.Resolution == nil {
		return s
	}
	device := g.evidence.Device
	seen := device.Resolution
	loads := cmp.Or(g.reusing, g.records)
	s.blur = seen.Blur
	if seen.IsRemote {
		s.rises, s.bursts, s.loads = seen.Rises, seen.Bursts, loads
	}
	isBlurred := seen.Blur.Seconds() > mostBlur*device.Busy.Seconds()
	// Brief loads that fall in every reading look like one long read. Those of a wave do begin together.
	mayHidePauses := !g.traits.Simultaneous && device.Busy < 2*seen.Step*time.Duration(loads)
	isSeries := slices.ContainsFunc(device.Counters, func(c rundir.Counter) bool {
		return c.Kind == rundir.MetricCounter
	})
	s.mayJump = isSeries || seen.Lags
	mayCountAtEnds := isSeries && seen.Rises <= loads
	s.isCoarse = isBlurred || mayHidePauses || mayCountAtEnds
	return s
}

// judgeResolution reports whether the readings show for how long the device was reading.
func (d deviceProof) judgeResolution() bool {
	s := sightingOf(d.group)
	if !s.isCoarse {
		return true
	}
	seen := d.device.Resolution
	cause := "its loads are too brief for that, or its counter moves only when one ends or when it is refreshed"
	if s.isCeiling() {
		cause = fmt.Sprintf("its loads are too brief for that, and took %s at most", units.Time(d.device.Busy))
	}
	d.notes.warn(CoarseDevice, "readings of %s every %s do not show how long or how fast it read: %s; "+
		"use longer sessions, a shorter --scrape-interval or a finer counter", d.name, units.Time(seen.Step), cause).
		about(d.name).touching(flaw{basis: onStorageRate, brief: "the device's readings are too coarse"})
	return false
}

// blurredRate is for a lead in a device's rate that the loser's sampling could have made.
func (c Contest) blurredRate(f *Figure, lead float64) string {
	d := c.Loser.Cache.Device
	if f.basis&onStorageRate == 0 || d == nil || lead*(d.busy-d.sighting.blur).Seconds() >= d.busy.Seconds() {
		return ""
	}
	return fmt.Sprintf("the readings of the device of %s are too coarse to show so small a difference", c.LoserName)
}
