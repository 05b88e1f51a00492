package analysis

import (
	"cmp"
	"slices"
	"time"

	"loadgen/internal/scenario"
	"loadgen/internal/support/sched"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
)

// Client is how loadgen itself fared during a level. Over several repeats or
// shards, each figure is the worst.
type Client struct {
	// Clock is kernel only if every chunk had the kernel's stamp.
	Clock metrics.Clock `json:"clock,omitempty"`
	// The scheduling delay: how late a socket reader would have run.
	DelayP99 *float64 `json:"scheduling_delay_p99_ms"`
	DelayMax *float64 `json:"scheduling_delay_max_ms"`
	// SharedStamps is the share of chunks that came in one read with the one before.
	SharedStamps *float64 `json:"shared_stamp_ratio"`
	// CPU is in cores.
	CPU    *float64 `json:"cpu_cores"`
	Resent int      `json:"resent"`
	// Late and Skew are set for shards.
	Late *float64 `json:"shard_late_ms,omitempty"`
	Skew *float64 `json:"shard_clock_skew_ms,omitempty"`
}

// clientStats holds what the measured requests show of the client.
type clientStats struct {
	chunks, shared, unstamped, resent int
	// unsent counts the requests that our own limits kept from leaving.
	unsent int
	// buffered counts, of the streams long enough to tell, those whose chunks came all but together.
	buffered, streams int
	// The client's own part of lag, over the requests that were not due at the very start.
	ownLag     time.Duration
	lags, late int
}

const (
	lateLimit     = sched.StallLimit
	togetherBelow = 100 * time.Microsecond
)

func (s *clientStats) add(r *metrics.Record, began time.Duration, mode scenario.Mode) {
	s.chunks += len(r.Chunks)
	s.shared += r.SharedStamps
	if r.Clock == metrics.MonotonicClock {
		s.unstamped++
	}
	if r.Resent {
		s.resent++
	}
	if r.Status == metrics.Status(stream.ClientError) && r.HTTPStatus == 0 {
		s.unsent++
	}
	if gaps := len(r.Chunks) - 1; gaps >= 3 && r.Status == metrics.OK {
		together := 0
		for i := range gaps {
			if r.Chunks[i+1]-r.Chunks[i] < togetherBelow {
				together++
			}
		}
		if s.streams++; together*5 >= gaps*4 {
			s.buffered++
		}
	}
	// A resend's lag holds a round trip, and a request that never went has no send.
	if r.Due > began && mode != scenario.WaveMode && !r.Resent && r.HTTPStatus != 0 {
		own := max(r.Lag()-r.Queue-r.Connect, 0)
		if s.ownLag, s.lags = s.ownLag+own, s.lags+1; own > lateLimit {
			s.late++
		}
	}
}

const moreClient = "give loadgen a core of its own or a less busy machine, or spread the load with --shard"

// starved reports whether the scheduling delay stayed above the limit, and did
// not just pass it once or twice.
func starved(h sched.Health) bool {
	return h.Stalls >= 5 && h.Stalled >= h.Elapsed/10 || h.Stalled >= 500*time.Millisecond && h.Stalled >= h.Elapsed/4
}

