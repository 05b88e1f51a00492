package metrics

import "time"

// A level may have several classes of traffic, each with its own SLO. Some divide one load between
// them, and others have a load of their own. The tallies here keep the classes' rates and the level's in step.

// NewShareTally returns an empty Tally for some of the requests of a load, all of which are added to
// whole. It has that one's window, and its rates are its part of that one's.
func NewShareTally(slo SLO, whole *Tally) *Tally {
	t := NewTally(slo, whole.window)
	t.whole = whole
	return t
}

// NewSumTally returns an empty Tally for a cell whose requests are each added to one of the parts too.
// Its rates are the sums of theirs. Its SLO only names the limits whose attainment is counted.
func NewSumTally(slo SLO, window Window, parts ...*Tally) *Tally {
	t := NewTally(slo, window)
	t.parts = parts
	return t
}

// A yield is what counts towards a tally's rates, and the seconds that it took.
type yield struct {
	requests, tokens, inputTokens float64
	goodRequests, goodTokens      float64
	seconds                       float64
}

func (t *Tally) yield() (y yield) {
	switch {
	case len(t.parts) > 0:
		return t.sumOfParts()
	case t.whole != nil:
		y = t.shareOfWhole()
	default:
		y.requests, y.tokens, y.seconds = t.delivered()
		y.inputTokens = t.deliveredInput(y.requests)
	}
	y.goodRequests = t.goodPart(y.requests, t.good, t.counts.OK)
	y.goodTokens = t.goodPart(y.tokens, t.goodTokens, t.outputTokens)
	return y
}

// counted returns the plain counts, for which no steady pace stands in.
func (t *Tally) counted() yield {
	if !t.window.timed() {
		return yield{
			requests: float64(t.counts.OK), tokens: float64(t.outputTokens), inputTokens: float64(t.promptTokens),
		}
	}
	arrived := t.arrivedPrompts
	meanPrompt := arrived.meanOr(float64(t.promptTokens) / float64(max(t.prompts, 1)))
	return yield{
		requests:    float64(t.arrivedRequests),
		tokens:      t.arrivedTokens,
		inputTokens: arrived.tokens + arrived.uncounted*meanPrompt,
	}
}

// shareOfWhole scales the plain counts as the whole's were scaled.
func (t *Tally) shareOfWhole() yield {
	own, all, whole := t.counted(), t.whole.counted(), t.whole.yield()
	scaled := func(own, all, whole float64) float64 {
		if all == 0 {
			return 0
		}
		return own / all * whole
	}
	return yield{
		requests:    scaled(own.requests, all.requests, whole.requests),
		tokens:      scaled(own.tokens, all.tokens, whole.tokens),
		inputTokens: scaled(own.inputTokens, all.inputTokens, whole.inputTokens),
		seconds:     whole.seconds,
	}
}

func (t *Tally) sumOfParts() yield {
	sum := yield{seconds: t.Window().seconds()}
	for _, part := range t.parts {
		y := part.yield()
		if y.seconds <= 0 {
			continue
		}
		scale := sum.seconds / y.seconds
		sum.requests += scale * y.requests
		sum.tokens += scale * y.tokens
		sum.inputTokens += scale * y.inputTokens
		sum.goodRequests += scale * y.goodRequests
		sum.goodTokens += scale * y.goodTokens
	}
	return sum
}

// isClosedLoop reports whether the requests are those of a closed loop, or some of them.
func (t *Tally) isClosedLoop() bool { return t.loop != nil || t.whole != nil && t.whole.loop != nil }

// TightestSLO returns an SLO with every limit that any of the given ones has, at the least of its values.
func TightestSLO(all ...SLO) (tightest SLO) {
	for _, slo := range all {
		for _, c := range slo.clauses {
			if i := tightest.index(c.name); i >= 0 {
				tightest.clauses[i].limit = min(tightest.clauses[i].limit, c.limit)
			} else {
				tightest.clauses = append(tightest.clauses, c)
			}
		}
	}
	return tightest
}

// index returns the place of the limit with the given name, or -1.
func (s SLO) index(name string) int {
	for i, c := range s.clauses {
		if c.name == name {
			return i
		}
	}
	return -1
}

// isOverdue reports whether a request that was cancelled had by then missed its limit on ttft or e2e.
func (s SLO) isOverdue(r *Record) bool {
	waited := r.Lag() + r.End
	untilFirst := waited
	if first, hasOutput := r.TTFT(); hasOutput {
		untilFirst = r.Lag() + first
	}
	isOver := func(metric latency, took time.Duration) bool {
		limit, isLimited := s.Limit(string(metric))
		return isLimited && took > limit
	}
	return r.Status == Cancelled && (isOver(ttft, untilFirst) || isOver(e2e, waited))
}
