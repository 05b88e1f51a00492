package collect

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"loadgen/internal/rundir"
)

// This file takes out of a history whatever is in it twice.

// workMetrics are the counts of work, of which loadgen knows how much it sent.
var workMetrics = []rundir.Metric{rundir.Requests, rundir.OutputTokens, rundir.PromptTokens}

// timers are the counters of measured time, in which no two servers agree for long.
var timers = []rundir.Metric{
	rundir.TTFTSeconds, rundir.QueueSeconds, rundir.PrefillSeconds, rundir.DecodeSeconds, rundir.RenderSeconds,
}

// dropLaterRanks leaves a model that is spread over several machines to the page with its first rank.
func dropLaterRanks(tracks []*track) {
	for _, t := range tracks {
		for _, first := range tracks {
			if first.lowestRank < t.lowestRank && first.engine == t.engine {
				t.leaveTo(first)
			}
		}
	}
}

// leaveTo drops the metrics that another track has too.
func (t *track) leaveTo(other *track) {
	for metric := range other.values {
		delete(t.values, metric)
	}
}

// A view is all that one page shows of one server.
type view struct {
	host
	tracks []*track
	// first and last are its counters at the start and at the end.
	first, last rundir.Sample
	isCopy      bool
}

func (v *view) change(metric rundir.Metric) float64 { return v.last[metric] - v.first[metric] }

func (v *view) isAheadOf(other *view) bool {
	return slices.ContainsFunc(workMetrics, func(m rundir.Metric) bool {
		return other.last[m] > 0 && v.last[m] > other.last[m]
	})
}

// A comparison finds the views that show the same server.
type comparison struct {
	*history
	views []*view
	// sent is the work that loadgen sent.
	sent rundir.Sample
}

// dropCopies counts a server once though several pages show it: under two names, through a router's copy
// of its page, or in a router's sum. It returns the pages of which it cannot tell, and counts them all.
func (h *history) dropCopies(tracks []*track, sent rundir.Sample) (undecided []string) {
	c := comparison{history: h, views: h.viewsOf(tracks), sent: sent}
	for i, a := range c.views {
		for _, b := range c.views[i+1:] {
			if a.isCopy || b.isCopy || a.isFrontend != b.isFrontend {
				continue
			}
			// A server's own page is named after the router's, and is never behind it.
			copied, original := a, b
			if a.isAheadOf(b) {
				copied, original = b, a
			}
			switch c.judge(copied, original) {
			case same:
				copied.leaveTo(original)
			case cannotTell:
				undecided = append(undecided, h.sources[a.page].name, h.sources[b.page].name)
			case different:
			}
		}
	}
	for _, v := range c.largestViews() {
		if others := c.sumOfOthers(v); others != nil && c.judge(v, others) == same {
			v.leaveTo(others)
		}
	}
	slices.Sort(undecided)
	return slices.Compact(undecided)
}

func (h *history) viewsOf(tracks []*track) (views []*view) {
	byHost := map[host]*view{}
	for _, t := range tracks {
		if byHost[t.host] == nil {
			byHost[t.host] = &view{host: t.host}
			views = append(views, byHost[t.host])
		}
		byHost[t.host].tracks = append(byHost[t.host].tracks, t)
	}
	for _, v := range views {
		h.readEnds(v)
	}
	return views
}

func (h *history) readEnds(v *view) {
	v.first = sumAt(v.tracks, 0)
	v.last = sumAt(v.tracks, len(h.failures)-1)
	maps.DeleteFunc(v.last, func(m rundir.Metric, _ float64) bool {
		return isLevel(m) || slices.Contains(unsavedMetrics, m)
	})
}

func (v *view) leaveTo(original *view) {
	v.isCopy = true
	for _, t := range v.tracks {
		for _, other := range original.tracks {
			t.leaveTo(other)
		}
	}
}

// largestViews returns for each counter the view that has the most of it. No other can be a sum of the rest.
func (c comparison) largestViews() []*view {
	largest := map[rundir.Metric]*view{}
	for _, v := range c.views {
		if v.isCopy || v.isFrontend {
			continue
		}
		for metric, value := range v.last {
			if known := largest[metric]; known == nil || value > known.last[metric] {
				largest[metric] = v
			}
		}
	}
	chosen := slices.Collect(maps.Values(largest))
	return slices.DeleteFunc(slices.Clone(c.views), func(v *view) bool { return !slices.Contains(chosen, v) })
}

