//go:build linux

package main

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// noFigure stands in a table for a figure that could not be measured.
const noFigure = "-"

func median(format string, values []float64) string {
	if len(values) == 0 {
		return noFigure
	}
	sorted := slices.Sorted(slices.Values(values))
	return fmt.Sprintf(format, sorted[len(sorted)/2])
}

// percentile formats the nearest-rank percentile in milliseconds. It sorts the values.
func percentile(values []time.Duration, share float64) string {
	if len(values) == 0 {
		return noFigure
	}
	slices.Sort(values)
	rank := max(int(math.Ceil(share*float64(len(values)))), 1)
	return millis(values[rank-1])
}

func p50AndP99(values []time.Duration) string {
	if len(values) == 0 {
		return noFigure
	}
	return percentile(values, 0.5) + " / " + percentile(values, 0.99)
}

// millis formats milliseconds to three significant digits, but with at most three decimals.
func millis(d time.Duration) string {
	ms := float64(d) / float64(time.Millisecond)
	magnitude := int(math.Floor(math.Log10(max(ms, 1e-3))))
	decimals := min(max(2-magnitude, 0), 3)
	return fmt.Sprintf("%.*f", decimals, ms)
}

func megabytes(bytes int) float64 { return float64(bytes) / 1e6 }
