package cause

import (
	"cmp"
	"math"
	"slices"

	"loadgen/internal/rundir"
)

// A Source is where the parts of TTFT came from.
type Source string

// The sources, the better first.
const (
	PerRequest Source = "requests"
	Counters   Source = "counters"
)

// Parts divide a mean TTFT, in seconds. A part that is nil is not known.
type Parts struct {
	TTFT float64
	// Queue leaves out KVLoad if that is known.
	Queue, KVLoad, Prefill *float64
	// Source is empty if no part is known.
	Source Source
	// IsRough is set if the parts were taken over requests unlike the measured ones. They
	// then hint at a cause, but are not fit to be shown.
	IsRough bool
}

// Other returns the time that no known part explains.
func (p Parts) Other() float64 {
	return max(p.TTFT-orZero(p.Queue)-orZero(p.KVLoad)-orZero(p.Prefill), 0)
}

func orZero(v *float64) float64 {
	if v == nil {
		return 0
	}
	return *v
}

// A Server is what is known of a measurement's servers.
type Server struct {
	// Evidence is nil if none was gathered.
	Evidence *rundir.Evidence
	// Engines counts those that share the load, and IsSplit is set if each is known to span several GPUs.
	Engines int
	IsSplit bool
	// MaxRunning is the most requests that they run at once between them, or 0.
	MaxRunning int
	// ColdPrefill is the least seconds a token that a prompt with nothing cached has taken before, or 0.
	ColdPrefill float64
	// DeviceIsCoarse is set if the device's readings give no busy time, and DeviceMayLag if not even the most it can be.
	DeviceIsCoarse, DeviceMayLag bool
}

func (s Server) totals() rundir.Sample {
	if s.Evidence == nil {
		return nil
	}
	return s.Evidence.Server
}

// clockSlack is how far a server's times may add up to more than ours before they are disbelieved.
const clockSlack = 1.05

// parts divides the mean TTFT of the measured successes, of which there must be one.
func (l *Log) parts(server Server) Parts {
	measured := l.where(isMeasured)
	p := Parts{
		TTFT:    mean(measured, (*request).ttft),
		Queue:   meanIfGiven(measured, func(r *request) float32 { return r.queue }),
		Prefill: meanIfGiven(measured, func(r *request) float32 { return r.prefill }),
		Source:  PerRequest,
	}
	if p.Queue == nil || p.Prefill == nil {
		counted := l.partsByCounters(server, measured)
		if counted.known() > p.known() && (!counted.IsRough || p.known() == 0) {
			p = counted
		}
	}
	explained := orZero(p.Queue) + orZero(p.Prefill)
	if p.known() == 0 || explained > clockSlack*p.TTFT {
		return Parts{TTFT: p.TTFT}
	}
	if explained > p.TTFT {
		p.scale(p.TTFT / explained)
	}
	if loading, known := l.loadShareOfQueue(server, p); known {
		p.KVLoad = new(loading * orZero(p.Queue))
		if p.Queue != nil {
			p.Queue = new(*p.Queue - *p.KVLoad)
		}
	}
	return p
}

func (p Parts) known() (parts int) {
	for _, part := range []*float64{p.Queue, p.Prefill} {
		if part != nil {
			parts++
		}
	}
	return parts
}

func (p *Parts) scale(by float64) {
	for _, part := range []*float64{p.Queue, p.Prefill} {
		if part != nil {
			*part *= by
		}
	}
}

// meanIfGiven returns nil unless the server gave a value for every request.
func meanIfGiven(requests []*request, of func(*request) float32) *float64 {
	if slices.ContainsFunc(requests, func(r *request) bool { return of(r) == notGiven }) {
		return nil
	}
	return new(mean(requests, func(r *request) float64 { return float64(of(r)) }))
}

// partsByCounters takes each part's share of TTFT over the requests that the counters cover.
func (l *Log) partsByCounters(server Server, measured []*request) Parts {
	p := Parts{TTFT: mean(measured, (*request).ttft), Source: Counters}
	part := func(seconds, count rundir.Metric) *float64 {
		sum, covered := l.counted(server, seconds, count)
		if len(covered) == 0 {
			return nil
		}
		p.IsRough = p.IsRough || !areAlike(covered, measured)
		return new(p.TTFT * share(sum/float64(len(covered)), mean(covered, (*request).ttft)))
	}
	p.Queue = part(rundir.QueueSeconds, rundir.QueueCount)
	p.Prefill = part(rundir.PrefillSeconds, rundir.PrefillCount)
	return p
}

