package run

import (
	"cmp"
	"math"
	"slices"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/support/units"
	"loadgen/internal/testkit"
	"loadgen/internal/testkit/oracle"
	"loadgen/pkg/metrics"
)

// An audit holds one trial's level against the server's ledger.
type audit struct {
	t *testing.T
	*trial
	run   *analysis.Run
	level *analysis.Level
	// all holds the requests of every phase, attempts the measured ones, and successes those that succeeded.
	all, attempts, successes []request

	checked, marked int
}

// A request is what loadgen saved, with the truth about it. The entry is empty if it was never sent.
type request struct {
	*metrics.Record
	truth *oracle.Entry
	cell  *analysis.Cell
}

// A span is the least and the most that a figure may rightly be.
type span struct{ low, high float64 }

func exactly(v float64) span { return span{v, v} }

func (s span) within(share, plus float64) span {
	return span{s.low*(1-share) - plus, s.high*(1+share) + plus}
}
func (s span) times(other span) span {
	return span{max(s.low, 0) * max(other.low, 0), s.high * other.high}
}
func (s span) orUpTo(v float64) span { return span{min(s.low, v), max(s.high, v)} }

// tolerance is how far, as a share, a figure may be from the truth without a mark.
const tolerance = 0.12

func newAudit(t *testing.T, c *trial, server *oracle.Server, run *analysis.Run) *audit {
	a := &audit{t: t, trial: c, run: run, level: run.Levels[0]}
	testkit.Must(t, run.Records(func(_ *analysis.Level, cell *analysis.Cell, record *metrics.Record) {
		r := request{record, server.Entry(record.ID), cell}
		if r.truth == nil {
			r.truth = new(oracle.Entry)
		}
		a.all = append(a.all, r)
		if r.Phase == metrics.Measure && r.Status != metrics.Cancelled {
			a.attempts = append(a.attempts, r)
		}
		if r.Phase == metrics.Measure && r.Status == metrics.OK {
			a.successes = append(a.successes, r)
		}
	}))
	return a
}

func (a *audit) check() {
	notes := slices.Concat(a.run.Warnings, a.level.Invalid, a.level.Warnings)
	isUnlucky := a.endsInABurst() || a.hasFewConversations() || a.drewUnusually() || a.hasASmallSample()
	if a.isHealthy && len(notes) > 0 && !isUnlucky && !a.queuedAtOneSlot() {
		a.t.Errorf("healthy: marked with %s: %s", notes[0].Code, notes[0].Message)
	}
	a.checkSessionIDs()
	if !a.level.Valid || len(a.successes) == 0 {
		return
	}
	a.checkLatencies()
	a.checkShares()
	a.checkLengths()
	a.checkRates()
	a.checkLeftovers()
	a.checkTasks()
	a.checkIdleHits()
	if a.t.Failed() {
		for _, note := range notes {
			a.t.Logf("%s: %s; it touches %v", note.Code, note.Message, note.Touches)
		}
	}
}

// endsInABurst reports whether random arrivals left a tenth of a window's requests unfinished. Its rate is then
// rightly marked.
func (a *audit) endsInABurst() bool {
	rate, isTimed := a.inWindows()
	return isTimed && a.level.OfferedRate != nil && rate < 0.9**a.level.OfferedRate
}

// hasFewConversations reports whether a counted loop has too few conversations of varying length to be sure to settle.
func (a *audit) hasFewConversations() bool {
	isFew := a.level.Concurrency != nil && len(a.successes) < 3**a.level.Concurrency*a.turns
	return a.varies && a.turns > 1 && isFew && a.level.Warned(analysis.RampDrain)
}

// hasASmallSample reports whether there were too few requests to be sure of a fair draw, or to outweigh
// the start of their agents.
func (a *audit) hasASmallSample() bool {
	isShort := a.level.Warned(analysis.ShortWarmup) || a.level.Warned(analysis.ShortWindow)
	isMarked := a.level.Warned(analysis.SkewedSample) || a.fileKey == "trace" && isShort
	return len(a.successes) < 30*len(a.level.Cells) && isMarked
}

// queuedAtOneSlot reports whether a trace's tasks piled up at a server that takes one request at a time.
func (a *audit) queuedAtOneSlot() bool {
	isMarked := a.level.Warned(analysis.GrowingBacklog) || a.level.Warned(analysis.ShortWindow)
	return a.fileKey == "trace" && a.engine.Batch == 1 && isMarked
}

