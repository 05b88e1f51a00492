// Package firstchunk lets whoever sends a request learn of its first output, and of whether more has followed,
// while the reply is still streaming.
// The mark travels in the request's context, which keeps it out of package stream's exported API.
package firstchunk

import (
	"context"
	"sync/atomic"
	"time"
)

// A Mark holds one request's TTFT, once it has one, and counts its chunks. It is safe for concurrent use.
type Mark struct{ ttft, chunks atomic.Int64 }

type key struct{}

// With returns a context whose request will set the mark.
func With(ctx context.Context, mark *Mark) context.Context {
	return context.WithValue(ctx, key{}, mark)
}

// From returns the context's mark, or nil.
func From(ctx context.Context) *Mark {
	mark, _ := ctx.Value(key{}).(*Mark)
	return mark
}

// Set does nothing to a nil Mark.
func (m *Mark) Set(ttft time.Duration) {
	if m != nil {
		m.ttft.Store(int64(max(ttft, 1)))
	}
}

// Count notes how many chunks have come so far. It does nothing to a nil Mark.
func (m *Mark) Count(chunks int) {
	if m != nil {
		m.chunks.Store(int64(chunks))
	}
}

// Chunks returns the latest count.
func (m *Mark) Chunks() int { return int(m.chunks.Load()) }

// TTFT returns false until the mark has been set.
func (m *Mark) TTFT() (time.Duration, bool) {
	ttft := time.Duration(m.ttft.Load())
	return ttft, ttft > 0
}
