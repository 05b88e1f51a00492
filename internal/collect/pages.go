package collect

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/support/sched"
	"loadgen/internal/support/thin"
)

const (
	scrapeTimeout = 5 * time.Second
	// publishEvery is how long the in-process LMCache may sit on its counts.
	publishEvery = 11 * time.Second
)

// pages collects the sum of some Prometheus pages.
type pages struct {
	settings  *scenario.Target
	web       *server.Web
	addresses []string
	// lostStores were begun before this run, and may never end.
	lostStores float64
}

func findPages(ctx context.Context, t *scenario.Target, web *server.Web) (collector, error) {
	p := &pages{settings: t, web: web}
	if !slices.Contains(t.MetricsURLs, scenario.MetricsOff) {
		for _, endpoint := range t.URLs {
			p.addOwnPage(ctx, endpoint)
		}
	}
	for _, address := range t.MetricsURLs {
		if address == scenario.MetricsOff {
			continue
		}
		if err := p.await(ctx, address); err != nil {
			return nil, fmt.Errorf("--metrics-url: %w", err)
		}
		p.add(address)
	}
	if len(p.addresses) == 0 {
		return nil, nil
	}
	if before, err := p.sample(ctx); err == nil {
		p.lostStores = unfinishedStores(before)
	}
	return p, nil
}

// addOwnPage adds a server's own page, if it has one with any series that we know.
func (p *pages) addOwnPage(ctx context.Context, endpoint scenario.Endpoint) {
	for _, path := range []string{"/metrics", "/prometheus/metrics"} {
		if found, err := scrape(ctx, p.web, endpoint.At(path)); err == nil && len(found) > 0 {
			p.add(endpoint.At(path))
			return
		}
	}
}

// await gives a process that was started beside the server some time to come up too.
func (p *pages) await(ctx context.Context, address string) error {
	deadline := time.Now()
	if len(p.settings.Serve) > 0 {
		deadline = deadline.Add(min(p.settings.Wait, 30*time.Second))
	}
	for {
		_, err := scrape(ctx, p.web, address)
		if err == nil || !time.Now().Before(deadline) || !sched.Sleep(ctx, 250*time.Millisecond) {
			return err
		}
	}
}

// add keeps one server from being counted twice under two spellings.
func (p *pages) add(address string) {
	canonical := strings.NewReplacer("//localhost:", "//127.0.0.1:").Replace
	if !slices.ContainsFunc(p.addresses, func(known string) bool { return canonical(known) == canonical(address) }) {
		p.addresses = append(p.addresses, address)
	}
}

func scrape(ctx context.Context, web *server.Web, address string) (page, error) {
	reply, err := web.Get(ctx, scrapeTimeout, address)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", server.SafeAddress(address), err)
	}
	if !reply.OK() {
		return nil, fmt.Errorf("cannot read %s: %s", server.SafeAddress(address), reply.Summary)
	}
	parsed, err := parsePage(reply.Body)
	if err != nil {
		return nil, fmt.Errorf("%s is not a Prometheus page: %w", server.SafeAddress(address), err)
	}
	return parsed, nil
}

// sample sums all pages. It fails if one is missing, since the sum would then be wrong.
func (p *pages) sample(ctx context.Context) (rundir.Sample, error) {
	total := rundir.Sample{}
	for _, address := range p.addresses {
		scraped, err := scrape(ctx, p.web, address)
		if err != nil {
			return nil, err
		}
		for metric, value := range scraped.sample() {
			addTo(total, metric, value)
		}
	}
	return total, nil
}

func (p *pages) watch(ctx context.Context, began time.Time) func(*rundir.Evidence) {
	samples, stop := startSampler(ctx, began, p.settings.ScrapeInterval, p.sample)
	return func(e *rundir.Evidence) {
		if stop() && p.catchUp(ctx, samples) {
			addSamples(e, samples)
		}
		e.Problems = append(e.Problems, samples.problems(ctx)...)
	}
}

// catchUp samples until the counters stand still, since a server counts a request
// a moment after ending its stream. It reports whether the last sample succeeded.
func (p *pages) catchUp(ctx context.Context, s *sampler[rundir.Sample]) bool {
	const (
		pause = 20 * time.Millisecond
		tries = 25
	)
	_, engineCounts := s.values[0][rundir.ExternalTokens]
	_, inProcessCounts := s.values[0][rundir.InProcessHit]
	if p.settings.Expect != "" && inProcessCounts && !engineCounts {
		// The proof depends on the in-process LMCache, which is slow to publish.
		sched.Sleep(ctx, publishEvery)
	}
	for try := 0; s.take(ctx) && try < tries; try++ {
		last := len(s.values) - 1
		if try > 0 && maps.Equal(s.values[last], s.values[last-1]) {
			break
		}
		sched.Sleep(ctx, pause)
	}
	return s.err == nil
}

// timedCounters are the counters that are saved over time. Every gauge is too.
var timedCounters = []rundir.Metric{
	rundir.Requests, rundir.PromptTokens, rundir.OutputTokens, rundir.Preemptions,
	rundir.LocalTokens, rundir.ExternalTokens, rundir.LMCacheHit,
	rundir.TTFTSeconds, rundir.TTFTCount, rundir.QueueSeconds, rundir.QueueCount,
	rundir.PrefillSeconds, rundir.PrefillCount, rundir.RenderSeconds, rundir.KVLoadSeconds,
}

func addSamples(e *rundir.Evidence, s *sampler[rundir.Sample]) {
	var changes []rundir.TimedSample
	peaks := rundir.Sample{}
	for i, sample := range s.values {
		change := since(s.values[0], sample)
		for metric, value := range change {
			if metric.IsGauge() {
				peaks[metric] = max(peaks[metric], value)
			} else if i > 0 && sample[metric] < s.values[i-1][metric] {
				e.Problems = append(e.Problems, fmt.Sprintf(
					"the server's %s counter went back, so it restarted or several servers share its address", metric))
				return
			}
		}
		changes = append(changes, rundir.TimedSample{At: s.times[i], Sample: change})
	}
	e.Server = maps.Clone(changes[len(changes)-1].Sample)
	maps.Copy(e.Server, peaks)
	e.Series = forSaving(changes)
}

// forSaving makes a series small. It drops zeros, digits that say nothing, and the
// samples at the end that only waited for the counters to stand still.
func forSaving(series []rundir.TimedSample) []rundir.TimedSample {
	for len(series) > 2 && maps.Equal(series[len(series)-1].Sample, series[len(series)-2].Sample) {
		series = series[:len(series)-1]
	}
	saved := thin.Evenly(series, maxPoints)
	for i, point := range saved {
		saved[i].Sample = rundir.Sample{}
		for metric, value := range point.Sample {
			if value != 0 && (metric.IsGauge() || slices.Contains(timedCounters, metric)) {
				saved[i].Sample[metric] = math.Round(value*1e6) / 1e6
			}
		}
	}
	return saved
}

// since returns each counter's change from the first sample, and each gauge as it stands.
func since(first, now rundir.Sample) rundir.Sample {
	change := rundir.Sample{}
	for metric, value := range now {
		switch {
		case slices.Contains(storeMetrics, metric):
		case metric.IsGauge():
			change[metric] = value
		default:
			// A counter may appear only once it has counted, and was 0 until then.
			change[metric] = value - first[metric]
		}
	}
	return change
}
