package analysis

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// bursts follows what a stalled client does to a schedule. The requests that were due in the stall leave
// together. A server near its capacity takes long to work them off, and one with a limit refuses them.
// Times are in seconds.
type bursts struct {
	// late holds the requests, of any phase, that the client sent late.
	late       []lateSend
	longestLag float32
	// warmups holds the waits of the warm-up's successes, and failures when each measured failure was due.
	warmups  []wait
	failures []float32
}

type lateSend struct{ due, sent, end float32 }

// ownLag is the part of a request's lag that is the client's doing.
func ownLag(r *metrics.Record) time.Duration { return max(r.Lag()-r.Queue-r.Connect, 0) }

func (b *bursts) add(r *metrics.Record) {
	if ownLag(r) > lateLimit && !r.Resent && r.HTTPStatus != 0 && r.Phase != metrics.Cooldown {
		b.late = append(b.late, lateSend{inSeconds(r.Due), inSeconds(r.Sent), inSeconds(r.Sent + r.End)})
		b.longestLag = max(b.longestLag, inSeconds(ownLag(r)))
	}
	switch {
	case r.Phase == metrics.Warmup && r.Status == metrics.OK:
		b.warmups = append(b.warmups, waitOf(r))
	case r.Phase == metrics.Measure && hasFailed(r):
		b.failures = append(b.failures, inSeconds(r.Due))
	}
}

// merged returns one lateSend for each burst of several, from the first that was due to the last send and end.
func (b *bursts) merged() (all []lateSend) {
	slices.SortFunc(b.late, func(a, b lateSend) int { return cmp.Compare(a.due, b.due) })
	for i := 0; i < len(b.late); {
		burst, first := b.late[i], i
		for ; i < len(b.late) && b.late[i].due <= burst.sent; i++ {
			burst.sent = max(burst.sent, b.late[i].sent)
			burst.end = max(burst.end, b.late[i].end)
		}
		if i-first > 1 {
			all = append(all, burst)
		}
	}
	return all
}

// usual returns the median of a measure among the requests that ended before a moment. If there were
// none, it is the least of any.
func usual(waits []wait, before float32, length measure) float32 {
	var earlier []float32
	least := length(waits[0])
	for _, w := range waits {
		least = min(least, length(w))
		if w.due+w.untilLast < before {
			earlier = append(earlier, length(w))
		}
	}
	if len(earlier) == 0 {
		return least
	}
	slices.Sort(earlier)
	return earlier[len(earlier)/2]
}

// reach counts the measured successes and failures that were due between the start of a burst and the first
// request after it that was served as before. The waits are in the order in which they were due.
func (b *bursts) reach(waits []wait) (slowed, failed int) {
	all := b.merged()
	if len(all) == 0 {
		return 0, 0
	}
	known := slices.Concat(b.warmups, waits)
	const alike, jitter = 1.2, 0.002
	firstLimit := alike*usual(known, all[0].due, untilFirst) + jitter
	paceLimit := alike*usual(known, all[0].due, perToken) + jitter
	slices.SortFunc(known, func(a, b wait) int { return cmp.Compare(a.due, b.due) })
	slices.Sort(b.failures)
	from := func(waits []wait, t float32) int {
		return sort.Search(len(waits), func(i int) bool { return waits[i].due >= t })
	}
	var countedTo float32
	for _, burst := range all {
		start := max(burst.due, countedTo)
		next := from(known, max(burst.sent, countedTo))
		for next < len(known) && (known[next].untilFirst > firstLimit || known[next].perToken > paceLimit) {
			next++
		}
		countedTo = max(known[min(next, len(known)-1)].due, burst.end, countedTo)
		slowed += from(waits, countedTo) - from(waits, start)
		firstFailure, _ := slices.BinarySearch(b.failures, start)
		lastFailure, _ := slices.BinarySearch(b.failures, countedTo)
		failed += lastFailure - firstFailure
	}
	return slowed, failed
}

func (b *bursts) judge(g *Group, waits []wait, n *notes) {
	slowed, failed := b.reach(waits)
	if slowed+failed == 0 {
		return
	}
	const brief = "the client was late, and then sent a burst"
	lag := time.Duration(float64(b.longestLag) * float64(time.Second))
	attempts := g.Requests.OK + g.Requests.Failed
	ownFailures := metrics.Counts{OK: g.Requests.OK + failed, Failed: g.Requests.Failed - failed}
	if tooManyFailed(g.Requests, g.settings) && !tooManyFailed(ownFailures, g.settings) {
		n.invalidate(ClientBottleneck, "the client could not deliver the load: it was up to %s late, and %s failed in "+
			"the burst that followed; "+moreClient, units.Time(lag), units.Plural(failed, "request"))
	}
	share := shareOf(slowed+failed, attempts)
	note := n.first(ClientBusy)
	if note == nil && failed == 0 && share <= 0.05 {
		return
	}
	if note == nil {
		note = n.warn(ClientBusy, "the client was up to %s late, and the burst that followed reached %d of %d "+
			"requests; "+moreClient, units.Time(lag), slowed+failed, attempts)
	}
	// A queue holds nobody up by more than the burst was late.
	note.touching(
		flaw{basis: onWaits, bias: harms, share: share, size: lag, brief: brief},
		flaw{basis: onPace, bias: harms, share: share, size: lag / meanChunks(g.TotalOutputTokens, g), brief: brief})
	if failed == 0 {
		return
	}
	note.touching(flaw{basis: onWindow | onWaits, bias: harms, share: shareOf(failed, attempts), brief: brief})
	if 4*failed >= g.Requests.Failed {
		note.touching(flaw{basis: onOutcomes, bias: harms, brief: brief})
	}
}
