package export

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/pkg/metrics"
)

// A released column keeps its place, since spreadsheets and scripts count columns. New ones go after all others but
// those that only some runs have.

// Levels writes CSV with a row for each level, and one for each of its classes and stages.
func Levels(w io.Writer, f *compare.Findings) error {
	s := newSheet(w, levelRow(new(analysis.Level), f.Run))
	for _, l := range f.Levels {
		for _, part := range l.WithParts() {
			s.add(levelRow(part, f.Run))
		}
	}
	return s.close()
}

func levelRow(l *analysis.Level, run *analysis.Run) (r row) {
	r.text("target", l.Target)
	r.count("level", &l.Index)
	r.text("mode", string(l.Mode))
	r.count("concurrency", l.Concurrency)
	r.number("rate", l.Rate)
	r.text("input_tokens", l.Input)
	r.text("output_tokens", l.Output)
	r.flag("complete", l.Complete)
	r.flag("valid", l.Valid)
	r.flag("simulated", run.Simulated)
	r.count("ok", &l.Requests.OK)
	r.count("failed", &l.Requests.Failed)
	for _, latency := range analysis.Latencies {
		samples := 0
		if d := latency.Of(&l.Summary); d != nil {
			samples = d.N
		}
		r.count(latency.Name+"_n", &samples)
		for _, statistic := range analysis.Statistics {
			r.number(latency.Name+"_"+statistic+"_ms", latency.Statistic(&l.Summary, statistic))
		}
	}
	figures := analysis.FiguresIn(analysis.Exports)
	later := slices.Index(figures, analysis.MBU) + 1
	r.figures(l, figures[:later])
	r.text("invalid_reasons", codes(l.Invalid))
	r.text("warnings", codes(l.Warnings, run.Warnings))
	r.text("doubtful_figures", strings.Join(doubtfulFigures(l), " "))
	r.number("speed", l.Speed)
	r.text("bottleneck", string(l.Bottleneck.Code))
	r.part(l.Part)
	r.figures(l, figures[later:])
	r.params(run, l)
	return r
}

func (r *row) figures(l *analysis.Level, figures []*analysis.Figure) {
	for _, figure := range figures {
		r.number(figure.Name, optional(figure.Of(&l.Stats)))
	}
}

// Requests writes CSV with a row for each request of a level, in any phase.
func Requests(w io.Writer, f *compare.Findings) error {
	s := newSheet(w, requestRow(f.Run, new(analysis.Level), new(metrics.Record), metrics.SLO{}))
	err := f.Records(func(l *analysis.Level, _ *analysis.Cell, r *metrics.Record) {
		s.add(requestRow(f.Run, l, r, l.Of.Class(r.Class).Settings.SLO))
	})
	return cmp.Or(err, s.close())
}

func requestRow(run *analysis.Run, l *analysis.Level, record *metrics.Record, slo metrics.SLO) (r row) {
	// A request that failed has no latencies.
	latency := func(d time.Duration, exists bool) *time.Duration {
		return optional(d, exists && record.Status == metrics.OK)
	}
	r.text("id", record.ID)
	r.text("target", record.Target)
	r.count("level", &record.Level)
	r.count("concurrency", l.Concurrency)
	r.number("rate", l.Rate)
	r.count("round", &record.Round)
	r.count("repeat", &record.Repeat)
	r.count("shard", &record.Shard)
	r.count("endpoint", &record.Endpoint)
	r.count("session", record.Session)
	r.count("conversation", record.Conversation)
	r.count("turn", record.Turn)
	r.text("phase", string(record.Phase))
	r.text("status", string(record.Status))
	r.flag("met_slo", slo.Met(record))
	r.time("due_ms", &record.Due)
	r.time("lag_ms", new(record.Lag()))
	r.time("ttft_ms", latency(record.TTFT()))
	r.time("tpot_ms", latency(record.TPOT()))
	r.time("e2e_ms", latency(record.E2E()))
	r.time("max_tbt_ms", latency(longestGap(record)))
	r.count("prompt_tokens", record.PromptTokens)
	r.count("cached_tokens", record.CachedTokens)
	r.count("output_tokens", &record.OutputTokens)
	r.flag("tokens_estimated", record.Estimated)
	r.text("error", record.Error)
	r.flag("level_valid", l.Valid)
	r.flag("simulated", run.Simulated)
	r.text("warnings", codes(l.Invalid, l.Warnings, run.Warnings))
	r.count("stream", &record.Stream)
	r.time("idle_ms", record.Idle)
	if run.HasClasses() {
		r.text("class", record.Class)
	}
	r.params(run, l)
	return r
}

func longestGap(record *metrics.Record) (longest time.Duration, exists bool) {
	for i := 1; i < len(record.Chunks); i++ {
		longest = max(longest, record.Chunks[i]-record.Chunks[i-1])
	}
	return longest, len(record.Chunks) > 1
}

// Changes writes CSV with a row for each compared figure.
func Changes(w io.Writer, f *compare.Findings) error {
	blank := &compare.Pair{Base: new(analysis.Level), Candidate: new(analysis.Level)}
	s := newSheet(w, changeRow(f, new(compare.Comparison), blank, compare.Change{}))
	for _, c := range f.Comparisons {
		for _, pair := range c.Pairs() {
			for _, change := range pair.Changes {
				s.add(changeRow(f, c, pair, change))
			}
		}
	}
	return s.close()
}

func changeRow(f *compare.Findings, c *compare.Comparison, pair *compare.Pair, change compare.Change) (r row) {
	l := pair.Candidate
	baseRun := cmp.Or(f.Base, f.Run)
	low, high := endsOf(change.Interval)
	r.text("base", c.Base)
	r.text("candidate", c.Candidate)
	r.count("concurrency", l.Concurrency)
	r.number("rate", l.Rate)
	r.text("input_tokens", l.Input)
	r.text("output_tokens", l.Output)
	r.text("figure", change.Name)
	r.number("base_value", &change.Base)
	r.number("candidate_value", &change.Candidate)
	r.number("change", &change.Estimate)
	r.number("low", low)
	r.number("high", high)
	r.text("verdict", string(change.Verdict))
	r.flag("doubtful", change.Figure != nil && (isDoubtful(pair.Base, change.Figure) || isDoubtful(l, change.Figure)))
	r.flag("simulated", baseRun.Simulated || f.Simulated)
	r.text("warnings", codes(pair.Base.Warnings, l.Warnings, baseRun.Warnings, f.Warnings))
	r.number("speed", l.Speed)
	r.text("undecided", change.Undecided)
	r.part(pair.Part)
	r.text("reason", string(change.Reason))
	low, high = endsOf(change.VerdictInterval)
	r.number("verdict_low", low)
	r.number("verdict_high", high)
	if f.IsMatrix() {
		r.params(f.Run, l)
	} else {
		r.params(baseRun, pair.Base)
	}
	return r
}

func endsOf(i *metrics.Interval) (low, high *float64) {
	if i == nil {
		return nil, nil
	}
	return &i.Low, &i.High
}
