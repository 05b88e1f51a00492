package hardware

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/textfile"
)

// Files are the texts that describe a model.
type Files struct {
	// Config is its Hugging Face config.json.
	Config []byte
	// Quantization is the hf_quant_config.json beside it, which is all that some of ModelOpt's checkpoints have.
	Quantization []byte
}

const (
	maxConfigBytes   = 16 << 20
	quantizationFile = "hf_quant_config.json"
	mostLayers       = 2000
)

// ReadFiles reads a config.json, and what lies beside it.
func ReadFiles(path string) (files Files, err error) {
	files.Config, err = textfile.Read(path, maxConfigBytes)
	if beside := besideConfig(path); err == nil && filepath.Base(path) == "config.json" && isFile(beside) {
		files.Quantization, err = textfile.Read(beside, maxConfigBytes)
	}
	return files, err
}

func besideConfig(path string) string { return filepath.Join(filepath.Dir(path), quantizationFile) }

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// A reading is a model's sizes, and what in its files was not understood.
type reading struct {
	rundir.Model
	// ofArchitecture casts doubt on every size, and ofWeights only on the bytes of the weights.
	ofArchitecture, ofWeights []string
}

// parseConfig returns the sizes of the model that some files describe. A precision, if given, beats theirs.
func parseConfig(path string, files Files, precision scenario.Precision) (reading, error) {
	doc, err := parseDocument(path, files.Config)
	if err != nil {
		return reading{}, err
	}
	a, outer := languageModel(doc.root)
	if err := doc.checkSizes(a.fields); err != nil {
		return reading{}, err
	}
	// A multimodal model may give these only once, for all of its parts.
	shared := func(names ...string) gjson.Result { return firstSet([]*fields{a.fields, outer}, names...) }
	described := shared("quantization_config", "compression_config")
	if files.Quantization != nil && !described.IsObject() {
		beside, err := parseDocument(besideConfig(path), files.Quantization)
		if err != nil {
			return reading{}, err
		}
		described = beside.root
	}
	valueBytes := bytesOfType(shared("dtype", "torch_dtype").Str)
	q := quantizationOf(described)
	if precision != "" {
		// The server does not run the model as its config stores it.
		valueBytes = 2
		q = quantizationAt(precision)
	}
	isTied := a.defaults["tie_word_embeddings"].Bool()
	if given := shared("tie_word_embeddings"); given.IsBool() {
		isTied = given.Bool()
	}

	r, err := a.read(isTied)
	if err != nil {
		return reading{}, fmt.Errorf("%s: %w; give --params and --kv-bytes-per-token instead", path, err)
	}
	kvBytes := cmp.Or(q.kvBytes, valueBytes)
	r.KVBytesPerToken = a.cachedValues * kvBytes
	r.KVValueBytes = kvBytes
	r.Window.KVBytesPerToken *= kvBytes
	r.StateBytes = a.stateValues * valueBytes
	if a.get("mamba_ssm_cache_dtype").Str == "float32" || a.get("mamba_ssm_dtype").Str == "float32" {
		r.StateBytes = a.stateValues * 4
	}
	r.ofArchitecture = a.notUnderstood()
	r.ofWeights = q.weigh(&r.Model, a, valueBytes)
	return r, nil
}

// firstSet returns the first of some members that the first of some objects gives.
func firstSet(objects []*fields, names ...string) (found gjson.Result) {
	for _, f := range objects {
		for _, name := range names {
			f.isRead[name] = true
			if found.Type == gjson.Null {
				found = f.given[name]
			}
		}
	}
	return found
}

// bytesOfType returns the size of a number that is not quantized.
func bytesOfType(name string) float64 {
	if name == "float32" {
		return 4
	}
	return 2
}

// languageModel returns the part of a config that describes text, with its family's defaults, and the whole.
func languageModel(root gjson.Result) (a *architecture, outer *fields) {
	outer = fieldsOf(root)
	a = &architecture{fields: outer}
	nested := firstSet([]*fields{outer}, "text_config", "llm_config", "language_config")
	if nested.IsObject() {
		a.fields = fieldsOf(nested)
	}
	modelType := cmp.Or(a.get("model_type").Str, outer.get("model_type").Str)
	var isKnown bool
	a.family, isKnown = families[cmp.Or(textTypes[modelType], modelType)]
	// A file with neither a type nor a class is someone's list of sizes, and means a model like Llama.
	if name := cmp.Or(modelType, outer.get("architectures").Get("0").Str); !isKnown && name != "" {
		a.family = guessFamily(modelType)
		a.doubts = append(a.doubts, fmt.Sprintf("the architecture %q", safe.Clip(name, 40)))
	}
	defaults := a.family.defaults
	if nested.IsObject() {
		defaults = strings.Trim(defaults+","+a.family.nestedDefaults, ",")
	}
	a.defaults = gjson.Parse("{" + defaults + "}").Map()
	return a, outer
}

