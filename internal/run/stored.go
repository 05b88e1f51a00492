package run

import (
	"sync"

	"loadgen/internal/rundir"
	"loadgen/pkg/metrics"
)

// A newTokens counts the tokens that populating gave a cache to store.
type newTokens struct {
	// chunk is how many tokens the cache stores at a time.
	chunk int
	// mayBeStored is set if the sessions may have been sent before.
	mayBeStored bool

	mu            sync.Mutex
	all, inChunks int
	anyUnreported bool
}

func (m *meter) countNewTokens(t *target, round int) *newTokens {
	wasSent := round > 0 || m.journal.isResumed() || t.Settings.MayInheritSessions() || t.passes[round] > 0
	return &newTokens{chunk: t.Settings.CacheChunk, mayBeStored: wasSent}
}

func (n *newTokens) add(r *metrics.Record) {
	n.mu.Lock()
	defer n.mu.Unlock()
	prompt := r.AskedPromptTokens
	if r.PromptTokens != nil {
		prompt = *r.PromptTokens
	}
	cached := 0
	if r.CachedTokens == nil {
		n.anyUnreported = true
	} else {
		// A server computes a prompt's last token even if it has it.
		cached = (*r.CachedTokens + 1) / n.chunk * n.chunk
	}
	if inChunks := prompt/n.chunk*n.chunk - cached; inChunks > 0 {
		n.inChunks += inChunks
		n.all += prompt - cached
	}
}

// fill completes what the storage says was written, which may be nil.
func (n *newTokens) fill(stored *rundir.Stored) *rundir.Stored {
	if stored != nil {
		stored.Tokens = n.all
		stored.ChunkTokens = n.inChunks
		stored.MaybeFewer = n.mayBeStored && n.anyUnreported
	}
	return stored
}
