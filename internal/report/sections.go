package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/collect"
	"loadgen/internal/report/page"
	"loadgen/internal/scenario"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// perLevel makes a section with a row for each level that has one, and no empty column.
func perLevel(run *analysis.Run, title string, header []string, row func(*analysis.Level) []string, notes ...string) page.Section {
	t := page.Table{Header: append([]string{"level"}, header...), Left: []int{0}}
	for _, l := range run.Levels {
		if cells := row(l); cells != nil {
			t.Add("", append([]string{l.String()}, cells...)...)
		}
	}
	if len(t.Rows) == 0 {
		return page.Section{}
	}
	return page.Section{Title: title, Table: t.Trimmed(), Notes: notes}
}

func trafficSection(run *analysis.Run) page.Section {
	header := []string{"offered/s", "achieved/s", "lag p99", "backlog", "ideal hits", "observed hits", "search"}
	return perLevel(run, "Achieved load", header, func(l *analysis.Level) []string {
		if l.OfferedRate == nil && l.Outcome == "" {
			return nil
		}
		backlog, ideal, observed, step := cmp.Or(string(l.Backlog), page.None), page.None, page.None, string(l.Outcome)
		if l.Mode == scenario.Replay {
			ideal, observed = share(l.Cache.IdealRatio), share(l.CacheHitRatio)
		}
		if l.Confirm {
			step += ", longer"
		}
		return []string{number(l.OfferedRate), number(l.RequestsPerSecond), tail(l.Lag), backlog, ideal, observed, step}
	})
}

func turnSection(run *analysis.Run) page.Section {
	const mostTurns = 50
	t := page.Table{Header: []string{"level", "turn", "ok", "fail", "prompt tokens", "TTFT p50", "p99", "cache"}, Left: []int{0}}
	for _, l := range run.Levels {
		for _, turn := range l.Turns[:min(len(l.Turns), mostTurns)] {
			t.Add("", l.String(), strconv.Itoa(turn.Turn+1), strconv.Itoa(turn.Requests.OK), strconv.Itoa(turn.Requests.Failed),
				number(turn.PromptTokens), median(turn.TTFT), tail(turn.TTFT), share(turn.CacheHitRatio))
		}
	}
	return page.Section{Title: "Turns", Table: t}
}

func storageSection(run *analysis.Run) page.Section {
	header := []string{"hits", "least", "external", "read", "expected", "busy rate", "peak rate"}
	return perLevel(run, "Cache evidence", header, func(l *analysis.Level) []string {
		c := l.Cache
		external, counted := c.Server.External()
		if c.Device == nil && external == 0 && !l.Of.Settings.UsesSessions() && cmp.Or(l.Of.Settings.Expect, scenario.ExpectMiss) == scenario.ExpectMiss {
			return nil
		}
		cells := []string{page.None, share(c.LeastFraction), page.None, page.None, page.None, page.None, page.None}
		if c.LeastFraction != nil {
			cells[0] = fmt.Sprintf("%d/%d", c.Hits, l.Requests.OK)
		}
		if counted && c.Sent.PromptTokens > 0 {
			cells[2] = units.Percent(external / float64(c.Sent.PromptTokens))
		}
		if d := c.Device; d != nil {
			copy(cells[3:], []string{units.Size(d.ReadBytes), optional(d.ExpectedBytes, units.Size), optional(d.Bandwidth, bandwidth), bandwidth(d.Peak)})
		}
		return cells
	}, "least is the lowest cached share of any prompt; external is the share of prompt tokens that the server says came from outside the GPU.")
}

func utilizationSection(run *analysis.Run) page.Section {
	header := []string{"MFU", "MBU", "TFLOPS/GPU", "memory/GPU", "decode batch"}
	return perLevel(run, "Hardware use (estimates)", header, func(l *analysis.Level) []string {
		if u := l.Utilization; u != nil {
			return []string{share(u.MFU), share(u.MBU), units.Round(u.TFLOPS), bandwidth(u.BytesPerSecond), units.Round(u.DecodeBatch)}
		}
		return nil
	}, "Estimated from token counts and the model's sizes, against dense peaks.")
}

func clientSection(run *analysis.Run) page.Section {
	header := []string{"clock", "delay p99", "shared", "lag p99", "skew", "late", "CPU", "in flight"}
	return perLevel(run, "Client health", header, func(l *analysis.Level) []string {
		c := l.Client
		return []string{
			cmp.Or(string(c.Clock), page.None), millis(c.DelayP99), share(c.SharedStamps), tail(l.Lag), millis(l.StartSkew), millis(c.Late),
			share(c.CPU), fmt.Sprintf("%s, peak %d", number(l.MeanConcurrency), l.PeakConcurrency),
		}
	}, "delay is loadgen's own scheduling delay; shared, chunks with one timestamp; CPU, of one core.")
}

