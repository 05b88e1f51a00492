package hardware

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/safe"
)

// A format is how a matrix is stored and multiplied.
type format struct {
	// bits is a weight's size with its share of the scales, or 0 if it is not quantized.
	bits float64
	// math is what the multiplying is done in. Weights that are quantized alone are widened to 16 bits first.
	math arithmetic
}

type arithmetic int

const (
	in16Bits arithmetic = iota
	inFP8
	inFP4
	inInt8
)

var (
	fp8 = format{bits: 8, math: inFP8}
	// nvfp4 has an 8-bit scale for every 16 weights, and mxfp4 for every 32.
	nvfp4 = format{bits: 4 + 8.0/16, math: inFP4}
	mxfp4 = format{bits: 4 + 8.0/32}
)

// grouped is the format of integers with so many bits of scale and zero point for each group.
func grouped(bits, extraBits, groupSize float64) format {
	if groupSize < 1 {
		return format{bits: bits}
	}
	return format{bits: bits + extraBits/groupSize}
}

// A quantization says which format each matrix has.
type quantization struct {
	// named holds the formats of the matrices that it names, and usual that of all others but the head.
	named []namedFormat
	usual format
	// onlyExperts keeps usual to the routed experts, and coversHead extends it to the head.
	onlyExperts, coversHead bool
	// spared are the matrices that stay as they were.
	spared *selection
	// kvBytes is the size of a cached value, or 0 if that is not quantized.
	kvBytes float64
	doubts  []string
}

type namedFormat struct {
	*selection
	format format
}

func quantizationAt(precision scenario.Precision) *quantization {
	formats := map[scenario.Precision]format{
		scenario.FP8:  fp8,
		scenario.FP4:  nvfp4,
		scenario.Int4: grouped(4, 16+4, 128),
	}
	return &quantization{usual: formats[precision], spared: selectionOf()}
}

// sparedLists are what the methods call their list of the matrices that they leave alone.
var sparedLists = []string{
	"modules_to_not_convert", "llm_int8_skip_modules", "ignore", "ignored_layers", "exclude_modules",
}

// quantizationOf reads a quantization_config, or ModelOpt's own file.
func quantizationOf(config gjson.Result) *quantization {
	if inner := config.Get("quantization"); inner.IsObject() {
		config = inner
	}
	var spared []gjson.Result
	for _, name := range sparedLists {
		spared = append(spared, config.Get(name).Array()...)
	}
	q := &quantization{spared: selectionOf(spared...)}
	bits := min(max(config.Get("bits").Num, config.Get("w_bit").Num, 0), 32)
	method := strings.ToLower(config.Get("quant_method").Str)
	switch {
	case config.Type == gjson.Null || config.IsObject() && len(config.Map()) == 0:
	case config.Get("config_groups").IsObject():
		q.readGroups(config)
	case config.Get("quant_algo").Exists():
		q.readModelOpt(config)
	case (method == "awq" || method == "gptq") && bits > 0:
		q.usual = grouped(bits, 16+bits, cmp.Or(config.Get("group_size").Num, config.Get("q_group_size").Num, 128))
		q.coversHead = config.Get("lm_head").Bool()
	case config.Get("load_in_4bit").Bool() && config.Get("bnb_4bit_use_double_quant").Bool():
		q.usual = grouped(4, 8+32.0/256, 64)
	case config.Get("load_in_4bit").Bool():
		q.usual = grouped(4, 32, 64)
	case config.Get("load_in_8bit").Bool():
		q.usual = format{bits: 8, math: inInt8}
	case method == "fp8" || method == "fbgemm_fp8":
		q.usual = fp8
	case method == "mxfp4":
		q.usual = mxfp4
		q.onlyExperts = true
	default:
		q.usual = format{bits: bits}
		if strings.Contains(method, "fp8") {
			q.usual = fp8
		}
		q.doubt("the quantization %q", method)
	}
	// These give some matrices another format, or drop weights.
	for _, name := range []string{"dynamic", "modules_in_block_to_quantize", "sparsity_config", "store_dtype"} {
		if value := config.Get(name); value.Str != "" || len(value.Map()) > 0 || value.Get("#").Num > 0 {
			q.doubt("the quantization's %s", name)
		}
	}
	q.readKV(config.Get("kv_cache_scheme"))
	q.readKV(config.Get("kv_cache_quant_algo"))
	return q
}

func (q *quantization) doubt(format, subject string) {
	q.doubts = append(q.doubts, fmt.Sprintf(format, safe.Clip(subject, 40)))
}

func (q *quantization) readKV(scheme gjson.Result) {
	switch {
	case scheme.Get("num_bits").Num == 8 || strings.EqualFold(scheme.Str, "FP8"):
		q.kvBytes = 1
	case scheme.Get("num_bits").Num == 4 || strings.EqualFold(scheme.Str, "NVFP4"):
		q.kvBytes = nvfp4.bits / 8
	}
}

