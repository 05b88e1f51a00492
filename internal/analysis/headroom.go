package analysis

import (
	"time"

	"loadgen/internal/load"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// Headroom is the most that a device of unlimited speed could gain. Either bound is nil if it is not known.
type Headroom struct {
	// TTFT is the share of the mean TTFT that it could take away.
	TTFT *float64 `json:"ttft"`
	// Throughput is the share that it could add.
	Throughput *float64 `json:"throughput"`
}

// The figures of a Headroom. Less is better, since the device then holds the server back less.
var (
	TTFTHeadroom = &Figure{
		Name: "device_headroom_ttft", Alias: "device_headroom.ttft", Label: "most TTFT gain from a faster device",
		Unit: Share, In: Exports, basis: onFirstChunk | onStorageBytes,
		value: func(s *Stats) *float64 { return valueOr(s.Headroom, Headroom{}).TTFT },
	}
	ThroughputHeadroom = &Figure{
		Name: "device_headroom_throughput", Alias: "device_headroom.throughput",
		Label: "most throughput gain from a faster device", Unit: Share, In: Exports,
		basis: onFirstChunk | onStorageBytes | onWindow,
		value: func(s *Stats) *float64 { return valueOr(s.Headroom, Headroom{}).Throughput },
	}
)

// A headroomAnalyzer tells Stats how the load was sent, on which the bounds depend.
type headroomAnalyzer struct{ noNotes }

func (headroomAnalyzer) add(*Group, *metrics.Record) {}

func (headroomAnalyzer) contribute(g *Group, s *Stats) {
	s.sentAs = g.level
	s.isPaced = g.traits.Scheduled || g.settings.HasOwnLoads()
	s.groups++
}

// findHeadroom has two bounds, and takes the tighter: what the server says that requests
// waited for loads and behind them, and the time in which the device was reading.
func (s *Stats) findHeadroom() {
	if s.TTFT == nil || !s.loads() {
		return
	}
	var saved, speedUp *float64
	isPaced := s.isPaced
	rate := valueOr(s.RequestsPerSecond, 0)
	if b := s.Breakdown; b != nil && b.KVLoad != nil {
		waited := *b.KVLoad + valueOr(b.Queue, 0)
		if !isPaced {
			// A request can be held up only by the loads of those in flight with it. One more allows
			// for a split between the queue and the load that was only sampled.
			waited = min(waited, *b.KVLoad*float64(s.PeakConcurrency+1))
		}
		saved = new(s.withRegrouping(waited))
		// By Little's law, a fixed number in flight go no faster than what is left of their time allows.
		if left := s.E2E.Mean - *saved; !isPaced && left > 0 {
			speedUp = ratio(1000*float64(s.sentAs.Concurrency)/left, rate)
			if s.sentAs.Shape().Recorded {
				// Agents have no fixed number in flight. At best their tasks shrink as their requests do.
				speedUp = new(s.E2E.Mean / left)
			}
		}
	}
	if s.deviceSuppliedLoads() {
		waited := s.deviceWait()
		saved = lower(saved, s.withRegrouping(waited))
		idle := 1000*s.WindowSeconds - units.ToMillis(s.Cache.Device.busy)*s.withRegrouping(waited)/waited
		if !isPaced && idle > 0 {
			speedUp = lower(speedUp, 1000*s.WindowSeconds/idle)
		}
	}
	if saved == nil {
		return
	}
	s.Headroom = &Headroom{TTFT: new(min(*saved/s.TTFT.Mean, 1))}
	if speedUp != nil {
		s.Headroom.Throughput = new(max(*speedUp-1, 0))
	}
}

// withRegrouping adds to a wait what else could go if loads ended at other moments. Prompts that are ready
// together share a step and all wait for its end, where in turn they would wait half as long at best.
func (s *Stats) withRegrouping(waited float64) float64 {
	if s.Breakdown == nil || s.PeakConcurrency <= 1 {
		return waited
	}
	return waited + min(valueOr(s.Breakdown.Prefill, 0)/2, waited)
}

// deviceSuppliedLoads reports whether the device that was watched read most of what was loaded.
// If it did not, its time says nothing of the one that did. Nor does a time from coarse readings.
func (s *Stats) deviceSuppliedLoads() bool {
	d := s.Cache.Device
	return d != nil && d.busy > 0 && !d.sighting.isCoarse && d.ReadBytes >= valueOr(d.ExpectedBytes, 0)/2
}

// deviceWait returns the most milliseconds that the level's device can have added to the mean TTFT.
// At worst, every request in flight waited whenever it was reading. On a schedule, a delay
// also passes to those that come later, so each may have waited for all of it.
func (s *Stats) deviceWait() float64 {
	busy := s.Cache.Device.busy
	if s.isPaced {
		return units.ToMillis(busy / time.Duration(s.groups))
	}
	return units.ToMillis(busy) * float64(max(s.PeakConcurrency, 1)) / float64(s.Requests.OK)
}

// lower returns the lesser of a figure, which may not exist yet, and a value.
func lower(figure *float64, value float64) *float64 { return new(min(valueOr(figure, value), value)) }

// Payoff is what a level's storage costs, and what better storage could gain.
type Payoff struct {
	// Headroom is nil unless the level loads KV.
	Headroom *Headroom `json:"device_headroom"`
	// Storing is nil unless another target has computed the same prompts without storing them.
	Storing *Storing `json:"storing"`

	// sentAs is the load of the groups, and groups counts them.
	sentAs load.Level
	groups int
	// isPaced is set unless a fixed number of requests were in flight.
	isPaced bool
	// alone has the prompts that were computed with nothing else in flight.
	alone []coldStart
}
