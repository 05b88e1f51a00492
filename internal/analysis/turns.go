package analysis

import (
	"maps"
	"slices"

	"loadgen/pkg/metrics"
)

// A Turn is the figures of all the n-th requests of conversations, from 0.
type Turn struct {
	Turn          int                   `json:"turn"`
	Requests      metrics.Counts        `json:"requests"`
	TTFT          *metrics.Distribution `json:"ttft_ms"`
	PromptTokens  *float64              `json:"mean_prompt_tokens"`
	CacheHitRatio *float64              `json:"cache_hit_ratio"`
}

// turn returns the group of one turn's requests. The cell's window, health and
// evidence cover all turns, so it has none of them.
func (c *Cell) turn(n int) *Group {
	if c.turns == nil {
		c.turns = map[int]*Group{}
	}
	if c.turns[n] == nil {
		known := conditions{settings: c.whole.settings, found: c.whole.found, level: c.whole.level, isPart: true}
		c.turns[n] = newGroup(known)
	}
	return c.turns[n]
}

func poolTurns(cells []*Cell) (turns []Turn) {
	groups := map[int][]*Group{}
	for _, c := range cells {
		for n, group := range c.turns {
			groups[n] = append(groups[n], group)
		}
	}
	for _, n := range slices.Sorted(maps.Keys(groups)) {
		s := pool(groups[n])
		turn := Turn{Turn: n, Requests: s.Requests, TTFT: s.TTFT, CacheHitRatio: s.CacheHitRatio}
		if s.TotalPromptTokens != nil {
			turn.PromptTokens = ratio(*s.TotalPromptTokens, s.Requests.OK)
		}
		turns = append(turns, turn)
	}
	return turns
}
