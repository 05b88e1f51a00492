package hardware

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/scenario"
	"loadgen/internal/support/textfile"
)

// A config is the part of a Hugging Face config.json that sets a model's size.
type config struct {
	Text *config `json:"text_config"` // in multimodal models

	ModelType    string  `json:"model_type"`
	Hidden       float64 `json:"hidden_size"`
	Layers       float64 `json:"num_hidden_layers"`
	Heads        float64 `json:"num_attention_heads"`
	KVHeads      float64 `json:"num_key_value_heads"`
	HeadSize     float64 `json:"head_dim"`
	Intermediate float64 `json:"intermediate_size"`
	Vocabulary   float64 `json:"vocab_size"`
	Tied         *bool   `json:"tie_word_embeddings"`

	// Mixture of experts, under the names that Qwen, Mixtral and DeepSeek use.
	Experts        float64   `json:"num_experts"`
	LocalExperts   float64   `json:"num_local_experts"`
	RoutedExperts  float64   `json:"n_routed_experts"`
	ActiveExperts  float64   `json:"num_experts_per_tok"`
	ExpertWidth    float64   `json:"moe_intermediate_size"`
	SharedExperts  float64   `json:"n_shared_experts"`
	SharedWidth    float64   `json:"shared_expert_intermediate_size"`
	FirstDense     float64   `json:"first_k_dense_replace"`
	DenseLayers    []float64 `json:"mlp_only_layers"`
	SparseInterval float64   `json:"decoder_sparse_step"`

	// Latent attention.
	KVRank    float64 `json:"kv_lora_rank"`
	QueryRank float64 `json:"q_lora_rank"`
	PlainSize float64 `json:"qk_nope_head_dim"`
	RopeSize  float64 `json:"qk_rope_head_dim"`
	ValueSize float64 `json:"v_head_dim"`

	LayerTypes    []string `json:"layer_types"`
	SlidingWindow float64  `json:"sliding_window"`
	UseSliding    *bool    `json:"use_sliding_window"`

	TorchType    string       `json:"torch_dtype"`
	Type         string       `json:"dtype"`
	Quantization quantization `json:"quantization_config"`
}

type quantization struct {
	Method string  `json:"quant_method"`
	Bits   float64 `json:"bits"`
}

// ungated lists the model types whose feed-forward layer has two matrices, not three.
var ungated = []string{"gpt_neox", "opt", "phi", "starcoder2", "falcon", "nemotron"}

func readConfig(path string, precision scenario.Precision) (Model, error) {
	data, err := textfile.Read(path, 16<<20)
	if err != nil {
		return Model{}, err
	}
	var c config
	if err := json.Unmarshal(data, &c); err != nil {
		return Model{}, explainJSON(path, data, err)
	}
	if c.Text != nil {
		// A multimodal model may say these once, for all of its parts.
		outer := c
		c = *outer.Text
		c.Quantization, c.Tied = cmp.Or(c.Quantization, outer.Quantization), cmp.Or(c.Tied, outer.Tied)
		c.Type = cmp.Or(c.Type, c.TorchType, outer.Type, outer.TorchType)
	}
	if precision != "" {
		// The server does not run the model as its config stores it.
		c.Type, c.Quantization = string(precision), quantization{}
	}
	m, err := c.model()
	if err != nil {
		return Model{}, fmt.Errorf("%s: %w; give --params and --kv-bytes-per-token instead", path, err)
	}
	return m, nil
}

// explainJSON gives a decoding error its line, and words it without Go's types.
func explainJSON(path string, data []byte, err error) error {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset, err = mismatch.Offset, fmt.Errorf("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "the file"), mismatch.Value)
	}
	line := 1 + bytes.Count(data[:min(max(offset-1, 0), int64(len(data)))], []byte("\n"))
	return fmt.Errorf("%s:%d: %w; give the model's config.json as it was published", path, line, err)
}

