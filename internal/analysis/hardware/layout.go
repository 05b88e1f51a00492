package hardware

import (
	"cmp"

	"github.com/tidwall/gjson"
)

// A layer is the parts that one layer has.
type layer struct {
	attention attentionKind
	recurrent recurrentKind
	mlp       mlpKind
}

type attentionKind int

const (
	noAttention attentionKind = iota
	fullAttention
	// windowAttention sees only the model's sliding window, or its chunk.
	windowAttention
)

// A recurrentKind is a part that keeps a state of a fixed size, and nothing for each token.
type recurrentKind int

const (
	noRecurrence recurrentKind = iota
	mamba1
	mamba2
	deltaNet
)

type mlpKind int

const (
	noMLP mlpKind = iota
	denseMLP
	sparseMLP
)

// isEvery reports whether a layer is the last of each run of so many. It is false if that is 0.
func isEvery(interval float64, index int) bool { return interval >= 1 && (index+1)%int(interval) == 0 }

// usualLayout covers the members by which most families place their windows, linear attention and experts.
func usualLayout(a *architecture) []layer {
	layers := make([]layer, a.layers)
	a.placeAttention(layers)
	a.placeExperts(layers)
	return layers
}

func (a *architecture) placeAttention(layers []layer) {
	a.window.Tokens = a.number("sliding_window")
	switched := a.get("use_sliding_window")
	if switched.Type == gjson.False {
		a.window.Tokens = 0
	}
	// Qwen's first layers see everything, even with the window on.
	firstWindow := int(a.number("max_window_layers"))
	fullEvery := cmp.Or(a.get("_sliding_window_pattern").Num, a.get("sliding_window_pattern").Num)
	linearBetween := a.number("full_attention_interval")
	types := a.perLayer("layer_types", a.layers)
	if types == nil && a.get("sliding_window_pattern").Type == gjson.String {
		a.odd["sliding_window_pattern"] = true
	}
	for i := range layers {
		l := &layers[i]
		switch {
		case types != nil:
			a.setType(l, types[i].Str)
		case linearBetween > 0 && !isEvery(linearBetween, i):
			l.recurrent = deltaNet
		case a.window.Tokens > 0 && i >= firstWindow && !isEvery(fullEvery, i):
			l.attention = windowAttention
		default:
			l.attention = fullAttention
		}
	}
}

// setType reads an entry of layer_types.
func (a *architecture) setType(l *layer, name string) {
	hasWindow := a.window.Tokens > 0
	switch {
	case name == "full_attention" || name == "attention":
		l.attention = fullAttention
	case hasWindow && (name == "sliding_attention" || name == "chunked_attention" && a.window.IsChunked):
		l.attention = windowAttention
	case name == "linear_attention" && a.given["linear_num_value_heads"].Exists():
		l.recurrent = deltaNet
	case name == "linear_attention" || name == "mamba":
		l.recurrent = mamba2
	default:
		l.attention = fullAttention
		a.odd["layer_types"] = true
	}
}

func (a *architecture) placeExperts(layers []layer) {
	firstSparse := int(a.number("first_k_dense_replace"))
	sparseEvery := max(a.number("decoder_sparse_step", "interleave_moe_layer_step"), 1)
	onlyDense := a.indices("mlp_only_layers")
	onlySparse := a.indices("moe_layers")
	types := a.perLayer("mlp_layer_types", a.layers)
	// DeepSeek gives an interval, counted from the first layer, and others a flag for each layer.
	var flags []gjson.Result
	interval := 1
	if a.get("moe_layer_freq").IsArray() {
		flags = a.perLayer("moe_layer_freq", a.layers)
	} else {
		interval = max(int(a.number("moe_layer_freq")), 1)
	}
	for i := range layers {
		isSparse := i >= firstSparse && i%interval == 0 && isEvery(sparseEvery, i) && !onlyDense[i]
		switch {
		case types != nil:
			isSparse = types[i].Str != "dense"
		case flags != nil:
			isSparse = flags[i].Bool()
		case onlySparse != nil:
			isSparse = onlySparse[i]
		}
		layers[i].mlp = denseMLP
		if isSparse && a.experts > 0 {
			layers[i].mlp = sparseMLP
		}
	}
}

