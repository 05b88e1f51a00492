package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"loadgen/internal/analysis"
	"loadgen/internal/report/page"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
)

// A row returns a level's cells, or nil if the level has nothing for that table.
type row func(l *analysis.Level) []string

// perLevel makes a section with a row for each level that has one, and no empty column.
func perLevel(run *analysis.Run, title string, header []string, cellsOf row, notes ...string) page.Section {
	return perRow(run.Levels, title, header, cellsOf, notes...)
}

// perRow is perLevel for some levels, or parts of them.
func perRow(levels []*analysis.Level, title string, header []string, cellsOf row, notes ...string) page.Section {
	table := page.Table{Header: append([]string{"level"}, header...), Left: []int{0}}
	for _, l := range levels {
		if cells := cellsOf(l); cells != nil {
			table.Add("", append([]string{l.String()}, cells...)...)
		}
	}
	if len(table.Rows) == 0 {
		return page.Section{}
	}
	return page.Section{Title: title, Table: table.Trimmed(), Notes: notes}
}

func trafficSection(run *analysis.Run) page.Section {
	header := []string{"offered/s", "achieved/s", "lag p99", "backlog", "ideal hits", "observed hits", "search"}
	return perLevel(run, "Achieved load", header, trafficRow)
}

func trafficRow(l *analysis.Level) []string {
	if l.OfferedRate == nil && l.Outcome == "" {
		return nil
	}
	ideal, observed := page.None, page.None
	if l.Load.Shape().Recorded {
		ideal = share(l.Cache.IdealRatio)
		observed = share(l.CacheHitRatio)
	}
	step := string(l.Outcome)
	if l.Confirm {
		step += ", longer"
	}
	backlog := cmp.Or(string(l.Backlog), page.None)
	return []string{number(l.OfferedRate), number(l.RequestsPerSecond), tail(l.Lag), backlog, ideal, observed, step}
}

func storageSection(run *analysis.Run) page.Section {
	header := []string{"hits", "right", "least", "external", "read", "expected", "busy rate", "peak rate"}
	notes := []string{"least is the lowest cached share of any prompt; " +
		"external is the share of prompt tokens that the server says came from outside the GPU."}
	notes = slices.Concat(notes, verifiedNotes(run), proofNotes(run))
	return perLevel(run, "Cache evidence", header, storageRow, notes...)
}

// bearsOnCache reports whether a level was made to try a cache, or turned out to use one outside the GPU.
func bearsOnCache(l *analysis.Level) bool {
	settings := l.Of.Settings
	externalTokens, _ := l.Cache.Server.External()
	expectsHits := settings.Expect != "" && settings.Expect != scenario.ExpectMiss || settings.VerifiesHits()
	usesSessions := slices.ContainsFunc(settings.Traffic(), (*scenario.Target).UsesSessions)
	return l.Cache.Device != nil || externalTokens > 0 || usesSessions || expectsHits
}

func hitsCell(l *analysis.Level) string {
	if !bearsOnCache(l) || l.Cache.LeastFraction == nil {
		return page.None
	}
	return fmt.Sprintf("%d/%d", l.Cache.Hits, l.Requests.OK)
}

func storageRow(l *analysis.Level) []string {
	if !bearsOnCache(l) {
		return nil
	}
	cache := l.Cache
	externalTokens, isCounted := cache.Server.External()
	external := page.None
	if isCounted && cache.Sent.PromptTokens > 0 {
		external = units.Percent(externalTokens / float64(cache.Sent.PromptTokens))
	}
	cells := []string{hitsCell(l), verifiedCell(l.Integrity), share(cache.LeastFraction), external}
	return append(cells, deviceCells(cache.Device)...)
}

func deviceCells(d *analysis.Device) []string {
	if d == nil {
		return []string{page.None, page.None, page.None, page.None}
	}
	return []string{
		units.Size(d.ReadBytes),
		optional(d.ExpectedBytes, units.Size),
		optional(d.Bandwidth, analysis.BytesPerSecond.Format),
		optional(d.Peak, analysis.BytesPerSecond.Format),
	}
}