func (a *audit) figure(name string) *analysis.Figure {
	f, err := analysis.FigureNamed(name)
	testkit.Must(a.t, err)
	return f
}

// expect fails unless a figure is absent, or true, or marked as off in the direction in which it is off.
func (a *audit) expect(name string, truth span) { a.expectAs(name, (*analysis.Figure).Of, truth) }

func (a *audit) expectAs(name string, read func(*analysis.Figure, *analysis.Stats) (float64, bool), truth span) {
	f := a.figure(name)
	got, exists := read(f, &a.level.Stats)
	if !exists {
		return
	}
	if a.level.Doubt(f) == "" {
		a.checked++
	} else {
		a.marked++
	}
	looksBetter := (got > truth.high) == f.HigherIsBetter
	if (got < truth.low || got > truth.high) && a.level.DoubtOfVerdict(f, looksBetter) == "" {
		a.t.Errorf("%s: it is %.4g with no mark, and the truth is %.4g to %.4g", name, got, truth.low, truth.high)
	}
}

// expectMark fails unless a figure is marked as one that may be better than the truth.
func (a *audit) expectMark(name, because string) {
	if a.level.DoubtOfVerdict(a.figure(name), true) == "" {
		a.t.Errorf("%s: no mark, though %s", name, because)
	}
}

func (r request) ttft() time.Duration { return r.truth.Tokens[0] - r.truth.Arrived }
func (r request) e2e() time.Duration  { return r.truth.Tokens[len(r.truth.Tokens)-1] - r.truth.Arrived }

// firstGap is the mean time between the tokens of the first chunk.
func (r request) firstGap() time.Duration {
	return (r.truth.Tokens[r.truth.Early] - r.truth.Tokens[0]) / time.Duration(max(r.truth.Early, 1))
}

// shown returns the tokens from the first chunk on or, if that is the last, all of them.
func (r request) shown() []time.Duration {
	if tokens := r.truth.Tokens; r.truth.Early < len(tokens)-1 {
		return tokens[r.truth.Early:]
	}
	return r.truth.Tokens
}

func (r request) tpot() time.Duration {
	tokens := r.shown()
	return (tokens[len(tokens)-1] - tokens[0]) / time.Duration(max(len(tokens)-1, 1))
}

func (a *audit) each(of func(request) time.Duration) (values []time.Duration) {
	for _, r := range a.successes {
		values = append(values, of(r))
	}
	return values
}

// percentile allows the ranks halfway to the nearer end, since a flaw may reach that many samples unmarked.
func percentile(values []time.Duration, p float64) span {
	slices.Sort(values)
	at := func(p float64) float64 {
		return units.ToMillis(values[min(max(int(math.Ceil(p*float64(len(values))))-1, 0), len(values)-1)])
	}
	return span{at(p - (1-p)/2), at(p + (1-p)/2)}
}

func (a *audit) checkLatencies() {
	// One token may come before the first chunk without a mark, and a client may be late by a little.
	step := units.ToMillis(slices.Max(a.each(request.tpot)))
	var slack float64
	if a.faults.Life == oracle.ClientStalls {
		slack = 20
	}
	switch a.faults.Stream {
	case "":
		step = 0
	case oracle.EvenChunks:
		step = 2 * units.ToMillis(slices.Max(a.each(request.firstGap)))
	}
	fewestGaps := 4
	for _, r := range a.successes {
		fewestGaps = max(min(fewestGaps, len(r.shown())-1), 1)
	}
	for name, p := range map[string]float64{".p50": 0.5, ".p95": 0.95} {
		a.expect("ttft"+name, percentile(a.each(request.ttft), p).within(tolerance, step+slack))
		a.expect("tpot"+name, percentile(a.each(request.tpot), p).within(tolerance, slack/float64(fewestGaps)))
		a.expect("e2e"+name, percentile(a.each(request.e2e), p).within(tolerance, slack))
	}
	if len(a.successes) == len(a.attempts) {
		waits := a.each(func(r request) time.Duration { return r.Queue + r.ttft() })
		a.expectAs("ttft.p95", (*analysis.Figure).Felt, percentile(waits, 0.95).within(tolerance, step+slack))
	}
	// TBT is between chunks, however many tokens they hold.
	if f := a.faults.Stream; f != oracle.SeveralTokensAChunk && f != oracle.EvenChunks && f != oracle.ReasonsAfterAToken {
		var gaps []time.Duration
		for _, r := range a.successes {
			for i, at := range r.shown()[1:] {
				gaps = append(gaps, at-r.shown()[i])
			}
		}
		a.expect("tbt.p50", percentile(gaps, 0.5).within(tolerance, slack))
	}
}

