package live

import (
	"math"
	"slices"
	"time"

	"loadgen/pkg/metrics"
)

const (
	// recentSpan is how far back the figures look.
	recentSpan = 5 * time.Second
	// longSilence is the time without a token from which a reply that has begun counts as silent.
	longSilence = time.Second
	// mostLanded and mostGaps bound the work for one frame, however fast requests and tokens come.
	mostLanded = 1024
	mostGaps   = 2048
)

// A recent holds the requests that the figures are taken from. Only the goroutine that counts uses it.
type recent struct {
	// flying has the requests in flight, oldest first, and landed the latest that have ended.
	flying, landed []*flight
	replies        []reply
	// seen is reused by each frame, since garbage would bring collections into the load.
	seen []sighting
}

// A reply is what the figures need of a record.
type reply struct {
	chunks []time.Duration
	lag    time.Duration
	// expires is when it stops being recent. A long reply lasts until the next one can have ended.
	expires        time.Duration
	hasSLO, metSLO bool
}

func (r *recent) addRecord(record *metrics.Record, slo metrics.SLO) {
	if record.Status == metrics.Cancelled {
		return
	}
	r.replies = append(r.replies, reply{
		chunks:  record.Chunks,
		lag:     record.Lag(),
		expires: record.Sent + record.End + max(recentSpan, record.End),
		hasSLO:  hasLimits(slo),
		metSLO:  slo.Met(record),
	})
}

func hasLimits(slo metrics.SLO) bool { return len(slo.Names()) > 0 }

// age moves the flights that have ended to landed, and forgets what is no longer recent.
func (r *recent) age(now time.Duration) {
	flying := r.flying[:0]
	for _, f := range r.flying {
		if f.ended.Load() == 0 {
			f.listen(now)
			flying = append(flying, f)
		} else {
			r.landed = append(r.landed, f)
		}
	}
	clear(r.flying[len(flying):])
	r.flying = flying
	r.landed = keepLast(r.landed, mostLanded)
	r.landed = slices.DeleteFunc(r.landed, func(f *flight) bool { return time.Duration(f.ended.Load()) < now-recentSpan })
	r.replies = keepLast(r.replies, mostReplies)
	r.replies = slices.DeleteFunc(r.replies, func(reply reply) bool { return reply.expires < now })
}

func keepLast[T any](items []T, n int) []T { return slices.Delete(items, 0, max(len(items)-n, 0)) }

// A percentile is a time, which may be only a lower bound.
type percentile struct {
	time    time.Duration
	isBound bool
}

// A spread is the median and the tail of a latency.
type spread struct{ p50, p99 percentile }

// figures are the state of a load at one moment. A pointer is nil if there is nothing to take it from.
type figures struct {
	// waiting counts the requests in flight that have no token yet.
	inFlight, waiting int
	oldest            time.Duration
	// silences are those of the silent replies, shortest first.
	silences  []time.Duration
	ttft, tbt *spread
	// lag is the longest that a recent request was held back after it was due.
	lag        time.Duration
	attainment *float64
}

// sightings returns the requests that have been sent. The next call overwrites them.
func (r *recent) sightings(now time.Duration) []sighting {
	r.seen = r.seen[:0]
	for _, flights := range [][]*flight{r.landed, r.flying} {
		for _, f := range flights {
			if s, isSent := f.sight(now); isSent {
				r.seen = append(r.seen, s)
			}
		}
	}
	return r.seen
}

func (r *recent) figures(now time.Duration) figures {
	seen := r.sightings(now)
	all := figures{ttft: ttftOf(seen), attainment: r.attainment(seen)}
	for _, s := range seen {
		if !s.isFlying {
			continue
		}
		all.inFlight++
		all.oldest = max(all.oldest, s.age)
		if s.isWaiting {
			all.waiting++
		}
		if s.silence >= longSilence {
			all.silences = append(all.silences, s.silence)
		}
	}
	slices.Sort(all.silences)
	gaps := r.gaps()
	if len(all.silences) > 0 && len(all.silences) == all.inFlight-all.waiting && all.silences[0] > recentSpan {
		// Long replies that ended before the stall have not expired, but say nothing of the present.
		gaps = nil
	}
	all.tbt = spreadOf(gaps, all.silences)
	for _, reply := range r.replies {
		all.lag = max(all.lag, reply.lag)
	}
	return all
}

// ttftOf counts a request that has no token yet with the time that it has waited.
func ttftOf(seen []sighting) *spread {
	var answered, older, waited []time.Duration
	for _, s := range seen {
		switch {
		case s.isAnswered && s.age-s.wait <= recentSpan:
			answered = append(answered, s.wait)
		case s.isAnswered:
			older = append(older, s.wait)
		case s.isWaiting:
			waited = append(waited, s.wait)
		}
	}
	isStalled := slices.ContainsFunc(waited, func(wait time.Duration) bool { return wait > recentSpan })
	if len(answered) == 0 && !isStalled {
		// The replies are so long that none has begun lately.
		answered = older
	}
	return spreadOf(answered, waited)
}

// spreadOf takes times that have ended, which it sorts, and times that are still running. Those may raise a
// percentile, which is then a lower bound. They never lower one, as a time that has just begun would.
func spreadOf(ended, running []time.Duration) *spread {
	if len(ended)+len(running) == 0 {
		return nil
	}
	slices.Sort(ended)
	both := slices.Concat(ended, running)
	slices.Sort(both)
	at := func(share float64) percentile {
		known, least := rank(ended, share), rank(both, share)
		return percentile{time: max(known, least), isBound: least > known || len(ended) == 0}
	}
	return &spread{p50: at(0.5), p99: at(0.99)}
}

// gaps takes an even sample of those in the replies that have ended.
func (r *recent) gaps() (gaps []time.Duration) {
	total := 0
	for _, reply := range r.replies {
		total += max(len(reply.chunks)-1, 0)
	}
	if total == 0 {
		return nil
	}
	// An odd stride does not fall in step with replies whose length is a power of two.
	stride := ((total + mostGaps - 1) / mostGaps) | 1
	next := 0
	for _, reply := range r.replies {
		count := max(len(reply.chunks)-1, 0)
		for ; next < count; next += stride {
			gaps = append(gaps, reply.chunks[next+1]-reply.chunks[next])
		}
		next -= count
	}
	return gaps
}

// rank returns a percentile of sorted times by nearest rank, or 0 if there are none.
func rank(sorted []time.Duration, share float64) time.Duration {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[int(math.Ceil(share*float64(len(sorted))))-1]
}

// A score counts requests against their SLO.
type score struct{ met, all int }

func (s *score) add(hasMet bool) {
	s.all++
	if hasMet {
		s.met++
	}
}

func (s score) share() float64 { return float64(s.met) / float64(s.all) }

// attainment is that of the replies that have ended. The requests in flight may lower it, but never raise it,
// since one that is inside its limits so far may still miss.
func (r *recent) attainment(seen []sighting) *float64 {
	var ended score
	for _, reply := range r.replies {
		if reply.hasSLO {
			ended.add(reply.metSLO)
		}
	}
	both := ended
	for _, s := range seen {
		if s.isFlying && (s.isLate() || s.isAnswered && hasLimits(*s.slo)) {
			both.add(!s.isLate())
		}
	}
	switch {
	case ended.all > 0:
		return new(min(ended.share(), both.share()))
	case both.met < both.all:
		return new(both.share())
	}
	return nil
}