func (c *config) model() (Model, error) {
	experts := cmp.Or(c.Experts, c.LocalExperts, c.RoutedExperts)
	switch {
	case min(c.Hidden, c.Layers, c.Heads, c.Vocabulary, cmp.Or(c.Intermediate, c.ExpertWidth)) <= 0:
		return Model{}, errors.New("hidden_size, num_hidden_layers, num_attention_heads, intermediate_size and vocab_size are needed")
	case experts > 0 && (c.ActiveExperts <= 0 || c.ActiveExperts > experts):
		return Model{}, errors.New("num_experts_per_tok must be from 1 to the number of experts")
	case min(c.KVHeads, c.HeadSize, c.Intermediate, experts, c.KVRank, c.QueryRank, c.Layers-c.FirstDense) < 0:
		return Model{}, errors.New("a size is negative, or there are more dense layers than layers")
	case c.KVRank > 0 && min(c.PlainSize+c.RopeSize, c.ValueSize) <= 0:
		return Model{}, errors.New("latent attention needs qk_nope_head_dim, qk_rope_head_dim and v_head_dim")
	}
	valueBytes := 2.0
	if cmp.Or(c.Type, c.TorchType) == "float32" {
		valueBytes = 4
	}
	m := Model{BytesPerParam: valueBytes}
	switch {
	case c.Quantization.Bits > 0:
		m.BytesPerParam = c.Quantization.Bits / 8
	case strings.Contains(c.Quantization.Method, "fp8"):
		m.BytesPerParam, m.FP8 = 1, true
	case c.Quantization.Method != "":
		m.addCaveat("the weights' size under " + c.Quantization.Method + " is not known; set --precision")
	}
	attention, cached := c.attention(&m)
	m.KVBytesPerToken = c.Layers * cached * valueBytes

	matrices := 3.0
	if slices.Contains(ungated, c.ModelType) {
		matrices = 2
	}
	var sparseLayers float64
	if experts > 0 {
		sparseLayers = (c.Layers - c.FirstDense - float64(len(c.DenseLayers))) / max(c.SparseInterval, 1)
		m.ActiveExpertShare = c.ActiveExperts / experts
	}
	width := cmp.Or(c.ExpertWidth, c.Intermediate)
	m.ExpertParams = sparseLayers * experts * matrices * c.Hidden * width
	shared := matrices*c.Hidden*(c.SharedExperts*width+c.SharedWidth) + c.Hidden*experts // and the router
	m.HeadParams = c.Vocabulary * c.Hidden
	if c.Tied == nil && !strings.HasPrefix(c.ModelType, "gemma") || c.Tied != nil && !*c.Tied {
		m.LookupParams = m.HeadParams
	}
	m.Params = c.Layers*attention + (c.Layers-sparseLayers)*matrices*c.Hidden*c.Intermediate +
		sparseLayers*shared + m.ExpertParams + m.HeadParams + m.LookupParams

	partial := slices.ContainsFunc(c.LayerTypes, func(t string) bool { return t != "full_attention" })
	if partial || len(c.LayerTypes) == 0 && c.SlidingWindow > 0 && (c.UseSliding == nil || *c.UseSliding) {
		m.addCaveat("sliding-window and linear layers are counted as full attention, which overstates long contexts")
	}
	return m, nil
}

// attention sets m's AttentionSize, and returns one layer's attention
// parameters and the values that it caches for a token.
func (c *config) attention(m *Model) (params, cached float64) {
	if c.KVRank == 0 {
		size, kvHeads := cmp.Or(c.HeadSize, c.Hidden/c.Heads), cmp.Or(c.KVHeads, c.Heads)
		m.AttentionSize = c.Layers * c.Heads * size
		return 2 * c.Hidden * size * (c.Heads + kvHeads), 2 * kvHeads * size
	}
	keySize := c.PlainSize + c.RopeSize
	m.AttentionSize = c.Layers * c.Heads * (keySize + c.ValueSize) / 2
	query := c.Hidden * c.Heads * keySize
	if c.QueryRank > 0 {
		query = c.QueryRank * (c.Hidden + c.Heads*keySize)
	}
	cached = c.KVRank + c.RopeSize
	return query + c.Hidden*cached + c.KVRank*c.Heads*(c.PlainSize+c.ValueSize) + c.Heads*c.ValueSize*c.Hidden, cached
}
