package analysis

import (
	"math"
	"time"

	"loadgen/internal/analysis/overtime"
	"loadgen/pkg/metrics"
)

// The most windows that a level's figures over time have.
const (
	mostWindows       = 48
	mostStagedWindows = 128
)

// addOverTime starts the log with the first record, since the cell's window is known by then.
func (c *Cell) addOverTime(r *metrics.Record) {
	if c.overTime == nil {
		most := mostWindows
		if c.whole.traits.Staged {
			most = mostStagedWindows
		}
		c.overTime = overtime.NewLog(c.whole.window, c.whole.began, most)
	}
	c.overTime.Add(r)
}

// poolOverTime leaves out unfinished repeats if any has finished, since their stuck requests may have no record.
func poolOverTime(cells []*Cell) *overtime.Series {
	var finished, unfinished []*overtime.Log
	for _, c := range cells {
		switch {
		case c.overTime == nil:
		case c.Complete:
			finished = append(finished, c.overTime)
		default:
			unfinished = append(unfinished, c.overTime)
		}
	}
	widest := time.Duration(math.MaxInt64)
	for _, stage := range cells[0].whole.level.Schedule() {
		widest = min(widest, stage.Length/2)
	}
	if len(finished) == 0 {
		return overtime.Pool(unfinished, widest)
	}
	return overtime.Pool(finished, widest)
}
