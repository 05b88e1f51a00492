package collect

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"loadgen/internal/collect/storage"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
)

// devices collects what the target's storage read and wrote.
type devices struct {
	meter    *storage.Meter
	names    []string
	settings *scenario.Target
	// scrapes has the time that each of the latest readings took.
	scrapes []time.Duration
	// isLive is set once the counter has been seen to follow reads closely, and lags once it has risen late.
	isLive, lags bool
	// perToken is the most bytes that it has counted for a token, given time to refresh.
	perToken float64
}

func findDevices(ctx context.Context, from surroundings) (collector, error) {
	named, err := from.settings.ParseDevices()
	if len(named) == 0 {
		return nil, err
	}
	meter, err := findMeter(ctx, from, named)
	if err != nil {
		return nil, err
	}
	d := &devices{meter: meter, settings: from.settings}
	for _, device := range named {
		d.names = append(d.names, device.String())
	}
	_, err = meter.Read(ctx)
	return d, err
}

func findMeter(ctx context.Context, from surroundings, named []scenario.Device) (*storage.Meter, error) {
	exporter := from.settings.NodeExporter
	switch {
	case named[0].Kind == scenario.MetricDevice:
		return findSeries(ctx, from, named)
	case exporter != "":
		return storage.FindOnExporter(ctx, storagePage(from.web, exporter, server.SafeAddress(exporter)), named)
	}
	return storage.ThisMachine.Find(named)
}

// findSeries looks on every page that is sampled, and on a server's own even if that has nothing else to read.
func findSeries(ctx context.Context, from surroundings, named []scenario.Device) (*storage.Meter, error) {
	sources := slices.Clone(from.sources)
	add := func(address string) {
		if !slices.ContainsFunc(sources, func(known *source) bool { return isSamePage(known.address, address) }) {
			sources = withSource(sources, &source{address: address})
		}
	}
	if exporter := from.settings.NodeExporter; exporter != "" {
		add(exporter)
	}
	if !slices.Contains(from.settings.MetricsURLs, scenario.MetricsOff) {
		for _, endpoint := range from.settings.URLs {
			if _, err := fetch(ctx, from.web, endpoint.At("/metrics")); err == nil {
				add(endpoint.At("/metrics"))
			}
		}
	}
	var pages []storage.Page
	for _, s := range sources {
		pages = append(pages, storagePage(from.web, s.address, s.name))
	}
	meter, used, err := storage.FindOnPages(ctx, pages, named)
	for _, s := range sources {
		s.isKnown = s.isKnown || slices.Contains(used, s.name)
	}
	return meter, err
}

func storagePage(web *server.Web, address, name string) storage.Page {
	return storage.Page{Name: name, Scrape: func(ctx context.Context, names []string) (storage.Scraped, error) {
		text, err := fetch(ctx, web, address)
		return pick(text, names), err
	}}
}

// pick parses only the series with some names.
func pick(text string, names []string) storage.Scraped {
	only := map[string]bool{}
	for _, name := range names {
		only[plainName(name)] = true
	}
	parsed := parseOnly(text, only)
	scraped := storage.Scraped{Series: map[string][]storage.Series{}}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		for _, s := range parsed.find(name) {
			scraped.Series[name] = append(scraped.Series[name], storage.Series{Labels: s.labels, Value: s.value})
		}
		if len(scraped.Series[name]) == 0 && isAwaited(text, name) {
			scraped.Awaited = append(scraped.Awaited, name)
		}
	}
	return scraped
}

// isAwaited reports whether a page declares a series, or is LMCache's, which declares one only when it first counts.
func isAwaited(text, name string) bool {
	isDeclared := func(family string) bool { return strings.Contains(text, "# TYPE "+family+" ") }
	return isDeclared(name) || isDeclared(strings.TrimSuffix(name, "_total")) ||
		strings.HasPrefix(name, "lmcache_") && strings.Contains(text, "lmcache_")
}

func (d *devices) watch(ctx context.Context, began time.Time) finish {
	readings, stop := startPacedSampler(ctx, began, func() time.Duration { return d.pause(time.Since(began)) }, d.read)
	return func(e *rundir.Evidence, sent rundir.Sample) {
		isWhole := stop() && readings.take(ctx) && d.awaitRefresh(ctx, readings, d.loadedTokens(e, sent))
		e.Problems = append(e.Problems, readings.problems(ctx)...)
		switch {
		case !isWhole:
		case readings.values[len(readings.values)-1].Restarts > readings.values[0].Restarts:
			e.Problems = append(e.Problems, "--device: a counter went back, so it was cleared or is no counter")
		default:
			e.Device = d.summarize(readings, sent[rundir.Requests])
		}
	}
}

func readsOf(readings *sampler[storage.Totals]) counter {
	reads := counter{times: readings.times}
	for _, total := range readings.values {
		reads.bytes = append(reads.bytes, total.Read)
	}
	return reads
}

func (d *devices) summarize(readings *sampler[storage.Totals], requests float64) *rundir.Device {
	reads := readsOf(readings)
	_, _, seen := reads.busy()
	// With several bursts for each request, the pauses between them are within loads.
	reads.mayBeThrottled = d.meter.IsLocal() || float64(seen.Bursts) > 2*requests
	first, last := readings.values[0], readings.values[len(readings.values)-1]
	device := reads.summarize(slices.Clone(d.names))
	if device.Resolution != nil {
		device.Resolution.IsRemote = d.isScraped()
		device.Resolution.Lags = d.lags
	}
	device.Counters = slices.Clone(d.meter.Counters)
	device.LeftOut = slices.Clone(d.meter.LeftOut)
	device.NeverMoved = last.Read == 0 && (!(last.Written > 0) || isNoise(d.meter, last.Written))
	if written := last.Written - first.Written; !math.IsNaN(written) {
		device.WrittenBytes = &written
	}
	return device
}
