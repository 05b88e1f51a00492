package workload

import (
	"time"

	"golang.org/x/sync/errgroup"

	"loadgen/pkg/metrics"
)

// Agents is a closed loop that keeps Count tasks under way. Every job must be a [Task].
//
// It first sends the primers of the first Count tasks, as warm-up. The level's own warm-up begins
// once all have ended. Even a level that is measured by count goes on as cooldown until its measured
// requests have ended, and has a window, since agents that stopped one by one would make a long drain.
// WarmupSource is not used.
type Agents struct {
	Count int
	// Primed, if set, is called after the primers, and returns when the agents start. Shards can meet in it.
	Primed func() time.Time
}

// primersAtOnce keeps a server busy, and yet keeps the last of many long primers from timing out in its queue.
const primersAtOnce = 16

func (a Agents) check() error       { return Slots(a.Count).check() }
func (a Agents) lane(index int) int { return index % a.Count }

func (a Agents) pace(l *level) {
	var first []*tree
	for range l.Shard.Share(a.Count) {
		if tr := l.nextTree(); tr != nil {
			first = append(first, tr)
		}
	}
	if !l.alarm.Until(l.ctx, l.Start) {
		return
	}
	l.prime(first)
	start := time.Now()
	if a.Primed != nil {
		start = a.Primed()
	}
	// A shard with no agent must open no window, which would narrow that of the others.
	if len(first) == 0 || !l.alarm.Until(l.ctx, start) {
		return
	}
	l.phases.restart(start)
	for _, tr := range first {
		l.jobs.Go(func() {
			for due := start; tr != nil; tr = l.nextTree() {
				due = l.runTree(tr, due, nil)
			}
		})
	}
}

// nextTree returns this shard's next task, or nil if the level or the source has ended.
func (l *level) nextTree() *tree {
	if l.needsMore.Err() != nil {
		return nil
	}
	l.mu.Lock()
	t := l.measuredJobs.take(l)
	l.mu.Unlock()
	if t == nil {
		return nil
	}
	l.prepare(t)
	if t.step.Task == nil {
		panic("workload: every job of Agents must be a Task")
	}
	return newTree(t)
}

// prime sends the primers of some trees, and returns when all have ended.
func (l *level) prime(trees []*tree) {
	var primers errgroup.Group
	primers.SetLimit(primersAtOnce)
	for _, tr := range trees {
		for _, b := range tr.Branches {
			if b.Primer != nil && l.ctx.Err() == nil {
				primers.Go(func() error {
					l.sendPrimer(tr, b)
					return nil
				})
			}
		}
	}
	_ = primers.Wait() // a failure is in its record
}

func (l *level) sendPrimer(tr *tree, b Branch) {
	t := tr.streamOf(b)
	t.step = *b.Primer
	t.step.More = true
	t.turn = max(b.Turn-1, 0)
	t.isPrimer = true
	t.phase = metrics.Warmup
	t.due = time.Now()
	result := l.send(t)
	t.tell(result)
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.primed[b.Stream] = result.Sent.Add(result.End)
}