// read goes through the layers, and returns the sizes that do not depend on a number format.
func (a *architecture) read(isTied bool) (r reading, err error) {
	a.hidden = a.number("hidden_size")
	a.heads = a.number("num_attention_heads")
	a.layers = int(cmp.Or(a.number("num_hidden_layers"), a.given["layers_block_type"].Get("#").Num))
	a.denseWidth = a.number("intermediate_size_mlp", "intermediate_size")
	a.experts = a.number("num_experts", "num_local_experts", "n_routed_experts")
	if a.get("enable_moe_block").Type == gjson.False {
		a.experts = 0
	}
	active := a.number("num_experts_per_tok", "experts_per_token", "top_k_experts", "num_experts_per_token")
	if err := a.validate(active); err != nil {
		return r, err
	}
	layout := a.family.layout
	if layout == nil {
		layout = usualLayout
	}
	layers := layout(a)
	if !slices.ContainsFunc(layers, func(l layer) bool { return l.attention != noAttention }) {
		// Sessions and proofs need some size for a token.
		a.doubts = append(a.doubts, "a model without attention")
		layers[0].attention = fullAttention
	}
	for i, l := range layers {
		a.addLayer(i, l)
	}
	r.HeadParams = a.number("vocab_size") * a.hidden
	if isTied {
		a.addUnquantized(r.HeadParams)
	} else {
		r.LookupParams = r.HeadParams
		a.matrices = append(a.matrices, matrix{names: []string{"lm_head"}, params: r.HeadParams, role: head})
	}
	r.Params = r.LookupParams
	for _, m := range a.matrices {
		r.Params += m.params
		if m.role == routedExperts {
			r.ExpertParams += m.params
			r.ActiveExpertShare = active / a.experts
		}
	}
	r.AttentionSize = a.attentionSize
	if a.window.AttentionSize > 0 {
		r.Window = a.window
	}
	return r, nil
}

func (a *architecture) validate(activeExperts float64) error {
	isNegative := func(name string) bool { return a.given[name].Num < 0 }
	width := cmp.Or(a.denseWidth, a.number("moe_intermediate_size"))
	switch {
	case min(a.hidden, float64(a.layers), a.heads, a.number("vocab_size"), width) <= 0:
		return errors.New("hidden_size, num_hidden_layers, num_attention_heads, intermediate_size " +
			"and vocab_size are needed")
	case a.layers > mostLayers:
		return fmt.Errorf("num_hidden_layers is above the limit of %d", mostLayers)
	case a.experts > 0 && (activeExperts <= 0 || activeExperts > a.experts):
		return errors.New("num_experts_per_tok must be from 1 to the number of experts")
	case slices.ContainsFunc(sizeNames, isNegative) || a.number("first_k_dense_replace") > float64(a.layers):
		return errors.New("a size is negative, or there are more dense layers than layers")
	case a.number("kv_lora_rank") > 0 &&
		min(a.number("qk_nope_head_dim", "qk_rope_head_dim"), a.number("v_head_dim")) <= 0:
		return errors.New("latent attention needs qk_nope_head_dim, qk_rope_head_dim and v_head_dim")
	}
	return nil
}

// notUnderstood names what may make the sizes wrong. It is to be called once all has been read.
func (a *architecture) notUnderstood() []string {
	// These are about experts that a dense model does not have.
	if !slices.ContainsFunc(a.matrices, func(m matrix) bool { return m.role == routedExperts }) {
		a.number("n_shared_experts", "moe_shared_expert_intermediate_size", "shared_expert_intermediate_size")
	}
	all := slices.Compact(a.doubts)
	for _, name := range a.fields.notUnderstood() {
		all = append(all, safe.Clip(name, 40))
	}
	return all
}
