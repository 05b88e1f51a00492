package workload

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// A limiter bounds an open loop's requests in flight. A nil limiter admits all.
type limiter struct {
	permits *semaphore.Weighted
	maxWait time.Duration

	mu        sync.Mutex
	unblocked time.Time // when the latest wait for a permit ended
}

// A permit is the outcome of asking the limiter.
type permit struct {
	waited  time.Duration // since the request was due
	refused bool          // it waited too long, or the level ended
}

func (l *limiter) acquire(ctx context.Context, due time.Time) permit {
	if l == nil {
		return permit{}
	}
	blocked := !l.permits.TryAcquire(1)
	refused := false
	if blocked {
		if l.maxWait > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, due.Add(l.maxWait))
			defer cancel()
		}
		refused = l.permits.Acquire(ctx, 1) != nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if blocked {
		l.unblocked = time.Now()
	}
	// A request that found a permit free has still queued, if it was due while
	// the one before it waited.
	return permit{waited: max(l.unblocked.Sub(due), 0), refused: refused}
}

func (l *limiter) release(p permit) {
	if l != nil && !p.refused {
		l.permits.Release(1)
	}
}
