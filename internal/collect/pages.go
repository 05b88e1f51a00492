package collect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"loadgen/internal/collect/storage"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/support/sched"
)

const (
	scrapeTimeout = 5 * time.Second
	// publishEvery is how long the in-process LMCache may sit on its counts.
	publishEvery = 11 * time.Second
)

// A source is one Prometheus page.
type source struct {
	address string
	// name is fit for showing, and no other source has it.
	name string
	// isOwn is set for the page of a URL that loadgen sends to.
	isOwn bool

	// hasGPUs and hasServer say what it showed when it was found. A page that showed neither may come to.
	hasGPUs, hasServer bool
	// isKnown is set once it has shown anything that we read.
	isKnown bool
	// lastSeen is what its latest scrape showed.
	lastSeen map[part]*partReading
}

// findSources checks the pages that the target names, and looks for its servers' own, which need not exist.
func findSources(ctx context.Context, t *scenario.Target, web *server.Web) (sources []*source, err error) {
	if !slices.Contains(t.MetricsURLs, scenario.MetricsOff) {
		for _, endpoint := range t.URLs {
			for _, path := range []string{"/metrics", "/prometheus/metrics"} {
				if found, err := scrape(ctx, web, endpoint.At(path)); err == nil && found.showsServer() {
					sources = withSource(sources, &source{
						address: endpoint.At(path), isOwn: true, hasServer: true, isKnown: true,
					})
					break
				}
			}
		}
	}
	for _, address := range t.MetricsURLs {
		if address == scenario.MetricsOff {
			continue
		}
		found, err := await(ctx, t, web, address)
		if err != nil {
			return nil, fmt.Errorf("--metrics-url: %w", err)
		}
		s := &source{address: address, hasGPUs: found.showsGPUs(), hasServer: found.showsServer()}
		s.isKnown = s.hasGPUs || s.hasServer || t.NodeExporter != "" && len(found.find(storage.DiskSeries)) > 0
		sources = withSource(sources, s)
	}
	return sources, nil
}

// showsServer reports whether the page is a server's or a cache's.
func (p page) showsServer() bool { return p.awaited || len(p.parts(0)) > 0 }

// await gives a process that was started beside the server some time to come up too.
func await(ctx context.Context, t *scenario.Target, web *server.Web, address string) (page, error) {
	deadline := time.Now()
	if len(t.Serve) > 0 {
		deadline = deadline.Add(min(t.Wait, 30*time.Second))
	}
	for {
		found, err := scrape(ctx, web, address)
		if err == nil || !time.Now().Before(deadline) || !sched.Sleep(ctx, 250*time.Millisecond) {
			return found, err
		}
	}
}

// withSource adds a page, unless it is there already under much the same address.
func withSource(sources []*source, s *source) []*source {
	_, s.name, _ = strings.Cut(strings.TrimSuffix(server.SafeAddress(s.address), "/metrics"), "://")
	for _, known := range sources {
		if isSamePage(known.address, s.address) {
			known.hasGPUs = s.hasGPUs
			return sources
		}
	}
	if slices.ContainsFunc(sources, func(known *source) bool { return known.name == s.name }) {
		s.name += fmt.Sprintf(" #%d", len(sources)+1)
	}
	return append(sources, s)
}

func isSamePage(a, b string) bool {
	canonical := strings.NewReplacer("//localhost:", "//127.0.0.1:").Replace
	return canonical(a) == canonical(b)
}

func scrape(ctx context.Context, web *server.Web, address string) (page, error) {
	text, err := fetch(ctx, web, address)
	return parsePage(text), err
}

func fetch(ctx context.Context, web *server.Web, address string) (string, error) {
	reply, err := web.Get(ctx, scrapeTimeout, address)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", server.SafeAddress(address), err)
	}
	if !reply.OK() {
		return "", fmt.Errorf("cannot read %s: %s", server.SafeAddress(address), reply.Summary)
	}
	return reply.Body, nil
}

// pages collects what servers and caches count.
type pages struct {
	settings *scenario.Target
	web      *server.Web
	sources  []*source
	// lostStores were begun before this run, and may never end.
	lostStores float64
}

func findPages(ctx context.Context, from surroundings) (collector, error) {
	p := &pages{settings: from.settings, web: from.web}
	for _, s := range from.sources {
		if s.hasServer || !s.isKnown {
			p.sources = append(p.sources, s)
		}
	}
	if len(p.sources) == 0 {
		return nil, nil
	}
	if before, err := p.sample(ctx); err == nil {
		p.lostStores = unfinishedStores(before)
	}
	return p, nil
}

// A round is one scrape of every page.
type round struct {
	parts map[part]*partReading
	// failures has each page's error, or nil.
	failures []error
}

func (p *pages) scrapeAll(ctx context.Context) round {
	r := round{parts: map[part]*partReading{}, failures: make([]error, len(p.sources))}
	for i, s := range p.sources {
		scraped, err := scrape(ctx, p.web, s.address)
		r.failures[i] = err
		if err != nil {
			continue
		}
		s.lastSeen = scraped.parts(i)
		s.isKnown = s.isKnown || scraped.awaited || len(s.lastSeen) > 0 || scraped.showsGPUs()
		maps.Copy(r.parts, s.lastSeen)
	}
	return r
}

// roughSum adds up all that a round showed, copies too. It serves to see whether anything moves.
func (r round) roughSum() rundir.Sample {
	values := map[rundir.Metric][]float64{}
	for _, reading := range r.parts {
		for metric, value := range reading.sample {
			if !math.IsNaN(value) {
				values[metric] = append(values[metric], value)
			}
		}
	}
	total := rundir.Sample{}
	for metric, all := range values {
		// In one order, equal readings give equal sums.
		slices.Sort(all)
		for _, value := range all {
			total[metric] += value
		}
	}
	return total
}

// sample returns the rough sum of all pages. It fails if one is missing.
func (p *pages) sample(ctx context.Context) (rundir.Sample, error) {
	r := p.scrapeAll(ctx)
	return r.roughSum(), cmp.Or(r.failures...)
}

func (p *pages) watch(ctx context.Context, began time.Time) finish {
	h := newHistory(p.sources)
	sums, stop := startSampler(ctx, began, p.settings.ScrapeInterval, func(ctx context.Context) (rundir.Sample, error) {
		r := p.scrapeAll(ctx)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		h.add(r)
		return r.roughSum(), nil
	})
	return func(e *rundir.Evidence, sent rundir.Sample) {
		if stop() && p.catchUp(ctx, sums) {
			h.addTo(e, sums.times, sent)
		}
	}
}

// catchUp samples until the counters stand still, since a server counts a request
// a moment after ending its stream. It reports false if the cell was cut short.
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
