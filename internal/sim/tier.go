package sim

import "container/list"

// A tier is one level of the KV cache. It stores units of a fixed number of
// blocks, and evicts the least recently used.
type tier struct {
	unitBlocks int
	capacity   int // in units
	// byRecency lists the keys of the units, the most recently used first.
	// A unit's key is the prompt's hash at the unit's last block.
	byRecency *list.List
	units     map[uint64]*list.Element
}

func newTier(bytes, bytesPerToken int64, unitBlocks int) *tier {
	return &tier{
		unitBlocks: unitBlocks,
		capacity:   int(bytes / bytesPerToken / int64(unitBlocks*blockTokens)),
		byRecency:  list.New(),
		units:      map[uint64]*list.Element{},
	}
}

func (t *tier) clear() {
	t.byRecency.Init()
	clear(t.units)
}

// has reports whether the tier holds the unit that ends after the given number of a prompt's blocks.
func (t *tier) has(p *prompt, blocks int) bool {
	return t.units[p.cacheKey(blocks)] != nil
}

// store adds a prompt's first tokens. It goes backwards, so that a
// prompt is evicted from its end and its start stays of use.
func (t *tier) store(p *prompt, tokens int) {
	units := min(tokens/blockTokens/t.unitBlocks, t.capacity)
	for unit := units; unit > 0; unit-- {
		t.use(p.cacheKey(unit * t.unitBlocks))
	}
}

// use makes a unit the most recently used, and adds it if it is new.
func (t *tier) use(key uint64) {
	if unit := t.units[key]; unit != nil {
		t.byRecency.MoveToFront(unit)
		return
	}
	t.units[key] = t.byRecency.PushFront(key)
	if t.byRecency.Len() > t.capacity {
		oldest, _ := t.byRecency.Remove(t.byRecency.Back()).(uint64)
		delete(t.units, oldest)
	}
}
