package export

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/pkg/metrics"
)

var notInTag = regexp.MustCompile(`[^\w.-]`)

// HLog writes an HdrHistogram log in nanoseconds: for each level one interval
// of each latency, tagged TARGET/LEVEL/LOAD/LATENCY.
func HLog(w io.Writer, f *compare.Findings) error {
	const longest = 24 * time.Hour
	histograms := map[*analysis.Level]*[kinds]*hdrhistogram.Histogram{}
	for _, l := range f.Levels {
		histograms[l] = new([kinds]*hdrhistogram.Histogram)
	}
	err := f.Records(func(l *analysis.Level, _ *analysis.Cell, r *metrics.Record) {
		own := histograms[l]
		samples(r, func(kind int, d time.Duration) {
			if own[kind] == nil {
				own[kind] = hdrhistogram.New(1, int64(longest), 3)
			}
			_ = own[kind].RecordValue(int64(min(max(d, 0), longest))) // in range
		})
	})
	log, start := hdrhistogram.NewHistogramLogWriter(w), f.Started.Truncate(time.Second).UnixMilli()
	log.SetBaseTime(start)
	err = cmp.Or(err, log.OutputLogFormatVersion(), log.OutputStartTime(start), log.OutputBaseTime(start), log.OutputLegend())
	for _, l := range f.Levels {
		if f.Simulated || !l.Valid {
			err = cmp.Or(err, log.OutputComment(fmt.Sprintf("level %d: valid=%t simulated=%t", l.Index, l.Valid, f.Simulated)))
		}
		for kind, h := range histograms[l] {
			if h == nil {
				continue
			}
			h.SetTag(fmt.Sprintf("%s/%d/%s=%g/%s", notInTag.ReplaceAllString(l.Target, "_"), l.Index, l.Load.LoadName(), l.Load.Load(), latencies(l)[kind].name))
			h.SetStartTimeMs(f.Started.Add(l.Cells[0].Window().Start).UnixMilli())
			h.SetEndTimeMs(f.Started.Add(l.Cells[len(l.Cells)-1].Window().End).UnixMilli())
			err = cmp.Or(err, log.OutputIntervalHistogram(h))
		}
	}
	return err
}
