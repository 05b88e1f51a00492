// Package sim is a small model of a batching LLM server with tiers of KV cache.
// Its latencies are not scripted: they follow from bandwidths, sizes and speeds.
// docs/servers.md says what it leaves out.
package sim

import (
	"math"
	"time"
)

// A Config is a server's physical inputs.
type Config struct {
	Model string
	// Adapters are further names that it serves. Each has its own KV, and costs what the model does.
	Adapters     []string
	ContextLimit int
	// MaxBatch is the most requests that are loading, prefilling or decoding at once.
	MaxBatch int
	// ByPriority lets the waiting requests with the lowest priority field go first. Otherwise that field is ignored.
	ByPriority bool
	// A step takes StepTime, plus StepPerRequest for each request that it
	// decodes, plus the time to prefill up to ChunkTokens at PrefillRate.
	StepTime, StepPerRequest time.Duration
	ChunkTokens              int
	PrefillRate              float64 // tokens a second

	KVBytesPerToken int64
	// KVMemory holds the KV of the requests that are at work. Zero means that it has no limit.
	KVMemory int64
	// The sizes of the GPU's prefix cache and of the tiers below it. Zero turns one off.
	GPUBytes, MemoryBytes, DiskBytes int64
	// The bandwidths are in bytes a second. Reads of the disk share theirs; a
	// copy from memory to the GPU holds up the step that needs it.
	CopyBandwidth, DiskBandwidth int64

	// Workers, if above 1, stands for a router before so many workers, none of which finds what another has cached.
	Workers int

	// Logprobs makes it give log-probabilities to a request that asks for them.
	Logprobs bool
	// LogitNoise is the standard deviation of a lone request's logits. Above 0, they also have only 16 bits.
	LogitNoise float64
	// CorruptShare of the chunks are wrong whenever a cache supplies them, in the way that Corruption says.
	CorruptShare float64
	Corruption   Corruption

	// RequestTimings puts each request's queue and prefill time in its last event, as vLLM can.
	RequestTimings bool
	// TimeScale is how many times faster than real time the server runs.
	TimeScale float64
}

// Default is roughly an 8B model on one large GPU.
func Default() Config {
	return Config{
		Model:           "sim",
		ContextLimit:    256 << 10,
		MaxBatch:        256,
		StepTime:        8 * time.Millisecond,
		StepPerRequest:  150 * time.Microsecond,
		ChunkTokens:     8192,
		PrefillRate:     30_000,
		KVBytesPerToken: 131_072,
		GPUBytes:        50e9,
		CopyBandwidth:   25e9,
		DiskBandwidth:   6e9,
		Workers:         1,
		Logprobs:        true,
		Corruption:      Swapped,
		RequestTimings:  true,
		TimeScale:       1,
	}
}

// scaled converts simulated seconds to time on the real clock.
func (c Config) scaled(seconds float64) time.Duration {
	return time.Duration(seconds / c.TimeScale * float64(time.Second))
}

// kvCapacity returns how many tokens the requests at work may have between them.
func (c Config) kvCapacity() int {
	if c.KVMemory == 0 {
		return math.MaxInt
	}
	return int(c.KVMemory / c.KVBytesPerToken)
}

// kvBytes returns the size of the KV cache of some tokens.
func (c Config) kvBytes(tokens int) float64 {
	return float64(tokens) * float64(c.KVBytesPerToken)
}
