package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"loadgen/pkg/metrics"
)

// A Spread is a level's independent measurements: its rounds if it has several, and otherwise its repeats.
type Spread []*Stats

// Spread pools each round or repeat afresh, so keep it if several figures are asked of it.
func (l *Level) Spread() Spread {
	if len(l.Cells) < 2 {
		return nil
	}
	return l.Units(l.Cells[0].Round != l.Cells[len(l.Cells)-1].Round)
}

// Interval returns Student's 95% interval of a figure, in the figure's unit. It is taken on logarithms, as a
// comparison's is, unless a measurement is zero. It is nil unless there are two measurements and all have the figure.
func (s Spread) Interval(f *Figure) *metrics.Interval {
	var values, logs []float64
	for _, unit := range s {
		v, exists := f.Of(unit)
		if !exists {
			return nil
		}
		values = append(values, v)
		logs = append(logs, math.Log(v))
	}
	if len(values) < 2 {
		return nil
	}
	var low, high float64
	if slices.Min(values) > 0 {
		low, high = intervalOfMean(logs)
		low, high = math.Exp(low), math.Exp(high)
	} else {
		low, high = intervalOfMean(values)
	}
	if f.Unit == Share {
		high = min(high, 1)
	}
	return &metrics.Interval{Low: max(low, 0), High: high}
}

func intervalOfMean(values []float64) (low, high float64) {
	mean, deviation := stat.MeanStdDev(values, nil)
	n := float64(len(values))
	margin := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * stat.StdErr(deviation, n)
	return mean - margin, mean + margin
}
