package hardware

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
)

// The members of each model's config.json that set its size.
const (
	llama2 = `"hidden_size":4096,"num_hidden_layers":32,"num_attention_heads":32,` +
		`"intermediate_size":11008,"vocab_size":32000`
	llama3 = `"hidden_size":8192,"num_hidden_layers":80,"num_attention_heads":64,"num_key_value_heads":8,` +
		`"intermediate_size":28672,"vocab_size":128256`
	qwen3 = `"hidden_size":6144,"num_hidden_layers":62,"num_attention_heads":96,"num_key_value_heads":8,"head_dim":128,
		"num_experts":160,"moe_intermediate_size":2560,"num_experts_per_tok":8,
		"vocab_size":151936,"sliding_window":null`
)

func writeConfig(t *testing.T, members string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.json")
	if err := os.WriteFile(path, []byte("{"+members+"}"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// resolve reads the config as a run does.
func resolve(h scenario.Hardware) (rundir.System, error) {
	files, _ := ReadFiles(h.ModelConfig) // most cases name none
	return Resolve(h, files)
}

func mustResolve(t *testing.T, h scenario.Hardware) rundir.System {
	t.Helper()
	s, err := resolve(h)
	if err != nil {
		t.Fatalf("Resolve(%+v): %v", h, err)
	}
	return s
}

func TestPublishedModelSizes(t *testing.T) {
	for _, c := range []struct {
		name, members string
		want          [4]float64 // billions in all and active, KV bytes per token, attention size
	}{
		{"Llama-2-7B, dense", llama2, [4]float64{6.7, 6.7, 524288, 131072}},
		{"Llama-3-70B, grouped-query", llama3, [4]float64{70.6, 70.6, 327680, 655360}},
		{
			name: "Qwen2.5-0.5B, tied",
			members: `"hidden_size":896,"num_hidden_layers":24,"num_attention_heads":14,"num_key_value_heads":2,
			"intermediate_size":4864,"vocab_size":151936,"tie_word_embeddings":true`,
			want: [4]float64{0.5, 0.5, 12288, 21504},
		},
		{"Qwen3-Coder-480B, experts", qwen3, [4]float64{480.2, 35.5, 253952, 761856}},
		{
			name: "Mixtral-8x7B, experts",
			members: `"hidden_size":4096,"num_hidden_layers":32,"num_attention_heads":32,"num_key_value_heads":8,
			"intermediate_size":14336,"num_local_experts":8,"num_experts_per_tok":2,"vocab_size":32000`,
			want: [4]float64{46.7, 12.9, 131072, 131072},
		},
		{
			name: "DeepSeek-V3, latent attention",
			members: `"hidden_size":7168,"num_hidden_layers":61,"num_attention_heads":128,"intermediate_size":18432,
			"moe_intermediate_size":2048,"n_routed_experts":256,"n_shared_experts":1,"num_experts_per_tok":8,
			"first_k_dense_replace":3,"kv_lora_rank":512,"q_lora_rank":1536,
			"qk_nope_head_dim":128,"qk_rope_head_dim":64,"v_head_dim":128,"vocab_size":129280`,
			want: [4]float64{671, 37.6, 70272, 1249280},
		},
	} {
		s := mustResolve(t, scenario.Hardware{ModelConfig: writeConfig(t, c.members)})
		got := [4]float64{billions(s.Params), billions(s.ActiveParams()), s.KVBytesPerToken, s.AttentionSize}
		if got != c.want || s.Caveat+s.Doubt != "" {
			t.Errorf("%s: got %v with caveat %q, want %v and none", c.name, got, s.Caveat+s.Doubt, c.want)
		}
	}
}

func TestBrokenConfigs(t *testing.T) {
	const (
		published = "; give the model's config.json as it was published"
		plain     = "; give --params and --kv-bytes-per-token instead"
	)
	for _, c := range []struct{ members, want string }{
		{"\n\"hidden_size\":\"4096\"", ":2: hidden_size cannot be a JSON string" + published},
		{llama2 + ",\n\n", ":3: invalid character '}' looking for beginning of object key string" + published},
		{
			members: `"n_embd":768`,
			want: ": hidden_size, num_hidden_layers, num_attention_heads, intermediate_size and vocab_size " +
				"are needed" + plain,
		},
		{llama2 + `,"num_experts":8`, ": num_experts_per_tok must be from 1 to the number of experts" + plain},
		{llama2 + `,"head_dim":-1`, ": a size is negative, or there are more dense layers than layers" + plain},
		{
			members: llama2 + `,"kv_lora_rank":512`,
			want:    ": latent attention needs qk_nope_head_dim, qk_rope_head_dim and v_head_dim" + plain,
		},
	} {
		path := writeConfig(t, c.members)
		_, err := resolve(scenario.Hardware{ModelConfig: path})
		if exit.CodeOf(err) != exit.BadInput || strings.TrimPrefix(err.Error(), "--model-config: "+path) != c.want {
			t.Errorf("%s: got %v, want bad input with %s", c.members, err, c.want)
		}
	}
}
