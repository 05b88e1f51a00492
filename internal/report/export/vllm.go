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
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// maxSamples bounds the latencies held for interpolating. Beyond it the
// nearest rank is as good.
const maxSamples = 8 << 20

// A vllmLevel gathers what `vllm bench serve` derives in ways of its own.
type vllmLevel struct {
	*analysis.Level
	samples map[*analysis.Latency][]float64
	// chunks and requests count, for each whole second, those that came or were in flight in it.
	chunks, requests map[second]int
	promptTokens     int
	// latencies and queued hold each success's E2E and lag, in seconds.
	latencies, queued []float64
}

// A second is one of a cell's, counted from the start of its window.
type second struct {
	cell *analysis.Cell
	n    int
}

// VLLM writes a line for each level, with the keys and the arithmetic of
// `vllm bench serve --save-result`. A figure that does not exist is null.
func VLLM(w io.Writer, f *compare.Findings) error {
	levels := map[*analysis.Level]*vllmLevel{}
	for _, l := range f.Levels {
		levels[l] = &vllmLevel{
			Level:     l,
			samples:   map[*analysis.Latency][]float64{},
			chunks:    map[second]int{},
			requests:  map[second]int{},
			latencies: []float64{},
			queued:    []float64{},
		}
	}
	held := 0
	err := f.Records(func(l *analysis.Level, c *analysis.Cell, r *metrics.Record) {
		v := levels[l]
		v.add(c, r)
		eachSample(r, func(latency *analysis.Latency, d time.Duration) {
			held++
			if held <= maxSamples {
				v.samples[latency] = append(v.samples[latency], units.ToMillis(d))
			}
		})
	})
	if err != nil {
		return err
	}
	for _, l := range f.Levels {
		if err := json.NewEncoder(w).Encode(levels[l].result(f.Run)); err != nil {
			return err
		}
	}
	return nil
}

func (v *vllmLevel) add(c *analysis.Cell, r *metrics.Record) {
	e2e, exists := r.E2E()
	if !exists || r.Phase != metrics.Measure || r.Status != metrics.OK {
		return
	}
	sent := r.Sent - c.Window().Start
	for _, at := range r.Chunks {
		v.chunks[second{c, int((sent + at) / time.Second)}]++
	}
	for n := sent / time.Second; n <= (sent+e2e)/time.Second; n++ {
		v.requests[second{c, int(n)}]++
	}
	v.latencies = append(v.latencies, e2e.Seconds())
	v.queued = append(v.queued, r.Lag().Seconds())
	v.promptTokens += *cmp.Or(r.PromptTokens, &r.AskedPromptTokens)
}

// An object is a JSON object whose members have several types.
type object map[string]json.RawMessage

func set[T any](o object, key string, value T) { o[key], _ = json.Marshal(value) }

func (v *vllmLevel) result(run *analysis.Run) object {
	o := object{}
	// Labels go where --metadata would, and a real key replaces one.
	for name, value := range run.Labels {
		set(o, name, value)
	}
	v.addSettings(o)
	v.addTotals(o)
	v.addRates(o)
	v.addLatency(o, "ttft", analysis.TTFT)
	v.addLatency(o, "itl", analysis.TBT)
	v.addLatency(o, "tpot", analysis.TPOT)
	v.addLatency(o, "e2el", analysis.E2E)
	set(o, "latencies", v.latencies)
	set(o, "queue_times", v.queued)
	set(o, "loadgen_valid", v.Valid)
	set(o, "loadgen_simulated", run.Simulated)
	set(o, "loadgen_warnings", codes(slices.Concat(v.Invalid, v.Warnings)))
	return o
}

func (v *vllmLevel) addSettings(o object) {
	settings := v.Of.Settings
	set(o, "date", v.Cells[0].Started.Format("20060102-150405"))
	set(o, "backend", settings.Route.BenchBackend)
	set(o, "endpoint_type", settings.Route.BenchBackend)
	set(o, "label", v.Target)
	set(o, "model_id", v.Of.Model())
	set(o, "tokenizer_id", v.Of.Model())
	if rate := cmp.Or(v.Rate, v.OfferedRate); rate != nil {
		set(o, "request_rate", rate)
	} else {
		set(o, "request_rate", "inf")
	}
	// JSON has no infinity.
	set(o, "burstiness", optional(settings.GapShape(), !math.IsInf(settings.GapShape(), 1)))
	set(o, "max_concurrency", cmp.Or(v.Concurrency, optional(settings.MaxConcurrency, settings.MaxConcurrency > 0)))
}

func (v *vllmLevel) addTotals(o object) {
	set(o, "duration", v.WindowSeconds)
	set(o, "num_prompts", v.Requests.OK+v.Requests.Failed)
	set(o, "completed", v.Requests.OK)
	set(o, "failed", v.Requests.Failed)
	set(o, "total_input_tokens", v.promptTokens)
	set(o, "total_output_tokens", v.TotalOutputTokens)
	set(o, "max_concurrent_requests", peak(v.requests))
}

func (v *vllmLevel) addRates(o object) {
	var total, goodput *float64
	if v.OutputTokensPerSecond != nil {
		promptRate := *v.RequestsPerSecond * float64(v.promptTokens) / float64(max(v.Requests.OK, 1))
		total = new(*v.OutputTokensPerSecond + promptRate)
	}
	if v.Of.SLO != "" {
		goodput = cmp.Or(v.GoodputPerSecond, new(0.0))
	}
	set(o, "request_throughput", v.RequestsPerSecond)
	set(o, "output_throughput", v.OutputTokensPerSecond)
	set(o, "total_token_throughput", total)
	set(o, "request_goodput", goodput)
	set(o, "max_output_tokens_per_s", peak(v.chunks))
	set(o, "rtfx", 0) // it is for speech models
}

func peak(counts map[second]int) (most int) {
	for _, n := range counts {
		most = max(most, n)
	}
	return most
}

// addLatency adds a latency's statistics, under vLLM's name for it.
func (v *vllmLevel) addLatency(o object, name string, latency *analysis.Latency) {
	var mean, median, std, p99 *float64
	if d := latency.Of(&v.Summary); d != nil {
		mean, median, std, p99 = &d.Mean, &d.P50, &d.Std, &d.P99
		if values := v.samples[latency]; len(values) == d.N && d.N > 0 {
			slices.Sort(values)
			median = new(interpolate(values, 0.5))
			p99 = new(interpolate(values, 0.99))
		}
	}
	set(o, "mean_"+name+"_ms", mean)
	set(o, "median_"+name+"_ms", median)
	set(o, "std_"+name+"_ms", std)
	set(o, "p99_"+name+"_ms", p99)
}

// interpolate is NumPy's default percentile.
func interpolate(sorted []float64, p float64) float64 {
	whole, fraction := math.Modf(p * float64(len(sorted)-1))
	low := int(whole)
	high := min(low+1, len(sorted)-1)
	return sorted[low] + fraction*(sorted[high]-sorted[low])
}
