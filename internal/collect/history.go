package collect

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"loadgen/internal/rundir"
)

// A history is what each part of each page showed during a cell. The parts are kept
// apart until its end, since only then is it known which of them repeat others.
type history struct {
	sources []*source
	tracks  map[part]*track
	// failures has each page's error at each scrape, or nil.
	failures [][]error
}

// A track is one part's metrics at every scrape.
type track struct {
	part
	lowestRank int
	// values has absent where the page lacked a metric, and NaN where it is unknown.
	// NaN then makes every sum that it enters unknown too.
	values map[rundir.Metric][]float64
}

var absent = math.Inf(-1)

func newHistory(sources []*source) *history {
	return &history{sources: sources, tracks: map[part]*track{}}
}

func (h *history) add(r round) {
	for at, reading := range r.parts {
		t := h.track(at)
		t.lowestRank = reading.lowestRank
		for metric, value := range reading.sample {
			t.values[metric] = append(padded(t.values[metric], len(h.failures)), value)
		}
	}
	h.failures = append(h.failures, r.failures)
}

func (h *history) track(at part) *track {
	if h.tracks[at] == nil {
		h.tracks[at] = &track{part: at, values: map[rundir.Metric][]float64{}}
	}
	return h.tracks[at]
}

func padded(values []float64, length int) []float64 {
	for len(values) < length {
		values = append(values, absent)
	}
	return values
}

// mend fills the gaps in every track, and makes unknown whatever cannot be trusted. It
// returns the tracks in a fixed order, and what was wrong.
func (h *history) mend() (tracks []*track, problems []string) {
	for index, s := range h.sources {
		if h.failure(index) == nil {
			continue
		}
		problems = append(problems, h.failure(index).Error())
		// What the page once had is now missing from the totals, even if no scrape of this cell showed it.
		for at, metrics := range s.lastSeen {
			for metric := range metrics.sample {
				h.track(at).values[metric] = nil
			}
		}
	}
	tracks = slices.SortedFunc(maps.Values(h.tracks), func(a, b *track) int {
		return cmp.Or(cmp.Compare(a.page, b.page), cmp.Compare(a.labels, b.labels), naturally(a.engine, b.engine))
	})
	for _, t := range tracks {
		for _, problem := range h.mendTrack(t) {
			problem = h.sources[t.page].name + ": " + problem
			if !slices.Contains(problems, problem) {
				problems = append(problems, problem)
			}
		}
	}
	return tracks, problems
}

// naturally puts engine 2 before engine 10.
func naturally(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// failure returns why a page has no reading at the start or at the end, or nil. One in between does no harm.
func (h *history) failure(page int) error {
	return cmp.Or(h.failures[0][page], h.failures[len(h.failures)-1][page])
}

func (h *history) mendTrack(t *track) (problems []string) {
	for metric, values := range t.values {
		t.values[metric] = padded(values, len(h.failures))
	}
	if h.failure(t.page) != nil {
		t.forget(t.metrics()...)
		return nil
	}
	var unread, wentBack []rundir.Metric
	steps := 0
	for _, metric := range t.metrics() {
		if !h.fillGaps(t, metric) {
			unread = append(unread, metric)
		} else if back := stepsBack(t.values[metric]); back > 0 && !isLevel(metric) {
			wentBack = append(wentBack, metric)
			steps += back
		}
	}
	t.forget(unread...)
	if len(unread) > 0 {
		problems = append(problems, fmt.Sprintf("the %s counter had no number at the level's start or end", unread[0]))
	}
	switch {
	case steps == 0:
	case steps == 1 && !slices.Contains(workMetrics, wentBack[0]):
		// After a restart, or from another server, the counts of work would have gone back too.
		t.forget(wentBack...)
		problems = append(problems, fmt.Sprintf("the %s counter went back", wentBack[0]))
	default:
		t.forget(t.metrics()...)
		problems = append(problems, fmt.Sprintf(
			"the server's %s counter went back, so it restarted or several servers share its address", wentBack[0]))
	}
	return problems
}

// fillGaps gives a metric a value at every scrape. It reports false for a counter whose change cannot be known.
func (h *history) fillGaps(t *track, metric rundir.Metric) bool {
	values := t.values[metric]
	last := values[len(values)-1]
	if math.IsNaN(values[0]) || math.IsNaN(last) || last == absent && !isLevel(metric) {
		return false
	}
	// A counter may appear only once it has counted, and was 0 until then.
	before := 0.0
	for i, value := range values {
		switch {
		case value == absent && isLevel(metric) && h.failures[i][t.page] == nil:
			values[i] = 0
		case value == absent || math.IsNaN(value):
			values[i] = before
		}
		before = values[i]
	}
	return true
}

func stepsBack(values []float64) (steps int) {
	for i := 1; i < len(values); i++ {
		// A sum of seconds may differ in its last digit with the order of a page's lines.
		if values[i] < values[i-1] && !isSame(values[i], values[i-1]) {
			steps++
		}
	}
	return steps
}

// isSame reports whether two sums differ by no more than rounding.
func isSame(a, b float64) bool { return math.Abs(a-b) <= 1e-13*math.Abs(a) }

func (t *track) metrics() []rundir.Metric { return slices.Sorted(maps.Keys(t.values)) }

// forget makes some metrics unknown at every scrape.
func (t *track) forget(metrics ...rundir.Metric) {
	for _, metric := range metrics {
		for i := range t.values[metric] {
			t.values[metric][i] = math.NaN()
		}
	}
}

// sumAt adds up some tracks as they stood at one scrape.
func sumAt(tracks []*track, scrape int) rundir.Sample {
	total := rundir.Sample{}
	for _, t := range tracks {
		for metric, values := range t.values {
			total[metric] = combine(metric, total[metric], values[scrape])
		}
	}
	return total
}
