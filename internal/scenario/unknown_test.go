package scenario

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"loadgen/internal/scenario/peers"
)

func TestAnUnknownFlagGetsAdviceOnlyIfSomeIsNear(t *testing.T) {
	const none = "see loadgen run --help"
	for flag, want := range map[string]string{
		"--concurency":      "the nearest is --concurrency",
		"--ulr":             "the nearest is --url",
		"--Input_Tokens":    "the nearest is --input-tokens",
		"--conc":            "the nearest is --concurrency",
		"--data-set":        "the nearest is --dataset",
		"--base_url":        "coming from vllm bench serve, use --url",
		"--base-ulr":        "coming from vllm bench serve, use --url",
		"--replay-speedup":  "coming from AIPerf, use --speed",
		"--over-saturation": "coming from GuideLLM, use --stop-saturated",
		"--streaming":       "coming from AIPerf, there is no equivalent: replies are always streamed, so drop it",
		"-u":                "coming from AIPerf, use --url",
		"-x":                "flags have long names and two dashes",
		"--frobnicate":      none,
		"--color":           none,
		"--before":          none,
		"-----":             none,
	} {
		wantMistake(t, flag, ExplainFlags([]string{flag}), "unknown flag "+flag+"; "+want)
	}
}

func TestAFlagWithTwoMeaningsGetsBoth(t *testing.T) {
	got := explainFlag("--profile")
	for _, want := range []string{"GuideLLM, use --concurrency", "vllm bench serve, use --before-level"} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

func TestAnotherToolsFlagAsAKey(t *testing.T) {
	inTempDir(t)
	const advice = `coming from AIPerf, use "speed"`
	for file, want := range map[string]string{
		"replay_speedup: 2":                       `s.yaml:1: unknown key "replay_speedup"; ` + advice,
		"targets: [{name: a, replay-speedup: 2}]": `s.yaml:1: unknown key "replay-speedup"; ` + advice,
		"classes: [{name: a, replay_speedup: 2}]": `s.yaml:1: unknown key "replay_speedup"; ` + advice,
		"matrix: {replay_speedup: [1, 2]}": `s.yaml:1: matrix: "replay_speedup" is no setting; ` + advice +
			". A variable for commands is var.NAME",
		"colour: red": `s.yaml:1: unknown key "colour"; the keys are the flags of loadgen run --help, with underscores`,
	} {
		_, err := read(t, file).Resolve()
		wantMistake(t, file, err, want)
	}
}

func TestTheTableOfPeersAdvisesOnlyRealFlags(t *testing.T) {
	isOurs := func(flag string) bool {
		_, known := lookUp(keyOf(flag))
		return known
	}
	table, err := os.ReadFile("peers/flags.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`(?:use: |--)([a-z][a-z-]*)`).FindAllSubmatch(table, -1) {
		// The table also names --format, which is a flag of loadgen report.
		if flag := string(match[1]); !isOurs(flag) && flag != "format" {
			t.Errorf("it advises --%s, which is no flag", flag)
		}
	}
	for _, name := range peers.Names() {
		if isOurs(name) {
			t.Errorf("--%s is a flag of ours, so its entry is never shown", name)
		}
	}
}
