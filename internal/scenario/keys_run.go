package scenario

import (
	"loadgen/internal/support/units"
)

func hardwareKeys(h *Hardware) []key {
	return []key{
		{
			name:   "model_config",
			arg:    "FILE",
			help:   "the model's Hugging Face config.json, for MFU, MBU and KV size",
			bind:   to(&h.ModelConfig, text),
			traits: path | setup,
		},
		{
			name:   "params",
			arg:    "N",
			help:   "the model's parameters, such as 70B",
			bind:   to(&h.Params, parseParams),
			traits: setup,
		},
		{
			name:   "active_params",
			arg:    "N",
			help:   "the parameters that one token uses (default all)",
			bind:   to(&h.ActiveParams, parseParams),
			traits: setup,
		},
		{
			name:   "attention_size",
			arg:    "N",
			help:   "layers × attention heads × head size",
			bind:   to(&h.AttentionSize, count(1)),
			traits: setup,
		},
		{
			name:   "kv_bytes_per_token",
			arg:    "SIZE",
			help:   "the KV cache of one token",
			bind:   to(&h.KVBytesPerToken, units.Bytes),
			traits: setup,
		},
		{
			name:   "precision",
			arg:    "bf16|fp16|fp8|fp4|int4",
			help:   "the weights' format (default the config's, or bf16)",
			bind:   to(&h.Precision, oneOf(BF16, FP16, FP8, FP4, Int4)),
			traits: setup,
		},
		{
			name:   "gpu",
			arg:    "NAME",
			help:   "a GPU preset, such as h100",
			bind:   to(&h.GPU, text),
			traits: setup,
		},
		{
			name:   "gpus",
			arg:    "N",
			help:   "the GPUs behind the target, over all its URLs",
			bind:   to(&h.GPUs, count(1)),
			traits: setup,
		},
		{
			name:   "gpu_hour_cost",
			arg:    "X",
			help:   "the price of one GPU for an hour, to give the cost of a million tokens; needs --gpus",
			bind:   to(&h.GPUHourCost, units.Price),
			traits: setup,
		},
		{
			name:   "peak_tflops",
			arg:    "X",
			help:   "one GPU's dense peak, in place of a preset",
			bind:   to(&h.PeakTFLOPS, number(1e-6, 1e9)),
			traits: setup,
		},
		{
			name:   "peak_bandwidth",
			arg:    "SIZE",
			help:   "one GPU's memory bandwidth, such as 3.35TB/s",
			bind:   to(&h.PeakBandwidth, units.Bytes),
			traits: setup,
		},
	}
}

func runKeys(r *RunSettings) []key {
	return []key{
		{
			name:   "name",
			arg:    "NAME",
			help:   "what trend groups runs by (default the scenario file's name)",
			bind:   to(&r.Name, text),
			traits: incidental,
		},
		{
			name:    "label",
			arg:     "K=V",
			help:    "a label to keep with the run, such as the server's commit; repeatable",
			bind:    into(&r.Labels, parseLabel),
			traits:  repeated | additive | incidental | descriptive,
			conceal: concealLabel,
			joiner:  "=",
		},
		{
			name:   "seed",
			arg:    "N",
			def:    "0",
			help:   "fixes lengths and arrivals; the text is new in every run",
			bind:   to(&r.Seed, parseSeed),
			traits: setup,
		},
		{
			name:   "rounds",
			arg:    "N",
			def:    "1",
			help:   "times to run every target from its start hook and populate",
			bind:   to(&r.Rounds, countUpTo(1, maxRepeats)),
			traits: setup,
		},
		{
			name:   matrixKey,
			arg:    "KEY=V1,V2",
			help:   "measure every combination; KEY is a target's setting, or var.NAME for commands; repeatable",
			bind:   matrixBinding,
			traits: repeated | setup | comparedElsewhere,
		},
		{
			name:   "gate",
			arg:    "EXPR",
			help:   "fail the run unless this holds, such as 'ttft.p95<=400ms' or 'ttft.p50<=-25%'; repeatable",
			bind:   each(&r.Gates, units.SplitList, literal),
			traits: repeated | setup | comparedElsewhere,
		},
		{
			name:   "baseline",
			arg:    "TARGET|DIR",
			help:   "what changes are measured from (default the first target)",
			bind:   to(&r.Baseline, text),
			traits: setup | comparedElsewhere,
		},
		{
			name: "control",
			help: "time each target on work that touches no cache, so that drift cannot pass for storage " +
				"(default on if targets are compared under --expect-cache external or disk)",
			bind:   to(&r.Control, optional(boolean)),
			traits: setup | comparedElsewhere,
		},
		{
			name:    "before_run",
			arg:     "CMD",
			help:    "shell command before anything else",
			bind:    to(&r.BeforeRun, literal),
			traits:  setup,
			conceal: concealInCommand,
		},
		{
			name:    "after_run",
			arg:     "CMD",
			help:    "shell command at the end; runs even after a failure",
			bind:    to(&r.AfterRun, literal),
			traits:  setup,
			conceal: concealInCommand,
		},
		{
			name:   "keep_replies",
			def:    "false",
			help:   "save the generated text in requests.jsonl",
			bind:   to(&r.KeepReplies, boolean),
			traits: setup,
		},
		{
			name:   "out",
			arg:    "DIR",
			help:   "the run directory (default a new one under runs/)",
			bind:   to(&r.Out, text),
			traits: unsaved,
		},
		{
			name:   "verbose",
			def:    "false",
			help:   "print every table, not just the main one and the answer",
			bind:   to(&r.Verbose, boolean),
			traits: unsaved,
		},
		{
			name:   "dry_run",
			def:    "false",
			help:   "show the plan and every command, and send no load",
			bind:   to(&r.DryRun, boolean),
			traits: unsaved,
		},
		{
			name:   "resume",
			arg:    "DIR",
			help:   "continue an interrupted run",
			bind:   to(&r.Resume, text),
			traits: unsaved,
		},
		{
			name:   "shard",
			arg:    "i/N",
			help:   "take share i of N; N alone detects i in an Indexed Job; off ignores srun",
			bind:   to(&r.Shard, text),
			traits: unsaved,
		},
		{
			name:   "shard_timeout",
			arg:    "D",
			def:    "15s",
			help:   "how long a shard may be silent; at the start, twice that or --wait",
			bind:   to(&r.ShardTimeout, positiveDuration),
			traits: incidental,
		},
	}
}
