package hardware

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
)

// A config is the part of a Hugging Face config.json that sets a model's size.
type config struct {
	// Text is where a multimodal model describes its language model.
	Text *config `json:"text_config"`

	ModelType    string  `json:"model_type"`
	Hidden       float64 `json:"hidden_size"`
	Layers       float64 `json:"num_hidden_layers"`
	Heads        float64 `json:"num_attention_heads"`
	KVHeads      float64 `json:"num_key_value_heads"`
	HeadSize     float64 `json:"head_dim"`
	Intermediate float64 `json:"intermediate_size"`
	Vocabulary   float64 `json:"vocab_size"`
	Tied         *bool   `json:"tie_word_embeddings"`

	// These describe a mixture of experts, under the names that Qwen, Mixtral and DeepSeek use.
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

	// These describe latent attention, which caches a compressed form of the keys and values.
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

// MaxConfigBytes is the size limit of a config.json.
const MaxConfigBytes = 16 << 20

// parseConfig returns the sizes of the model that a config.json describes. A precision, if given, beats the file's.
func parseConfig(path string, data []byte, precision scenario.Precision) (rundir.Model, error) {
	var c config
	if err := json.Unmarshal(data, &c); err != nil {
		return rundir.Model{}, explainJSON(path, data, err)
	}
	if c.Text != nil {
		c = c.languageModel()
	}
	if precision != "" {
		// The server does not run the model as its config stores it.
		c.Type = string(precision)
		c.Quantization = quantization{}
	}
	m, err := c.model()
	if err != nil {
		return rundir.Model{}, fmt.Errorf("%s: %w; give --params and --kv-bytes-per-token instead", path, err)
	}
	return m, nil
}

// languageModel returns the text part of a multimodal model's config, with the
// settings that the model may give only once, for all of its parts.
func (c *config) languageModel() config {
	text := *c.Text
	text.Quantization = cmp.Or(text.Quantization, c.Quantization)
	text.Tied = cmp.Or(text.Tied, c.Tied)
	text.Type = cmp.Or(text.Type, text.TorchType, c.Type, c.TorchType)
	return text
}

// explainJSON gives a decoding error its line, and words it without Go's types.
func explainJSON(path string, data []byte, err error) error {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = mismatch.Offset
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "the file"), mismatch.Value)
	}
	// The offset is just past the byte at fault.
	before := data[:min(max(offset-1, 0), int64(len(data)))]
	line := 1 + bytes.Count(before, []byte("\n"))
	return fmt.Errorf("%s:%d: %w; give the model's config.json as it was published", path, line, err)
}

// model works out the sizes that the config implies.
func (c *config) model() (rundir.Model, error) {
	if err := c.validate(); err != nil {
		return rundir.Model{}, err
	}
	var m rundir.Model
	c.setWeightFormat(&m)
	layer := c.attention()
	m.AttentionSize = c.Layers * c.Heads * layer.headSize
	m.KVBytesPerToken = c.Layers * layer.cachedValues * c.bytesPerValue()
	c.setParams(&m, layer.params)
	if c.hasPartialAttention() {
		m.AddCaveat("sliding-window and linear layers are counted as full attention, which overstates long contexts")
	}
	return m, nil
}

func (c *config) validate() error {
	experts := c.expertCount()
	switch {
	case min(c.Hidden, c.Layers, c.Heads, c.Vocabulary, cmp.Or(c.Intermediate, c.ExpertWidth)) <= 0:
		return errors.New("hidden_size, num_hidden_layers, num_attention_heads, intermediate_size " +
			"and vocab_size are needed")
	case experts > 0 && (c.ActiveExperts <= 0 || c.ActiveExperts > experts):
		return errors.New("num_experts_per_tok must be from 1 to the number of experts")
	case min(c.KVHeads, c.HeadSize, c.Intermediate, experts, c.KVRank, c.QueryRank, c.Layers-c.FirstDense) < 0:
		return errors.New("a size is negative, or there are more dense layers than layers")
	case c.KVRank > 0 && min(c.PlainSize+c.RopeSize, c.ValueSize) <= 0:
		return errors.New("latent attention needs qk_nope_head_dim, qk_rope_head_dim and v_head_dim")
	}
	return nil
}

// expertCount returns the routed experts in a sparse layer, or 0 for a dense model.
func (c *config) expertCount() float64 { return cmp.Or(c.Experts, c.LocalExperts, c.RoutedExperts) }

