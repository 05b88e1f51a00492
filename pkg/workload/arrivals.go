package workload

import (
	"math"
	"time"

	"loadgen/internal/support/corpus"

	"gonum.org/v1/gonum/stat/distuv"
)

// Arrivals returns a [Schedule]'s At for rate jobs a second, the first at once.
// Gaps follow a gamma distribution with the given shape: 1 is a Poisson
// process, less is burstier, and +Inf is constant. Rate and shape must be
// positive. Times are summed in advance, so sleeping error never adds up.
func Arrivals(rate, shape float64, seed uint64) func(index int) (time.Duration, bool) {
	var (
		gaps    distuv.Gamma // with a mean of 1
		reached = math.MaxInt
		sum     float64
	)
	return func(index int) (time.Duration, bool) {
		if !(rate > 0 && shape > 0) {
			return 0, false
		}
		if index < reached {
			gaps = distuv.Gamma{Alpha: shape, Beta: shape, Src: corpus.NewPCG("arrivals", seed)}
			reached = 0
			sum = 0
		}
		if math.IsInf(shape, 1) {
			reached = index
			sum = float64(index)
		}
		for ; reached < index; reached++ {
			sum += gaps.Rand()
		}
		nanoseconds := math.Round(sum / rate * float64(time.Second))
		return time.Duration(nanoseconds), nanoseconds < math.MaxInt64/2
	}
}
