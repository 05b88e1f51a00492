package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// A repeatAnalyzer asks whether a level's repeats measured one state of the server, as pooling them assumes.
type repeatAnalyzer struct {
	noFigures
	noNotes
	// prompt is the length of the first measured success, and varies is set if another's was far from that.
	prompt int
	varies bool
	// sessions holds the stored ones that were read.
	sessions map[int]bool
}

func (a *repeatAnalyzer) add(_ *Group, r *metrics.Record) {
	if !isSuccess(r) {
		return
	}
	a.prompt = cmp.Or(a.prompt, promptTokens(r))
	a.varies = a.varies || areFarApart(float64(a.prompt), float64(promptTokens(r)), noticeablePrompt)
	if r.Session == nil {
		return
	}
	if a.sessions == nil {
		a.sessions = map[int]bool{}
	}
	a.sessions[*r.Session] = true
}

// A repeatedLatency is one in which repeats are held against each other.
type repeatedLatency struct {
	label string
	of    func(*Cell) *metrics.Distribution
	// noticeable is the least difference that is not the jitter of a fast server, in milliseconds.
	noticeable float64
	basis      basis
}

var repeatedLatencies = []repeatedLatency{
	{"TTFT", func(c *Cell) *metrics.Distribution { return c.TTFT }, 25, onFirstChunk},
	{"TPOT", func(c *Cell) *metrics.Distribution { return c.TPOT }, 3, onStreaming},
}

// apartRatio is beyond what a shared CPU's pace wanders by, even where a queue magnifies that.
const apartRatio = 2.5

func (*repeatAnalyzer) judgeLevel(l *Level, n *notes) {
	// The waits of an overloaded level grow for as long as it lasts, and it has a warning for that.
	if l.Backlog == Growing || hasCode(n.warnings, RepeatsDiffer) {
		return
	}
	for _, latency := range repeatedLatencies {
		fast, slow := latency.extremes(l.Cells)
		if fast == slow || !latency.setsApart(fast, slow) {
			continue
		}
		low, high := latency.of(fast).P50, latency.of(slow).P50
		note := n.first(RepeatsDiffer)
		if note == nil {
			note = n.warn(RepeatsDiffer, "%s p50 was %s in %s and %s in %s, so the pooled figures are those of "+
				"neither: a cache was cold in one, or the server's speed changed; reset or fill the cache with "+
				"--before-level, and see what else ran", latency.label,
				units.Millis(high), nameInLevel(slow, l), units.Millis(low), nameInLevel(fast, l))
			note.showsAsNoise = true
		}
		note.touching(latency.flaws(fast, slow)...)
	}
}

// extremes returns the finished cells with the lowest and the highest median. Both are nil if there is none.
func (r repeatedLatency) extremes(cells []*Cell) (fast, slow *Cell) {
	cells = slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool { return !c.Complete || r.of(c) == nil })
	if len(cells) == 0 {
		return nil, nil
	}
	byMedian := func(a, b *Cell) int { return cmp.Compare(r.of(a).P50, r.of(b).P50) }
	return slices.MinFunc(cells, byMedian), slices.MaxFunc(cells, byMedian)
}

// setsApart reports whether two cells differ by more than their draws of requests and arrivals would explain.
func (r repeatedLatency) setsApart(fast, slow *Cell) bool {
	const fewestOfVaried = 8
	low, high := r.of(fast), r.of(slow)
	switch {
	case high.P50 < apartRatio*low.P50 || high.P50-low.P50 < r.noticeable:
		return false
	case r.basis == onFirstChunk && readOtherSessions(fast, slow):
		return false
	case min(low.N, high.N) < fewestOfVaried && !areOneRequest(fast, slow):
		return false
	case fast.whole.traits.Scheduled:
		// Arrivals that bunch by chance leave the quickest request as it was.
		return high.P50 > low.P90 && high.Min > clearRatio*low.Min
	}
	// The median of a mix of hits and misses can flip by chance, but not past the other's slow ones.
	return high.P50 > low.P90
}

// readOtherSessions reports whether two cells read different parts of a working set. A cache may hold only
// one of those, and the level is then meant to pool both.
func readOtherSessions(fast, slow *Cell) bool {
	own, other := analyzerOf[*repeatAnalyzer](slow.whole), analyzerOf[*repeatAnalyzer](fast.whole)
	shared := 0
	for session := range own.sessions {
		if other.sessions[session] {
			shared++
		}
	}
	return len(own.sessions) > 0 && 2*shared <= len(own.sessions)
}

// areOneRequest reports whether two cells sent prompts of one size, and drew none of them as a hit or a miss.
func areOneRequest(a, b *Cell) bool {
	own, other := analyzerOf[*repeatAnalyzer](a.whole), analyzerOf[*repeatAnalyzer](b.whole)
	isMix := a.whole.settings.HitRatio > 0 && a.whole.settings.HitRatio < 1
	return !own.varies && !other.varies && !isMix &&
		!areFarApart(float64(own.prompt), float64(other.prompt), noticeablePrompt)
}

// flaws reach the rates only if whole requests took clearly longer.
func (r repeatedLatency) flaws(fast, slow *Cell) []flaw {
	const brief = "its repeats were far apart"
	gap := r.of(slow).P50 - r.of(fast).P50
	all := []flaw{{basis: r.basis, size: time.Duration(gap * float64(time.Millisecond)), brief: brief}}
	if areFarApart(slow.E2E.Mean, fast.E2E.Mean, 0) {
		all = append(all, flaw{basis: onLastChunk, brief: brief})
	}
	if areFarApart(valueOr(slow.RequestsPerSecond, 0), valueOr(fast.RequestsPerSecond, 0), 0) {
		all = append(all, flaw{basis: onWindow, brief: brief})
	}
	return all
}

func nameInLevel(c *Cell, l *Level) string {
	if l.Cells[0].Round == l.Cells[len(l.Cells)-1].Round {
		return fmt.Sprint("repeat ", c.Repeat+1)
	}
	return fmt.Sprintf("repeat %d of round %d", c.Repeat+1, c.Round+1)
}
