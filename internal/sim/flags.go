package sim

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"loadgen/internal/support/units"
)

// A boundedValue is a flag's value that has a lower bound.
type boundedValue[T int | int64 | float64 | time.Duration] struct {
	field  *T
	least  T
	parse  func(string) (T, error)
	format func(T) string
	// placeholder stands for the value in the help.
	placeholder string
}

func (v boundedValue[T]) Type() string   { return v.placeholder }
func (v boundedValue[T]) String() string { return v.format(*v.field) }

func (v boundedValue[T]) Set(text string) error {
	value, err := v.parse(text)
	if err != nil {
		return err
	}
	if value < v.least {
		return fmt.Errorf("it must be at least %s", v.format(v.least))
	}
	*v.field = value
	return nil
}

func countValue(field *int) pflag.Value {
	return boundedValue[int]{field: field, least: 1, parse: units.Count, format: strconv.Itoa, placeholder: "N"}
}

func numberValue(field *float64) pflag.Value {
	format := func(x float64) string { return fmt.Sprint(x) }
	return boundedValue[float64]{field: field, least: 0.001, parse: units.Number, format: format, placeholder: "X"}
}

func fractionValue(field *float64, parse func(string) (float64, error), placeholder string) pflag.Value {
	format := func(x float64) string { return fmt.Sprint(x) }
	return boundedValue[float64]{field: field, parse: parse, format: format, placeholder: placeholder}
}

// Type stands for the value in the help.
func (*Corruption) Type() string { return "swap|zero|nan" }

func (c *Corruption) String() string { return string(*c) }

// Set reads a flag's value.
func (c *Corruption) Set(text string) error {
	if !slices.Contains([]Corruption{Swapped, Zeroed, NotANumber}, Corruption(text)) {
		return errors.New("it must be swap, zero or nan")
	}
	*c = Corruption(text)
	return nil
}

func durationValue(field *time.Duration) pflag.Value {
	format := time.Duration.String
	return boundedValue[time.Duration]{field: field, parse: units.Duration, format: format, placeholder: "D"}
}

func sizeValue(field *int64, least int64) pflag.Value {
	format := func(bytes int64) string { return units.Size(float64(bytes)) }
	return boundedValue[int64]{field: field, least: least, parse: units.Bytes, format: format, placeholder: "SIZE"}
}

// Flags returns flags that change the Config.
func (c *Config) Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("sim", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar(&c.Model, "model", c.Model, "the model's `NAME`")
	flags.StringArrayVar(&c.Adapters, "adapter", c.Adapters, "one more model `NAME`, with KV of its own; repeatable")
	flags.Var(countValue(&c.ContextLimit), "context-limit", "the most tokens in a request")
	flags.Var(countValue(&c.MaxBatch), "max-batch", "the most requests at work; others wait")
	flags.BoolVar(&c.ByPriority, "priority-scheduling", c.ByPriority, "let requests with a lower priority go first")
	flags.Var(durationValue(&c.StepTime), "step-time", "a step with nothing in it")
	flags.Var(durationValue(&c.StepPerRequest), "step-per-request", "what each decoding request adds to a step")
	flags.Var(numberValue(&c.PrefillRate), "prefill-rate", "prompt tokens per second")
	flags.Var(countValue(&c.ChunkTokens), "prefill-chunk", "the most prompt tokens in a step")
	flags.Var(sizeValue(&c.KVBytesPerToken, 1), "kv-bytes-per-token", "the KV cache of one token")
	flags.Var(sizeValue(&c.KVMemory, 0), "kv-memory", "the KV of the requests at work; 0 is no limit")
	flags.Var(sizeValue(&c.GPUBytes, 0), "gpu-cache", "the GPU's prefix cache; 0 turns it off")
	flags.Var(sizeValue(&c.MemoryBytes, 0), "memory-cache", "the memory tier")
	flags.Var(sizeValue(&c.DiskBytes, 0), "disk-cache", "the disk tier, whose device is "+Device)
	flags.Var(sizeValue(&c.CopyBandwidth, 1000), "copy-bandwidth", "from memory to the GPU, per second")
	flags.Var(sizeValue(&c.DiskBandwidth, 1000), "disk-bandwidth", "the disk's, per second, shared among reads")
	flags.Var(countValue(&c.Workers), "workers", "separate caches, among which a router picks by X-Session-ID")
	flags.BoolVar(&c.RequestTimings, "per-request-metrics", c.RequestTimings, "give each request's queue and prefill time")
	flags.BoolVar(&c.Logprobs, "logprobs", c.Logprobs, "give log-probabilities when asked")
	flags.Var(fractionValue(&c.LogitNoise, units.Number, "X"), "logit-noise", "noise in 16-bit logits, such as 0.02")
	flags.Var(fractionValue(&c.CorruptShare, units.Share, "SHARE"), "corrupt-chunks", "the chunks that are wrong")
	flags.Var(&c.Corruption, "corruption", "what those chunks hold")
	flags.Var(numberValue(&c.TimeScale), "time-scale", "run this many times faster than life")
	return flags
}
