package hardware

import (
	"math"
	"os"
	"strings"
	"testing"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
)

// Llama 2 7B has these parameters in its attention, in its MLPs and in its head.
const (
	inAttention = 32 * 4 * 4096 * 4096
	inMLPs      = 32 * 3 * 4096 * 11008
	inHead      = 32000 * 4096
)

// weightBytes leaves out an embedding that is only looked up.
func weightBytes(s rundir.System) float64 {
	return (s.Params-s.LookupParams-s.ExpertParams)*s.BytesPerParam + s.ExpertParams*s.BytesPerExpertParam
}

func TestQuantizedWeights(t *testing.T) {
	const (
		int4Groups = `"config_groups":{"g":{"targets":["Linear"],` +
			`"weights":{"num_bits":4,"type":"int","group_size":32}}}`
		fp8Group = `"weights":{"num_bits":8,"type":"float"},"input_activations":{"num_bits":8,"type":"float"}`
		awq      = 4 + 20.0/128
	)
	for _, c := range []struct {
		quantization string
		precision    scenario.Precision
		// bits are those of a weight in attention, in an MLP and in the head.
		bits   [3]float64
		tflops float64
		doubt  string
	}{
		{``, "", [3]float64{16, 16, 16}, 2250, ""},
		{`"quant_method":"awq","bits":4`, "", [3]float64{awq, awq, 16}, 2250, ""},
		{`"quant_method":"gptq","bits":8,"group_size":-1,"lm_head":true`, "", [3]float64{8, 8, 8}, 2250, ""},
		{`"quant_method":"bitsandbytes","load_in_4bit":true`, "", [3]float64{4.5, 4.5, 16}, 2250, ""},
		{`"load_in_8bit":true`, "", [3]float64{8, 8, 16}, 2250, "8-bit integers"},
		{`"quant_method":"fp8"`, "", [3]float64{8, 8, 16}, 4500, ""},
		{`"quant_method":"fp8","modules_to_not_convert":["gate","mlp"]`, "", [3]float64{8, 16, 16}, 2250, ""},
		{int4Groups + `,"ignore":["lm_head","re:.*self_attn.*"]`, "", [3]float64{16, 4.5, 16}, 2250, ""},
		{`"config_groups":{"g":{"targets":["re:.*mlp.*"],` + fp8Group + `}}`, "", [3]float64{16, 8, 16}, 4500, ""},
		{`"quant_algo":"NVFP4","ignore":["model.layers.*.self_attn"]`, "", [3]float64{16, 4.5, 16}, 9000, ""},
		{`"quant_algo":"NVFP4","ignore":["vision.layers.0*","mtp*"]`, "", [3]float64{4.5, 4.5, 16}, 9000, ""},
		{`"quant_method":"fp8"`, scenario.BF16, [3]float64{16, 16, 16}, 2250, ""},
		{`"quant_method":"novel"`, scenario.FP8, [3]float64{8, 8, 8}, 4500, ""},
		{``, scenario.FP4, [3]float64{4.5, 4.5, 16}, 9000, ""},
		{`"quant_method":"novel","bits":2`, "", [3]float64{2, 2, 16}, 2250, `"novel"; set --precision`},
		{int4Groups + `,"ignore":["re:(?!x)"]`, "", [3]float64{4.5, 4.5, 16}, 2250, `rule for "re:(?!x)"`},
		{int4Groups + `,"ignore":["model.layers.3.ffn"]`, "", [3]float64{4.5, 4.5, 16}, 2250, `"layers.3.ffn"`},
	} {
		path := writeConfig(t, `"text_config":{`+llama2+`},"quantization_config":{`+c.quantization+`}`)
		s := mustResolve(t, scenario.Hardware{ModelConfig: path, Precision: c.precision, GPU: "b200"})
		bytes := (inAttention*c.bits[0] + inMLPs*c.bits[1] + inHead*c.bits[2]) / 8
		isMarkedRightly := strings.Contains(s.Doubt, c.doubt) && (s.Doubt == "") == (c.doubt == "") && s.KVDoubt == ""
		if math.Abs(weightBytes(s)-bytes) > 1 || s.PeakFLOPS != c.tflops*1e12 || !isMarkedRightly {
			t.Errorf("%s at %q: got %.0f bytes, %g FLOPS and %q; want %.0f, %g T and %q",
				c.quantization, c.precision, weightBytes(s), s.PeakFLOPS, s.Doubt, bytes, c.tflops, c.doubt)
		}
	}
}

func TestOnlyTheExpertsAreInMXFP4(t *testing.T) {
	h := scenario.Hardware{ModelConfig: writeConfig(t, gptOSS+`,"quantization_config":{"quant_method":"mxfp4"}`)}
	s := mustResolve(t, h)
	if s.BytesPerParam != 2 || s.BytesPerExpertParam != 4.25/8 {
		t.Errorf("got %v bytes, and %v in experts; want 2 and 4.25 bits", s.BytesPerParam, s.BytesPerExpertParam)
	}
	h.Params = s.Params
	if got := mustResolve(t, h).BytesPerParam; math.Abs(got-0.55) > 0.01 {
		t.Errorf("with --params, got %v bytes, want their mean of 0.55", got)
	}
}

func TestModelOptsOwnFile(t *testing.T) {
	path := writeConfig(t, nemotronNano)
	for text, want := range map[string][2]float64{ // bits in an expert's weight, and KV bytes
		`"quant_algo":"NVFP4","kv_cache_quant_algo":"FP8"`:                                       {4.5, 3072},
		`"quant_algo":"FP8","exclude_modules":["backbone.layers.*.mixer.experts"]`:               {16, 6144},
		`"quant_algo":"MIXED_PRECISION","quantized_layers":{"experts.7":{"quant_algo":"NVFP4"}}`: {4.5, 6144},
	} {
		if err := os.WriteFile(besideConfig(path), []byte(`{"quantization":{`+text+`}}`), 0o600); err != nil {
			t.Fatal(err)
		}
		s := mustResolve(t, scenario.Hardware{ModelConfig: path})
		if got := [2]float64{8 * s.BytesPerExpertParam, s.KVBytesPerToken}; got != want || s.Doubt != "" {
			t.Errorf("%s: got %v with doubt %q, want %v and none", text, got, s.Doubt, want)
		}
	}
}

func TestFloat32(t *testing.T) {
	h := scenario.Hardware{ModelConfig: writeConfig(t, llama2+`,"torch_dtype":"float32"`)}
	for precision, bytes := range map[scenario.Precision]float64{"": 4, scenario.FP16: 2} {
		h.Precision = precision
		if s := mustResolve(t, h); s.BytesPerParam != bytes || s.KVBytesPerToken != 262144*bytes {
			t.Errorf("at %q: got %v bytes a weight and %v a token", precision, s.BytesPerParam, s.KVBytesPerToken)
		}
	}
}
