package export

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/support/safe"
	"loadgen/pkg/metrics"
)

const (
	longestSample     = 24 * time.Hour
	significantDigits = 3
)

var notInTag = regexp.MustCompile(`[^\w.-]`)

// histograms are those of one level.
type histograms map[*analysis.Latency]*hdrhistogram.Histogram

func (h histograms) add(latency *analysis.Latency, d time.Duration) {
	if h[latency] == nil {
		h[latency] = hdrhistogram.New(1, int64(longestSample), significantDigits)
	}
	// Only a value out of range is an error.
	_ = h[latency].RecordValue(int64(min(max(d, 0), longestSample)))
}

// HLog writes an HdrHistogram log in nanoseconds: for each level one interval
// of each latency, tagged TARGET/LEVEL/LOAD/LATENCY. A matrix adds its KEY=VALUE parts before the load,
// and a class adds class=NAME.
func HLog(w io.Writer, f *compare.Findings) error {
	byLevel := map[*analysis.Level]histograms{}
	levels := f.LevelsAndClasses()
	for _, l := range levels {
		byLevel[l] = histograms{}
	}
	err := f.RecordsWithClasses(func(l *analysis.Level, _ *analysis.Cell, r *metrics.Record) { eachSample(r, byLevel[l].add) })
	if err != nil {
		return err
	}
	log := hdrhistogram.NewHistogramLogWriter(w)
	start := f.Started.Truncate(time.Second).UnixMilli()
	log.SetBaseTime(start)
	err = cmp.Or(log.OutputLogFormatVersion(), log.OutputStartTime(start), log.OutputBaseTime(start),
		log.OutputLegend())
	for _, l := range levels {
		err = cmp.Or(err, writeIntervals(log, f.Run, l, byLevel[l]))
	}
	return err
}

// marksOf returns a comment on what a level's histograms do not show, or "" if there is nothing.
func marksOf(run *analysis.Run, l *analysis.Level) string {
	warnings := codesOf(l.Invalid, l.Warnings, run.Warnings)
	if !run.Simulated && len(warnings) == 0 && l.Requests.Failed == 0 {
		return ""
	}
	// A saved run may hold any text as a code, and a comment ends with its line.
	return safe.Line(fmt.Sprintf("level %d: valid=%t simulated=%t target=%s failed=%d warnings=%s doubtful=%s",
		l.Index, l.Valid, run.Simulated, notInTag.ReplaceAllString(l.Target, "_"), l.Requests.Failed,
		strings.Join(warnings, ","), strings.Join(doubtfulFigures(l), ",")))
}

func writeIntervals(log *hdrhistogram.HistogramLogWriter, run *analysis.Run, l *analysis.Level, own histograms) error {
	if comment := marksOf(run, l); comment != "" {
		if err := log.OutputComment(comment); err != nil {
			return err
		}
	}
	target := notInTag.ReplaceAllString(l.Target, "_")
	value := cmp.Or(notInTag.ReplaceAllString(l.Schedule, "_"), fmt.Sprint(l.Load.Value()))
	params := paramsInTag(l.Of.Settings.Point)
	if l.Part.Class != "" {
		params += "/class=" + l.Part.Class
	}
	for _, latency := range analysis.Latencies {
		h := own[latency]
		if h == nil {
			continue
		}
		dial := l.Load.Shape().Words.Name
		h.SetTag(fmt.Sprintf("%s/%d%s/%s=%s/%s", target, l.Index, params, dial, value, latency.Name))
		h.SetStartTimeMs(run.Started.Add(l.Cells[0].Window().Start).UnixMilli())
		h.SetEndTimeMs(run.Started.Add(l.Cells[len(l.Cells)-1].Window().End).UnixMilli())
		if err := log.OutputIntervalHistogram(h); err != nil {
			return err
		}
	}
	return nil
}
