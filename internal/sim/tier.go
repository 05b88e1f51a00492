package sim

import (
	"container/list"
	"slices"
	"time"
)

// A tier keeps the most recently used units of KV, each of stride blocks.
type tier struct {
	stride, capacity int
	order            *list.List
	units            map[uint64]*list.Element
}

func newTier(bytes, bytesPerToken int64, stride int) *tier {
	return &tier{stride, int(bytes / bytesPerToken / int64(stride*blockTokens)), list.New(), map[uint64]*list.Element{}}
}

func (t *tier) clear() {
	t.order.Init()
	clear(t.units)
}

// has reports whether the tier holds the unit that ends after the given blocks.
func (t *tier) has(p *prompt, blocks int) bool { return t.units[p.blocks[blocks-1]] != nil }

// store adds a prompt's first tokens. It goes backwards, so that a
// prompt is evicted from its end and its start stays of use.
func (t *tier) store(p *prompt, tokens int) {
	for end := min(tokens/blockTokens/t.stride, t.capacity) * t.stride; end > 0; end -= t.stride {
		key := p.blocks[end-1]
		if unit := t.units[key]; unit != nil {
			t.order.MoveToFront(unit)
			continue
		}
		t.units[key] = t.order.PushFront(key)
		if t.order.Len() > t.capacity {
			oldest, _ := t.order.Remove(t.order.Back()).(uint64)
			delete(t.units, oldest)
		}
	}
}

// A disk shares its bandwidth equally among the reads in progress.
type disk struct {
	bandwidth float64 // bytes in a second of the clock
	reading   []*request
	reached   time.Time
	readBytes float64
}

// next returns when the first read will end, if any is in progress.
func (d *disk) next() (time.Time, bool) {
	if len(d.reading) == 0 {
		return time.Time{}, false
	}
	least := d.reading[0].toRead
	for _, r := range d.reading {
		least = min(least, r.toRead)
	}
	return d.reached.Add(time.Duration(least*float64(len(d.reading))/d.bandwidth*float64(time.Second)) + 1), true
}

// advance moves the reads on to now.
func (d *disk) advance(now time.Time) {
	for d.reached.Before(now) {
		until, busy := d.next()
		if !busy || until.After(now) {
			until = now
		}
		share := until.Sub(d.reached).Seconds() * d.bandwidth / float64(max(len(d.reading), 1))
		d.reading = slices.DeleteFunc(d.reading, func(r *request) bool {
			d.readBytes += min(share, r.toRead)
			r.toRead, r.ready = max(r.toRead-share, 0), until
			return r.toRead == 0
		})
		d.reached = until
	}
}
