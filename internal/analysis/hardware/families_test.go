package hardware

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"loadgen/internal/scenario"
)

// sizes writes the members that every config has.
func sizes(modelType string, hidden, layers, heads, kvHeads, intermediate, vocabulary int) string {
	return fmt.Sprintf(`"model_type":%q,"hidden_size":%d,"num_hidden_layers":%d,"num_attention_heads":%d,`+
		`"num_key_value_heads":%d,"intermediate_size":%d,"vocab_size":%d`,
		modelType, hidden, layers, heads, kvHeads, intermediate, vocabulary)
}

// cycle writes a list that goes through some words so many times.
func cycle(times int, words string) string {
	return `["` + strings.Join(strings.Fields(strings.Repeat(words+" ", times)), `","`) + `"]`
}

var (
	gptOSS = sizes("gpt_oss", 2880, 36, 64, 8, 2880, 201088) +
		`,"head_dim":64,"num_local_experts":128,"num_experts_per_tok":4,"attention_bias":true`
	nemotronNano = sizes("nemotron_h", 2688, 52, 32, 2, 1856, 131072) + `,"head_dim":128,
		"hybrid_override_pattern":"` + strings.Repeat("M", 23) + strings.Repeat("E", 23) + `******",
		"mamba_num_heads":64,"mamba_head_dim":64,"ssm_state_size":128,"n_groups":8,"conv_kernel":4,"expand":2,
		"n_routed_experts":128,"num_experts_per_tok":6,"moe_intermediate_size":1856,"n_shared_experts":1,
		"moe_shared_expert_intermediate_size":3712,"time_step_limit":[0.0, Infinity]`
)

// The totals are within 0.05% of what transformers counts in the language model.
func TestCurrentModels(t *testing.T) {
	for _, c := range []struct {
		name, members string
		want          [4]float64 // billions in all and active, KV bytes per token, those of them with a window
	}{
		{
			"Llama 4 Maverick",
			`"model_type":"llama4","text_config":{` + sizes("llama4_text", 5120, 48, 40, 8, 8192, 202048) +
				`,"head_dim":128,"interleave_moe_layer_step":2,"num_local_experts":128,"num_experts_per_tok":1,
				"intermediate_size_mlp":16384,"attention_chunk_size":8192,"no_rope_layers":[]}`,
			[4]float64{400.7, 17.2, 196608, 147456},
		},
		{
			"Gemma 3 4B, which leaves out its defaults",
			`"model_type":"gemma3","text_config":{"model_type":"gemma3_text","hidden_size":2560,
				"intermediate_size":10240,"num_hidden_layers":34,"sliding_window":1024}`,
			[4]float64{3.9, 3.9, 139264, 118784},
		},
		{
			"Gemma 4 26B",
			sizes("gemma4_text", 2816, 30, 16, 8, 2112, 262144) + `,"attention_k_eq_v":true,"enable_moe_block":true,
				"num_global_key_value_heads":2,"num_experts":128,"top_k_experts":8,"moe_intermediate_size":704`,
			[4]float64{25.2, 3.8, 225280, 204800},
		},
		{"LLaVA 7B", `"text_config":{"model_type":"llama"}`, [4]float64{6.7, 6.7, 524288, 0}},
		{"gpt-oss-120b", gptOSS, [4]float64{116.8, 5.7, 73728, 36864}},
		{"Nemotron-3-Nano", nemotronNano, [4]float64{31.6, 3.6, 6144, 0}},
		{
			"Qwen3-Next",
			sizes("qwen3_next", 2048, 48, 16, 2, 5120, 151936) + `,"head_dim":256,"num_experts":512,
				"num_experts_per_tok":10,"moe_intermediate_size":512,"shared_expert_intermediate_size":512,
				"linear_key_head_dim":128,"linear_value_head_dim":128,"linear_num_key_heads":16,
				"linear_num_value_heads":32,"linear_conv_kernel_dim":4`,
			[4]float64{79.7, 3.9, 24576, 0},
		},
		{
			"Jamba",
			sizes("jamba", 4096, 32, 32, 8, 14336, 65536) + `,"attn_layer_period":8,"attn_layer_offset":4,
				"expert_layer_period":2,"expert_layer_offset":1,"num_experts":16,"num_experts_per_tok":2,
				"mamba_expand":2,"mamba_d_state":16,"mamba_d_conv":4,"mamba_dt_rank":"auto"`,
			[4]float64{51.6, 12.1, 16384, 0},
		},
		{
			"Granite 4 Small",
			sizes("granitemoehybrid", 4096, 40, 32, 8, 768, 100352) + `,"tie_word_embeddings":true,
				"num_local_experts":72,"num_experts_per_tok":10,"shared_intermediate_size":1536,"mamba_n_heads":128,
				"mamba_d_head":64,"mamba_d_state":128,"mamba_n_groups":1,"mamba_d_conv":4,"layer_types":` +
				cycle(4, strings.Repeat("mamba ", 9)+"attention"),
			[4]float64{32.2, 8.8, 16384, 0},
		},
		{
			"Bamba",
			sizes("bamba", 4096, 32, 32, 8, 14336, 128256) + `,"attn_layer_indices":[9,18,27],"mamba_n_heads":128,
				"mamba_expand":2,"mamba_d_state":128,"mamba_n_groups":1`,
			[4]float64{9.8, 9.8, 12288, 0},
		},
		{
			"StarCoder2 3B, with a plain MLP",
			sizes("starcoder2", 3072, 30, 24, 2, 12288, 49152) + `,"sliding_window":4096`,
			[4]float64{3, 3, 30720, 30720},
		},
		{
			"Qwen2.5 7B, whose window is off",
			sizes("qwen2", 3584, 28, 28, 4, 18944, 152064) + `,"sliding_window":131072,"use_sliding_window":false`,
			[4]float64{7.6, 7.6, 57344, 0},
		},
	} {
		s := mustResolve(t, scenario.Hardware{ModelConfig: writeConfig(t, c.members)})
		got := [4]float64{billions(s.Params), billions(s.ActiveParams()), s.KVBytesPerToken, s.Window.KVBytesPerToken}
		if got != c.want || s.Doubt != "" {
			t.Errorf("%s: got %v with doubt %q, want %v and none", c.name, got, s.Doubt, c.want)
		}
	}
}

