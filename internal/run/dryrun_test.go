package run

import (
	"strings"
	"testing"

	"loadgen/internal/scenario"
	"loadgen/internal/testkit"
)

func dryRunOf(t *testing.T, flags string) string {
	t.Helper()
	setup, err := newFake(t).setUp(flags + " --dry-run")
	testkit.Must(t, err)
	text, err := setup.Describe(t.Context())
	testkit.Must(t, err)
	return text
}

// A change is a key's two values, and the other flags with which it acts.
type change struct{ with, from, to string }

const (
	withTrace    = "--trace builtin:trace.jsonl"
	withSessions = "--sessions 4"
)

// changes has every key of the workload, and the others that shape the load.
var changes = map[scenario.Key]change{
	"url":                   {"", "a", "b"},
	"model":                 {"--serve true", "a", "b"},
	"api":                   {"--serve true", "chat", "completions"},
	"header":                {"", "A:1", "B:1"},
	"header_env":            {"", "A=V", "B=V"},
	"session_header":        {"", "off", "X-Session-ID"},
	"extra_body":            {"", `{"top_k":1}`, `{"top_k":2}`},
	"priority":              {"", "1", "2"},
	"temperature":           {"", "0", "1"},
	"ignore_eos":            {"", "true", "false"},
	"usage":                 {"", "final", "continuous"},
	"max_completion_tokens": {"", "true", "false"},
	"context_limit":         {"", "8k", "9k"},
	"timeout":               {"", "0", "5m"},
	"idle_timeout":          {"", "1s", "2s"},

	"concurrency":     {"--search concurrency --slo ttft=1s", "1-8", "1-16"},
	"wave":            {"", "true", "false"},
	"rate":            {"", "1", "2"},
	"stages":          {"", "1@9s,5@1s", "1@9s,5-6@1s"},
	"arrival":         {"--rate 1", "poisson", "constant"},
	"burstiness":      {"--rate 1 --arrival gamma", "2", "3"},
	"max_concurrency": {withTrace, "2", "3"},
	"stop_saturated":  {"--rate 1,2", "true", "false"},
	"search":          {"--slo ttft=1s", "rate", "concurrency"},
	"requests":        {"", "30", "31"},
	"duration":        {"", "1s", "2s"},
	"warmup":          {"--rate 1", "1s", "2s"},
	"repeats":         {"", "2", "3"},

	"input_tokens":  {"", "100", "101"},
	"output_tokens": {"--prompt hi", "7", "8"},
	"prompt":        {"", "a", "b"},
	"text":          {"", "words", "prompts.txt"},
	"prefix_tokens": {"", "10", "11"},
	"prefix_groups": {"--prefix-tokens 10 --populate never", "2", "3"},
	"trace":         {"", "builtin:trace.jsonl", "trace.csv"},
	"speed":         {withTrace, "2", "3"},
	"max_think":     {"--trace agents.json", "0s", "1s"},
	"trace_window":  {withTrace, "0s-5s", "0s-10s"},
	"trace_unit":    {"--trace trace.csv", "s", "ms"},
	"overlong":      {"--trace trace.csv --context-limit 100", "skip", "clip"},
	"dataset":       {"", "builtin:prompts.jsonl", "prompts.txt"},
	"verbatim":      {"--dataset prompts.txt", "true", "false"},
	"turns":         {"--requests 30", "2", "3"},
	"turn_tokens":   {"--turns 2", "7", "8"},
	"think_time":    {"--turns 2", "1s", "2s"},

	"sessions":             {"--requests 9 --populate never", "2", "3"},
	"session_bytes":        {"--kv-bytes-per-token 1000", "10MB", "20MB"},
	"session_set":          {withSessions, "a", "b"},
	"populate":             {withSessions, "auto", "always"},
	"populate_concurrency": {withSessions, "2", "3"},
	"settle":               {withSessions, "1s", "3s"},
	"access":               {withSessions, "uniform", "zipf"},
	"zipf":                 {withSessions + " --access zipf", "2", "3"},
	"hit_ratio":            {withSessions, "99.95%", "100%"},
	"read_shift":           {withSessions + " --url a,b,c", "1", "2"},

	"slo":          {"", "ttft=1s", "ttft=2s"},
	"expect_cache": {"", "hit", "miss"},
	"seed":         {"--rate 1", "1", "2"},
	"rounds":       {"", "2", "3"},
}

func TestTheDryRunShowsAllThatShapesTheLoad(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "trace.csv", otherTrace)
	put(t, "prompts.txt", "Name a fruit\n")
	put(t, "agents.json", wekaTask("a", 3, 2))
	for _, key := range scenario.Keys() {
		c, isListed := changes[key]
		if !isListed {
			if key.IsWorkload() {
				t.Errorf("%s is part of the workload; show it in the dry run, and add it to changes", key)
			}
			continue
		}
		flags := c.with + " " + key.Flag() + "="
		if text := dryRunOf(t, flags+c.from); text == dryRunOf(t, flags+c.to) {
			t.Errorf("%s%s and %s both give:\n%s", flags, c.from, c.to, text)
		}
	}
}

func TestTheDryRunNamesHeadersAndFieldsWithoutTheirSecrets(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "sesame")
	text := dryRunOf(t, `--header X-Team:sesame2 --extra-body {"api_key":"ses3"} --rate 1 --turns 2`)
	testkit.Contains(t, text, "headers: Authorization, X-Team", `"api_key":"REDACTED"`, "one conversation's length")
	if strings.Contains(text, "sesame") || strings.Contains(text, "ses3") {
		t.Errorf("a secret shows in:\n%s", text)
	}
}

func TestTheDryRunSaysLikeRoundsInOneLine(t *testing.T) {
	for flags, want := range map[string]string{
		"--rounds 2":                   "  round 2: the same as round 1\n",
		"--rounds 5 --matrix gpus=1,2": "  rounds 2-5: the same as round 1, with the order of targets and points reversed",
	} {
		text := dryRunOf(t, flags)
		testkit.Contains(t, text, "round 1/", want)
		if strings.Contains(text, "round 2/") {
			t.Errorf("%s repeats a round:\n%s", flags, text)
		}
	}
}
