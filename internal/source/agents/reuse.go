package agents

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"
)

// An idealCache holds every prefix that it has been sent. It maps the runs of a prefix, less
// the last one's length, to the most tokens that have been sent along that last run.
type idealCache map[uint64]int

var prefixSeed = maphash.MakeSeed()

// send records a prompt, and returns how many of its leading tokens had been sent before. A block is
// a hit only after the very same prefix, which matters where ids are hashes of single blocks.
func (c idealCache) send(blocks Blocks, blockSize, tokens int) (reusable int) {
	var before uint64
	for _, run := range blocks {
		length := min(run.Count*blockSize, tokens)
		key := maphash.Comparable(prefixSeed, [2]uint64{before, run.First})
		reusable += min(c[key], length)
		c[key] = max(c[key], length)
		before = maphash.Comparable(prefixSeed, [2]uint64{key, uint64(run.Count)})
		tokens -= length
	}
	return reusable
}

// A sending is a request that starts from its blocks, and when it was recorded.
type sending struct {
	request   *Request
	at        time.Duration
	blockSize int
}

// countReusable sets every request's Reusable.
func (t *Trace) countReusable() {
	var shared []sending
	for _, task := range t.Tasks {
		var own []sending
		for _, stream := range task.Streams {
			var past history
			for i := range stream.Requests {
				r := &stream.Requests[i]
				r.Reusable = past.lastPrompt
				if r.Kind == Whole || i == 0 {
					own = append(own, sending{r, task.Start + r.At, task.BlockSize})
				}
				past.add(r)
			}
		}
		if task.SharesBlocks {
			shared = append(shared, own...)
			continue
		}
		slices.SortFunc(own, func(a, b sending) int { return cmp.Compare(a.request.Entry, b.request.Entry) })
		sendInOrder(own)
	}
	sendInOrder(shared)
}

func sendInOrder(sendings []sending) {
	slices.SortStableFunc(sendings, func(a, b sending) int { return cmp.Compare(a.at, b.at) })
	cache := idealCache{}
	for _, s := range sendings {
		s.request.Reusable = cache.send(s.request.Blocks, s.blockSize, s.request.Input)
	}
}

// A history is the length of what a stream's Appended requests and their replies have added up to.
type history struct {
	// tokens leaves out literal text, and replies whose length is open. IsUnsized is set once there has been text.
	tokens    int
	isUnsized bool
	// lastPrompt is the least that the latest prompt can have held, or 0 if it had text.
	lastPrompt int
}

// prompt returns the known tokens of a request's whole prompt.
func (h *history) prompt(r *Request) int {
	if r.Kind == Appended {
		return h.tokens + r.Input
	}
	return r.Input
}

func (h *history) add(r *Request) {
	if r.Kind != Appended {
		return
	}
	h.isUnsized = h.isUnsized || r.hasLiteralPrompt()
	h.lastPrompt = h.prompt(r)
	h.tokens = h.lastPrompt + r.Output
	if h.isUnsized {
		h.lastPrompt = 0
	}
}
