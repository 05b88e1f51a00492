package scenario

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestLayers(t *testing.T) {
	inTempDir(t)
	const targets = "requests: 10\nheader: [\"A: top\", \"B: top\"]\n" +
		"targets:\n- name: x\n- name: y\n  requests: 20\n  header: {b: own}\n"
	measure := func(t *Target) any { return Limit{t.Requests, t.Duration} }
	headers := func(t *Target) any { return t.Headers }
	levels := func(t *Target) any { return []any{t.Wave, t.Concurrency, t.Rates, t.Trace != ""} }
	lengths := func(t *Target) any { return []any{t.Input, t.Output} }
	for _, c := range []struct {
		name, file, args string
		show             func(*Target) any
		want             string
	}{
		{"a target overrides", targets, "", measure, "[{10 0s} {20 0s}]"},
		{"a flag beats both", targets, "--requests 5", measure, "[{5 0s} {5 0s}]"},
		{"a flag clears its rival", targets, "--duration 5s", measure, "[{0 5s} {0 5s}]"},
		{"an empty flag clears a key", targets, "--requests=", measure, "[{0 0s} {0 0s}]"},
		{"headers add up", targets, "--header C:flag", headers, "[map[A:top B:top C:flag] map[A:top B:own C:flag]]"},
		{"headers can be cleared", targets, "--header=", headers, "[map[] map[]]"},
		{"keys below targets hold too", "targets:\n- name: x\nrequests: 7\n", "", measure, "[{7 0s}]"},
		{
			name: "merged keys lose",
			file: "targets:\n- &x {name: x, requests: 7}\n- {name: y, <<: *x}\n- {name: z, requests: 8, <<: *x}\n",
			show: measure,
			want: "[{7 0s} {7 0s} {8 0s}]",
		},
		{"a rate replaces waves", "wave: true\nconcurrency: 4\n", "--rate 2", levels, "[[false [] [2] false]]"},
		{
			name: "a switch is turned off",
			file: "wave: yes\nconcurrency: [1, 4]\n",
			args: "--wave=false",
			show: levels,
			want: "[[false [1 4] [] false]]",
		},
		{
			name: "a target replaces the load",
			file: "rate: 1\ntargets:\n- name: x\n- {name: y, trace: t.csv, speed: 2x}\n",
			show: levels,
			want: "[[false [] [1] false] [false [] [] true]]",
		},
		{"a prompt replaces lengths", "input_tokens: 4k\n", "--prompt hi", lengths, "[[[] [128]]]"},
		{
			name: "SLO flags add up",
			file: "slo: {e2e: 1s}\n",
			args: "--slo ttft=1s --slo tpot=50ms",
			show: func(t *Target) any { return t.SLO },
			want: "[ttft=1s,tpot=50ms]",
		},
		{
			name: "URLs replace",
			file: "url: [a, b]\n",
			args: "--url c --url d,e",
			show: func(t *Target) any { return t.URLs },
			want: "[[http://c http://d http://e]]",
		},
	} {
		var shown []any
		for _, target := range mustResolve(t, c.file, split(c.args)...).Targets {
			shown = append(shown, c.show(target))
		}
		if got := fmt.Sprint(shown); got != c.want {
			t.Errorf("%s: %q with %q: got %s, want %s", c.name, c.file, c.args, got, c.want)
		}
	}
}

func TestFileBesideTheScenarioWins(t *testing.T) {
	inTempDir(t)
	write(t, "dir/nightly.yaml", "dataset: near.txt\nmodel_config: far.json\nca_cert: builtin:x\n")
	write(t, "dir/near.txt", "")
	write(t, "near.txt", "")
	s, err := Read("dir/nightly.yaml", NewFlags()).Resolve()
	if err != nil {
		t.Fatal(err)
	}
	here, _ := filepath.Abs(".")
	target := s.Targets[0]
	got := strings.ReplaceAll(fmt.Sprint([]string{s.Name, target.Dataset, target.ModelConfig, target.CACert}), here, "")
	if want := "[nightly /dir/near.txt /far.json builtin:x]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestResumeDir(t *testing.T) {
	inTempDir(t)
	for args, want := range map[string]string{"": "a", "--resume b": "b"} {
		if got := read(t, "resume: a\n", split(args)...).ResumeDir(); got != want {
			t.Errorf("%q: got %q, want %q", args, got, want)
		}
	}
}
