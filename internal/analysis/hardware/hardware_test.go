package hardware

import (
	"math"
	"strings"
	"testing"

	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
)

func TestPeaks(t *testing.T) {
	for _, c := range []struct {
		h    scenario.Hardware
		want [2]float64
	}{
		{scenario.Hardware{GPU: "h100"}, [2]float64{989e12, 3350e9}},
		{scenario.Hardware{GPU: "H100 SXM"}, [2]float64{989e12, 3350e9}},
		{scenario.Hardware{GPU: "h100", Precision: scenario.FP8}, [2]float64{1979e12, 3350e9}},
		{scenario.Hardware{GPU: "a100", Precision: scenario.FP8}, [2]float64{312e12, 2039e9}},
		{scenario.Hardware{GPU: "GB300", Precision: scenario.FP4}, [2]float64{15000e12, 8000e9}},
		{scenario.Hardware{GPU: "H200 NVL", Precision: scenario.FP4}, [2]float64{835e12, 4800e9}},
		{scenario.Hardware{GPU: "b200", Precision: scenario.Int4}, [2]float64{2250e12, 8000e9}},
		{scenario.Hardware{GPU: "h100", PeakTFLOPS: 500}, [2]float64{500e12, 3350e9}},
		{scenario.Hardware{PeakBandwidth: 1e12}, [2]float64{0, 1e12}},
	} {
		c.h.Params = 7e9
		s := mustResolve(t, c.h)
		if got := [2]float64{s.PeakFLOPS, s.PeakBandwidth}; got != c.want {
			t.Errorf("%+v: got FLOPS and bandwidth %v, want %v", c.h, got, c.want)
		}
	}
}

func TestPlainNumbers(t *testing.T) {
	const noAttention = "attention is left out, though it dominates long contexts; " +
		"give --attention-size and --kv-bytes-per-token"
	for _, c := range []struct {
		h             scenario.Hardware
		total, active float64 // billions
		caveat        string
	}{
		{scenario.Hardware{}, 0, 0, ""},
		{scenario.Hardware{Params: 70e9}, 70, 70, noAttention},
		{scenario.Hardware{Params: 480e9, ActiveParams: 35e9, AttentionSize: 1, KVBytesPerToken: 1}, 480, 35, ""},
		{scenario.Hardware{ModelConfig: writeConfig(t, qwen3), Params: 480e9}, 480, 35, ""},
		{scenario.Hardware{ModelConfig: writeConfig(t, qwen3), ActiveParams: 30e9}, 480, 30, ""},
	} {
		s := mustResolve(t, c.h)
		total := math.Round(s.Params / 1e9)
		active := math.Round(s.ActiveParams() / 1e9)
		if total != c.total || active != c.active || s.Caveat != c.caveat {
			t.Errorf("%+v: got %vB, %vB active, %q; want %vB, %vB, %q",
				c.h, total, active, s.Caveat, c.total, c.active, c.caveat)
		}
	}
}

func TestResolveMistakes(t *testing.T) {
	for want, h := range map[string]scenario.Hardware{
		`--gpu: "h1000" is not one of a100, `:                             {GPU: "h1000", Params: 1e9},
		"MFU and MBU need the model too; give --model-config or --params": {GPU: "h100"},
		"--active-params needs --params that are at least as many":        {ActiveParams: 1e9},
	} {
		if _, err := resolve(h); exit.CodeOf(err) != exit.BadInput || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%+v: got %v, want bad input with %s", h, err, want)
		}
	}
}