func (c *Cell) judgeClient() {
	s, d := &c.client, &c.doubts
	var slowest time.Duration
	for _, h := range c.health {
		slowest = max(slowest, h.DelayMax)
		switch cores := h.CPU.Seconds() / h.Elapsed.Seconds(); {
		case starved(h.Health):
			d.refuse(ClientBottleneck, "the client was the bottleneck: it was stalled for %s of %s, up to %s at a time; %s",
				units.Time(h.Stalled), units.Time(h.Elapsed), units.Time(h.DelayMax), moreClient)
		case h.Stalls > 0 && (h.Stalled >= h.Elapsed/50 || s.shared > 0):
			d.warn(ClientBusy, "the client stalled %s, for up to %s, which can distort tail gaps; %s", units.Plural(h.Stalls, "time"), units.Time(h.DelayMax), moreClient)
		case h.Elapsed > time.Second && cores > 0.9*float64(h.CPUs):
			d.warn(ClientBusy, "the client used %s of its %s, so it may be holding throughput down; %s", units.Round(cores), units.Plural(h.CPUs, "core"), moreClient)
		}
		if h.Late > lateLimit {
			d.warn(ShardLate, "a shard started %s late; the shared folder may be slow, or its clock ahead", units.Time(h.Late))
		}
		if h.Skew.Abs() > lateLimit {
			d.warn(ClockSkew, "a shard's clock is about %s from the first shard's. Its start was corrected; run NTP on the clients", units.Time(h.Skew.Abs()))
		}
	}
	if len(d.invalid) == 0 {
		c.judgeDelivery()
	}
	behind := c.TBT != nil && units.ToMillis(slowest) > max(c.TBT.Mean, 1)
	switch shared := float64(s.shared) / float64(max(s.chunks, 1)); {
	case s.buffered > 0 && 2*s.buffered >= s.streams:
		d.warn(BufferedStream, "%d of %d streams arrived in bursts, so TTFT is too high and TBT and TPOT are not the model's; "+
			"a gateway probably buffers them (for nginx, set proxy_buffering off)", s.buffered, s.streams)
	case shared > 0.01 && behind:
		d.warn(SharedStamps, "%s of chunks were read together with the one before while the client ran up to %s late, which distorts TBT; %s",
			units.Percent(shared), units.Time(slowest), moreClient)
	case shared > 0.1:
		d.warn(SharedStamps, "%s of chunks arrived together with the one before, so their gaps are zero; the server sends several events at once. TPOT is not affected", units.Percent(shared))
	}
}

// judgeDelivery asks whether the client sent the load that it was meant to.
func (c *Cell) judgeDelivery() {
	s, d := &c.client, &c.doubts
	const fewest = 5
	if s.unsent > 0 {
		d.refuse(ClientBottleneck, "the client could not deliver the load: it had no open file or local port left for %s; "+
			"raise ulimit -n, set --max-concurrency, or spread the load with --shard", units.Plural(s.unsent, "request"))
	}
	if s.lags < fewest {
		return
	}
	mean := s.ownLag / time.Duration(s.lags)
	idle := s.ownLag.Seconds() / (c.WindowSeconds * float64(c.load.Concurrency))
	switch closed := c.load.Mode == scenario.ClosedLoop; {
	case !closed && 2*s.late > s.lags:
		d.refuse(ClientBottleneck, "the client could not deliver the load: %d of %d requests left over %s late; %s", s.late, s.lags, units.Time(lateLimit), moreClient)
	case closed && idle > 0.1 && mean > 5*time.Millisecond:
		d.refuse(ClientBottleneck, "the client could not deliver the load: slots stood empty for %s of the time, waiting for it; %s", units.Percent(idle), moreClient)
	case closed && idle > 0.1:
		d.warn(ClientBusy, "slots stood empty for %s of the time, since requests are nearly as short as the client's turn-around; lengthen them, or use --shard", units.Percent(idle))
	case 20*s.late > s.lags:
		d.warn(ClientBusy, "%d of %d requests left over %s late, which counts against the SLO; %s", s.late, s.lags, units.Time(lateLimit), moreClient)
	}
}

func poolClient(cells []*Cell) (client Client) {
	worst := func(figure **float64, v float64) {
		if *figure == nil || v > **figure {
			*figure = &v
		}
	}
	var chunks, shared int
	for _, c := range cells {
		chunks, shared, client.Resent = chunks+c.client.chunks, shared+c.client.shared, client.Resent+c.client.resent
		for _, h := range c.health {
			if h.DelayMax > 0 { // a very short cell has no sample
				worst(&client.DelayP99, units.ToMillis(h.DelayP99))
				worst(&client.DelayMax, units.ToMillis(h.DelayMax))
			}
			worst(&client.CPU, *cmp.Or(ratio(h.CPU, h.Elapsed), new(0.0)))
			if c.shards > 1 {
				worst(&client.Late, units.ToMillis(h.Late))
				worst(&client.Skew, units.ToMillis(h.Skew.Abs()))
			}
		}
	}
	if client.SharedStamps = ratio(shared, chunks); chunks > 0 {
		client.Clock = metrics.KernelClock
	}
	if slices.ContainsFunc(cells, func(c *Cell) bool { return c.client.unstamped > 0 }) {
		client.Clock = metrics.MonotonicClock
	}
	return client
}
