package collect

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"loadgen/internal/support/sched"
)

// Evidence is what servers and devices said happened during one cell, over all
// of its phases.
type Evidence struct {
	// Server holds each counter's change and each gauge's peak.
	Server Sample `json:"server,omitempty"`
	// Series holds the same, up to each of some moments; gauges as they stood.
	Series []Point `json:"series,omitempty"`
	Device *Device `json:"device,omitempty"`
	// Problems says what could not be read.
	Problems []string `json:"problems,omitempty"`
}

// A Point is a sample, at a time counted from when watching began.
type Point struct {
	At     time.Duration `json:"at_ns"`
	Sample Sample        `json:"sample"`
}

// maxPoints bounds a saved series.
const maxPoints = 240

// Watch samples until the returned function is called.
func (s *Sources) Watch(ctx context.Context) (stop func() *Evidence) {
	var e Evidence
	began := time.Now()
	sampling, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	servers := newSampler(began, func(ctx context.Context) (Sample, error) { return s.sample(ctx) })
	device := newSampler(began, s.readBytes)
	if len(s.pages) > 0 && servers.take(ctx) {
		wg.Go(func() { servers.every(sampling, s.target.ScrapeInterval) })
	}
	if len(s.target.Devices) > 0 && device.take(ctx) {
		interval := s.target.ScrapeInterval
		if s.target.NodeExporter == "" {
			interval = min(interval, localDeviceInterval)
		}
		wg.Go(func() { device.every(sampling, interval) })
	}
	return func() *Evidence {
		cancel()
		wg.Wait()
		if ctx.Err() != nil {
			return &e
		}
		if len(device.values) > 0 && device.take(ctx) {
			e.Device = newDevice(s.target.Devices, device.times, device.values)
		}
		if len(servers.values) > 0 && catchUp(ctx, servers, s.target.Expect != "") {
			e.addServer(servers.times, servers.values)
		}
		for _, err := range []error{servers.err, device.err} {
			if err != nil {
				e.Problems = append(e.Problems, err.Error())
			}
		}
		return &e
	}
}

// A sampler collects a value over time. Its err is that of the latest try.
type sampler[T any] struct {
	read   func(context.Context) (T, error)
	began  time.Time
	times  []time.Duration
	values []T
	err    error
}

func newSampler[T any](began time.Time, read func(context.Context) (T, error)) *sampler[T] {
	return &sampler[T]{read: read, began: began}
}

func (s *sampler[T]) take(ctx context.Context) bool {
	var v T
	if v, s.err = s.read(ctx); s.err == nil {
		s.times, s.values = append(s.times, time.Since(s.began)), append(s.values, v)
	}
	return s.err == nil
}

func (s *sampler[T]) every(ctx context.Context, interval time.Duration) {
	for sched.Sleep(ctx, interval) {
		s.take(ctx)
	}
}

// publishEvery is how long the in-process LMCache may sit on its counts.
const publishEvery = 11 * time.Second

// catchUp samples until the counters stand still, since a server counts a
// request a moment after ending its stream. With needProof it also waits for
// the in-process LMCache, if that is the only witness.
func catchUp(ctx context.Context, s *sampler[Sample], needProof bool) bool {
	const pause, tries = 20 * time.Millisecond, 25
	_, engineCounts := s.values[0][ExternalTokens]
	if _, slow := s.values[0][InProcessHit]; slow && needProof && !engineCounts {
		sched.Sleep(ctx, publishEvery)
	}
	for try := 0; s.take(ctx) && try < tries; try++ {
		if last := len(s.values) - 1; try > 0 && maps.Equal(s.values[last], s.values[last-1]) {
			break
		}
		sched.Sleep(ctx, pause)
	}
	return s.err == nil
}

func (e *Evidence) addServer(times []time.Duration, samples []Sample) {
	first, peaks := samples[0], Sample{}
	since := func(s Sample) Sample {
		change := Sample{}
		for m, v := range s {
			if change[m] = v; !m.gauge() {
				change[m] -= first[m] // a counter appears only once it has counted
			}
		}
		maps.DeleteFunc(change, func(m Metric, _ float64) bool { return m == storesBegun || m == storesEnded || m == storesInFlight })
		return change
	}
	for i, s := range samples {
		for m, v := range since(s) {
			if m.gauge() {
				peaks[m] = max(peaks[m], v)
			} else if i > 0 && s[m] < samples[i-1][m] {
				e.Problems = append(e.Problems, "the server's "+string(m)+" counter went back, so it restarted or several servers share its address")
				return
			}
		}
	}
	e.Server = since(samples[len(samples)-1])
	maps.Copy(e.Server, peaks)
	for _, i := range spread(len(samples)) {
		point := since(samples[i])
		maps.DeleteFunc(point, func(m Metric, _ float64) bool {
			return !m.gauge() && !slices.Contains([]Metric{LocalTokens, ExternalTokens, LMCacheHit, PromptTokens}, m)
		})
		e.Series = append(e.Series, Point{times[i], point})
	}
}

// spread picks at most maxPoints of n indices evenly, the first and the last among them.
func spread(n int) []int {
	picked := make([]int, min(n, maxPoints))
	for i := range picked {
		picked[i] = i * (n - 1) / max(len(picked)-1, 1)
	}
	return picked
}
