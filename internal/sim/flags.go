package sim

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"loadgen/internal/support/units"
)

// A setting is a flag's value with a lower bound.
type setting[T int | int64 | float64 | time.Duration] struct {
	field *T
	least T
	parse func(string) (T, error)
	print func(T) string
	arg   string
}

func (s setting[T]) Type() string   { return s.arg }
func (s setting[T]) String() string { return s.print(*s.field) }

func (s setting[T]) Set(text string) (err error) {
	if *s.field, err = s.parse(text); err == nil && *s.field < s.least {
		err = fmt.Errorf("it must be at least %s", s.print(s.least))
	}
	return err
}

func plain[T any](v T) string { return fmt.Sprint(v) }

// Flags returns flags that change the Config.
func (c *Config) Flags() *pflag.FlagSet {
	count := func(field *int) pflag.Value { return setting[int]{field, 1, units.Count, plain[int], "N"} }
	factor := func(field *float64) pflag.Value {
		return setting[float64]{field, 0.001, units.Number, plain[float64], "X"}
	}
	span := func(field *time.Duration) pflag.Value {
		return setting[time.Duration]{field, 0, units.Duration, time.Duration.String, "D"}
	}
	size := func(field *int64, least int64) pflag.Value {
		return setting[int64]{field, least, units.Bytes, func(n int64) string { return units.Size(float64(n)) }, "SIZE"}
	}
	flags := pflag.NewFlagSet("sim", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar(&c.Model, "model", c.Model, "the model's `NAME`")
	flags.Var(count(&c.ContextLimit), "context-limit", "the most tokens in a request")
	flags.Var(count(&c.MaxBatch), "max-batch", "the most requests at work; others wait")
	flags.Var(span(&c.StepTime), "step-time", "a step with nothing in it")
	flags.Var(span(&c.StepPerRequest), "step-per-request", "what each decoding request adds to a step")
	flags.Var(factor(&c.PrefillRate), "prefill-rate", "prompt tokens per second")
	flags.Var(count(&c.ChunkTokens), "prefill-chunk", "the most prompt tokens in a step")
	flags.Var(size(&c.KVBytesPerToken, 1), "kv-bytes-per-token", "the KV cache of one token")
	flags.Var(size(&c.GPUBytes, 0), "gpu-cache", "the GPU's prefix cache; 0 turns it off")
	flags.Var(size(&c.MemoryBytes, 0), "memory-cache", "the memory tier")
	flags.Var(size(&c.DiskBytes, 0), "disk-cache", "the disk tier, whose device is "+Device)
	flags.Var(size(&c.CopyBandwidth, 1000), "copy-bandwidth", "from memory to the GPU, per second")
	flags.Var(size(&c.DiskBandwidth, 1000), "disk-bandwidth", "the disk's, per second, shared among reads")
	flags.Var(factor(&c.TimeScale), "time-scale", "run this many times faster than life")
	return flags
}
