package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"loadgen/internal/scenario"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

func newLevel(t *Target, rounds int, cells []*Cell) *Level {
	first := cells[0]
	l := &Level{
		Target: t.Name, Index: first.name.Level, Of: t, Load: first.load, Confirm: first.confirm, Cells: cells,
		Mode: first.load.Mode, Input: first.load.Input, Output: first.load.Output,
	}
	switch l.Mode {
	case scenario.OpenLoop:
		l.Rate = &first.load.Rate
	case scenario.Replay:
		l.Speed = &first.load.Speed
	default:
		l.Concurrency = &first.load.Concurrency
	}
	done := 0
	for _, c := range cells {
		if c.close(); c.Complete {
			done++
		}
	}
	if l.Summary = first.Summary; len(cells) > 1 {
		l.Summary = metrics.Summarize(Tallies(cells)...)
	}
	if l.TTFT != nil {
		l.TailRatio = ratio(l.TTFT.P99, l.TTFT.P50)
	}
	l.Failures, l.Turns, l.Cache, l.Client = poolFailures(cells), poolTurns(cells), CacheOf(cells), poolClient(cells)
	l.addPace()

	d := doubts{invalid: []Note{}, warnings: []Note{}}
	if planned := rounds * t.Settings.Repeats; done < planned {
		d.warn(Incomplete, "it is incomplete (repeats finished: %d of %d); the figures cover what was measured", done, planned)
	} else {
		l.Complete = true
	}
	l.judgeFailures(&d)
	l.estimateUtilization(&d)
	l.Invalid, l.Warnings = d.invalid, d.warnings
	l.Invalid = append(l.Invalid, poolNotes(cells, func(c *Cell) []Note { return c.doubts.invalid })...)
	l.Warnings = append(l.Warnings, poolNotes(cells, func(c *Cell) []Note { return c.doubts.warnings })...)
	l.Valid = len(l.Invalid) == 0
	return l
}

func (l *Level) tooManyFailed() bool {
	const rounding = 1e-9
	return float64(l.Requests.Failed) > l.Of.Settings.MaxErrorRate*float64(l.Requests.OK+l.Requests.Failed)+rounding
}

func (l *Level) judgeFailures(d *doubts) {
	attempted, settings := l.Requests.OK+l.Requests.Failed, l.Of.Settings
	if attempted == 0 && l.Complete {
		d.refuse(NoRequests, "no request was due inside the measured window; raise --duration or lower --warmup")
	}
	if l.Requests.Failed == 0 {
		return
	}
	classes := make([]string, len(l.Failures))
	for i, f := range l.Failures {
		classes[i] = fmt.Sprintf("%d %s (%s)", f.Count, f.Status, safe.Line(safe.Clip(f.Example, 300)))
	}
	seen := fmt.Sprintf("%d of %s failed: %s", l.Requests.Failed, units.Plural(attempted, "request"), strings.Join(classes, "; "))
	// In a search, overload is an answer, unless not one request has ever succeeded.
	overload := settings.Search != "" && (l.Index > 0 || l.Requests.OK > 0)
	switch {
	case l.tooManyFailed() && !overload:
		d.refuse(TooManyFailures, "%s. That is above --max-error-rate %s; see the server's log%s", seen, units.Percent(settings.MaxErrorRate), remedies[l.Failures[0].Status])
	case l.Requests.OK == 0 && !overload:
		d.refuse(NoRequests, "%s. With no success there is nothing to report", seen)
	default:
		d.warn(SomeFailures, "%s. They miss the SLO and are in no latency figure", seen)
	}
}

var remedies = map[metrics.Status]string{
	"timeout":    ", or raise --timeout or --idle-timeout",
	"empty":      "; a very short --output-tokens can end before any text",
	"http_error": ", or lower the load if it is shedding requests",
}

func poolFailures(cells []*Cell) []Failure {
	pooled := map[metrics.Status]Failure{}
	for _, c := range cells {
		for status, f := range c.failures {
			pooled[status] = Failure{status, pooled[status].Count + f.Count, cmp.Or(pooled[status].Example, f.Example)}
		}
	}
	return slices.SortedFunc(maps.Values(pooled), func(a, b Failure) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Status, b.Status)) })
}

func poolTurns(cells []*Cell) (turns []Turn) {
	tallies := map[int][]*metrics.Tally{}
	for _, c := range cells {
		for turn, tally := range c.turns {
			tallies[turn] = append(tallies[turn], tally)
		}
	}
	for _, turn := range slices.Sorted(maps.Keys(tallies)) {
		s := metrics.Summarize(tallies[turn]...)
		t := Turn{Turn: turn, Requests: s.Requests, TTFT: s.TTFT, CacheHitRatio: s.CacheHitRatio}
		if s.TotalPromptTokens != nil {
			t.PromptTokens = ratio(*s.TotalPromptTokens, s.Requests.OK)
		}
		turns = append(turns, t)
	}
	return turns
}

// poolNotes keeps the first note of each kind, and says how many repeats had one.
func poolNotes(cells []*Cell, of func(*Cell) []Note) (pooled []Note) {
	counts := map[Code]int{}
	for _, c := range cells {
		seen := map[Code]bool{}
		for _, note := range of(c) {
			if counts[note.Code] == 0 {
				pooled = append(pooled, note)
			}
			if !seen[note.Code] {
				seen[note.Code] = true
				counts[note.Code]++
			}
		}
	}
	for i, note := range pooled {
		if len(cells) > 1 {
			pooled[i].Message += fmt.Sprintf(" (in %d of %d repeats)", counts[note.Code], len(cells))
		}
	}
	return pooled
}

// rank marks the best levels, and works out a search's answer.
func (t *Target) rank() {
	if t.Settings.Search != "" {
		if t.Search = t.search(); t.Search.Level != nil {
			t.Search.Level.Best = true
		}
		return
	}
	best := map[string]*Level{}
	for _, l := range t.Levels {
		rival := best[l.Load.Lengths()]
		if l.Valid && l.GoodputPerSecond != nil && *l.GoodputPerSecond > 0 && (l.Complete || rival == nil) &&
			(rival == nil || *l.GoodputPerSecond > *rival.GoodputPerSecond) {
			best[l.Load.Lengths()] = l
		}
	}
	for _, l := range best {
		l.Best = true
	}
}
