package load

import (
	"math"
	"time"
)

// Random gaps add up to a random rate: a level labelled 8/s might offer 6/s, and one with
// bursts might offer half or double. So the gaps are stretched, a block at a time, until
// each block offers exactly the rate. A job with several turns takes as many shares of it.

// largestBlock bounds the requests in a block, which is worked out while the load runs.
const largestBlock = 4096

// arrivals are the times of an open loop's jobs.
type arrivals struct {
	rate float64
	// random has gaps with a mean of one second, and turns counts a job's requests.
	random   Times
	turns    func(index int) int
	perBlock float64

	// times holds the latest block, in seconds. It begins with job first.
	times []float64
	first int
	// blocks and requests count those up to the end of that block.
	blocks, requests int
}

// exactArrivals returns times at which each span of so many requests has exactly the rate.
func exactArrivals(rate, requests float64, random Times, turns func(index int) int) Times {
	perBlock := max(requests/math.Ceil(requests/largestBlock), 1)
	a := &arrivals{rate: rate, random: random, turns: turns, perBlock: perBlock}
	return a.at
}

func (a *arrivals) at(index int) (time.Duration, bool) {
	if index < a.first {
		*a = arrivals{rate: a.rate, random: a.random, turns: a.turns, perBlock: a.perBlock}
	}
	for index >= a.first+len(a.times) {
		a.nextBlock()
	}
	nanoseconds := math.Round(a.times[index-a.first] * float64(time.Second))
	return time.Duration(nanoseconds), nanoseconds < math.MaxInt64/2
}

func (a *arrivals) nextBlock() {
	a.first += len(a.times)
	a.times = a.times[:0]
	a.blocks++
	before := a.requests
	goal := max(int(math.Round(float64(a.blocks)*a.perBlock)), before+1)
	length := 0.0
	for index := a.first; a.requests < goal; index++ {
		turns := a.turns(index)
		a.times = append(a.times, length)
		length += gapAfter(a.random, index) * float64(turns)
		a.requests += turns
	}
	stretch := float64(a.requests-before) / length
	for i, offset := range a.times {
		a.times[i] = (float64(before) + offset*stretch) / a.rate
	}
}

// gapAfter returns seconds, and never none, since a block of no length cannot be stretched.
func gapAfter(random Times, index int) float64 {
	from, _ := random(index)
	to, _ := random(index + 1)
	return max(to-from, time.Nanosecond).Seconds()
}