// bytesPerValue returns the size of a number that is not quantized.
func (c *config) bytesPerValue() float64 {
	if cmp.Or(c.Type, c.TorchType) == "float32" {
		return 4
	}
	return 2
}

// setWeightFormat sets how large a weight is, or adds a caveat if that is unknown.
func (c *config) setWeightFormat(m *rundir.Model) {
	m.BytesPerParam = c.bytesPerValue()
	switch {
	case c.Quantization.Bits > 0:
		m.BytesPerParam = c.Quantization.Bits / 8
	case strings.Contains(c.Quantization.Method, "fp8"):
		m.BytesPerParam = 1
		m.FP8 = true
	case c.Quantization.Method != "":
		m.AddCaveat("the weights' size under " + c.Quantization.Method + " is not known; set --precision")
	}
}

// setParams counts the model's parameters, given those of one layer's attention.
// A layer's feed-forward part is either dense, or sparse with experts.
func (c *config) setParams(m *rundir.Model, attentionParams float64) {
	experts := c.expertCount()
	var sparseLayers float64
	if experts > 0 {
		sparseLayers = (c.Layers - c.FirstDense - float64(len(c.DenseLayers))) / max(c.SparseInterval, 1)
		m.ActiveExpertShare = c.ActiveExperts / experts
	}
	denseLayers := c.Layers - sparseLayers
	expertWidth := cmp.Or(c.ExpertWidth, c.Intermediate)
	sharedExperts := c.feedForwardParams(c.SharedExperts*expertWidth + c.SharedWidth)
	router := c.Hidden * experts

	m.ExpertParams = sparseLayers * experts * c.feedForwardParams(expertWidth)
	m.HeadParams = c.Vocabulary * c.Hidden
	if !c.tiesEmbeddings() {
		m.LookupParams = m.HeadParams
	}
	m.Params = c.Layers*attentionParams +
		denseLayers*c.feedForwardParams(c.Intermediate) +
		sparseLayers*(sharedExperts+router) +
		m.ExpertParams + m.HeadParams + m.LookupParams
}

// feedForwardParams returns the parameters of one feed-forward network of the given width.
func (c *config) feedForwardParams(width float64) float64 {
	matrices := 3.0
	if slices.Contains(ungated, c.ModelType) {
		matrices = 2
	}
	return matrices * c.Hidden * width
}

// tiesEmbeddings reports whether the input embedding and the output head are one matrix.
// Gemma's configs leave the setting out, and are tied.
func (c *config) tiesEmbeddings() bool {
	if c.Tied != nil {
		return *c.Tied
	}
	return strings.HasPrefix(c.ModelType, "gemma")
}

// hasPartialAttention reports whether any layer attends to less than the whole context.
func (c *config) hasPartialAttention() bool {
	if len(c.LayerTypes) > 0 {
		return slices.ContainsFunc(c.LayerTypes, func(kind string) bool { return kind != "full_attention" })
	}
	turnedOff := c.UseSliding != nil && !*c.UseSliding
	return c.SlidingWindow > 0 && !turnedOff
}

// An attentionLayer is the size of one layer's attention.
type attentionLayer struct {
	params float64
	// headSize is the mean of a head's key size and value size.
	headSize float64
	// cachedValues counts the numbers that the layer caches for a token.
	cachedValues float64
}

func (c *config) attention() attentionLayer {
	if c.KVRank > 0 {
		return c.latentAttention()
	}
	headSize := cmp.Or(c.HeadSize, c.Hidden/c.Heads)
	kvHeads := cmp.Or(c.KVHeads, c.Heads)
	return attentionLayer{
		// The query and output matrices span all heads, and the key and value matrices the KV heads.
		params:       2 * c.Hidden * headSize * (c.Heads + kvHeads),
		headSize:     headSize,
		cachedValues: 2 * kvHeads * headSize,
	}
}

func (c *config) latentAttention() attentionLayer {
	keySize := c.PlainSize + c.RopeSize
	cached := c.KVRank + c.RopeSize
	query := c.Hidden * c.Heads * keySize
	if c.QueryRank > 0 {
		query = c.QueryRank * (c.Hidden + c.Heads*keySize)
	}
	compressKV := c.Hidden * cached
	expandKV := c.KVRank * c.Heads * (c.PlainSize + c.ValueSize)
	output := c.Heads * c.ValueSize * c.Hidden
	return attentionLayer{
		params:       query + compressKV + expandKV + output,
		headSize:     (keySize + c.ValueSize) / 2,
		cachedValues: cached,
	}
}