func billions(v float64) float64 { return math.Round(v/1e8) / 10 }

func TestWhatIsNotUnderstoodIsMarked(t *testing.T) {
	for members, want := range map[string]string{
		`"model_type":"novel"`:                   `the architecture "novel"`,
		`"architectures":["NovelLM"]`:            `the architecture "NovelLM"`,
		`"model_type":"llama","index_topk":2048`: "index_topk",
		`"sliding_window":[1,2]`:                 "sliding_window",
		`"layer_types":["full_attention"]`:       "layer_types",
		`"layer_types":` + cycle(32, "conv"):     "layer_types",
		`"layer_types":` + cycle(32, "mamba"):    "a model without attention, the size of its recurrent layers",
		`"model_type":"nemotron_h"`:              "the kinds of its layers",
		`"a":1,"b":1,"c":1,"d":1,"e":1,"f":1`:    "a, b, c, d and 2 more",
	} {
		h := scenario.Hardware{ModelConfig: writeConfig(t, llama2+","+members)}
		s := mustResolve(t, h)
		want = "understand: " + want + "; give"
		if !strings.Contains(s.Doubt, want) || !strings.Contains(s.KVDoubt, want) {
			t.Errorf("%s: got %q and %q, want %q in both", members, s.Doubt, s.KVDoubt, want)
		}
		h.KVBytesPerToken = 1
		if s := mustResolve(t, h); s.Doubt == "" || s.KVDoubt != "" {
			t.Errorf("%s with a KV size: got %q and %q, want only the first", members, s.Doubt, s.KVDoubt)
		}
		h.Params = 1e9
		h.AttentionSize = 1
		if s := mustResolve(t, h); s.Doubt != "" {
			t.Errorf("%s with every number: got %q, want no doubt", members, s.Doubt)
		}
	}
	quiet := llama2 + `,"model_type":"llama","rope_theta":1e4,"eos_token_id":[2],"novel":null,"novel_size":0`
	if s := mustResolve(t, scenario.Hardware{ModelConfig: writeConfig(t, quiet)}); s.Doubt != "" {
		t.Errorf("got %q for members that change no size", s.Doubt)
	}
}
