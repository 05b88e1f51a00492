package load

import (
	"math"
	"sort"

	"loadgen/internal/scenario"
	"loadgen/internal/support/lengths"
)

// usualTurns is mostTurns, or the mean where turns are drawn. The longest draw is too rare to size a level by.
func (traffic Traffic) usualTurns(t *scenario.Target) int {
	if !t.TurnCounts.Varies() {
		return traffic.mostTurns(t)
	}
	return min(int(math.Ceil(t.TurnCounts.Mean())), traffic.mostTurns(t))
}

// SettlingTurns returns for how many turns conversations that start from their beginning must have run
// until the load lacks hardly any of its later turns.
func (traffic Traffic) SettlingTurns(t *scenario.Target) int {
	most := traffic.mostTurns(t)
	if !t.TurnCounts.Varies() {
		return most
	}
	const hardlyAny = 0.03
	counts := lengths.Typical(t.TurnCounts.Quantile)
	requestsAfter := func(turns int) (requests float64) {
		for _, count := range counts {
			requests += float64(max(min(count, most)-turns, 0))
		}
		return requests
	}
	return sort.Search(most, func(turns int) bool { return requestsAfter(turns) <= hardlyAny*requestsAfter(0) })
}
