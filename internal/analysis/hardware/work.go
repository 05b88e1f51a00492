package hardware

import (
	"math"

	"loadgen/internal/rundir"
)

// Work is what a server had to compute, in terms that need no model.
type Work struct {
	// Prefilled and Decoded are the tokens that went through the model in each stage.
	Prefilled, Decoded float64
	// Requests is the number of prefills, each of which ends in one token.
	Requests float64
	// PrefillPairs and DecodePairs are the query–key pairs that attention covered.
	PrefillPairs, DecodePairs float64
}

// RequestWork returns the work behind one request. Cached tokens cost no
// prefill, but every later token still attends to them.
func RequestWork(prompt, cached, output int) Work {
	p := float64(prompt)
	fresh := float64(max(prompt-cached, 0))
	decoded := float64(max(output-1, 0))
	return Work{
		Prefilled:    fresh,
		Decoded:      decoded,
		Requests:     1,
		PrefillPairs: fresh * (2*p - fresh + 1) / 2,
		DecodePairs:  decoded * (p + (decoded+1)/2),
	}
}

// Add adds other, with its prefill and its decoding each scaled by a share.
func (w *Work) Add(other Work, prefillShare, decodeShare float64) {
	w.Prefilled += other.Prefilled * prefillShare
	w.Requests += other.Requests * prefillShare
	w.PrefillPairs += other.PrefillPairs * prefillShare
	w.Decoded += other.Decoded * decodeShare
	w.DecodePairs += other.DecodePairs * decodeShare
}

// Utilization is an estimate of how busy the GPUs were. A share is nil if its
// peak is not known.
type Utilization struct {
	MFU *float64 `json:"mfu"`
	MBU *float64 `json:"mbu"`
	// The achieved figures are per GPU.
	TFLOPS         float64 `json:"tflops_per_gpu"`
	BytesPerSecond float64 `json:"bytes_per_s_per_gpu"`
	// DecodeBatch is the mean number of requests decoding together on one instance.
	DecodeBatch float64 `json:"decode_batch"`
}

// Estimate returns the utilization for work done in the given seconds, with
// batch requests decoding together, or nil if the model is not known.
func Estimate(s rundir.System, w Work, seconds, batch float64) *Utilization {
	if s.Params == 0 || seconds <= 0 || w.Requests+w.Decoded == 0 {
		return nil
	}
	// A multiply and an add for each parameter, and for each pair both Q·K and the weighted V.
	body := s.ActiveParams() - s.LookupParams - s.HeadParams
	flops := 2*body*(w.Prefilled+w.Decoded) + 2*s.HeadParams*(w.Requests+w.Decoded) +
		4*s.AttentionSize*(w.PrefillPairs+w.DecodePairs)

	// Each decode step reads the dense weights once, every expert that some
	// token of the batch picks, and each request's whole KV cache.
	batch = max(batch, 1)
	touched := 1 - math.Pow(1-s.ActiveExpertShare, batch)
	weights := (s.Params - s.LookupParams - s.ExpertParams*(1-touched)) * s.BytesPerParam
	bytes := w.Decoded/batch*weights + w.DecodePairs*s.KVBytesPerToken

	gpuSeconds := seconds * float64(max(s.GPUs, 1))
	u := &Utilization{TFLOPS: flops / gpuSeconds / 1e12, BytesPerSecond: bytes / gpuSeconds, DecodeBatch: batch}
	if s.PeakFLOPS > 0 {
		u.MFU = new(flops / gpuSeconds / s.PeakFLOPS)
	}
	if s.PeakBandwidth > 0 {
		u.MBU = new(u.BytesPerSecond / s.PeakBandwidth)
	}
	return u
}