// readGroups reads the form of compressed-tensors, which newer ModelOpt shares.
func (q *quantization) readGroups(config gjson.Result) {
	config.Get("config_groups").ForEach(func(name, group gjson.Result) bool {
		f := formatOfGroup(group)
		if f.bits <= 0 {
			q.doubt("the quantization's group %q", name.Str)
		}
		var named []gjson.Result
		targets := group.Get("targets").Array()
		for _, target := range targets {
			if target.Str != "Linear" {
				named = append(named, target)
			}
		}
		if len(named) < len(targets) || len(targets) == 0 {
			q.usual = f
		}
		q.named = append(q.named, namedFormat{selectionOf(named...), f})
		return len(q.named) <= mostGroups
	})
	if len(q.named) > mostGroups {
		q.doubt("the quantization's %s", "many groups")
	}
}

const mostGroups = 8

func formatOfGroup(group gjson.Result) format {
	weights := group.Get("weights")
	bits := min(max(weights.Get("num_bits").Num, 0), 32)
	isFloat := weights.Get("type").Str == "float"
	extraBits := 16.0
	switch {
	case isFloat && bits == 4:
		extraBits = 8
	case weights.Get("symmetric").Type == gjson.False:
		extraBits += bits
	}
	f := grouped(bits, extraBits, weights.Get("group_size").Num)
	switch inputs := group.Get("input_activations"); {
	case !inputs.IsObject():
	case inputs.Get("type").Str != "float":
		f.math = inInt8
	case inputs.Get("num_bits").Num == 4:
		f.math = inFP4
	case inputs.Get("num_bits").Num == 8:
		f.math = inFP8
	}
	return f
}

var modelOptFormats = map[string]format{
	"":                          {},
	"FP8":                       fp8,
	"FP8_PER_CHANNEL_PER_TOKEN": fp8,
	"FP8_PB_WO":                 fp8,
	"MXFP8":                     {bits: 8 + 8.0/32, math: inFP8},
	"NVFP4":                     nvfp4,
	"W4A16_NVFP4":               {bits: nvfp4.bits},
	"W4A16_AWQ":                 grouped(4, 16, 128),
}

func (q *quantization) readModelOpt(config gjson.Result) {
	formatOf := func(algorithm string) format {
		f, isKnown := modelOptFormats[strings.ToUpper(algorithm)]
		if !isKnown {
			q.doubt("the quantization %q", algorithm)
		}
		return f
	}
	layers := config.Get("quantized_layers")
	if len(layers.Map()) == 0 {
		q.usual = formatOf(config.Get("quant_algo").Str)
		return
	}
	names := map[format][]gjson.Result{}
	var formats []format
	layers.ForEach(func(name, layer gjson.Result) bool {
		f := formatOf(layer.Get("quant_algo").Str)
		if names[f] == nil {
			formats = append(formats, f)
		}
		names[f] = append(names[f], name)
		return true
	})
	for _, f := range formats {
		q.named = append(q.named, namedFormat{selectionOf(names[f]...), f})
	}
}

func (q *quantization) formatOf(m matrix) (f format) {
	if m.role == routedExperts || m.role == projection && !q.onlyExperts || m.role == head && q.coversHead {
		f = q.usual
	}
	for _, group := range q.named {
		if group.has(m) {
			f = group.format
		}
	}
	if q.spared.has(m) {
		return format{}
	}
	return f
}

// weigh sets how large a model's weights are and what it multiplies in, and returns what is not understood.
func (q *quantization) weigh(model *rundir.Model, a *architecture, valueBytes float64) []string {
	var denseBytes, expertBytes float64
	activeParams := map[arithmetic]float64{}
	for _, m := range a.matrices {
		f := q.formatOf(m)
		bytes := m.params * cmp.Or(f.bits/8, valueBytes)
		switch m.role {
		case routedExperts:
			expertBytes += bytes
			activeParams[f.math] += m.params * model.ActiveExpertShare
		case projection:
			denseBytes += bytes
			activeParams[f.math] += m.params
		case head, unquantized:
			denseBytes += bytes
		}
	}
	model.BytesPerParam = denseBytes / (model.Params - model.LookupParams - model.ExpertParams)
	if model.ExpertParams > 0 {
		model.BytesPerExpertParam = expertBytes / model.ExpertParams
	}
	// The peak is that of the format in which most of the multiplying is done.
	most := in16Bits
	for _, other := range []arithmetic{inFP8, inFP4, inInt8} {
		if activeParams[other] > activeParams[most] {
			most = other
		}
	}
	model.FP8 = most == inFP8
	model.FP4 = most == inFP4
	model.Int8 = most == inInt8

	selections := []*selection{q.spared}
	for _, group := range q.named {
		selections = append(selections, group.selection)
	}
	for _, s := range selections {
		if name, found := s.stray(a.layers); found {
			q.doubt("the quantization's rule for %q", name)
		}
	}
	return slices.Compact(q.doubts)
}
