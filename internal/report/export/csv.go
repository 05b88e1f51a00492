// Package export writes findings in formats for other programs. Text from a
// server, a file or a label stays text in each.
package export

import (
	"cmp"
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// A row is named cells. Numbers that do not exist are empty.
type row struct{ names, cells []string }

func (r *row) put(name, cell string) { r.names, r.cells = append(r.names, name), append(r.cells, cell) }

// text keeps a spreadsheet from taking text for a formula.
func (r *row) text(name, text string) {
	if text = safe.Line(text); strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		text = "'" + text
	}
	r.put(name, text)
}

func (r *row) number(name string, v *float64) {
	if v == nil {
		r.put(name, "")
	} else {
		r.put(name, strconv.FormatFloat(*v, 'f', -1, 64))
	}
}

func (r *row) count(name string, n *int) { r.number(name, asFloat(n)) }

func (r *row) time(name string, d time.Duration, exists bool) {
	r.number(name, when(exists, units.ToMillis(d)))
}

func asFloat(n *int) *float64 { return when(n != nil, float64(*cmp.Or(n, new(0)))) }

func when(exists bool, v float64) *float64 {
	if !exists {
		return nil
	}
	return &v
}

// A sheet writes the header of a blank row first, so that it has one even with no rows.
type sheet struct{ *csv.Writer }

func newSheet(w io.Writer, blank row) sheet {
	s := sheet{csv.NewWriter(w)}
	_ = s.Write(blank.names) // an error shows in close
	return s
}

func (s sheet) add(r row) { _ = s.Write(r.cells) }

func (s sheet) close() error {
	s.Flush()
	return s.Error()
}

// A latency is one of a level's distributions, by its name.
type latency struct {
	name string
	*metrics.Distribution
}

func latencies(l *analysis.Level) []latency {
	return []latency{{"ttft", l.TTFT}, {"tbt", l.TBT}, {"tpot", l.TPOT}, {"e2e", l.E2E}, {"lag", l.Lag}}
}

// A statistic is one figure of a distribution, or nil.
type statistic struct {
	name  string
	value *float64
}

func (l latency) statistics() []statistic {
	d, exists := cmp.Or(l.Distribution, new(metrics.Distribution)), l.Distribution != nil
	return []statistic{
		{"mean", when(exists, d.Mean)}, {"p50", when(exists, d.P50)}, {"p90", when(exists, d.P90)},
		{"p95", when(exists, d.P95)}, {"p99", when(exists, d.P99)}, {"max", when(exists, d.Max)},
	}
}

func codes(notes []analysis.Note) string {
	names := make([]string, len(notes))
	for i, note := range notes {
		names[i] = string(note.Code)
	}
	return strings.Join(names, " ")
}

// Levels writes CSV with a row for each level.
func Levels(w io.Writer, f *compare.Findings) error {
	s := newSheet(w, levelRow(new(analysis.Level), false))
	for _, l := range f.Levels {
		s.add(levelRow(l, f.Simulated))
	}
	return s.close()
}

func levelRow(l *analysis.Level, simulated bool) (r row) {
	r.text("target", l.Target)
	r.count("level", &l.Index)
	r.text("mode", string(l.Mode))
	r.count("concurrency", l.Concurrency)
	r.number("rate", l.Rate)
	r.text("input_tokens", l.Input)
	r.text("output_tokens", l.Output)
	r.put("complete", strconv.FormatBool(l.Complete))
	r.put("valid", strconv.FormatBool(l.Valid))
	r.put("simulated", strconv.FormatBool(simulated))
	r.count("ok", &l.Requests.OK)
	r.count("failed", &l.Requests.Failed)
	for _, d := range latencies(l) {
		r.count(d.name+"_n", &cmp.Or(d.Distribution, new(metrics.Distribution)).N)
		for _, stat := range d.statistics() {
			r.number(d.name+"_"+stat.name+"_ms", stat.value)
		}
	}
	for _, figure := range plainFigures(l) {
		r.number(figure.name, figure.value)
	}
	r.text("invalid_reasons", codes(l.Invalid))
	r.text("warnings", codes(l.Warnings))
	return r
}

// Requests writes CSV with a row for each request of a level, in any phase.
func Requests(w io.Writer, f *compare.Findings) error {
	s := newSheet(w, requestRow(new(analysis.Level), new(metrics.Record), metrics.SLO{}))
	err := f.Records(func(l *analysis.Level, _ *analysis.Cell, r *metrics.Record) {
		s.add(requestRow(l, r, l.Of.Settings.SLO))
	})
	return cmp.Or(err, s.close())
}

func requestRow(l *analysis.Level, record *metrics.Record, slo metrics.SLO) (r row) {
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
	r.put("met_slo", strconv.FormatBool(slo.Met(record)))
	r.time("due_ms", record.Due, true)
	r.time("lag_ms", record.Lag(), true)
	for i, figure := range []func() (time.Duration, bool){record.TTFT, record.TPOT, record.E2E} {
		d, exists := figure()
		r.time([]string{"ttft_ms", "tpot_ms", "e2e_ms"}[i], d, exists && record.Status == metrics.OK)
	}
	var longest time.Duration
	for i := 1; i < len(record.Chunks); i++ {
		longest = max(longest, record.Chunks[i]-record.Chunks[i-1])
	}
	r.time("max_tbt_ms", longest, len(record.Chunks) > 1 && record.Status == metrics.OK)
	r.count("prompt_tokens", record.PromptTokens)
	r.count("cached_tokens", record.CachedTokens)
	r.count("output_tokens", &record.OutputTokens)
	r.put("tokens_estimated", strconv.FormatBool(record.Estimated))
	r.text("error", record.Error)
	return r
}

// Changes writes CSV with a row for each compared figure.
func Changes(w io.Writer, f *compare.Findings) error {
	s := newSheet(w, changeRow(new(compare.Comparison), new(analysis.Level), compare.Change{}))
	for _, c := range f.Comparisons {
		for _, p := range c.Levels {
			for _, change := range p.Changes {
				s.add(changeRow(c, p.Candidate, change))
			}
		}
	}
	return s.close()
}

func changeRow(c *compare.Comparison, l *analysis.Level, change compare.Change) (r row) {
	r.text("base", c.Base)
	r.text("candidate", c.Candidate)
	r.count("concurrency", l.Concurrency)
	r.number("rate", l.Rate)
	r.text("input_tokens", l.Input)
	r.text("output_tokens", l.Output)
	r.text("figure", change.Figure)
	r.number("base_value", &change.Base)
	r.number("candidate_value", &change.Candidate)
	r.number("change", &change.Estimate)
	interval := cmp.Or(change.Interval, new(metrics.Interval))
	r.number("low", when(change.Interval != nil, interval.Low))
	r.number("high", when(change.Interval != nil, interval.High))
	r.text("verdict", string(change.Verdict))
	return r
}
