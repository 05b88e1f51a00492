package analysis

import (
	"maps"
	"math/bits"
	"slices"

	"loadgen/pkg/metrics"
)

// A Turn is the figures of all the n-th requests of conversations, from 0.
type Turn struct {
	Turn int `json:"turn"`
	// Last is set if the figures are of a range of turns, from Turn to that one.
	Last          int                   `json:"last_turn,omitempty"`
	Requests      metrics.Counts        `json:"requests"`
	TTFT          *metrics.Distribution `json:"ttft_ms"`
	PromptTokens  *float64              `json:"mean_prompt_tokens"`
	CacheHitRatio *float64              `json:"cache_hit_ratio"`
}

// fewTurns is how many turns are always told apart. It is a power of two.
const fewTurns = 16

// startOfRange returns the first turn of the range that a turn is in. Ranges double: 0, 1, 2-3, 4-7 and so on.
func startOfRange(turn int) int { return 1 << bits.Len(uint(turn)) >> 1 }

// turn returns the group of one turn's requests. The cell's window, health and evidence cover all turns,
// so it has none of them. Where conversations differ in length, late turns are rare, and share groups.
func (c *Cell) turn(n int) *Group {
	if c.turns == nil {
		c.turns = map[int]*Group{}
	}
	key := n
	if settings := c.whole.settings; n >= fewTurns && (settings.TurnCounts.Varies() || n >= settings.Turns) {
		key = startOfRange(n)
	}
	if c.turns[key] == nil {
		known := conditions{settings: c.whole.settings, found: c.whole.found, level: c.whole.level, isPart: true}
		known.isTurn = true
		c.turns[key] = newGroup(known)
	}
	c.turns[key].lastTurn = max(c.turns[key].lastTurn, n)
	return c.turns[key]
}

// TurnRanges returns the level's turns in few enough rows for a table: singly if they are few, and else in ranges.
func (l *Level) TurnRanges() []Turn {
	if len(l.Turns) == 0 || l.Turns[len(l.Turns)-1].Turn < fewTurns {
		return l.Turns
	}
	return poolTurnsBy(l.Cells, startOfRange)
}

func poolTurns(cells []*Cell) []Turn { return poolTurnsBy(cells, func(turn int) int { return turn }) }

// poolTurnsBy pools the turns for which first gives the same.
func poolTurnsBy(cells []*Cell, first func(turn int) int) (turns []Turn) {
	groups := map[int][]*Group{}
	last := map[int]int{}
	for _, c := range cells {
		for _, n := range slices.Sorted(maps.Keys(c.turns)) {
			groups[first(n)] = append(groups[first(n)], c.turns[n])
			last[first(n)] = max(last[first(n)], c.turns[n].lastTurn)
		}
	}
	for _, n := range slices.Sorted(maps.Keys(groups)) {
		s := pool(groups[n])
		turn := Turn{Turn: n, Requests: s.Requests, TTFT: s.TTFT, CacheHitRatio: s.CacheHitRatio}
		if last[n] > n {
			turn.Last = last[n]
		}
		if s.TotalPromptTokens != nil {
			turn.PromptTokens = ratio(*s.TotalPromptTokens, s.Requests.OK)
		}
		turns = append(turns, turn)
	}
	return turns
}
