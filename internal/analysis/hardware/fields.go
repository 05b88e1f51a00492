package hardware

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// fields are the members of one object of a config.json. They keep track of which have been
// read, since one that nothing reads may describe a part of the model that is not counted.
type fields struct {
	given map[string]gjson.Result
	// defaults stand in for the members that are left out.
	defaults map[string]gjson.Result
	isRead   map[string]bool
	// odd has the members whose values make no sense here.
	odd map[string]bool
}

func fieldsOf(object gjson.Result) *fields {
	f := &fields{given: map[string]gjson.Result{}, isRead: map[string]bool{}, odd: map[string]bool{}}
	object.ForEach(func(name, value gjson.Result) bool {
		f.given[strings.ToLower(name.Str)] = value
		return true
	})
	return f
}

// get returns a member, which may be null, or else its default.
func (f *fields) get(name string) gjson.Result {
	f.isRead[name] = true
	if value, isGiven := f.given[name]; isGiven {
		return value
	}
	return f.defaults[name]
}

// number returns the first of some members that is not 0. They are names for the same thing.
func (f *fields) number(names ...string) (number float64) {
	for _, name := range names {
		value := f.get(name)
		isUnset := value.Type == gjson.Null || value.Str == "auto" || value.Type == gjson.Number && value.Num == 0
		if !isUnset && (value.Num < 1 || value.Num > largestSize) {
			f.odd[name] = true
		} else if number == 0 {
			number = value.Num
		}
	}
	return number
}

// perLayer returns a list with an entry for each layer, or nil.
func (f *fields) perLayer(name string, layers int) []gjson.Result {
	value := f.get(name)
	entries := value.Array()
	if len(entries) == 0 {
		return nil
	}
	if !value.IsArray() || len(entries) < layers {
		f.odd[name] = true
		return nil
	}
	return entries
}

// indices returns the layers that a list names, or nil if there is no list.
func (f *fields) indices(name string) map[int]bool {
	value := f.get(name)
	if !value.IsArray() {
		f.odd[name] = value.Type != gjson.Null
		return nil
	}
	named := map[int]bool{}
	for _, index := range value.Array() {
		named[int(index.Num)] = true
	}
	return named
}

// notUnderstood lists the members that are odd, or that are set and neither read nor known to be harmless.
func (f *fields) notUnderstood() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(f.given)) {
		value := f.given[name]
		isOff := value.Type == gjson.Null || value.Type == gjson.False || value.Raw == "0" || value.Raw == "0.0" ||
			strings.Trim(value.Raw, "\"[]{} \t\r\n") == ""
		if f.odd[name] || !f.isRead[name] && !isOff && !harmless.MatchString(name) {
			names = append(names, name)
		}
	}
	return names
}

// harmless matches the members that change no size by more than a norm or a bias does.
var harmless = regexp.MustCompile(`^(` + strings.Join(strings.Fields(`
	_.* architectures auto_map transformers.* unsloth_.* use_cache cache_implementation pretraining_tp ep_size
	is_llama_config id2label label2id return_dict .*_token_ids? .*_token_index tokenizer_class layer_switch
	max_length top_[kp] temperature typical_p .*_penalty num_beams num_beam_groups num_return_sequences do_sample
	(num_)?logits_to_keep prefill_chunk_size attn_implementation use_flash_attn gradient_checkpointing
	.*dropout.* .*_pdrop initializer_range init_.* rescale_prenorm_residual residual_in_fp32 use_parallel_residual
	.*_eps .*_epsilon .*bias .*_act .*_activation swiglu_(limit|alpha) .*_multipliers? .*_softcapping
	logit_scale logits_scaling query_pre_attn_scalar attn_scale floor_scale attn_temperature_tuning clip_qkv
	(use_)?qk_(layer)?norm qk_norm_type post_norm norm_type mlp_type
	.*max_position_embeddings initial_context_length (no_)?rope_.* rotary_.* partial_rotary_factor llama_4_scaling
	position_embedding_type order_of_interleaved_layers use_bidirectional_attention vocab_size_per_layer_input
	use_gated_activation use_parallel_block use_parallel_embedding use_embedding_sharing interleaved
	attn_type_list output_gate_type use_associative_scan
	router_.* .*_jitter_noise output_router_logits aux_loss_alpha seq_aux norm_topk_prob n_group topk_(group|method)
	routed_scaling_factor scoring_func moe_router_dtype moe_shared_expert_overlap
	num_nextn_predict_layers use_mtp num_mtp_modules mtp_.*
	(mamba_)?chunk_size (mamba_)?time_step_.* mamba_dt_(min|max|limit|init_floor) use_mamba_kernels
	mamba_(rms_norm|norm_before_gate|use_mlp) (vision|audio)_config`), "|") + `)$`)

// sizeNames are the members that have to be numbers, and not negative.
var sizeNames = strings.Fields(`hidden_size num_hidden_layers num_attention_heads num_key_value_heads head_dim
	intermediate_size vocab_size num_experts num_local_experts n_routed_experts num_experts_per_tok
	moe_intermediate_size first_k_dense_replace kv_lora_rank q_lora_rank`)

// largestSize is far above any width or count of a model, and keeps their products finite.
const largestSize = 1e15

// pythonNumber matches what Python writes for a number that JSON lacks, as in Mamba's time_step_limit.
var pythonNumber = regexp.MustCompile(`([\[,:]\s*)(-?Infinity|NaN)\b`)

// A document is a JSON file.
type document struct {
	path string
	text []byte
	root gjson.Result
}

func parseDocument(path string, data []byte) (document, error) {
	d := document{path: path, text: pythonNumber.ReplaceAll(data, []byte("${1}null"))}
	err := json.Unmarshal(d.text, new(json.RawMessage))
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		// The offset is just past the byte at fault.
		return d, d.errorAt(int(syntax.Offset)-1, err)
	}
	d.root = gjson.ParseBytes(d.text)
	if !d.root.IsObject() {
		return d, d.errorAt(0, fmt.Errorf("the file cannot be a JSON %s", typeOf(d.root)))
	}
	return d, nil
}

// checkSizes refuses a size that is no number.
func (d document) checkSizes(f *fields) error {
	for _, name := range sizeNames {
		if value := f.given[name]; value.Type != gjson.Number && value.Type != gjson.Null {
			return d.errorAt(value.Index, fmt.Errorf("%s cannot be a JSON %s", name, typeOf(value)))
		}
	}
	return nil
}

func (d document) errorAt(offset int, err error) error {
	line := 1 + bytes.Count(d.text[:min(max(offset, 0), len(d.text))], []byte("\n"))
	return fmt.Errorf("%s:%d: %w; give the model's config.json as it was published", d.path, line, err)
}

func typeOf(value gjson.Result) string {
	switch {
	case value.IsArray():
		return "array"
	case value.IsObject():
		return "object"
	case value.IsBool():
		return "bool"
	}
	return strings.ToLower(value.Type.String())
}
