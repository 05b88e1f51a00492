package hardware

import (
	"math"
	"testing"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
)

func TestRequestWork(t *testing.T) {
	for _, c := range []struct {
		prompt, cached, output int
		want                   Work
	}{
		{4, 0, 1, Work{Requests: 1, Prefilled: 4, PrefillPairs: 1 + 2 + 3 + 4}},
		{4, 2, 3, Work{Requests: 1, Prefilled: 2, PrefillPairs: 3 + 4, Decoded: 2, DecodePairs: 5 + 6}},
		{4, 4, 2, Work{Requests: 1, Decoded: 1, DecodePairs: 5}},
		{4, 9, 0, Work{Requests: 1}},
	} {
		if got := RequestWork(c.prompt, c.cached, c.output); got != c.want {
			t.Errorf("RequestWork(%d, %d, %d) = %+v, want %+v", c.prompt, c.cached, c.output, got, c.want)
		}
	}
}

func TestAddScalesEachStage(t *testing.T) {
	got := Work{Requests: 1}
	got.Add(RequestWork(4, 0, 3), 0.5, 1)
	if want := (Work{Requests: 1.5, Prefilled: 2, PrefillPairs: 5, Decoded: 2, DecodePairs: 11}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestMFUOf600TFLOPS(t *testing.T) {
	// 2 × 30B × 160,000 tokens over 2 s on 8 GPUs.
	s := mustResolve(t, scenario.Hardware{Params: 30e9, GPUs: 8, PeakTFLOPS: 1979})
	u := Estimate(s, RequestWork(160_000, 0, 1), 2, 1)
	if u.TFLOPS != 600 || units.Percent(*u.MFU) != "30.3%" || u.MBU != nil {
		t.Errorf("got %v TFLOPS, MFU %v and MBU %v; want 600, 30.3%% and none", u.TFLOPS, *u.MFU, u.MBU)
	}
}

func TestEstimate(t *testing.T) {
	dense := rundir.Model{
		Params:          1200,
		HeadParams:      100,
		LookupParams:    100,
		AttentionSize:   10,
		KVBytesPerToken: 8,
		BytesPerParam:   2,
	}
	sparse := rundir.Model{Params: 1000, ExpertParams: 800, ActiveExpertShare: 0.25, BytesPerParam: 1}
	for _, c := range []struct {
		name                string
		model               rundir.Model
		work                Work
		batch, flops, bytes float64
	}{
		{"prefill", dense, RequestWork(4, 0, 1), 1, 2*1000*4 + 2*100 + 4*10*10, 0},
		{"cached tokens cost no prefill", dense, RequestWork(4, 3, 1), 1, 2*1000*1 + 2*100 + 4*10*4, 0},
		{"decoding alone", dense, RequestWork(4, 4, 3), 0, 2*1000*2 + 2*100*3 + 4*10*11, 2*2200 + 11*8},
		{"a batch shares the weights", dense, RequestWork(4, 4, 3), 2, 2*1000*2 + 2*100*3 + 4*10*11, 2200 + 11*8},
		{"one token reads its own experts", sparse, Work{Decoded: 1}, 1, 2 * 400, 400},
		{"two tokens read more experts", sparse, Work{Decoded: 2}, 2, 2 * 400 * 2, 200 + 800*(1-0.75*0.75)},
	} {
		u := Estimate(rundir.System{Model: c.model, PeakFLOPS: 1, PeakBandwidth: 1}, c.work, 1, c.batch)
		if *u.MFU != c.flops || *u.MBU != c.bytes {
			t.Errorf("%s: got %v FLOPs and %v bytes, want %v and %v", c.name, *u.MFU, *u.MBU, c.flops, c.bytes)
		}
	}
}

func TestAttentionDominatesLongContexts(t *testing.T) {
	s := mustResolve(t, scenario.Hardware{ModelConfig: writeConfig(t, qwen3)})
	work := RequestWork(128<<10, 0, 1)
	with := Estimate(s, work, 1, 1).TFLOPS
	s.AttentionSize = 0
	if got := math.Round(100 * (1 - Estimate(s, work, 1, 1).TFLOPS/with)); got != 75 {
		t.Errorf("attention is %v%% of a 128k prefill, want 75%%", got)
	}
}

func TestNoEstimateWithoutModelTimeOrWork(t *testing.T) {
	s := rundir.System{Model: rundir.Model{Params: 1}}
	work := RequestWork(1, 0, 1)
	for name, got := range map[string]*Utilization{
		"model": Estimate(rundir.System{}, work, 1, 1),
		"time":  Estimate(s, work, 0, 1),
		"work":  Estimate(s, Work{}, 1, 1),
	} {
		if got != nil {
			t.Errorf("with no %s: got %+v, want nil", name, got)
		}
	}
}

func TestWindowsAndStates(t *testing.T) {
	// Of tokens 3 to 5 and then 6 and 7, full attention sees 12 and 13 pairs.
	for _, c := range []struct {
		isChunked       bool
		prefill, decode float64
	}{{false, 3 + 4 + 4, 4 + 4}, {true, 3 + 4 + 1, 2 + 3}} {
		window := rundir.AttentionWindow{Tokens: 4, IsChunked: c.isChunked, AttentionSize: 3, KVBytesPerToken: 30}
		model := rundir.Model{Params: 1, AttentionSize: 4, KVBytesPerToken: 40, Window: window, StateBytes: 7}
		var work Work
		work.Add(RequestWorkIn(window, 5, 2, 3), 1, 1)
		u := Estimate(rundir.System{Model: model, PeakFLOPS: 1, PeakBandwidth: 1}, work, 1, 1)
		flops := 2*5 + 4*(12+13) + 4*3*(c.prefill+c.decode)
		bytes := 10*13 + 30*c.decode + 2*7
		if *u.MFU != flops || *u.MBU != bytes {
			t.Errorf("%+v: got %v FLOPs and %v bytes, want %v and %v", window, *u.MFU, *u.MBU, flops, bytes)
		}
	}
}
