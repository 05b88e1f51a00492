package workload

// A supply hands out this shard's jobs from one source, in the order of their indices. It can hold
// some whose first request is built already.
// The level's mu guards it where several goroutines take jobs.
type supply struct {
	source   Source
	isWarmup bool
	next     int
	ready    []*task
	hasEnded bool
}

// take returns the next job, or nil if the source has no more. Its first step may not have been built.
func (s *supply) take(l *level) *task {
	if len(s.ready) == 0 {
		return s.draw(l)
	}
	t := s.ready[0]
	s.ready[0] = nil
	s.ready = s.ready[1:]
	return t
}

func (s *supply) draw(l *level) *task {
	if s.hasEnded {
		return nil
	}
	for !l.Shard.owns(l.Pacer.lane(s.next)) {
		s.next++
	}
	t := &task{job: s.source(s.next), index: s.next, warmup: s.isWarmup}
	s.next++
	if t.job == nil {
		s.hasEnded = true
		return nil
	}
	return t
}

// stock builds one more job, unless so many are ready.
func (s *supply) stock(l *level, enough int) {
	if len(s.ready) >= enough {
		return
	}
	if t := s.draw(l); t != nil {
		l.prepare(t)
		s.ready = append(s.ready, t)
	}
}

// begin builds a job's first step, unless it has been built.
//
//go:noinline
func (t *task) begin() {
	if !t.hasBegun {
		t.hasBegun = true
		t.step = t.job("")
	}
}

// prepare begins a job and, in an eager level, encodes its first request.
func (l *level) prepare(t *task) {
	t.begin()
	if l.Eager && t.step.Task == nil {
		t.step.Request.Encode()
	}
}

// restock has the clerk replace a job that one of so many slots has taken. During a warm-up
// with a source of its own, the next one may be either source's.
func (l *level) restock(taken *task, slots int) {
	isWarmup := taken.warmup
	l.clerk.Add(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.needsMore.Err() != nil {
			return
		}
		if isWarmup {
			l.warmupJobs.stock(l, slots)
		}
		l.measuredJobs.stock(l, slots)
	})
}
