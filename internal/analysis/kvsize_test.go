package analysis_test

import (
	"slices"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// modelConfig returns the scenario's line for a model with four layers of 250 KV bytes a token.
func modelConfig(t *testing.T, more string) string {
	text := `{"hidden_size":125,"num_hidden_layers":4,"num_attention_heads":2,"num_key_value_heads":1,` +
		`"intermediate_size":100,"vocab_size":100,` + more + `}`
	return "model_config: " + testkit.Write(t, "config.json", text) + "\n"
}

func TestADiskProofAllowsForTheModel(t *testing.T) {
	const (
		disk    = "wave: true\nconcurrency: 2\nsessions: 2\ndevice: nvme0n1\nexpect_cache: disk\n"
		sliding = `"sliding_window":100,"sliding_window_pattern":4`
		linear  = `"full_attention_interval":4,"linear_num_value_heads":1,"linear_key_head_dim":8,` +
			`"linear_value_head_dim":8`
		novel = `"model_type":"novel"`
	)
	rough := codes(analysis.RoughKVSize)
	fromMemory := codes(analysis.ServedFromMemory)
	for _, c := range []struct {
		name, members string
		// share is what the device read of what four full layers hold.
		share             float64
		invalid, warnings []analysis.Code
	}{
		{"hybrid", linear, 0.25, nil, nil},
		{"hybrid, from memory", linear, 0.2, fromMemory, nil},
		{"windows, all loaded", sliding, 1, nil, nil},
		{"windows, only their ends", sliding, 0.33, nil, rough},
		{"windows, from memory", sliding, 0.25, fromMemory, nil},
		{"unknown, as guessed", novel, 1, nil, rough},
		{"unknown, less", novel, 0.1, nil, rough},
		{"unknown, nothing", novel, 0, fromMemory, nil},
	} {
		judgement{
			name:     c.name,
			scenario: disk + modelConfig(t, c.members),
			records:  reads(768, 768),
			events:   evidence(hits(0, 1536), c.share*1536e3),
			invalid:  c.invalid,
			warnings: c.warnings,
		}.check(t)
	}
}

func TestAnUnknownModelTouchesMFUAndMBU(t *testing.T) {
	b := testkit.NewRunBuilder(t, "wave: true\nconcurrency: 2\ngpu: h100\n"+modelConfig(t, `"model_type":"novel"`))
	b.Cell(metrics.Cell{}, testkit.Repeat(2, func(int) metrics.Record { return testkit.Success(0, 100*ms, 10*ms, 5) }))
	warnings := b.Results().Levels[0].Warnings
	if len(warnings) != 1 || !slices.Equal(warnings[0].Touches, []string{"mfu_estimate", "mbu_estimate"}) {
		t.Errorf("got %+v, want one warning that touches MFU and MBU", warnings)
	}
}
