package metrics

import (
	"slices"
	"time"
)

// Counts sorts a level's measured requests by how they ended.
type Counts struct {
	OK        int `json:"ok"`
	Failed    int `json:"failed"`
	Cancelled int `json:"cancelled"`
}

// A Summary holds the figures of one or more cells. Rates pool as summed counts
// over summed windows, and are nil if no window has any length.
type Summary struct {
	Requests Counts `json:"requests"`
	// WindowSeconds is the time that the rates are taken over. For a closed loop
	// by count, it is how long the measured successes take at the steady rate.
	WindowSeconds float64 `json:"window_s"`

	TTFT *Distribution `json:"ttft_ms"`
	TBT  *Distribution `json:"tbt_ms"`
	TPOT *Distribution `json:"tpot_ms"`
	E2E  *Distribution `json:"e2e_ms"`
	Lag  *Distribution `json:"lag_ms"`

	// A timed window counts whatever arrived inside it, whichever phase asked. For a
	// closed loop, the steady rate stands in where the window's edges would mislead.
	RequestsPerSecond     *float64 `json:"requests_per_s"`
	OutputTokensPerSecond *float64 `json:"output_tokens_per_s"`
	// Input tokens include the cached ones, and the total adds the output. Both are
	// nil unless every measured success reported its prompt.
	InputTokensPerSecond *float64 `json:"input_tokens_per_s"`
	TotalTokensPerSecond *float64 `json:"total_tokens_per_s"`
	// Goodput counts the measured requests that met the SLO. It equals throughput
	// when all did, and is never above it.
	GoodputPerSecond       *float64 `json:"goodput_per_s"`
	GoodputTokensPerSecond *float64 `json:"goodput_tokens_per_s"`
	// Attainment is the share of attempted requests that succeeded and met the
	// SLO. ClauseAttainment has the same for each limit alone, by its name. A class's
	// request that was cancelled after it had missed a limit counts as attempted.
	Attainment       *float64           `json:"slo_attainment"`
	ClauseAttainment map[string]float64 `json:"slo_attainment_by_clause,omitempty"`

	// The token counts cover the measured successes. TotalPromptTokens is nil
	// unless every one of them reported its prompt.
	TotalPromptTokens *int     `json:"total_prompt_tokens"`
	TotalOutputTokens int      `json:"total_output_tokens"`
	TokensEstimated   bool     `json:"tokens_estimated"`
	TokensPerChunk    *float64 `json:"tokens_per_chunk"`
	// CacheHitRatio is cached tokens over prompt tokens, among the requests
	// that reported both, and no more cached than they had.
	CacheHitRatio *float64 `json:"cache_hit_ratio"`

	// The requests in flight during the window, of any phase.
	MeanConcurrency *float64 `json:"mean_concurrency"`
	PeakConcurrency int      `json:"peak_concurrency"`
}

// Summarize pools tallies, which must have been made with the same SLO.
func Summarize(tallies ...*Tally) Summary {
	s := summarizeCounts(tallies)
	s.TTFT = latencies(tallies, ttft, false).distribution()
	s.TBT = latencies(tallies, tbt, false).distribution()
	s.TPOT = latencies(tallies, tpot, false).distribution()
	s.E2E = latencies(tallies, e2e, false).distribution()
	s.Lag = latencies(tallies, lag, false).distribution()
	var busy, elapsed float64
	for _, t := range tallies {
		seconds, peak := t.concurrency()
		busy += seconds
		elapsed += t.Window().seconds()
		s.PeakConcurrency = max(s.PeakConcurrency, peak)
	}
	s.MeanConcurrency = ratio(busy, elapsed)
	return s
}

// summarizeCounts fills in the figures that need no sorting.
func summarizeCounts(tallies []*Tally) (s Summary) {
	var requests, tokens, inputTokens, goodRequests, goodTokens float64
	var good, overdue, chunks, prompts, promptTokens, cached, cachedOf int
	clauseMet := map[string]int{}
	for _, t := range tallies {
		s.Requests.OK += t.counts.OK
		s.Requests.Failed += t.counts.Failed
		s.Requests.Cancelled += t.counts.Cancelled
		s.TotalOutputTokens += t.outputTokens
		s.TokensEstimated = s.TokensEstimated || t.estimated
		y := t.yield()
		s.WindowSeconds += y.seconds
		requests += y.requests
		tokens += y.tokens
		inputTokens += y.inputTokens
		goodRequests += y.goodRequests
		goodTokens += y.goodTokens
		overdue += t.overdue
		good += t.good
		chunks += t.chunks
		prompts += t.prompts
		promptTokens += t.promptTokens
		cached += t.cachedTokens
		cachedOf += t.cachedOf
		for i, c := range t.slo.clauses {
			clauseMet[c.name] += t.clauseMet[i]
		}
	}
	s.RequestsPerSecond = ratio(requests, s.WindowSeconds)
	s.OutputTokensPerSecond = ratio(tokens, s.WindowSeconds)
	s.GoodputPerSecond = ratio(goodRequests, s.WindowSeconds)
	s.GoodputTokensPerSecond = ratio(goodTokens, s.WindowSeconds)
	attempted := float64(s.Requests.OK + s.Requests.Failed + overdue)
	s.Attainment = ratio(float64(good), attempted)
	if attempted > 0 && len(clauseMet) > 0 {
		s.ClauseAttainment = map[string]float64{}
		for name, met := range clauseMet {
			s.ClauseAttainment[name] = float64(met) / attempted
		}
	}
	if prompts > 0 && prompts == s.Requests.OK {
		s.TotalPromptTokens = &promptTokens
		s.InputTokensPerSecond = ratio(inputTokens, s.WindowSeconds)
		s.TotalTokensPerSecond = ratio(inputTokens+tokens, s.WindowSeconds)
	}
	if !s.TokensEstimated {
		s.TokensPerChunk = ratio(float64(s.TotalOutputTokens), float64(chunks))
	}
	s.CacheHitRatio = ratio(float64(cached), float64(cachedOf))
	return s
}

// goodPart returns how much of what was delivered met the SLO. The amount
// delivered can differ from the amount measured, so the good amount is scaled to
// it. Goodput then equals throughput when every request is good.
func (t *Tally) goodPart(delivered float64, good, measured int) float64 {
	scale := delivered / float64(max(measured, 1))
	if t.window.timed() && !t.isClosedLoop() {
		// An overloaded window delivers less than was measured. The good requests
		// still count in full.
		scale = max(scale, 1)
	}
	return min(delivered, float64(good)*scale)
}

func ratio(a, b float64) *float64 {
	if b <= 0 {
		return nil
	}
	return new(a / b)
}

// concurrency returns the request-seconds inside the window, and the most
// requests that were in flight at once.
func (t *Tally) concurrency() (busy float64, peak int) {
	window := t.Window()
	n := 0
	for _, block := range t.samples {
		n += len(block)
	}
	starts := make([]time.Duration, 0, n)
	ends := make([]time.Duration, 0, n)
	for s := range t.all() {
		if inside := window.overlap(s.sent, s.end); inside > 0 {
			busy += inside.Seconds()
			starts = append(starts, s.sent)
			ends = append(ends, s.end)
		}
	}
	slices.Sort(starts)
	slices.Sort(ends)
	ended := 0
	for i, start := range starts {
		for ends[ended] <= start {
			ended++
		}
		peak = max(peak, i+1-ended)
	}
	return busy, peak
}