// serverSection sets our totals beside the server's own, over all phases.
func serverSection(run *analysis.Run) page.Section {
	header := []string{"requests", "prompt tokens", "output tokens", "mean TTFT", "mean queue", "mean prefill", "peak waiting", "peak KV use"}
	s := perLevel(run, "Our counts / the server's", header, func(l *analysis.Level) []string {
		sent, server := l.Cache.Sent, l.Cache.Server
		if len(server) == 0 {
			return nil
		}
		theirs := func(m collect.Metric, format func(float64) string) string {
			if v, known := server[m]; known {
				return format(v)
			}
			return page.None
		}
		both := func(ours int, m collect.Metric) string {
			return theirs(m, func(v float64) string { return fmt.Sprintf("%d / %.0f", ours, v) })
		}
		mean := func(seconds float64) string {
			return units.Millis(1000 * seconds / max(cmp.Or(server[collect.TTFTCount], float64(sent.Requests)), 1))
		}
		return []string{
			both(sent.Requests, collect.Requests), both(sent.PromptTokens, collect.PromptTokens), both(sent.OutputTokens, collect.OutputTokens),
			theirs(collect.TTFTSeconds, func(v float64) string {
				if sent.Requests == 0 {
					return page.None + " / " + mean(v)
				}
				return units.Millis(1000*sent.TTFTSeconds/float64(sent.Requests)) + " / " + mean(v)
			}),
			theirs(collect.QueueSeconds, mean), theirs(collect.PrefillSeconds, mean),
			theirs(collect.Waiting, func(v float64) string { return fmt.Sprintf("%.0f", v) }), theirs(collect.KVUsage, units.Percent),
		}
	}, "These include warm-up and cooldown, as the server's counters do. Ours count successes only.")
	s.Detail = true
	return s
}

func failureSection(run *analysis.Run) page.Section {
	t := page.Table{Header: []string{"level", "class", "count", "the first one said"}, Left: []int{0, 1, 3}}
	for _, l := range run.Levels {
		for _, f := range l.Failures {
			t.Add("", l.String(), string(f.Status), strconv.Itoa(f.Count), f.Example)
		}
	}
	return page.Section{Title: "Failures by class", Table: t, Detail: true}
}

func gateSection(f *compare.Findings) page.Section {
	t := page.Table{Header: []string{"gate", "level", "result", "why"}, Left: []int{0, 1, 2, 3}}
	tones := map[compare.Outcome]page.Tone{compare.Passed: page.Good, compare.Failed: page.Bad}
	for _, c := range f.Gates {
		// The level's column says what a selector would.
		figure, rest, _ := strings.Cut(c.Gate, "{")
		_, bound, _ := strings.Cut(rest, "}")
		t.Add(tones[c.Outcome], figure+bound, c.Level, string(c.Outcome), c.Message)
	}
	return page.Section{Title: "Gates", Table: t}
}

func comparisonSections(f *compare.Findings) (sections []page.Section) {
	tones := map[compare.Verdict]page.Tone{compare.Better: page.Good, compare.Worse: page.Bad}
	for _, c := range f.Comparisons {
		t := page.Table{Header: []string{"level", "figure", safe.Clip(c.Base, 14), safe.Clip(c.Candidate, 14), "change", "95% interval", "verdict"}, Left: []int{0, 1, 6}}
		var notes []string
		for _, p := range c.Levels {
			name := strings.TrimPrefix(p.Candidate.String(), p.Candidate.Target+", ")
			if p.Refused != "" {
				notes = append(notes, fmt.Sprintf("Not compared at %s, because %s.", name, p.Refused))
			}
			name = strings.Replace(name, "concurrency", "conc", 1)
			for _, change := range p.Changes {
				format := change.Measure.Format
				t.Add(tones[change.Verdict], name, change.Measure.Label+maximumIn(change, p), format(change.Base), format(change.Candidate),
					units.Change(change.Estimate), change.IntervalText(), string(change.Verdict))
				name = ""
			}
		}
		if len(t.Rows) > 0 {
			notes = append(notes, "Figures are geometric means over repeats or rounds.")
		}
		if strings.Contains(fmt.Sprint(t.Rows), maximumMark) {
			notes[len(notes)-1] += " " + maximumMark + " In one repeat, p99 is merely the maximum."
		}
		sections = append(sections, page.Section{
			Title: c.Candidate + " against " + c.Base, Table: t, Notes: append(append(notes, c.Notes...), differences(c)...),
		})
	}
	return sections
}

func maximumIn(change compare.Change, p *compare.Pair) string {
	d := map[string]*metrics.Distribution{"ttft.p99": p.Candidate.Cells[0].TTFT, "tbt.p99": p.Candidate.Cells[0].TBT}[change.Figure]
	if strings.HasSuffix(tail(d), maximumMark) {
		return maximumMark
	}
	return ""
}

func differences(c *compare.Comparison) (notes []string) {
	var workload, setup []string
	for _, d := range c.Differences {
		shown := func(v string) string { return cmp.Or(safe.Clip(v, 40), "unset") }
		if text := fmt.Sprintf("%s (%s → %s)", d.Key, shown(d.Base), shown(d.Candidate)); d.Workload {
			workload = append(workload, text)
		} else {
			setup = append(setup, text)
		}
	}
	if len(workload) > 0 {
		notes = append(notes, "The workloads differ in: "+strings.Join(workload, ", ")+".")
	}
	if len(setup) > 0 {
		notes = append(notes, "The set-ups differ in: "+strings.Join(setup, ", ")+".")
	}
	return notes
}