// llama4Layout has attention within chunks, except in the layers without rotary positions.
func llama4Layout(a *architecture) []layer {
	a.window.Tokens = a.number("attention_chunk_size")
	a.window.IsChunked = true
	types := a.perLayer("layer_types", a.layers)
	hasRope := a.perLayer("no_rope_layers", a.layers) // despite its name, 1 is a layer with them
	fullEvery := a.number("no_rope_layer_interval")
	layers := make([]layer, a.layers)
	for i := range layers {
		isChunked := hasRope == nil && !isEvery(fullEvery, i) || hasRope != nil && hasRope[i].Bool()
		switch {
		case types != nil:
			a.setType(&layers[i], types[i].Str)
		case isChunked && a.window.Tokens > 0:
			layers[i].attention = windowAttention
		default:
			layers[i].attention = fullAttention
		}
	}
	a.placeExperts(layers)
	return layers
}

// nemotronLayers gives the one part of each kind of layer, by its letter or its name.
var nemotronLayers = map[string]layer{
	"M": {recurrent: mamba2}, "mamba": {recurrent: mamba2}, "linear_attention": {recurrent: mamba2},
	"*": {attention: fullAttention}, "attention": {attention: fullAttention},
	"full_attention": {attention: fullAttention},
	"-":              {mlp: denseMLP}, "mlp": {mlp: denseMLP},
	"E": {mlp: sparseMLP}, "moe": {mlp: sparseMLP},
}

func nemotronLayout(a *architecture) []layer {
	member := "hybrid_override_pattern"
	var names []string
	pattern := a.get(member).Str
	for _, letter := range pattern[:min(len(pattern), mostLayers)] {
		names = append(names, string(letter))
	}
	if listed := a.perLayer("layers_block_type", a.layers); listed != nil {
		member = "layers_block_type"
		names = nil
		for _, name := range listed {
			names = append(names, name.Str)
		}
	}
	if len(names) != a.layers {
		a.doubts = append(a.doubts, "the kinds of its layers")
		return usualLayout(a)
	}
	layers := make([]layer, a.layers)
	for i, name := range names {
		var isKnown bool
		layers[i], isKnown = nemotronLayers[name]
		a.odd[member] = a.odd[member] || !isKnown
	}
	return layers
}

func jambaLayout(a *architecture) []layer {
	isAt := func(prefix string, index int) bool {
		period := int(a.number(prefix + "_layer_period"))
		return period > 0 && index%period == int(a.number(prefix+"_layer_offset"))
	}
	layers := make([]layer, a.layers)
	for i := range layers {
		layers[i] = layer{recurrent: mamba1, mlp: denseMLP}
		if isAt("attn", i) {
			layers[i] = layer{attention: fullAttention, mlp: denseMLP}
		}
		if isAt("expert", i) && a.experts > 1 {
			layers[i].mlp = sparseMLP
		}
	}
	return layers
}

func bambaLayout(a *architecture) []layer {
	hasAttention := a.indices("attn_layer_indices")
	layers := make([]layer, a.layers)
	for i := range layers {
		layers[i] = layer{recurrent: mamba2, mlp: denseMLP}
		if hasAttention[i] {
			layers[i] = layer{attention: fullAttention, mlp: denseMLP}
		}
	}
	return layers
}

// falconLayout has attention and Mamba side by side in every layer.
func falconLayout(a *architecture) []layer {
	layers := make([]layer, a.layers)
	for i := range layers {
		layers[i] = layer{attention: fullAttention, recurrent: mamba2, mlp: denseMLP}
	}
	return layers
}

// graniteLayout is the usual one, except that a dense model's only network is the one that is called shared.
func graniteLayout(a *architecture) []layer {
	a.denseWidth = cmp.Or(a.number("shared_intermediate_size"), a.denseWidth)
	if !a.given["layer_types"].IsArray() {
		a.doubts = append(a.doubts, "the kinds of its layers")
	}
	return usualLayout(a)
}
