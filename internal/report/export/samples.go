package export

import (
	"time"

	"loadgen/internal/analysis"
	"loadgen/pkg/metrics"
)

// eachSample passes on each latency of a record, if it is a measured success.
func eachSample(r *metrics.Record, each func(*analysis.Latency, time.Duration)) {
	if r.Phase != metrics.Measure || r.Status != metrics.OK {
		return
	}
	if d, exists := r.TTFT(); exists {
		each(analysis.TTFT, d)
	}
	if d, exists := r.TPOT(); exists {
		each(analysis.TPOT, d)
	}
	if d, exists := r.E2E(); exists {
		each(analysis.E2E, d)
	}
	for i := 1; i < len(r.Chunks); i++ {
		each(analysis.TBT, r.Chunks[i]-r.Chunks[i-1])
	}
}
