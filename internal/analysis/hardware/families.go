package hardware

import "strings"

// A family is what a model_type implies beyond the members of its config.
type family struct {
	// defaults are the members that its configs may leave out, as in a JSON object.
	defaults string
	// nestedDefaults are those that only a text_config leaves out, which holds just what differs from its class.
	nestedDefaults string
	// layout says which kind each layer is. Without one, all have attention.
	layout func(a *architecture) []layer
	// hasPlainMLP is set if a feed-forward network has two matrices, not three.
	hasPlainMLP bool
	// hasOutputGate is set if the queries' matrix also makes a gate, which doubles it.
	hasOutputGate bool
	// hasDenseBesideExperts is set if a sparse layer keeps a network of intermediate_size for every token.
	hasDenseBesideExperts bool
	// mlpName is what its weights call the feed-forward part, if not "mlp".
	mlpName string
}

const (
	tied = `"tie_word_embeddings":true`
	qwen = `"use_sliding_window":false,"max_window_layers":28`
	// sevenB is the defaults of Llama's and Mistral's classes.
	sevenB = `"hidden_size":4096,"num_hidden_layers":32,"num_attention_heads":32,"vocab_size":32000`
	gemma2 = tied + `,"head_dim":256,"sliding_window":4096`
	twoB   = `"hidden_size":2304,"num_hidden_layers":26,"num_attention_heads":8,"num_key_value_heads":4,` +
		`"intermediate_size":9216`
)

// families lists every model_type that is understood. Any other is counted like Llama, and marked.
var families = byType(map[string]family{
	"llama": {nestedDefaults: sevenB + `,"intermediate_size":11008`},
	"mistral": {
		nestedDefaults: sevenB + `,"intermediate_size":14336,"num_key_value_heads":8,"sliding_window":4096`,
	},
	"ministral ministral3 mistral4 phi3 granite olmo2 olmoe glm glm4 glm4_moe glm4_moe_lite seed_oss exaone4 " +
		"deepseek_v2 deepseek_v3 kimi_k2": {},
	"mixtral phimoe minimax_m2 granitemoe granitemoeshared": {mlpName: "block_sparse_moe"},
	"qwen2 qwen2_moe qwen2_vl qwen2_vl_text qwen2_5_vl qwen2_5_vl_text qwen3 qwen3_moe qwen3_vl_text " +
		"qwen3_vl_moe_text mimo": {defaults: qwen},
	"smollm3": {defaults: qwen + "," + tied},
	"olmo3":   {defaults: `"sliding_window":4096,"sliding_window_pattern":4`},
	"gpt_oss": {defaults: `"sliding_window":128,"sliding_window_pattern":2`},
	"cohere":  {defaults: tied},
	"cohere2": {defaults: tied + `,"sliding_window":4096,"sliding_window_pattern":4`},
	"gemma":   {defaults: tied + `,"head_dim":256`},
	"gemma2":  {defaults: gemma2 + `,"sliding_window_pattern":2`, nestedDefaults: twoB + `,"vocab_size":256000`},
	"gemma3_text": {
		defaults:       gemma2 + `,"sliding_window_pattern":6,"vocab_size":262208`,
		nestedDefaults: twoB,
	},
	"gemma4_text": {
		defaults: tied + `,"head_dim":256,"global_head_dim":512,` +
			`"sliding_window":512,"sliding_window_pattern":6`,
		hasDenseBesideExperts: true,
	},
	"llama4_text": {
		defaults:              `"attention_chunk_size":8192,"no_rope_layer_interval":4,"intermediate_size_mlp":16384`,
		layout:                llama4Layout,
		hasDenseBesideExperts: true,
		mlpName:               "feed_forward",
	},
	"gpt_neox phi nemotron arcee apertus": {hasPlainMLP: true},
	"starcoder2":                          {hasPlainMLP: true, defaults: tied},

	"qwen3_next qwen3_5_text qwen3_5_moe_text": {defaults: `"full_attention_interval":4`, hasOutputGate: true},
	"nemotron_h":       {layout: nemotronLayout, hasPlainMLP: true, mlpName: "mixer"},
	"jamba":            {layout: jambaLayout, mlpName: "feed_forward"},
	"bamba":            {layout: bambaLayout, mlpName: "feed_forward"},
	"falcon_h1":        {layout: falconLayout, mlpName: "feed_forward"},
	"granitemoehybrid": {layout: graniteLayout, mlpName: "block_sparse_moe"},
})

// textTypes gives the family of a multimodal model whose text_config does not name it.
var textTypes = map[string]string{"gemma3": "gemma3_text", "gemma4": "gemma4_text", "llama4": "llama4_text"}

func byType(groups map[string]family) map[string]family {
	all := map[string]family{}
	for names, f := range groups {
		for name := range strings.FieldsSeq(names) {
			all[name] = f
		}
	}
	return all
}

// guessFamily returns the little that is known of a model_type that is not in the list.
func guessFamily(modelType string) family {
	guess := family{hasPlainMLP: modelType == "opt" || modelType == "falcon"}
	if strings.HasPrefix(modelType, "gemma") {
		guess.defaults = tied
	}
	return guess
}
