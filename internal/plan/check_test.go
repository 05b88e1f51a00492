package plan_test

import (
	"strings"
	"testing"

	"loadgen/internal/plan"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/lengths"
)

func TestSettingsThatDoNotGoTogether(t *testing.T) {
	for args, want := range map[string]string{
		"--concurrency 1 --rate 1": "--concurrency and --rate cannot be combined; drop one, " +
			"or limit the requests in flight at that rate with --max-concurrency",
		"--wave --requests 4":            "--wave and --requests cannot be combined; drop one",
		"--prompt hi --input-tokens 4":   "--input-tokens and --prompt cannot be combined; drop one",
		"--sessions 4 --dataset d":       "--dataset and --sessions cannot be combined; drop one",
		"--stages 5@1s --duration 1s":    "--stages and --duration cannot be combined; drop one",
		"--stages 5@1s --requests 9":     "--stages and --requests cannot be combined; drop one",
		"--stages 5@1s --rate 9":         "--rate and --stages cannot be combined; drop one",
		"--stages 5@1s --stop-saturated": "--stop-saturated needs --rate",
		"--max-concurrency 4": "--max-concurrency needs --rate or --stages or --trace; " +
			"to keep that many requests in flight, as vllm bench serve does, use --concurrency",
		"--stages 5@1s --gate recovery<1s": `--gate "recovery<1s" needs a spike with a stage after it, ` +
			"as in --stages 5@30s,60@10s,5@1m",
		"--arrival constant":                                "--arrival needs --rate or --stages",
		"--speed 2":                                         "--speed needs --trace",
		"--think-time 1s":                                   "--think-time needs --turns",
		"--sessions 4 --read-shift 1":                       "--read-shift needs a second --url",
		"--session-bytes 1GB":                               "--session-bytes needs --kv-bytes-per-token or --model-config",
		"--search rate":                                     "--search needs an --slo to search against",
		"--search rate --slo e2e=1s --concurrency 4":        "--search rate takes its range from --rate, not --concurrency",
		"--search rate --slo e2e=1s --rounds 2":             "--search cannot be combined with --rounds; use --repeats",
		"--search rate --slo e2e=1s --input-tokens 1,2":     "--search takes one input and one output length, not a list",
		"--expect-cache disk":                               "--expect-cache disk needs --device",
		"--url h/v1/completions --api chat":                 "--url names another route than --api; drop the route from the URL",
		"--wave --sessions 4":                               "a wave of 8 would read some of the 4 sessions twice; raise --sessions",
		"--prefix-tokens 1k":                                "--prefix-tokens must be below --input-tokens, which counts the whole prompt",
		"--concurrency 1-600:1 --input-tokens 1,2":          "the lists of lengths and loads make more than the limit of 1000 levels",
		"--gate ttft.p50<=-5%":                              `--gate "ttft.p50<=-5%" tests a change, which needs a second target or --baseline DIR`,
		"--gate ttft.p50{concurrency=3}<1s":                 `--gate "ttft.p50{concurrency=3}<1s" selects no level of this run; check its target and load`,
		"--gate ttft.p50{target=other,input_tokens=1k}<=1s": `--gate "ttft.p50{target=other,input_tokens=1k}<=1s" selects no level of this run; check its target and load`,
	} {
		_, err := planOf(t, "", args)
		if exit.CodeOf(err) != exit.BadInput || err.Error() != want {
			t.Errorf("%s:\n got %v\nwant %s", args, err, want)
		}
	}
}

func TestWhatASearchOfSessionsRefuses(t *testing.T) {
	const search = "--search sessions --slo ttft=1s "
	for args, want := range map[string]string{
		"--sessions 4-64":   "a range of --sessions needs --search sessions",
		"--sessions 4,8":    "write --matrix sessions=8,16,32",
		"--sessions -4":     "--sessions",
		"--search sessions": "needs an --slo to search against, or --expect-cache hit",
		"--search concurrency --slo e2e=1s --wave":  "--wave and --search cannot be combined",
		search + "--sessions 64-4":                  "runs backwards",
		search + "--sessions 0-4":                   "is out of range",
		search + "--sessions 0":                     "needs at least one session",
		search + "--concurrency 1-4":                "holds the load at one value; give --concurrency one",
		search + "--rate 1,2":                       "holds the load at one value; give --rate one",
		search + "--access zipf":                    "takes --access order",
		search + "--hit-ratio 0":                    "a --hit-ratio above 0",
		search + "--duration 1s":                    "which --duration could cut short",
		search + "--populate never":                 "drop --populate never",
		search + "--expect-cache miss":              "drop --expect-cache miss",
		search + "--session-set s":                  "drop --session-set",
		search + "--prompt hi":                      "drop --prompt",
		search + "--prefix-tokens 9":                "drop --prefix-tokens",
		search + "--rounds 2":                       "cannot be combined with --rounds",
		search + "--input-tokens 1k,2k":             "one input and one output length",
		search + "--wave --concurrency 4":           "a wave of 4 would read some of the 1 sessions twice",
		search + "--gate e2e.p50{concurrency=2}<1s": "selects no level",
	} {
		_, err := planOf(t, "", args)
		if exit.CodeOf(err) != exit.BadInput || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", args, err, want)
		}
	}
}

func TestSettingsThatDo(t *testing.T) {
	for args, levels := range map[string]int{
		"--gate ttft.p50<=-5% --baseline runs/old":                           4,
		"--gate ttft.p50{concurrency=8,input_tokens=1k}<1s":                  4,
		"--search concurrency --slo e2e=1s --gate e2e.p50{concurrency=7}<1s": 1,
		"--wave=no --rate 1,2 --speed 1":                                     2,
		"--concurrency 1-500:1 --output-tokens 1,2":                          1000,
	} {
		if got := len(mustPlan(t, "", args).Targets[0].Points); got != levels {
			t.Errorf("%s: got %d levels, want %d", args, got, levels)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, seed := range []string{
		"", "concurrency: 1-16\n", "targets:\n- &a {name: a}\n- {<<: [*a], name: b}\n", "extra_body: {1: [2]}\n---\n",
		"header: {a: b}\ndataset: []", "rate: 1-8\ninput_tokens: 1,2", "search: rate\nslo: e2e=1s",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		s, err := scenario.Parse("f", []byte(file), scenario.NewFlags()).Resolve(plan.Check)
		if err != nil {
			return
		}
		for _, target := range s.Targets {
			if n := len(plan.Levels(target, lengths.Names(target.Input))); n < 1 || n > scenario.MaxLevels {
				t.Errorf("%q: got %d levels and no mistake, want 1 to %d", file, n, scenario.MaxLevels)
			}
		}
	})
}
