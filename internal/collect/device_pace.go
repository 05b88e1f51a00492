package collect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"loadgen/internal/collect/storage"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/sched"
)

const (
	// shortestPause is the least between two scrapes of a device's counter.
	shortestPause = 10 * time.Millisecond
	// pausePerScrape leaves a page alone for about 95% of the time.
	pausePerScrape = 19
	// refreshLimit is how long a counter on a page is given to show a cell's last reads.
	refreshLimit = 5 * time.Second
	// closeStep is the longest time between readings at which two rises in a row are not taken for two refreshes.
	closeStep = 100 * time.Millisecond
)

func (d *devices) isScraped() bool { return d.meter.Interval == 0 }

// read takes a reading, and notes how long that took.
func (d *devices) read(ctx context.Context) (storage.Totals, error) {
	const kept = 5
	began := time.Now()
	totals, err := d.meter.Read(ctx)
	d.scrapes = append(d.scrapes[max(len(d.scrapes)-kept+1, 0):], time.Since(began))
	return totals, err
}

// pause returns the time until the next reading, which is as short as is cheap.
func (d *devices) pause(elapsed time.Duration) time.Duration {
	longest := d.settings.ScrapeInterval
	switch {
	case !d.isScraped():
		return pauseAfter(elapsed, min(d.meter.Interval, longest))
	case d.settings.Given("scrape_interval"):
		return pauseAfter(elapsed, longest)
	}
	// The quickest of the latest scrapes is what one costs. The others also waited for a core.
	cost := slices.Min(d.scrapes)
	// A long cell slows to the pace of a local device, so that its readings take little memory.
	least := min(max(elapsed/1000, shortestPause), 5*shortestPause)
	return min(max(pausePerScrape*cost, least), longest)
}

// loadedTokens returns about how many tokens the storage should have supplied in a cell.
func (d *devices) loadedTokens(e *rundir.Evidence, sent rundir.Sample) float64 {
	if tokens, isCounted := e.Server.External(); isCounted {
		return tokens
	}
	if d.settings.ExpectsLoads() || d.settings.UsesSessions() && d.settings.Expect != scenario.ExpectMiss {
		return sent[rundir.PromptTokens]
	}
	return 0
}

// awaitRefresh goes on reading a counter that may be stale, until it has the bytes of so many tokens or the time
// is up. Without a size for them, it waits for one more rise. It reports whether the last reading succeeded.
func (d *devices) awaitRefresh(ctx context.Context, readings *sampler[storage.Totals], tokens float64) bool {
	const nearlyAll = 0.99
	if !d.isScraped() || tokens == 0 {
		return true
	}
	_, _, seen := readsOf(readings).busy()
	d.isLive = d.isLive || seen.Rises > 2*seen.Bursts && seen.Step <= closeStep
	if d.isLive {
		return true
	}
	read := func() float64 { return readings.values[len(readings.values)-1].Read - readings.values[0].Read }
	wanted := nearlyAll * tokens * cmp.Or(float64(d.settings.KVBytesPerToken), d.perToken)
	atEnd := read()
	wanted = cmp.Or(wanted, atEnd+1)
	deadline := time.Now().Add(max(refreshLimit, 2*d.settings.ScrapeInterval))
	for read() < wanted && time.Now().Before(deadline) && sched.Sleep(ctx, d.pause(time.Since(readings.began))) {
		readings.take(ctx)
	}
	d.lags = d.lags || read() > atEnd
	d.perToken = max(d.perToken, read()/tokens)
	return readings.err == nil && ctx.Err() == nil
}