// areAlike reports whether two sets of requests waited about as long, for about as much work.
func areAlike(a, b []*request) bool {
	isClose := func(of func(*request) float64, within, floor float64) bool {
		return math.Abs(mean(a, of)-mean(b, of)) <= within*mean(b, of)+floor
	}
	const aCacheChunk = 256
	computed := func(r *request) float64 { return float64(r.computed) }
	return isClose((*request).ttft, 0.15, 0.002) && isClose(computed, 0.25, aCacheChunk)
}

// counted returns a counter's change between the two samples that best enclose the measured
// requests, and the requests that it counted there. It returns none if they cannot be told.
func (l *Log) counted(server Server, seconds, count rundir.Metric) (sum float64, covered []*request) {
	totals := server.totals()
	if _, known := totals[seconds]; !known {
		return 0, nil
	}
	ordered := l.inOrderCounted(int(totals[count]))
	if len(ordered) == 0 {
		return 0, nil
	}
	// gain[n] is how many more of the first n requests are measured than not.
	gain := make([]int, len(ordered)+1)
	for i, r := range ordered {
		gain[i+1] = gain[i] - 1
		if r.measured {
			gain[i+1] = gain[i] + 1
		}
	}
	place := func(s rundir.Sample) int { return min(max(int(s[count]), 0), len(ordered)) }
	var from, to, lowest rundir.Sample
	for _, point := range append(slices.Clone(server.Evidence.Series), rundir.TimedSample{Sample: totals}) {
		now := point.Sample
		if gain[place(now)] < gain[place(lowest)] {
			lowest = now
		}
		if gain[place(now)]-gain[place(lowest)] > gain[place(to)]-gain[place(from)] {
			from = lowest
			to = now
		}
	}
	if place(to) <= place(from) {
		return totals[seconds], ordered
	}
	return to[seconds] - from[seconds], ordered[place(from):place(to)]
}

// inOrderCounted returns the requests that a server's count stands for, in the order in which it
// counted them. vLLM counts those that finish, and SGLang those that begin.
func (l *Log) inOrderCounted(count int) []*request {
	finished := l.where(hasSucceeded)
	if count < len(finished) || count > len(l.requests) {
		return nil
	}
	if count == len(finished) || count < len(l.where(hasOutput)) {
		// A server may also have finished some of those that we stopped, after all the others.
		slices.SortFunc(finished, func(a, b *request) int { return cmp.Compare(a.last, b.last) })
		stopped := l.where(func(r *request) bool { return !r.succeeded && hasOutput(r) })
		return append(finished, stopped...)[:count]
	}
	// A request that was stopped before its first token may have been counted, after all the others.
	begun := slices.Clone(l.requests)
	slices.SortFunc(begun, func(a, b *request) int {
		return cmp.Or(cmp.Compare(min(b.chunks, 1), min(a.chunks, 1)), cmp.Compare(a.first, b.first))
	})
	return begun[:count]
}

// loadShareOfQueue returns how much of the queue was spent waiting for KV to be loaded.
func (l *Log) loadShareOfQueue(server Server, p Parts) (loading float64, known bool) {
	const enoughSamples = 10
	if external, known := l.externalShare(server); known && external == 0 {
		return 0, true
	}
	if p.Queue == nil {
		return 0, false
	}
	totals := server.totals()
	g := readGauges(server, 0)
	isSampled := g.showsLoading && g.samplesWaiting >= enoughSamples && g.loadingShare > 0
	// The counter is exact, but it adds up a server's GPUs and may leave out a slower tier.
	counted := share(totals[rundir.KVLoadSeconds], totals[rundir.QueueSeconds])
	isCounted := counted > 0 && counted <= clockSlack && !server.IsSplit
	if isCounted && (!isSampled || math.Abs(g.loadingShare-counted) < 0.25) {
		return min(counted, 1), true
	}
	return g.loadingShare, isSampled
}

// externalShare returns the share of prompt tokens that came from outside the GPU.
func (l *Log) externalShare(server Server) (external float64, known bool) {
	const template = 64
	finished := l.where(hasSucceeded)
	prompts := mean(finished, func(r *request) float64 { return float64(r.prompt) }) * float64(len(finished))
	if tokens, counted := server.totals().External(); counted {
		return min(share(tokens, prompts), 1), true
	}
	mayHaveLoaded := func(r *request) bool { return r.prompt-r.computed+r.perhapsCached > template }
	return 0, !slices.ContainsFunc(finished, mayHaveLoaded)
}
