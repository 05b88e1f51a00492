package cause

import (
	"slices"

	"loadgen/internal/rundir"
)

// gauges sum up the samples in which requests were waiting. Each sample weighs as much as
// it has such requests, so a share is one of all the time that was spent waiting.
type gauges struct {
	showsQueue     bool
	samplesWaiting int
	// waiting is the mean number that waited, over all samples.
	waiting float64
	// showsLoading is set if the server says which requests wait for their KV. Then loadingShare
	// of the waiting was for a request's own KV, and anyLoading was while any KV was on its way.
	showsLoading             bool
	loadingShare, anyLoading float64
	// peakRunning is the most that ran at once, and atPeak the share of waiting while as many did.
	// maxRunning is the most that could, or 0 if that is not known.
	peakRunning, maxRunning int
	atPeak                  float64
	// kvUsage is the mean share of KV memory in use, and kvFull the share of waiting
	// while there was no room for one more request.
	showsKV         bool
	kvUsage, kvFull float64
	// crowdedWorker names a worker that had a queue for most of the time, while another had next to none.
	crowdedWorker string
}

// readGauges is also given the most streams that the client saw at once, which samples may miss.
func readGauges(server Server, peakStreams int) (g gauges) {
	totals := server.totals()
	g.maxRunning = server.MaxRunning
	g.peakRunning = max(int(totals[rundir.Running]), peakStreams)
	if len(totals) == 0 {
		return g
	}
	_, showsDeferred := totals[rundir.WaitingDeferred]
	_, showsFetching := totals[rundir.FetchingKV]
	_, g.showsKV = totals[rundir.KVUsage]
	g.showsLoading = showsDeferred || showsFetching
	_, g.showsQueue = totals[rundir.Waiting]
	var all float64
	for _, point := range server.Evidence.Series {
		now := point.Sample
		waiting := now[rundir.Waiting]
		if waiting == 0 {
			continue
		}
		g.samplesWaiting++
		all += waiting
		loading := min(max(now[rundir.WaitingDeferred], now[rundir.FetchingKV]), waiting)
		g.loadingShare += loading
		g.kvUsage += waiting * now[rundir.KVUsage]
		if loading+now[rundir.StorageLoads] > 0 {
			g.anyLoading += waiting
		}
		// A request holds its place and its memory while its KV is loaded.
		atWork := now[rundir.Running] + loading
		if atWork >= nearly*float64(g.peakRunning) {
			g.atPeak += waiting
		}
		if isKVFull(now[rundir.KVUsage], atWork/float64(max(server.Engines, 1))) {
			g.kvFull += waiting
		}
	}
	g.waiting = share(all, float64(len(server.Evidence.Series)))
	for _, sum := range []*float64{&g.loadingShare, &g.anyLoading, &g.atPeak, &g.kvUsage, &g.kvFull} {
		*sum = share(*sum, all)
	}
	g.followCrowdedWorker(server.Evidence.Workers)
	return g
}

// followCrowdedWorker judges by the one worker that had a queue, since the totals hide its limits.
func (g *gauges) followCrowdedWorker(workers []rundir.Worker) {
	queued := func(w rundir.Worker) float64 { return share(float64(w.ScrapesWithQueue), float64(w.Scrapes)) }
	crowded := slices.IndexFunc(workers, func(w rundir.Worker) bool { return queued(w) >= 0.4 })
	if crowded < 0 || !slices.ContainsFunc(workers, func(w rundir.Worker) bool { return queued(w) <= 0.1 }) {
		return
	}
	peaks := workers[crowded].Sample
	g.crowdedWorker = workers[crowded].Name
	g.peakRunning = int(peaks[rundir.Running])
	g.maxRunning /= len(workers)
	g.kvUsage = peaks[rundir.KVUsage]
	g.atPeak = 1
	g.kvFull = 0
	if isKVFull(g.kvUsage, peaks[rundir.Running]) {
		g.kvFull = 1
	}
}

// nearly allows for the places that have just been left, and not yet taken again.
const nearly = 0.9

// isKVFull reports whether one more request like those at work would not fit. With
// long prompts that is so at well below 100%.
func isKVFull(usage, atWork float64) bool {
	const headroom = 0.02
	return usage+usage/max(atWork, 1) > 1-headroom
}