func utilizationSection(run *analysis.Run) page.Section {
	header := []string{"MFU", "MBU", "TFLOPS/GPU", "memory/GPU", "decode batch"}
	return perLevel(run, "Hardware use (estimates)", header, utilizationRow,
		"Estimated from token counts and the model's sizes, against dense peaks.")
}

func utilizationRow(l *analysis.Level) []string {
	u := l.Utilization
	if u == nil {
		return nil
	}
	memory := analysis.BytesPerSecond.Format(u.BytesPerSecond)
	cells := []string{share(u.MFU), share(u.MBU), units.Round(u.TFLOPS), memory}
	for i, cell := range cells {
		if l.Of.Found.System.Doubt != "" && cell != page.None {
			cells[i] += string(doubtMark)
		}
	}
	return append(cells, units.Round(u.DecodeBatch))
}

func clientSection(run *analysis.Run) page.Section {
	header := []string{"clock", "delay p99", "shared", "lag p99", "skew", "late", "CPU", "in flight"}
	return perLevel(run, "Client health", header, clientRow,
		"delay is loadgen's own scheduling delay; shared, chunks with one timestamp; CPU, of one core.")
}

func clientRow(l *analysis.Level) []string {
	client := l.Client
	return []string{
		cmp.Or(string(client.Clock), page.None),
		millis(client.DelayP99),
		share(client.SharedStamps),
		tail(l.Lag),
		millis(l.StartSkew),
		millis(client.Late),
		share(client.CPU),
		fmt.Sprintf("%s, peak %d", number(l.MeanConcurrency), l.PeakConcurrency),
	}
}

// serverSection sets our totals beside the server's own, over all phases.
func serverSection(run *analysis.Run) page.Section {
	header := []string{"requests", "prompt tokens", "output tokens", "mean TTFT", "peak waiting", "peak KV use"}
	return perLevel(run, "Our counts / the server's", header, serverRow,
		"These include warm-up and cooldown, as the server's counters do. Ours count successes only.")
}

func serverRow(l *analysis.Level) []string {
	ours := l.Cache.Sent
	theirs := l.Cache.Server
	if len(theirs) == 0 {
		return nil
	}
	// cell prints one of the server's metrics after the given text, if the server has it.
	cell := func(before string, metric rundir.Metric, format func(float64) string) string {
		if v, known := theirs[metric]; known {
			return before + format(v)
		}
		return page.None
	}
	whole := func(v float64) string { return fmt.Sprintf("%.0f", v) }
	theirRequests := max(cmp.Or(theirs[rundir.TTFTCount], float64(ours.Requests)), 1)
	mean := func(seconds float64) string { return units.Millis(1000 * seconds / theirRequests) }
	ourTTFT := page.None
	if ours.Requests > 0 {
		ourTTFT = units.Millis(1000 * ours.TTFTSeconds / float64(ours.Requests))
	}
	return []string{
		cell(fmt.Sprint(ours.Requests, " / "), rundir.Requests, whole),
		cell(fmt.Sprint(ours.PromptTokens, " / "), rundir.PromptTokens, whole),
		cell(fmt.Sprint(ours.OutputTokens, " / "), rundir.OutputTokens, whole),
		cell(ourTTFT+" / ", rundir.TTFTSeconds, mean),
		cell("", rundir.Waiting, whole),
		cell("", rundir.KVUsage, units.Percent),
	}
}

func failureSection(run *analysis.Run) page.Section {
	table := page.Table{Header: []string{"level", "class", "count", "the first one said"}, Left: []int{0, 1, 3}}
	for _, l := range withTraffic(run) {
		for _, failure := range l.Failures {
			table.Add("", l.String(), string(failure.Status), strconv.Itoa(failure.Count), failure.Example)
		}
	}
	return page.Section{Title: "Failures by class", Table: table}
}
