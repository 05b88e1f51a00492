package collect

import (
	"maps"
	"math"
	"slices"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/support/thin"
)

// timedCounters are the counters that are saved over time. Every gauge is too.
var timedCounters = []rundir.Metric{
	rundir.Requests, rundir.PromptTokens, rundir.OutputTokens, rundir.Preemptions,
	rundir.LocalTokens, rundir.ExternalTokens, rundir.LMCacheHit,
	rundir.TTFTSeconds, rundir.TTFTCount, rundir.QueueSeconds, rundir.QueueCount,
	rundir.PrefillSeconds, rundir.PrefillCount, rundir.RenderSeconds, rundir.KVLoadSeconds,
}

// unsavedMetrics are read for the collector's own use.
var unsavedMetrics = []rundir.Metric{storesBegun, storesEnded, storesInFlight, acceptRate, acceptLength}

// addTo puts the history into a cell's evidence. Times are those of its scrapes, and sent is loadgen's own work.
func (h *history) addTo(e *rundir.Evidence, times []time.Duration, sent rundir.Sample) {
	tracks, problems := h.mend()
	e.Problems = append(e.Problems, problems...)
	dropLaterRanks(tracks)
	e.MaybeSame = h.dropCopies(tracks, sent)

	changes := h.changes(counted(tracks))
	e.Server, e.Lost = overall(changes)
	if len(e.Server) > 0 {
		e.Series = forSaving(changes, times)
	}
	e.Workers = h.workers(tracks)
	e.Acceptance = acceptanceOf(tracks)
}

// changes returns for each scrape each counter's change since the first, and each gauge as it stood.
func (h *history) changes(tracks []*track) []rundir.Sample {
	first := sumAt(tracks, 0)
	changes := make([]rundir.Sample, len(h.failures))
	for i := range changes {
		changes[i] = sumAt(tracks, i)
		for metric := range changes[i] {
			switch {
			case slices.Contains(unsavedMetrics, metric):
				delete(changes[i], metric)
			case !metric.IsGauge():
				changes[i][metric] = max(changes[i][metric]-first[metric], 0)
			}
		}
	}
	return changes
}

// overall returns each counter's whole change and each gauge's peak, and the metrics that are unknown.
func overall(changes []rundir.Sample) (known rundir.Sample, lost []rundir.Metric) {
	known = rundir.Sample{}
	for metric, value := range changes[len(changes)-1] {
		if math.IsNaN(value) {
			lost = append(lost, metric)
			continue
		}
		for _, change := range changes {
			// A counter is at its highest at the end.
			known[metric] = max(known[metric], change[metric])
		}
	}
	slices.Sort(lost)
	if len(known) == 0 {
		return nil, lost
	}
	return known, lost
}

// forSaving makes a small series. It drops zeros, digits that say nothing, and the
// samples at the end that only waited for the counters to stand still.
func forSaving(changes []rundir.Sample, times []time.Duration) []rundir.TimedSample {
	series := make([]rundir.TimedSample, len(changes))
	for i, change := range changes {
		series[i] = rundir.TimedSample{At: times[i], Sample: rundir.Sample{}}
		for metric, value := range change {
			if value > 0 && (metric.IsGauge() || slices.Contains(timedCounters, metric)) {
				series[i].Sample[metric] = math.Round(value*1e6) / 1e6
			}
		}
	}
	for len(series) > 2 && maps.Equal(series[len(series)-1].Sample, series[len(series)-2].Sample) {
		series = series[:len(series)-1]
	}
	return thin.Evenly(series, maxPoints)
}

// SGLang counts no drafted tokens. These gauges hold its acceptance over its last few steps.
const (
	acceptRate   rundir.Metric = "accept_rate"
	acceptLength rundir.Metric = "accept_length"
)

// acceptanceOf sums the readings of those gauges that were taken under this cell's load, or returns nil.
func acceptanceOf(tracks []*track) *rundir.Acceptance {
	var a rundir.Acceptance
	for _, t := range tracks {
		lengths, rates, running := t.values[acceptLength], t.values[acceptRate], t.values[rundir.Running]
		// Until the gauge first moves, it speaks of the load before.
		isFresh := false
		for i, length := range lengths {
			isFresh = isFresh || length != lengths[0]
			if !isFresh || !(length > 0) || running != nil && running[i] == 0 {
				continue
			}
			a.Readings++
			a.LengthSum += length
			if rates != nil {
				a.RateSum += rates[i]
			}
		}
	}
	if a.Readings == 0 {
		return nil
	}
	return &a
}
