package export

import (
	"cmp"
	"encoding/json"
	"io"
	"math"
	"slices"
	"strings"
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
	tokens  tokensBySecond
	// promptTokens sums the successes' prompts. Where the server gave no count, it has the
	// length that was asked for, and unknownPrompts counts those that have neither.
	promptTokens, unknownPrompts int
	// latencies and queued hold each success's E2E and lag, in seconds.
	latencies, queued []float64
}

// VLLM writes a line for each level and each class, with the keys and the percentiles of
// `vllm bench serve --save-result`. A figure that is not known is null.
func VLLM(w io.Writer, f *compare.Findings) error {
	levels := map[*analysis.Level]*vllmLevel{}
	all := f.LevelsAndClasses()
	for _, l := range all {
		levels[l] = &vllmLevel{
			Level:     l,
			samples:   map[*analysis.Latency][]float64{},
			tokens:    tokensBySecond{},
			latencies: []float64{},
			queued:    []float64{},
		}
	}
	held := 0
	err := f.RecordsWithClasses(func(l *analysis.Level, c *analysis.Cell, r *metrics.Record) {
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
	for _, l := range all {
		if err := json.NewEncoder(w).Encode(levels[l].result(f.Run)); err != nil {
			return err
		}
	}
	return nil
}

func (v *vllmLevel) add(c *analysis.Cell, r *metrics.Record) {
	v.tokens.add(c, r)
	if r.Phase != metrics.Measure || r.Status != metrics.OK {
		return
	}
	switch {
	case r.PromptTokens != nil:
		v.promptTokens += *r.PromptTokens
	case r.AskedPromptTokens > 0:
		v.promptTokens += r.AskedPromptTokens
	default:
		v.unknownPrompts++
	}
	if e2e, exists := r.E2E(); exists {
		v.latencies = append(v.latencies, e2e.Seconds())
		v.queued = append(v.queued, r.Lag().Seconds())
	}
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
	for name, latency := range vllmLatencies {
		v.addLatency(o, name, latency)
	}
	set(o, "latencies", v.latencies)
	set(o, "queue_times", v.queued)
	set(o, "loadgen_level", v.String())
	if v.Part.Class != "" {
		set(o, "loadgen_class", v.Part.Class)
	}
	if v.Params != nil {
		set(o, "loadgen_params", v.Params)
	}
	set(o, "loadgen_window_s", v.WindowSeconds)
	set(o, "loadgen_valid", v.Valid)
	set(o, "loadgen_complete", v.Complete)
	set(o, "loadgen_simulated", run.Simulated)
	set(o, "loadgen_warnings", codes(v.Invalid, v.Warnings, run.Warnings))
	set(o, "loadgen_doubtful", strings.Join(v.doubtfulKeys(o), " "))
	return o
}

// vllmLatencies has the latencies by vLLM's names for them.
var vllmLatencies = map[string]*analysis.Latency{
	"ttft": analysis.TTFT,
	"itl":  analysis.TBT,
	"tpot": analysis.TPOT,
	"e2el": analysis.E2E,
}

// vllmKeysByFigure lists the keys that rest on each figure, other than the latencies.
var vllmKeysByFigure = map[string][]string{
	"requests_per_s":      {"request_throughput", "total_token_throughput"},
	"output_tokens_per_s": {"output_throughput", "total_token_throughput", "max_output_tokens_per_s"},
	"total_tokens_per_s":  {"total_token_throughput"},
	"goodput_per_s":       {"request_goodput"},
	"tpot.p50":            {"max_output_tokens_per_s"},
}

// doubtfulKeys names those of a result's figures that a warning touches, or that are estimates.
func (v *vllmLevel) doubtfulKeys(o object) (keys []string) {
	for _, name := range doubtfulFigures(v.Level) {
		keys = append(keys, vllmKeysByFigure[name]...)
	}
	statistics := map[string]string{"mean": "mean", "median": "p50", "std": "mean", "p99": "p99"}
	for name, latency := range vllmLatencies {
		for prefix, statistic := range statistics {
			if isDoubtful(v.Level, figureOf(latency, statistic)) {
				keys = append(keys, prefix+"_"+name+"_ms")
			}
		}
	}
	if v.TokensEstimated {
		keys = append(keys, "total_output_tokens")
	}
	if v.TotalPromptTokens == nil && v.Requests.OK > 0 {
		keys = append(keys, "total_input_tokens", "total_token_throughput")
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return string(o[key]) == "null" })
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (v *vllmLevel) addSettings(o object) {
	settings := v.Of.Settings
	set(o, "date", v.Cells[0].Started.Format("20060102-150405"))
	set(o, "backend", settings.Route.BenchBackend)
	set(o, "endpoint_type", settings.Route.BenchBackend)
	set(o, "label", v.Target)
	set(o, "model_id", v.Of.Model())
	set(o, "tokenizer_id", v.Of.Model())
	asked := v.Sent()
	most := cmp.Or(asked.Concurrency, settings.MaxConcurrency)
	// The level's label leaves out the classes with loads of their own, whose requests are in this line too.
	if settings.HasOwnLoads() {
		asked.Rate = 0
		most = 0
	}
	if rate := cmp.Or(optional(asked.Rate, asked.Rate > 0), v.OfferedRate); rate != nil {
		set(o, "request_rate", rate)
	} else {
		set(o, "request_rate", "inf")
	}
	// JSON has no infinity, and a trace's gaps follow no distribution.
	hasShape := !math.IsInf(settings.GapShape(), 1) && !v.Load.Shape().Recorded
	set(o, "burstiness", optional(settings.GapShape(), hasShape))
	set(o, "max_concurrency", optional(most, most > 0))
}

func (v *vllmLevel) addTotals(o object) {
	set(o, "duration", v.duration())
	set(o, "num_prompts", v.Requests.OK+v.Requests.Failed)
	set(o, "completed", v.Requests.OK)
	set(o, "failed", v.Requests.Failed)
	set(o, "total_input_tokens", optional(v.promptTokens, v.unknownPrompts == 0))
	set(o, "total_output_tokens", v.TotalOutputTokens)
	set(o, "max_concurrent_requests", v.PeakConcurrency)
}

// duration is the time that the totals took, since readers divide them by it. That is not
// the length of a timed window, whose requests may end long after it.
func (v *vllmLevel) duration() float64 {
	const tolerance = 0.01
	var seconds float64
	switch {
	case v.Requests.OK == 0 || v.RequestsPerSecond == nil:
		return v.WindowSeconds
	case *v.RequestsPerSecond > 0:
		seconds = float64(v.Requests.OK) / *v.RequestsPerSecond
	case *v.OutputTokensPerSecond > 0:
		seconds = float64(v.TotalOutputTokens) / *v.OutputTokensPerSecond
	}
	if seconds == 0 || math.Abs(seconds-v.WindowSeconds) <= tolerance*v.WindowSeconds {
		return v.WindowSeconds
	}
	return seconds
}

func (v *vllmLevel) addRates(o object) {
	var total, goodput *float64
	// Without a measured success, nothing says how long the prompts were.
	if v.OutputTokensPerSecond != nil && v.unknownPrompts == 0 && v.Requests.OK > 0 {
		promptRate := *v.RequestsPerSecond * float64(v.promptTokens) / float64(v.Requests.OK)
		total = new(*v.OutputTokensPerSecond + promptRate)
	}
	if v.Of.HasSLO() {
		goodput = v.GoodputPerSecond
	}
	set(o, "request_throughput", v.RequestsPerSecond)
	set(o, "output_throughput", v.OutputTokensPerSecond)
	set(o, "total_token_throughput", total)
	set(o, "request_goodput", goodput)
	set(o, "max_output_tokens_per_s", v.tokens.peak(v.Level))
	set(o, "rtfx", 0) // it is for speech models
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
