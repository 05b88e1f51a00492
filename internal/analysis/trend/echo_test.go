package trend

import (
	"testing"

	"loadgen/internal/analysis"
)

func TestAMultipleOfAnotherSeriesIsAnEcho(t *testing.T) {
	series := func(figure *analysis.Figure, usual, newest float64) *Series {
		s := newSeries("level", figure, usualFloor)
		for range 10 {
			s.Values = append(s.Values, &usual)
		}
		s.Values = append(s.Values, &newest)
		s.replies = make([]replies, len(s.Values))
		return s
	}
	total := series(analysis.TotalRate, 900, 450)
	// Half of the GPUs were taken away, and each does as much as before.
	perGPU := series(analysis.OutputRatePerGPU, 10, 10)
	judge([]*Series{series(analysis.Throughput, 100, 50), total, perGPU})
	if !total.Echo || !total.Regressed || perGPU.Echo || perGPU.Regressed {
		t.Errorf("total is %+v, and per GPU is %+v", total, perGPU)
	}
}
