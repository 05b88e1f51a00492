package export

import (
	"time"

	"loadgen/pkg/metrics"
)

// The latencies that are taken request by request.
const (
	ttft = iota
	tbt
	tpot
	e2e
	kinds
)

// samples passes on each latency of a record, if it is a measured success.
func samples(r *metrics.Record, each func(kind int, d time.Duration)) {
	if r.Phase != metrics.Measure || r.Status != metrics.OK {
		return
	}
	for kind, figure := range [kinds]func() (time.Duration, bool){ttft: r.TTFT, tpot: r.TPOT, e2e: r.E2E} {
		if figure == nil {
			continue
		}
		if d, exists := figure(); exists {
			each(kind, d)
		}
	}
	for i := 1; i < len(r.Chunks); i++ {
		each(tbt, r.Chunks[i]-r.Chunks[i-1])
	}
}