// sumOfOthers returns the servers that a view could be the sum of, or nil if there are fewer than two.
func (c comparison) sumOfOthers(v *view) *view {
	others := &view{host: host{page: -1}}
	count := 0
	for _, other := range c.views {
		if other != v && !other.isCopy && other.isFrontend == v.isFrontend && len(sharedCounters(v, other)) > 0 {
			others.tracks = append(others.tracks, other.tracks...)
			count++
		}
	}
	if count < 2 {
		return nil
	}
	c.readEnds(others)
	return others
}

type verdict int

const (
	different verdict = iota
	same
	cannotTell
)

// judge says whether one view is a copy of another. Equal counts are not enough, since a router may share
// its work out evenly. The work must also be more than was sent, or their clocks must agree to many digits.
func (c comparison) judge(copied, original *view) verdict {
	shared := sharedCounters(copied, original)
	beginAlike := agree(copied.first, original.first, shared)
	endAlike := agree(copied.last, original.last, shared)
	if !beginAlike && !endAlike {
		return different
	}
	isTooMuch, isKnown := c.fitsBetterWithout(copied, shared)
	switch {
	case !endAlike:
		// A router's copy may be some seconds old.
		if isTooMuch && hasExactTime(copied.first, shared) {
			return same
		}
		return different
	case isKnown && !isTooMuch && c.takesLoad(copied) && c.takesLoad(original):
		return different
	case hasExactTime(copied.last, shared), isTooMuch && copied.page != original.page:
		return same
	case isKnown, copied.page == original.page:
		return different
	case slices.ContainsFunc(shared, func(m rundir.Metric) bool { return copied.change(m) > 0 }):
		return cannotTell
	}
	return different // both are idle, and add nothing
}

// takesLoad reports whether a view is the page of a URL that loadgen sends to.
func (c comparison) takesLoad(v *view) bool { return v.page >= 0 && c.sources[v.page].isOwn }

func sharedCounters(a, b *view) (shared []rundir.Metric) {
	for metric := range a.last {
		if _, has := b.last[metric]; has {
			shared = append(shared, metric)
		}
	}
	return shared
}

// agree reports whether two samples have the same values of some metrics, and have counted anything.
func agree(a, b rundir.Sample, metrics []rundir.Metric) bool {
	// A router may round seconds when it writes them again.
	const rounding = 2e-6
	hasCounted := false
	for _, m := range metrics {
		if isClose := math.Abs(a[m]-b[m]) <= rounding || isSame(a[m], b[m]); !isClose {
			return false
		}
		hasCounted = hasCounted || a[m] > 0
	}
	return hasCounted
}

// hasExactTime reports whether a sample has a time with too many digits for another server to match by chance.
func hasExactTime(s rundir.Sample, among []rundir.Metric) bool {
	const manyDigits = 7
	return slices.ContainsFunc(timers, func(m rundir.Metric) bool {
		// Twelve digits leave out the noise that adding round numbers makes.
		digits, _, _ := strings.Cut(strconv.FormatFloat(s[m], 'e', 11, 64), "e")
		return slices.Contains(among, m) && len(strings.TrimRight(digits, "0"))-len(".") >= manyDigits
	})
}

// fitsBetterWithout reports whether the work that all views count is nearer to what
// was sent without one of them, if that view counted any work.
func (c comparison) fitsBetterWithout(v *view, shared []rundir.Metric) (isBetter, isKnown bool) {
	for _, yardstick := range []struct{ counted, sent rundir.Metric }{
		{rundir.Requests, rundir.Requests},
		{rundir.TTFTCount, rundir.Requests},
		{rundir.OutputTokens, rundir.OutputTokens},
		{rundir.PromptTokens, rundir.PromptTokens},
		{rundir.LMCacheRequested, rundir.PromptTokens},
		{rundir.InProcessRequested, rundir.PromptTokens},
	} {
		own := v.change(yardstick.counted)
		if !slices.Contains(shared, yardstick.counted) || own <= 0 {
			continue
		}
		excess := -c.sent[yardstick.sent]
		for _, other := range c.views {
			if change := other.change(yardstick.counted); !other.isCopy && other.isFrontend == v.isFrontend {
				excess += change
			}
		}
		return excess > own/2, !math.IsNaN(excess)
	}
	return false, false
}

// counted returns the tracks that make up the totals. Dynamo's frontend sees each request once, though
// two workers may prefill and decode it, so its counters stand for theirs. Its gauges say less than theirs.
func counted(tracks []*track) []*track {
	var copies []*track
	for _, t := range tracks {
		own := &track{part: t.part, values: maps.Clone(t.values)}
		for _, other := range tracks {
			if other.isFrontend != t.isFrontend {
				maps.DeleteFunc(own.values, func(m rundir.Metric, _ []float64) bool {
					return other.values[m] != nil && t.isFrontend == m.IsGauge()
				})
			}
		}
		copies = append(copies, own)
	}
	return copies
}
