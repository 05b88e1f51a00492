package hardware

import (
	"cmp"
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
	// PrefillUnseen and DecodeUnseen are those of the pairs that lie outside the model's window.
	PrefillUnseen, DecodeUnseen float64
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

// RequestWorkIn is RequestWork for a model of which some layers see only a window.
func RequestWorkIn(window rundir.AttentionWindow, prompt, cached, output int) Work {
	w := RequestWork(prompt, cached, output)
	if window.Tokens > 0 {
		p := float64(prompt)
		w.PrefillUnseen = w.PrefillPairs - (pairsSeen(window, p) - pairsSeen(window, p-w.Prefilled))
		w.DecodeUnseen = w.DecodePairs - (pairsSeen(window, p+w.Decoded) - pairsSeen(window, p))
	}
	return w
}

// pairsSeen returns the query–key pairs that a layer with a window covers over the first so many tokens.
func pairsSeen(window rundir.AttentionWindow, tokens float64) float64 {
	all := func(n float64) float64 { return n * (n + 1) / 2 }
	size := window.Tokens
	if window.IsChunked {
		return math.Floor(tokens/size)*all(size) + all(math.Mod(tokens, size))
	}
	return all(min(tokens, size)) + max(tokens-size, 0)*size
}

// Add adds other, with its prefill and its decoding each scaled by a share.
func (w *Work) Add(other Work, prefillShare, decodeShare float64) {
	w.Prefilled += other.Prefilled * prefillShare
	w.Requests += other.Requests * prefillShare
	w.PrefillPairs += other.PrefillPairs * prefillShare
	w.PrefillUnseen += other.PrefillUnseen * prefillShare
	w.DecodeUnseen += other.DecodeUnseen * decodeShare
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
		4*s.AttentionSize*(w.PrefillPairs+w.DecodePairs) - 4*s.Window.AttentionSize*(w.PrefillUnseen+w.DecodeUnseen)

	// Each decode step reads the dense weights once, every expert that some
	// token of the batch picks, and the KV cache and the state that each request sees.
	batch = max(batch, 1)
	touched := 1 - math.Pow(1-s.ActiveExpertShare, batch)
	weights := (s.Params-s.LookupParams-s.ExpertParams)*s.BytesPerParam +
		s.ExpertParams*touched*cmp.Or(s.BytesPerExpertParam, s.BytesPerParam)
	cache := w.DecodePairs*s.KVBytesPerToken - w.DecodeUnseen*s.Window.KVBytesPerToken + w.Decoded*s.StateBytes
	bytes := w.Decoded/batch*weights + cache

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
