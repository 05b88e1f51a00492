package hardware

import (
	"cmp"
	"fmt"
	"math"

	"github.com/tidwall/gjson"

	"loadgen/internal/rundir"
)

// An architecture is a language model's config, and the tally of the parts found in it.
// Norms and biases are left out, since together they are under 0.1% of a model.
type architecture struct {
	*fields
	family family

	layers                             int
	hidden, heads, experts, denseWidth float64

	matrices []matrix
	// attentionSize and cachedValues cover all layers, and window those of them that see only part of
	// the context. Its KVBytesPerToken counts values here.
	attentionSize, cachedValues float64
	window                      rundir.AttentionWindow
	// stateValues is the size of one request's recurrent state.
	stateValues float64
	// doubts are what is not understood, beside single members.
	doubts []string
}

// A matrix is some weights that are stored alike.
type matrix struct {
	// names are what a checkpoint may call it, such as layers.3.self_attn.q_proj.
	names  []string
	params float64
	role   role
}

type role int

const (
	projection role = iota
	// routedExperts is one matrix of every expert in a layer.
	routedExperts
	// unquantized is small weights that no method touches, such as a router.
	unquantized
	head
)

// A module is a part of one layer, under each name that it may have.
type module struct {
	of    *architecture
	layer int
	names []string
	role  role
}

// add counts a matrix of the module, which may have several names too.
func (m module) add(params float64, leaves ...string) {
	added := matrix{params: params, role: m.role}
	for _, name := range m.names {
		for _, leaf := range leaves {
			added.names = append(added.names, fmt.Sprintf("layers.%d.%s.%s", m.layer, name, leaf))
		}
	}
	m.of.matrices = append(m.of.matrices, added)
}

func (a *architecture) module(layer int, names ...string) module {
	return module{of: a, layer: layer, names: names}
}

func (a *architecture) addUnquantized(params float64) {
	a.matrices = append(a.matrices, matrix{params: params, role: unquantized})
}

func (a *architecture) addLayer(index int, l layer) {
	if l.attention != noAttention {
		a.addAttention(a.module(index, "self_attn", "mixer", "attention"), l.attention)
	}
	switch recurrent := a.module(index, "mamba", "mixer", "linear_attn"); l.recurrent {
	case mamba1:
		a.addMamba1(recurrent)
	case mamba2:
		a.addMamba2(recurrent)
	case deltaNet:
		a.addDeltaNet(recurrent)
	case noRecurrence:
	}
	mlp := cmp.Or(a.family.mlpName, "mlp")
	switch l.mlp {
	case denseMLP:
		a.addMLP(a.module(index, mlp, "shared_mlp"), a.hidden, a.denseWidth)
	case sparseMLP:
		a.addExperts(index, mlp)
	case noMLP:
	}
}

func (a *architecture) addAttention(m module, kind attentionKind) {
	var headSize, cached float64
	if a.number("kv_lora_rank") > 0 {
		headSize, cached = a.addLatentAttention(m)
	} else {
		headSize, cached = a.addGroupedAttention(m, kind)
	}
	a.attentionSize += a.heads * headSize
	a.cachedValues += cached
	if kind == windowAttention {
		a.window.AttentionSize += a.heads * headSize
		a.window.KVBytesPerToken += cached
	}
}

// addGroupedAttention returns a head's size, and how many numbers the layer caches for a token.
func (a *architecture) addGroupedAttention(m module, kind attentionKind) (headSize, cached float64) {
	headSize = cmp.Or(a.number("head_dim", "attention_head_dim"), a.hidden/a.heads)
	kvHeads := cmp.Or(a.number("num_key_value_heads"), a.heads)
	hasValues := true
	if kind == fullAttention {
		// Gemma 4's full layers have heads of their own, and may make their values from their keys.
		headSize = cmp.Or(a.number("global_head_dim"), headSize)
		globalHeads := a.number("num_global_key_value_heads")
		if a.get("attention_k_eq_v").Bool() {
			kvHeads = cmp.Or(globalHeads, kvHeads)
			hasValues = false
		}
	}
	queries := a.hidden * a.heads * headSize
	if a.family.hasOutputGate && a.get("attn_output_gate").Type != gjson.False {
		queries *= 2
	}
	m.add(queries, "q_proj", "qkv_proj", "query_key_value")
	m.add(a.hidden*kvHeads*headSize, "k_proj", "qkv_proj", "query_key_value")
	if hasValues {
		m.add(a.hidden*kvHeads*headSize, "v_proj", "qkv_proj", "query_key_value")
	}
	m.add(a.heads*headSize*a.hidden, "o_proj", "dense")
	return headSize, 2 * kvHeads * headSize
}