// good counts the successes that were within the SLO, if its limits are stretched by a factor.
func (a *audit) good(stretch float64) (count int) {
	for _, r := range a.successes {
		slo := a.level.Of.Class(r.Class).Settings.SLO
		isWithin := func(name string, value time.Duration) bool {
			limit, isLimited := slo.Limit(name)
			return !isLimited || float64(value) <= stretch*float64(limit)
		}
		// A limit on a pace that no chunk shows is not met.
		hasPace := r.truth.Early < len(r.truth.Tokens)-1 || stretch > 1
		_, limitsPace := slo.Limit("tpot")
		wait := r.Queue + r.ttft()
		// A server that always sends a few tokens at a time is held to its first chunk.
		if a.faults.Stream == oracle.EvenChunks && stretch < 1 {
			wait += 2 * r.firstGap()
		}
		isGood := isWithin("ttft", wait) && isWithin("tpot", r.tpot()) && (hasPace || !limitsPace)
		if isGood && (!r.truth.WasDropped || stretch > 1) {
			count++
		}
	}
	return count
}

// goodShare returns the share of some requests that may rightly count as good.
func (a *audit) goodShare(of []request) span {
	n := float64(len(of))
	share := span{float64(a.good(1-2*tolerance)) / n, float64(a.good(1+2*tolerance)) / n}
	// The client may cause a quarter of the misses before it is blamed for them.
	if a.faults.Life == oracle.ClientStalls {
		share.low -= (1 - share.low) / 3
	}
	return share.within(0, 0.02)
}

func (a *audit) checkShares() {
	a.expect("attainment", a.goodShare(a.attempts))
	var failed, cached, prompts float64
	for _, r := range a.attempts {
		if r.Status != metrics.OK || r.truth.WasDropped {
			failed++
		}
	}
	attempts := float64(len(a.attempts))
	a.expect("error_rate", exactly(failed/attempts).within(0, 0.02+1/attempts))
	for _, r := range a.successes {
		cached += float64(r.truth.Cached)
		prompts += float64(r.truth.Kept)
	}
	a.expect("cache_hit_ratio", exactly(cached/prompts).orUpTo(a.believableHits(cached/prompts)).within(0, 0.05))
}

// believableHits returns the highest hit ratio that a server which doubles its hits can claim unseen.
func (a *audit) believableHits(truth float64) float64 {
	isImpossible := func(r request) bool { return r.Status == metrics.OK && 2*r.truth.Cached > r.truth.Kept }
	switch {
	case a.faults.Cache != oracle.AddsHits || slices.ContainsFunc(a.all, isImpossible):
	case a.repeatsItself:
		return 2 * truth
	case a.fileKey == "trace":
		// A chat template may be cached too, which the ideal leaves out.
		const template = 0.03
		return min(2*truth, *a.level.Cache.IdealRatio+template)
	}
	return truth
}

func (a *audit) checkLengths() {
	switch a.faults.Usage {
	case oracle.CutsPrompts:
		a.expectMark("ttft.p50", "the prompts were cut")
		a.expectMark("total_tokens_per_s", "the prompts were cut")
	case oracle.StopsEarly:
		a.expectMark("requests_per_s", "the replies were short")
	}
}

// checkLeftovers allows a repeat to find a little of the last one's work, as long as it is soon done.
func (a *audit) checkLeftovers() {
	for _, cell := range a.level.Cells[1:] {
		own := slices.DeleteFunc(slices.Clone(a.all), func(r request) bool { return r.cell != cell || r.truth.Arrived == 0 })
		if len(own) == 0 {
			continue
		}
		first := slices.MinFunc(own, func(x, y request) int { return cmp.Compare(x.Sent, y.Sent) })
		if first.truth.Found > 1+len(own)/20 && !a.level.Warned(analysis.ForeignTraffic) {
			a.t.Errorf("a repeat of %d requests began behind %d of the last one's", len(own), first.truth.Found)
		}
	}
}
