// Package firstchunk lets whoever sends a request learn of its first output while the reply is still streaming.
// The mark travels in the request's context, which keeps it out of package stream's exported API.
package firstchunk

import (
	"context"
	"sync/atomic"
	"time"
)

// A Mark holds one request's TTFT, once it has one. It is safe for concurrent use.
type Mark struct{ ttft atomic.Int64 }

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

// TTFT returns false until the mark has been set.
func (m *Mark) TTFT() (time.Duration, bool) {
	ttft := time.Duration(m.ttft.Load())
	return ttft, ttft > 0
}
