package run

import (
	"io"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/scenario"
	"loadgen/internal/support/console"
	"loadgen/internal/testkit"
)

// ignoredIn returns what each warning of an ignored setting names.
func ignoredIn(notes []analysis.Note) string {
	var names []string
	for _, note := range notes {
		if note.Code == analysis.IgnoredSetting {
			name, _, _ := strings.Cut(note.Message, " has no effect")
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

func ignoredAtSetup(t *testing.T, in *scenario.Input) string {
	t.Helper()
	setup, err := newSetup(in, console.New(io.Discard), newFake(t).world())
	testkit.Must(t, err)
	return ignoredIn(setup.warnings.unsaved)
}

func TestAFlagActsOrIsNamed(t *testing.T) {
	const (
		dataset = "--dataset builtin:prompts.jsonl "
		config  = "--model-config builtin:qwen3-coder-480b.json "
		search  = "--search rate --slo ttft=1s "
	)
	for flags, want := range map[string]string{
		"--wave --warmup 4":                       "--warmup",
		"--stages 0-5@9s --warmup 4":              "--warmup",
		"--stages 5@9s --warmup 4 --seed 2":       "",
		"--wave --warmup 0":                       "",
		"--wave=false --warmup 4":                 "",
		"--trace builtin:trace.jsonl --warmup 1s": "",

		"--populate always --populate-concurrency 4 --settle 1s": "--populate, --populate-concurrency, --settle",
		"--populate never --settle 0s --populate-concurrency 1":  "",
		"--settle 2000ms --attainment 0.95 --hook-timeout 600s":  "",
		"--sessions 2 --populate never --settle 1s":              "--settle",
		"--sessions 2 --populate-concurrency 2 --settle 1s":      "",
		"--prefix-tokens 10 --prefix-groups 2 --settle 1s":       "",
		"--sessions 2 --access zipf --zipf 2 --hit-ratio 0":      "--access, --zipf",
		"--sessions 1 --access uniform":                          "--access",
		"--sessions 2 --url a --url b --read-shift 2":            "--read-shift",
		"--sessions 2 --url a --url b --read-shift 1":            "",

		"--prompt hi --turns 2 --turn-tokens 9":                      "--turn-tokens",
		"--turns 2 --turn-tokens 9 --think-time 1s --cache-chunk 16": "",
		"--cache-chunk 16":                      "--cache-chunk",
		dataset + "--cache-chunk 16":            "--cache-chunk",
		dataset + "--cache-chunk 16 --verbatim": "",
		"--seed 3":                              "--seed",
		"--seed 3 --rate 1":                     "",
		"--seed 3 --output-tokens uniform(1,9)": "",

		"--concurrency 2 --concurrency 1":                       "an earlier --concurrency",
		"--before-level a --before-level b":                     "an earlier --before-level",
		"--dataset other.jsonl " + dataset:                      "an earlier --dataset",
		"--timeout 60s --timeout 1m --slo ttft=1s --slo e2e=2s": "",

		"--attainment 90%": "--attainment",
		"--slo ttft=1s,tpot=1s,tbt.p95=1s --output-tokens 1": "--slo tpot, --slo tbt.p95",
		"--slo tpot=1s --output-tokens 1,2 --attainment 90%": "",

		"--rate 1 --burstiness 0.5":                 "--burstiness",
		"--rate 1 --burstiness 0.5 --arrival gamma": "",
		"--sessions 2 --zipf 1":                     "--zipf",
		"--sessions 2 --zipf 1 --access zipf":       "",

		"--rate 1 --stop-saturated":                            "--stop-saturated",
		"--rate 2,1 --stop-saturated":                          "--stop-saturated",
		"--rate 1,2 --stop-saturated":                          "",
		search + "--rate 1-9 --stop-saturated --gpus 8":        "--stop-saturated",
		search + "--rate 1,3,9":                                "--rate between its ends",
		"--rate 9 --requests 5 --warmup 2 --max-concurrency 7": "--max-concurrency",
		"--rate 9 --requests 5 --warmup 2 --max-concurrency 6": "",
		"--rate 1 --timeout 10s --max-concurrency 100":         "--max-concurrency",
		"--rate 1 --max-concurrency 100":                       "",

		"--insecure --ca-cert ca.pem":                                        "--ca-cert, --insecure",
		"--insecure --ca-cert ca.pem --url https://a":                        "--ca-cert",
		"--insecure --metrics-url https://a":                                 "",
		"--idle-timeout 20m":                                                 "--idle-timeout",
		"--idle-timeout 0 --timeout 1s":                                      "",
		"--header X-Request-Id:1 --header A:1 --header B:1 --header-env A=V": "--header A, --header X-Request-Id",
		"--api-key-env V --header Authorization:x":                           "--api-key-env",

		`--temperature 0 --extra-body {"temperature":1}`:          "--temperature",
		`--temperature 0 --extra-body {"temperature":0.0}`:        "",
		`--ignore-eos=false --extra-body {"ignore_eos":true}`:     "--ignore-eos",
		`--usage continuous --extra-body {"stream_options":null}`: "--usage",
		`--extra-body {"ignore_eos":null,"top_p":null,"top_k":1}`: "--extra-body top_p",

		"--hook-timeout 1s":                        "--hook-timeout",
		"--hook-timeout 1s --reset vllm":           "",
		"--hook-timeout 1s --after-run true":       "",
		"--scrape-interval 5s --metrics-url off":   "--scrape-interval",
		"--shard-timeout 1m":                       "--shard-timeout",
		"--shard-timeout 1m --shard 0/2 --dry-run": "",
		"--baseline default":                       "--baseline",

		"--params 8B --active-params 1B --precision fp8 --gpus 8": "--params, --active-params, --precision",
		"--gpu-hour-cost 2":                                           "--gpu-hour-cost",
		"--gpu-hour-cost $2.50 --gpus 1":                              "",
		"--params 8B --precision fp8 --gpus 8 --gpu h100":             "",
		"--params 8B --gpu h100 --peak-tflops 1 --peak-bandwidth 1GB": "--gpu",
		"--kv-bytes-per-token 100":                                    "--kv-bytes-per-token",
		config:                                                        "--model-config",
		config + "--sessions 2 --precision bf16":                      "",
	} {
		if got := ignoredAtSetup(t, testkit.Input(t, "", strings.Fields(flags)...)); got != want {
			t.Errorf("%s: warned of %q, want %q", flags, got, want)
		}
	}
}

func TestAKeyIsIgnoredOnlyIfNoTargetUsesIt(t *testing.T) {
	const two = "\ntargets: [{name: a, wave: true}, {name: b}]"
	for yaml, want := range map[string]string{
		"warmup: 4" + two:             "",
		"warmup: 4\nwave: true" + two: "--warmup",
		"targets:\n- {name: a, wave: true, warmup: 4}\n- {name: b, warmup: 4}":     "target a: --warmup",
		"concurrency: 3\ntargets: [{name: a, rate: 1}, {name: b, concurrency: 2}]": "--concurrency",

		"var: {x: 1}": "--var x",
		"var: {x: 1}\nserve: build/bin/llama-server --parallel 4":                  "--var x",
		"var: {x: 1, xy: 2}\nserve: A=1 vllm ${LOADGEN_VAR_XY} 2>&1 | tee log":     "--var x",
		"var: {x: 1}\nbefore_level: sleep 1 && ./reset.sh":                         "",
		"var: {x: 1}\ntargets: [{name: a}, {name: b, serve: vllm $LOADGEN_VAR_X}]": "",
	} {
		if got := ignoredAtSetup(t, testkit.Input(t, yaml)); got != want {
			t.Errorf("%q: warned of %q, want %q", yaml, got, want)
		}
	}
}

func TestTheBuiltInScenariosIgnoreNothing(t *testing.T) {
	for _, name := range scenario.BuiltIns() {
		if got := ignoredAtSetup(t, scenario.Read(name, scenario.NewFlags())); got != "" {
			t.Errorf("%s ignores %s", name, got)
		}
	}
}

func TestAnIgnoredSettingIsSavedOnce(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		// That the last two have no effect shows only once the server has been reached.
		const flags = "--trace builtin:trace.jsonl --attainment 90% --overlong skip --scrape-interval 5s --rounds 2"
		run := f.measured(f.dir, flags)
		if got, want := ignoredIn(run.Warnings), "--attainment, --overlong, --scrape-interval"; got != want {
			t.Errorf("the run has warnings of %q, want %q", got, want)
		}
		if got := ignoredAtSetup(t, testkit.Input(t, "", "--resume", f.dir)); got != "" {
			t.Errorf("resuming warns of %q", got)
		}
	})
}
