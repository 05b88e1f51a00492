package analysis

import (
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/support/sched"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// The codes about loadgen itself, and the path to it. The first makes a level invalid.
const (
	ClientBottleneck Code = "client_bottleneck"
	ClientBusy       Code = "client_busy"
	ShardLate        Code = "shard_late"
	ClockSkew        Code = "clock_skew"
	BufferedStream   Code = "buffered_stream"
	SharedStamps     Code = "shared_stamps"
)

// Client is how loadgen itself fared during a level. Over several repeats or
// shards, each figure is the worst.
type Client struct {
	// Clock is kernel only if every chunk had the kernel's stamp.
	Clock metrics.Clock `json:"clock,omitempty"`
	// The scheduling delay is how late a socket reader would have run.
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

	chunks, sharedChunks int
}

const (
	// lateLimit is how late a send or a shard may be without comment.
	lateLimit = sched.StallLimit
	// togetherBelow is the gap under which two chunks count as having come together.
	togetherBelow = 100 * time.Microsecond
	// clientError is the status of a request that met one of loadgen's own limits.
	clientError metrics.Status = "client_error"

	moreClient = "give loadgen a core of its own or a less busy machine, or spread the load with --shard"
)

// A clientAnalyzer asks whether loadgen kept up, from the measured requests and its own health.
type clientAnalyzer struct {
	chunks, sharedChunks int
	unstamped, resent    int
	// unsent counts the requests that our own limits kept from leaving.
	unsent int
	// streams counts those long enough to judge, and buffered those whose chunks came in bursts.
	streams, buffered int
	// ownLag sums the client's own part of lag over so many sends, of which some were late.
	ownLag           time.Duration
	sends, lateSends int
	// lateStarts counts the late ones among those that were due together.
	lateStarts    int
	longestOwnLag time.Duration
	// crowded counts the requests with any chunks that were read together, and lateFirsts
	// those whose first chunk was, or whose stamps are only those of the reads.
	crowded, lateFirsts int
}

func (a *clientAnalyzer) add(g *Group, r *metrics.Record) {
	if !isAttempt(r) {
		return
	}
	a.chunks += len(r.Chunks)
	a.sharedChunks += r.SharedStamps
	if r.Clock == metrics.MonotonicClock {
		a.unstamped++
	}
	if r.SharedStamps > 0 {
		a.crowded++
	}
	if r.SharedStamps > 0 && r.Chunks[0] == r.Chunks[1] {
		a.lateFirsts++
	}
	if r.Resent {
		a.resent++
	}
	if r.Status == clientError && r.HTTPStatus == 0 {
		a.unsent++
	}
	if r.Status == metrics.OK && len(r.Chunks) >= 4 {
		a.streams++
		if cameInBursts(r.Chunks) {
			a.buffered++
		}
	}
	// A resend's lag holds a round trip, and a request with no response may never have left.
	if !r.Resent && r.HTTPStatus != 0 {
		a.addSend(g, r)
	}
}

func (a *clientAnalyzer) addSend(g *Group, r *metrics.Record) {
	lag := ownLag(r)
	a.longestOwnLag = max(a.longestOwnLag, lag)
	// Requests that are due together must leave in turn, so their lag shows no fault by itself.
	if r.Due <= g.began || g.traits.Simultaneous && valueOr(r.Turn, 0) == 0 {
		if lag > lateLimit {
			a.lateStarts++
		}
		return
	}
	a.ownLag += lag
	a.sends++
	if lag > lateLimit {
		a.lateSends++
	}
}

// cameInBursts reports whether four in five of a stream's gaps are next to nothing.
func cameInBursts(chunks []time.Duration) bool {
	gaps := len(chunks) - 1
	together := 0
	for i := range gaps {
		if chunks[i+1]-chunks[i] < togetherBelow {
			together++
		}
	}
	return together*5 >= gaps*4
}

// starved reports whether the scheduling delay stayed above the limit, and did
// not just pass it once or twice.
func starved(h rundir.Health) bool {
	often := h.Stalls >= 5 && h.Stalled >= h.Elapsed/10
	long := h.Stalled >= 500*time.Millisecond && h.Stalled >= h.Elapsed/4
	return often || long
}

func (a *clientAnalyzer) judge(g *Group, n *notes) {
	var longestDelay time.Duration
	anyStarved := false
	for _, h := range g.health {
		a.judgeHealth(h, n)
		longestDelay = max(longestDelay, h.DelayMax)
		anyStarved = anyStarved || starved(h.Health)
	}
	if !anyStarved {
		a.judgeDelivery(g, n)
	}
	a.judgeStamps(g, longestDelay, n)
	if note := n.first(ClientBusy); note != nil {
		note.touching(a.flaws(g)...)
	}
}

// flaws says how far the client's own delays reach into the figures.
func (a *clientAnalyzer) flaws(g *Group) (all []flaw) {
	const brief = "the client was late, which is not the server's fault"
	add := func(on basis, b bias, share float64, size time.Duration) {
		if share > 0 {
			all = append(all, flaw{basis: on, bias: b, share: share, size: size, brief: brief})
		}
	}
	// Requests that leave late arrive as a burst, which may hold up as many again.
	attempts := g.Requests.OK + g.Requests.Failed
	heldUp := 2 * shareOf(a.lateSends+a.lateStarts, attempts)
	if g.traits.Scheduled {
		// How far a schedule's bursts reach is known, and bursts.go adds it.
		add(onWaits, harms, heldUp/2, a.longestOwnLag)
	} else {
		add(onWaits, harms, heldUp, a.longestOwnLag)
	}
	add(onStreaming, eitherWay, heldUp, a.longestOwnLag/meanChunks(a.chunks, g))
	add(onWindow, harms, a.emptySlots(g), 0)
	for _, h := range g.health {
		if h.Stalls == 0 {
			continue
		}
		if g.traits.Scheduled && g.timed() {
			// A stall moves work across the window's edges.
			add(onWindow, eitherWay, shareOf(h.Stalled, g.window.End-g.window.Start), 0)
		}
		// Without the kernel's stamps, any chunk that came during a stall has the time of its end.
		unstamped := shareOf(a.unstamped, attempts) * shareOf(h.Stalled, h.Elapsed)
		lateFirsts := shareOf(a.lateFirsts, attempts) + unstamped
		add(onFirstChunk, harms, lateFirsts, h.DelayMax)
		add(onLastChunk, harms, unstamped, h.DelayMax)
		add(onPace, eitherWay, lateFirsts, h.DelayMax/meanChunks(a.chunks, g))
		add(onGaps, eitherWay, shareOf(a.sharedChunks, a.chunks), h.DelayMax)
		add(onLongestGaps, harms, shareOf(a.crowded, attempts), h.DelayMax)
	}
	return all
}

// meanChunks is what to divide a delay by, to have its part in one token's time.
func meanChunks(chunks int, g *Group) time.Duration {
	return time.Duration(max(chunks/max(g.Requests.OK, 1), 1))
}

// emptySlots returns the share of a closed loop's time in which its slots waited for the client.
func (a *clientAnalyzer) emptySlots(g *Group) float64 {
	if !g.holdsSlots() || g.WindowSeconds == 0 {
		return 0
	}
	return a.ownLag.Seconds() / (g.WindowSeconds * float64(g.level.Concurrency))
}

func (a *clientAnalyzer) judgeHealth(h rundir.ClientHealth, n *notes) {
	cores := h.CPU.Seconds() / h.Elapsed.Seconds()
	switch {
	case starved(h.Health):
		n.invalidate(ClientBottleneck,
			"the client was the bottleneck: it was stalled for %s of %s, up to %s at a time; "+moreClient,
			units.Time(h.Stalled), units.Time(h.Elapsed), units.Time(h.DelayMax))
	case h.Stalls > 0 && (h.Stalled >= h.Elapsed/50 || a.sharedChunks > 0 || 400*(a.lateSends+a.lateStarts) > a.sends):
		n.warn(ClientBusy, "the client stalled %s, for up to %s, which can distort tail gaps; "+moreClient,
			units.Plural(h.Stalls, "time"), units.Time(h.DelayMax))
	case h.Elapsed > time.Second && cores > 0.9*float64(h.CPUs):
		n.warn(ClientBusy, "the client used %s of its %s, so it may be holding throughput down; "+moreClient,
			units.Round(cores), units.Plural(h.CPUs, "core"))
	}
	if h.Late > lateLimit {
		n.warn(ShardLate, "a shard started %s late; the shared folder may be slow, or its clock ahead",
			units.Time(h.Late))
	}
	if h.Skew.Abs() > lateLimit {
		n.warn(ClockSkew, "a shard's clock is about %s from the first shard's. "+
			"Its start was corrected; run NTP on the clients", units.Time(h.Skew.Abs()))
	}
}

// judgeDelivery asks whether the client sent the load that it was meant to.
func (a *clientAnalyzer) judgeDelivery(g *Group, n *notes) {
	const (
		undelivered = "the client could not deliver the load: "
		fewestSends = 5
	)
	if a.unsent > 0 {
		n.invalidate(ClientBottleneck, undelivered+"it had no open file or local port left for %s; "+
			"raise ulimit -n, set --max-concurrency, or spread the load with --shard",
			units.Plural(a.unsent, "request"))
	}
	if a.sends < fewestSends {
		return
	}
	meanLag := a.ownLag / time.Duration(a.sends)
	emptySlots := a.emptySlots(g)
	switch {
	case g.traits.Scheduled && 2*a.lateSends > a.sends:
		n.invalidate(ClientBottleneck, undelivered+"%d of %d requests left over %s late; "+moreClient,
			a.lateSends, a.sends, units.Time(lateLimit))
	case emptySlots > 0.1 && meanLag > 5*time.Millisecond:
		n.invalidate(ClientBottleneck, undelivered+"slots stood empty for %s of the time, waiting for it; "+moreClient,
			units.Percent(emptySlots))
	case emptySlots > 0.1:
		n.warn(ClientBusy, "slots stood empty for %s of the time, since requests are nearly as short as the "+
			"client's turn-around; lengthen them, or use --shard", units.Percent(emptySlots))
	case 20*a.lateSends > a.sends:
		n.warn(ClientBusy, "%d of %d requests left over %s late, which counts against the SLO; "+moreClient,
			a.lateSends, a.sends, units.Time(lateLimit))
	}
}

// judgeStamps asks whether the gaps between chunks are the server's own.
func (a *clientAnalyzer) judgeStamps(g *Group, longestDelay time.Duration, n *notes) {
	const bursts = "the stream arrived in bursts, so its gaps are not the model's"
	shared := shareOf(a.sharedChunks, a.chunks)
	together := flaw{basis: onGaps, share: shared, brief: "many chunks were read together"}
	if g.TBT != nil {
		// No gap that bursts have hidden was longer than the longest between them.
		together.size = time.Duration(g.TBT.Max * float64(time.Millisecond))
	}
	fellBehind := g.TBT != nil && units.ToMillis(longestDelay) > max(g.TBT.Mean, 1)
	switch {
	case a.buffered > 0 && 2*a.buffered >= a.streams:
		n.warn(BufferedStream, "%d of %d streams arrived in bursts, so TTFT is too high and TBT and TPOT are not the "+
			"model's; a gateway buffers them (for nginx, set proxy_buffering off), or the server is short of CPU",
			a.buffered, a.streams).
			touching(flaw{basis: onStreaming, brief: bursts}, flaw{basis: onFirstChunk, bias: harms, brief: bursts})
	case shared > 0.01 && fellBehind:
		n.warn(SharedStamps, "%s of chunks were read together with the one before while the client ran up to %s "+
			"late, which distorts TBT; "+moreClient, units.Percent(shared), units.Time(longestDelay)).touching(together)
	case shared > 0.1:
		n.warn(SharedStamps, "%s of chunks arrived together with the one before, so their gaps are zero; "+
			"the server sends several events at once. TPOT is not affected", units.Percent(shared)).touching(together)
	}
}

func (a *clientAnalyzer) contribute(g *Group, s *Stats) {
	c := &s.Client
	c.Resent += a.resent
	c.chunks += a.chunks
	c.sharedChunks += a.sharedChunks
	c.SharedStamps = ratio(c.sharedChunks, c.chunks)
	switch {
	case a.unstamped > 0:
		c.Clock = metrics.MonotonicClock
	case a.chunks > 0 && c.Clock == "":
		c.Clock = metrics.KernelClock
	}
	for _, h := range g.health {
		c.CPU = higher(c.CPU, valueOr(ratio(h.CPU, h.Elapsed), 0))
		// A very short cell has no sample of the delay.
		if h.DelayMax > 0 {
			c.DelayP99 = higher(c.DelayP99, units.ToMillis(h.DelayP99))
			c.DelayMax = higher(c.DelayMax, units.ToMillis(h.DelayMax))
		}
		if g.shards > 1 {
			c.Late = higher(c.Late, units.ToMillis(h.Late))
			c.Skew = higher(c.Skew, units.ToMillis(h.Skew.Abs()))
		}
	}
}
