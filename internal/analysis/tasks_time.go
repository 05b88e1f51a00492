package analysis

import (
	"cmp"
	"math"
	"slices"
	"time"

	"loadgen/internal/support/units"
)

// A level's end cuts off long tasks more often than short ones, so the tasks that finished are too quick a
// sample. The Kaplan–Meier estimate corrects that: a task that was cut off hands its weight on, in equal
// parts, to all that were seen to last longer. A task that failed is treated alike.

// TaskTime is the distribution of the time of a whole task, in milliseconds. A statistic is nil if the
// level was too short to show it.
type TaskTime struct {
	Mean *float64 `json:"mean"`
	P50  *float64 `json:"p50"`
	P90  *float64 `json:"p90"`
	P99  *float64 `json:"p99"`
}

// An observation is how long a task of so many requests was seen to run.
type observation struct {
	took time.Duration
	size int
	// isWhole is false if it would have taken longer.
	isWhole bool
}

// A weighted is a whole task, with the share of all tasks that it stands for.
type weighted struct {
	observation
	share float64
}

// estimateTaskTime sorts the observations.
func estimateTaskTime(all []observation) TaskTime {
	slices.SortStableFunc(all, func(a, b observation) int { return cmp.Compare(a.took, b.took) })
	whole := weigh(all)
	return TaskTime{
		Mean: weightedMean(whole, all),
		P50:  weightedPercentile(whole, 0.5),
		P90:  weightedPercentile(whole, 0.9),
		P99:  weightedPercentile(whole, 0.99),
	}
}

// weigh returns the whole tasks from the quickest on, for as long as each stands for only a few.
func weigh(sorted []observation) (whole []weighted) {
	const mostEach = 3
	left := 1.0
	for i, o := range sorted {
		share := left / float64(len(sorted)-i)
		if share*float64(len(sorted)) > mostEach {
			break
		}
		if o.isWhole {
			whole = append(whole, weighted{o, share})
			left -= share
		}
	}
	return whole
}

// weightedPercentile is the nearest rank if no task was cut off.
func weightedPercentile(whole []weighted, share float64) *float64 {
	const rounding = 1e-9
	for _, w := range whole {
		share -= w.share
		if share <= rounding {
			return new(units.ToMillis(w.took))
		}
	}
	return nil
}

// weightedMean returns nil if the tasks that nothing stands for could move the mean.
func weightedMean(whole []weighted, sorted []observation) *float64 {
	const tolerance = 0.05
	var covered, took, size, trueSize float64
	for _, w := range whole {
		covered += w.share
		took += w.share * units.ToMillis(w.took)
		size += w.share * float64(w.size)
	}
	if covered == 0 {
		return nil
	}
	// The size of a task is known even if it was cut off, and shows whether the whole ones are like the rest.
	for _, o := range sorted {
		trueSize += float64(o.size) / float64(len(sorted))
	}
	unseen := (1 - covered) * units.ToMillis(sorted[len(sorted)-1].took)
	if unseen > tolerance*took || math.Abs(size/covered/trueSize-1) > tolerance {
		return nil
	}
	return new(took / covered)
}