// addLatentAttention is for a layer that caches a compressed form of its keys and values.
// Its head size is the mean of a key's and a value's.
func (a *architecture) addLatentAttention(m module) (headSize, cached float64) {
	a.number("head_dim") // these only restate the sizes below
	a.number("qk_head_dim", "num_key_value_heads")
	rank := a.number("kv_lora_rank")
	plainSize := a.number("qk_nope_head_dim")
	ropeSize := a.number("qk_rope_head_dim")
	valueSize := a.number("v_head_dim")
	keySize := plainSize + ropeSize
	if queryRank := a.number("q_lora_rank"); queryRank > 0 {
		m.add(a.hidden*queryRank, "q_a_proj")
		m.add(queryRank*a.heads*keySize, "q_b_proj")
	} else {
		m.add(a.hidden*a.heads*keySize, "q_proj")
	}
	m.add(a.hidden*(rank+ropeSize), "kv_a_proj_with_mqa")
	m.add(rank*a.heads*(plainSize+valueSize), "kv_b_proj")
	m.add(a.heads*valueSize*a.hidden, "o_proj")
	return (keySize + valueSize) / 2, rank + ropeSize
}

func (a *architecture) addMamba1(m module) {
	inner := a.number("mamba_expand") * a.hidden
	state := a.number("mamba_d_state")
	stepRank := cmp.Or(a.number("mamba_dt_rank"), math.Ceil(a.hidden/16))
	m.add(a.hidden*2*inner, "in_proj")
	m.add(inner*(stepRank+2*state), "x_proj")
	m.add(stepRank*inner, "dt_proj")
	m.add(inner*a.hidden, "out_proj")
	a.addUnquantized(inner * (state + a.number("mamba_d_conv")))
	a.addState(inner * state)
}

func (a *architecture) addMamba2(m module) {
	heads := a.number("mamba_num_heads", "mamba_n_heads")
	headSize := a.number("mamba_head_dim", "mamba_d_head")
	inner := cmp.Or(a.number("mamba_d_ssm"), heads*headSize, a.number("mamba_expand", "expand")*a.hidden)
	state := a.number("ssm_state_size", "mamba_d_state", "mamba_state_dim")
	convolved := inner + 2*a.number("n_groups", "mamba_n_groups", "mamba_num_groups")*state
	m.add(a.hidden*(inner+convolved+heads), "in_proj")
	m.add(inner*a.hidden, "out_proj")
	a.addUnquantized(convolved * a.number("conv_kernel", "mamba_d_conv"))
	a.addState(inner * state)
}

func (a *architecture) addDeltaNet(m module) {
	keySize := a.number("linear_key_head_dim")
	valueHeads := a.number("linear_num_value_heads")
	keys := a.number("linear_num_key_heads") * keySize
	values := valueHeads * a.number("linear_value_head_dim")
	m.add(a.hidden*(2*keys+values), "in_proj_qkv", "in_proj_qkvz")
	m.add(a.hidden*values, "in_proj_z", "in_proj_qkvz")
	m.add(a.hidden*2*valueHeads, "in_proj_a", "in_proj_b", "in_proj_ba")
	m.add(values*a.hidden, "out_proj")
	a.addUnquantized((2*keys + values) * a.number("linear_conv_kernel_dim"))
	a.addState(values * keySize)
}

func (a *architecture) addState(values float64) {
	a.stateValues += values
	if values == 0 {
		a.doubts = append(a.doubts, "the size of its recurrent layers")
	}
}

// addMLP counts a feed-forward network between the given sizes.
func (a *architecture) addMLP(m module, outer, inner float64) {
	if !a.family.hasPlainMLP {
		m.add(outer*inner, "gate_proj", "gate_up_proj", "w1", "input_linear")
	}
	m.add(outer*inner, "up_proj", "gate_up_proj", "w3", "input_linear")
	m.add(inner*outer, "down_proj", "w2", "output_linear")
}

func (a *architecture) addExperts(index int, mlp string) {
	width := a.number("moe_intermediate_size", "intermediate_size")
	outer := a.hidden
	if latent := a.number("moe_latent_size"); latent > 0 {
		// The routed experts work in a narrower space.
		outer = latent
		a.module(index, mlp).add(a.hidden*latent, "fc1_latent_proj")
		a.module(index, mlp).add(latent*a.hidden, "fc2_latent_proj")
	}
	routed := a.module(index, mlp+".experts", mlp+".experts.0")
	shared := a.module(index, mlp+".shared_expert", mlp+".shared_experts", "shared_mlp")
	if a.given["enable_moe_block"].Bool() {
		// Gemma 4's experts lie beside its dense network, not inside it.
		routed = a.module(index, "experts", "experts.0", "moe.experts")
		shared = a.module(index, mlp)
	}
	routed.role = routedExperts
	a.addMLP(routed, outer, a.experts*width)
	a.addUnquantized(a.hidden * a.experts)

	sharedWidth := cmp.Or(
		a.number("shared_expert_intermediate_size", "moe_shared_expert_intermediate_size", "shared_intermediate_size"),
		a.number("n_shared_experts")*width)
	if a.family.hasDenseBesideExperts {
		sharedWidth = a.number("intermediate_size")
	}
	if sharedWidth > 0 {
		a.addMLP(shared, a.hidden, sharedWidth)
	}
}
