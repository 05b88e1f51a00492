package sim

import "time"

// A pendingStore is a prompt whose KV is being written to the disk.
type pendingStore struct {
	prompt *prompt
	bytes  float64
	done   time.Time
}

// tokensInGPU returns how many of a prompt's first tokens the GPU has cached.
// It never counts the last token, which every server must compute.
func (e *engine) tokensInGPU(p *prompt) int {
	blocks := 0
	for (blocks+1)*blockTokens < p.tokens && e.gpu.has(p, blocks+1) {
		blocks++
	}
	return blocks * blockTokens
}

// lookUp finds a request's longest cached prefix: first in the GPU, and then
// chunk by chunk in memory or on the disk.
func (e *engine) lookUp(r *request, now time.Time) {
	r.localHits = e.tokensInGPU(&r.prompt)
	r.externalHits = 0
	r.loaded = now
	firstChunkEnd := (r.localHits/chunkTokens + 1) * chunkTokens
	for end := firstChunkEnd; end < r.prompt.tokens; end += chunkTokens {
		inMemory := e.memory.has(&r.prompt, end/blockTokens)
		if !inMemory && !e.ssd.has(&r.prompt, end/blockTokens) {
			break
		}
		r.externalHits = end - r.localHits
		if !inMemory {
			r.unreadBytes += e.kvBytes(chunkTokens)
		}
	}
}

// storeKV puts a prefilled prompt in memory at once, and queues it for the disk.
// The disk writes in the background, one prompt after another.
func (e *engine) storeKV(r *request, at time.Time) {
	e.memory.store(&r.prompt, r.prompt.tokens)
	if e.DiskBytes == 0 {
		return
	}
	start := at
	if len(e.stores) > 0 {
		start = later(at, e.stores[len(e.stores)-1].done)
	}
	inWholeChunks := r.prompt.tokens / chunkTokens * chunkTokens
	newTokens := max(inWholeChunks-r.cachedTokens(), 0)
	bytes := e.kvBytes(newTokens)
	writeTime := e.scaled(bytes / float64(e.DiskBandwidth))
	e.stores = append(e.stores, pendingStore{prompt: &r.prompt, bytes: bytes, done: start.Add(writeTime)})
}

// finishStores adds to the disk tier the prompts that have been written by now.
func (e *engine) finishStores(now time.Time) {
	for len(e.stores) > 0 && !e.stores[0].done.After(now) {
		written := e.stores[0].prompt
		e.ssd.store(written, written.tokens)
		e.disk.writtenBytes += e.stores[0].bytes
		e.stores = e.stores[1:]
	}
}

// resetPrefixCache empties the GPU's cache and, if asked, the external tiers.
// Like vLLM, it refuses while any request holds blocks, and then returns false.
func (e *engine) resetPrefixCache(external bool) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.running) > 0 {
		return false
	}
	e.gpu.clear()
	if external {
		e.memory.clear()
		e.ssd.clear()
		e.stores = nil
	}
	return true
}

func (e *engine) clearMemory() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.memory.clear()
}
