package rundir

import (
	"cmp"
	"slices"
	"time"
)

// Energy is what the GPUs of all exporters drew, together, during a cell.
type Energy struct {
	// GPUs counts those in Series. UnreadGPUs were shown, but blank or without two readings that differ.
	GPUs       int `json:"gpus"`
	UnreadGPUs int `json:"unread_gpus,omitempty"`
	// SilentExporters showed GPUs before the cell, and none during it.
	SilentExporters int `json:"silent_exporters,omitempty"`
	// Refresh is the time between the slowest exporter's new readings, or 0 if that did not show.
	Refresh time.Duration `json:"refresh_ns"`
	// Blur is how far off the time between two readings of a counter may be.
	Blur time.Duration `json:"blur_ns,omitempty"`
	// FromPower is set if any GPU's energy was worked out from its power.
	FromPower bool `json:"from_power,omitempty"`
	// WasReset is set if a counter went back, and its mean power stands for that moment.
	WasReset bool `json:"was_reset,omitempty"`
	// Series covers only the time that is known of every GPU.
	Series EnergySeries `json:"series,omitempty"`
}

// An EnergyReading is the energy drawn since the first reading, at a time counted from when watching began.
type EnergyReading struct {
	At     time.Duration `json:"at_ns"`
	Joules float64       `json:"joules"`
}

// An EnergySeries is some readings, in the order of their times.
type EnergySeries []EnergyReading

// JoulesAt interpolates between the readings, of which there must be one. Outside them it gives the nearest.
func (s EnergySeries) JoulesAt(at time.Duration) float64 {
	next, _ := slices.BinarySearchFunc(s, at, func(r EnergyReading, at time.Duration) int {
		return cmp.Compare(r.At, at)
	})
	if next == 0 || next == len(s) {
		return s[min(next, len(s)-1)].Joules
	}
	from, to := s[next-1], s[next]
	return from.Joules + (to.Joules-from.Joules)*float64(at-from.At)/float64(to.At-from.At)
}
