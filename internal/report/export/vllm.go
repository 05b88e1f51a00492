package export

import (
	"cmp"
	"encoding/json"
	"io"
	"math"
	"slices"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// maxSamples bounds the latencies held for interpolating. Beyond it the
// nearest rank is as good.
const maxSamples = 8 << 20

// A vllmLevel gathers what `vllm bench serve` derives in ways of its own.
type vllmLevel struct {
	samples [kinds][]float64
	// Chunks, and requests in flight at any time, in each whole second of each cell.
	chunks, requests map[second]int
	prompt           int
	// Each success's E2E and lag, in seconds.
	latencies, queued []float64
}

type second struct {
	cell *analysis.Cell
	n    int
}

// VLLM writes a line for each level, with the keys and the arithmetic of
// `vllm bench serve --save-result`. A figure that does not exist is null.
func VLLM(w io.Writer, f *compare.Findings) error {
	levels, held := map[*analysis.Level]*vllmLevel{}, 0
	for _, l := range f.Levels {
		levels[l] = &vllmLevel{chunks: map[second]int{}, requests: map[second]int{}, latencies: []float64{}, queued: []float64{}}
	}
	err := f.Records(func(l *analysis.Level, c *analysis.Cell, r *metrics.Record) {
		v := levels[l]
		samples(r, func(kind int, d time.Duration) {
			if held++; held <= maxSamples {
				v.samples[kind] = append(v.samples[kind], units.ToMillis(d))
			}
		})
		if last, ok := r.E2E(); ok && r.Phase == metrics.Measure && r.Status == metrics.OK {
			sent := r.Sent - c.Window().Start
			for _, at := range r.Chunks {
				v.chunks[second{c, int((sent + at) / time.Second)}]++
			}
			for n := sent / time.Second; n <= (sent+last)/time.Second; n++ {
				v.requests[second{c, int(n)}]++
			}
			v.latencies, v.queued = append(v.latencies, last.Seconds()), append(v.queued, r.Lag().Seconds())
			v.prompt += *cmp.Or(r.PromptTokens, &r.AskedPromptTokens)
		}
	})
	for _, l := range f.Levels {
		if err == nil {
			err = json.NewEncoder(w).Encode(levels[l].result(f.Run, l))
		}
	}
	return err
}

// An object is a JSON object whose members have several types.
type object map[string]json.RawMessage

func set[T any](o object, key string, value T) { o[key], _ = json.Marshal(value) }

func peak(counts map[second]int) (most int) {
	for _, n := range counts {
		most = max(most, n)
	}
	return most
}

func (v *vllmLevel) result(run *analysis.Run, l *analysis.Level) object {
	o, settings := object{}, l.Of.Settings
	for name, value := range run.Labels {
		set(o, name, value) // as --metadata would be; a real key replaces it
	}
	backend := map[scenario.API]string{scenario.Chat: "openai-chat", scenario.Completions: "openai"}[settings.API]
	for key, text := range map[string]string{
		"date": l.Cells[0].Started.Format("20060102-150405"), "backend": backend, "endpoint_type": backend,
		"label": l.Target, "model_id": l.Of.Model(), "tokenizer_id": l.Of.Model(), "request_rate": "inf",
	} {
		set(o, key, text)
	}
	if rate := cmp.Or(l.Rate, l.OfferedRate); rate != nil {
		set(o, "request_rate", rate)
	}
	for key, n := range map[string]int{
		"num_prompts": l.Requests.OK + l.Requests.Failed, "completed": l.Requests.OK, "failed": l.Requests.Failed,
		"total_input_tokens": v.prompt, "total_output_tokens": l.TotalOutputTokens, "max_concurrent_requests": peak(v.requests),
	} {
		set(o, key, n)
	}
	var total *float64
	if l.OutputTokensPerSecond != nil {
		total = new(*l.OutputTokensPerSecond + *l.RequestsPerSecond*float64(v.prompt)/float64(max(l.Requests.OK, 1)))
	}
	for key, figure := range map[string]*float64{
		"duration": &l.WindowSeconds, "request_throughput": l.RequestsPerSecond, "output_throughput": l.OutputTokensPerSecond,
		"total_token_throughput": total, "request_goodput": when(l.Of.SLO != "", *cmp.Or(l.GoodputPerSecond, new(0.0))),
		"max_output_tokens_per_s": new(float64(peak(v.chunks))), "rtfx": new(0.0),
		"burstiness":      when(!math.IsInf(settings.GapShape(), 1), settings.GapShape()), // JSON has no infinity
		"max_concurrency": cmp.Or(asFloat(l.Concurrency), when(settings.MaxConcurrency > 0, float64(settings.MaxConcurrency))),
	} {
		set(o, key, figure)
	}
	for kind, name := range [kinds]string{ttft: "ttft", tbt: "itl", tpot: "tpot", e2e: "e2el"} {
		v.addLatency(o, name, kind, latencies(l)[kind].Distribution)
	}
	set(o, "latencies", v.latencies)
	set(o, "queue_times", v.queued)
	set(o, "loadgen_valid", l.Valid)
	set(o, "loadgen_simulated", run.Simulated)
	set(o, "loadgen_warnings", codes(slices.Concat(l.Invalid, l.Warnings)))
	return o
}

func (v *vllmLevel) addLatency(o object, name string, kind int, exists *metrics.Distribution) {
	d, values := *cmp.Or(exists, new(metrics.Distribution)), v.samples[kind]
	if slices.Sort(values); len(values) == d.N && d.N > 0 {
		d.P50, d.P99 = interpolate(values, 0.5), interpolate(values, 0.99)
	}
	for stat, figure := range map[string]float64{"mean": d.Mean, "median": d.P50, "std": d.Std, "p99": d.P99} {
		set(o, stat+"_"+name+"_ms", when(exists != nil, figure))
	}
}

// interpolate is NumPy's default percentile.
func interpolate(sorted []float64, p float64) float64 {
	whole, fraction := math.Modf(p * float64(len(sorted)-1))
	low := int(whole)
	return sorted[low] + fraction*(sorted[min(low+1, len(sorted)-1)]-sorted[low])
}
