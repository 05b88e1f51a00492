package collect

import (
	"maps"
	"slices"
	"strings"

	"loadgen/internal/rundir"
)

// workerMetrics are those that are saved for each worker.
var workerMetrics = []rundir.Metric{
	rundir.Requests, rundir.PromptTokens, rundir.OutputTokens, rundir.Preemptions,
	rundir.LocalTokens, rundir.ExternalTokens, rundir.CachedTokens,
	rundir.QueueSeconds, rundir.QueueCount, rundir.Running, rundir.Waiting, rundir.KVUsage,
}

// workers returns what each scheduler did, or nil if there is only one.
func (h *history) workers(tracks []*track) (workers []rundir.Worker) {
	tracks = slices.DeleteFunc(slices.Clone(tracks), func(t *track) bool {
		return t.isFrontend || !slices.ContainsFunc(workerMetrics, func(m rundir.Metric) bool { return t.values[m] != nil })
	})
	var names []string
	byName := map[string][]*track{}
	for _, t := range tracks {
		name := h.nameAmong(t, tracks)
		if byName[name] == nil {
			names = append(names, name)
		}
		byName[name] = append(byName[name], t)
	}
	if len(names) < 2 {
		return nil
	}
	for _, name := range names {
		workers = append(workers, workerOf(name, h.changes(byName[name])))
	}
	return workers
}

func workerOf(name string, changes []rundir.Sample) rundir.Worker {
	w := rundir.Worker{Name: name, Scrapes: len(changes)}
	w.Sample, w.Lost = overall(changes)
	maps.DeleteFunc(w.Sample, func(m rundir.Metric, _ float64) bool { return !slices.Contains(workerMetrics, m) })
	for _, change := range changes {
		if change[rundir.Waiting] > 0 {
			w.ScrapesWithQueue++
		}
	}
	return w
}

// nameAmong names a track by its page, and by the labels that set it apart there. Some of a
// scheduler's series may lack a label that the rest have, and they all get the same name.
func (h *history) nameAmong(t *track, all []*track) string {
	words := []string{h.sources[t.page].name}
	for label := range strings.SplitSeq(t.labels, "\n") {
		setsApart := slices.ContainsFunc(all, func(other *track) bool {
			isRival := other.page == t.page && other.labels != ""
			return isRival && !slices.Contains(strings.Split(other.labels, "\n"), label)
		})
		if label != "" && setsApart {
			words = append(words, label)
		}
	}
	hasSibling := slices.ContainsFunc(all, func(other *track) bool {
		return other.host == t.host && other.engine != "" && other.engine != t.engine
	})
	if t.engine != "" && hasSibling {
		words = append(words, t.engine)
	}
	return strings.Join(words, " ")
}
