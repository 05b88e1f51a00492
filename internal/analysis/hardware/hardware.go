// Package hardware estimates how much of its GPUs' arithmetic (MFU) and memory
// bandwidth (MBU) a level used. docs/hardware.md gives the formulas.
package hardware

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/safe"
)

// Resolve parses the model's files, then applies the GPU's preset and the plain numbers.
// Files are those that h names, if it names any.
func Resolve(h scenario.Hardware, files Files) (rundir.System, error) {
	model, err := resolveModel(h, files)
	if err != nil {
		return rundir.System{}, exit.With(exit.BadInput, err)
	}
	system, err := onGPUs(model, h)
	return system, exit.With(exit.BadInput, err)
}

func resolveModel(h scenario.Hardware, files Files) (_ rundir.Model, err error) {
	var r reading
	if h.ModelConfig != "" {
		r, err = parseConfig(h.ModelConfig, files, h.Precision)
		if err != nil {
			return r.Model, fmt.Errorf("--model-config: %w", err)
		}
	}
	m := r.Model
	if h.Params > 0 || h.ActiveParams > 0 {
		if err := overrideParams(&m, h); err != nil {
			return m, err
		}
	}
	// A size that is given holds for the whole context.
	if h.AttentionSize > 0 {
		m.AttentionSize = float64(h.AttentionSize)
		m.Window.AttentionSize = 0
	}
	if h.KVBytesPerToken > 0 {
		m.KVBytesPerToken = float64(h.KVBytesPerToken)
		m.Window.KVBytesPerToken = 0
	}
	if m.Params > 0 && (m.AttentionSize == 0 || m.KVBytesPerToken == 0) {
		m.Caveat = "attention is left out, though it dominates long contexts; " +
			"give --attention-size and --kv-bytes-per-token"
	}
	// With a config, a 4-bit format spares the head. In 8 bits, that is too little to tell.
	if h.Precision == scenario.FP8 || h.ModelConfig == "" && (h.Precision != "" || m.Params > 0) {
		f := quantizationAt(h.Precision).usual
		m.BytesPerParam = cmp.Or(f.bits/8, 2)
		m.FP8 = f.math == inFP8
		m.FP4 = f.math == inFP4
	}
	r.mark(&m, h)
	return m, nil
}

// mark notes in the model what was not understood, unless plain numbers have taken its place.
func (r reading) mark(m *rundir.Model, h scenario.Hardware) {
	hasEveryNumber := h.Params > 0 && h.AttentionSize > 0 && h.KVBytesPerToken > 0
	switch {
	case len(r.ofArchitecture) > 0 && !hasEveryNumber:
		m.Doubt = notUnderstood(slices.Concat(r.ofArchitecture, r.ofWeights)) +
			"; give --params, --active-params, --attention-size and --kv-bytes-per-token"
	case len(r.ofWeights) > 0:
		m.Doubt = notUnderstood(r.ofWeights) + "; set --precision"
	}
	if len(r.ofArchitecture) > 0 && h.KVBytesPerToken == 0 {
		m.KVDoubt = notUnderstood(r.ofArchitecture) + "; give --kv-bytes-per-token"
	}
}

func notUnderstood(things []string) string {
	const named = 4
	text := "config.json has what loadgen does not understand: " + strings.Join(things[:min(len(things), named)], ", ")
	if more := len(things) - named; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return safe.Line(text)
}

func overrideParams(m *rundir.Model, h scenario.Hardware) error {
	total := cmp.Or(h.Params, m.Params)
	active := cmp.Or(h.ActiveParams, total)
	if h.ActiveParams == 0 && m.ExpertParams > 0 {
		// The config says that the model is sparse, so it keeps its share of active parameters.
		active = total * m.ActiveParams() / m.Params
	}
	if active > total {
		return errors.New("--active-params needs --params that are at least as many")
	}
	if m.BytesPerExpertParam > 0 {
		dense := m.Params - m.LookupParams - m.ExpertParams
		m.BytesPerParam = (dense*m.BytesPerParam + m.ExpertParams*m.BytesPerExpertParam) / (dense + m.ExpertParams)
		m.BytesPerExpertParam = 0
	}
	// With no more to go on, a sparse model is taken to be all experts.
	m.Params = total
	m.ExpertParams = total
	m.ActiveExpertShare = active / total
	m.HeadParams = 0
	m.LookupParams = 0
	return nil
}

func onGPUs(m rundir.Model, h scenario.Hardware) (rundir.System, error) {
	gpu, known := presetOf(h.GPU)
	if h.GPU != "" && !known {
		return rundir.System{}, fmt.Errorf("--gpu: %q is not one of %s; or give --peak-tflops and --peak-bandwidth",
			h.GPU, strings.Join(slices.Sorted(maps.Keys(presets)), ", "))
	}
	if m.Int8 && known && h.PeakTFLOPS == 0 && m.Doubt == "" {
		m.Doubt = "the model multiplies 8-bit integers, for which the preset has no peak; give --peak-tflops"
	}
	s := rundir.System{
		Model:         m,
		GPUs:          h.GPUs,
		PeakFLOPS:     cmp.Or(h.PeakTFLOPS, gpu.peakFor(m)) * 1e12,
		PeakBandwidth: cmp.Or(float64(h.PeakBandwidth), gpu.bandwidth*1e9),
	}
	if s.PeakFLOPS+s.PeakBandwidth > 0 && s.Params == 0 {
		return s, errors.New("MFU and MBU need the model too; give --model-config or --params")
	}
	return s, nil
}
