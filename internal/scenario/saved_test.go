package scenario

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"loadgen/internal/support/safe"
)

// settings spells out every parsed value of a scenario.
func settings(s *Scenario) string {
	data, err := json.Marshal(s)
	if err != nil {
		panic(err)
	}
	text := string(data)
	for _, t := range s.Targets {
		text += fmt.Sprint(t.Input, t.Output, t.TurnTokens, t.SLO)
		for _, e := range t.URLs {
			text += " " + e.Route(t.Route)
		}
	}
	return text
}

// throughJSON saves a scenario and reads it as a later process would.
func throughJSON(t *testing.T, s *Scenario) (saved Saved, text string) {
	t.Helper()
	secrets := new(safe.Secrets)
	s.CollectSecrets(secrets)
	data, err := json.Marshal(s.Save(secrets))
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil {
		t.Fatal(err)
	}
	return saved, string(data)
}

const threeTargets = `requests: 10
wave: false
header: {A: top}
label: {author: someone}
gate: ["ttft.p50{target=b}<=-25%", attainment>=95%]
before_level: |
  echo "$LOADGEN_TARGET" # it's here
  SCENARIO
targets:
- {name: a, header: null, url: [one, two], ignore_eos: false}
- {name: b, duration: 5s, rate: 1-4, before_level: "", header: {B: own}}
- {name: "null", prompt: "null", extra_body: {top_k: 1}, model: "~"}
`

var roundTrips = []struct{ file, args string }{
	{"", "--name n"},
	{
		args: `--name n --url a --url b/v1/completions --ignore-eos=false --temperature 0 --wave ` +
			`--header A:_b --extra-body {"a":"it's"} --gate e2e.p50<1s`,
	},
	{"targets:\n- {name: only, dataset: d.txt}\n", ""},
	{threeTargets, ""},
	{threeTargets, "--concurrency 2 --header C:flag"},
}

func TestSavedScenarioOpensAndIsAScenarioFile(t *testing.T) {
	inTempDir(t)
	for _, c := range roundTrips {
		s := mustResolve(t, c.file, split(c.args)...)
		saved, text := throughJSON(t, s)
		opened, err := saved.Open()
		if err != nil || settings(opened) != settings(s) {
			t.Errorf("%q opened (%v):\n got %s\nwant %s", c, err, settings(opened), settings(s))
		}
		if got := settings(mustResolve(t, text)); got != settings(s) {
			t.Errorf("%q as a file:\n got %s\nwant %s", c, got, settings(s))
		}
	}
}

func TestCommandRunsTheSameScenario(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("sh is not installed")
	}
	inTempDir(t)
	for _, c := range roundTrips {
		s := mustResolve(t, c.file, split(c.args)...)
		command := s.Save(new(safe.Secrets)).Command()
		script := `loadgen() { printf '%s\0' "$@"; cat; }; ` + command
		out, err := exec.CommandContext(t.Context(), "sh", "-c", script).Output()
		if err != nil {
			t.Fatalf("%s: %v", command, err)
		}
		parts := strings.Split(string(out), "\x00")
		args := parts[1 : len(parts)-1]
		stdin := parts[len(parts)-1]
		if stdin != "" {
			args = args[1:]
		}
		if got := settings(mustResolve(t, stdin, args...)); got != settings(s) {
			t.Errorf("%s:\n got %s\nwant %s", command, got, settings(s))
		}
	}
}

func TestCommandLeavesOutDefaultsAndOneOffs(t *testing.T) {
	inTempDir(t)
	s := mustResolve(t, "", split("--out x --dry-run --repeats 1 --wave --gate e2e.p50<1s")...)
	got := s.Save(new(safe.Secrets)).Command()
	if want := "loadgen run --url localhost:8000 --wave=true --gate 'e2e.p50<1s'"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnyPromptSurvivesTheCommandsYAML(t *testing.T) {
	inTempDir(t)
	pieces := rapid.SampledFrom([]string{
		"a", " ", "\n", "\t", "\r", "#", ": ", "- ", "'", `"`,
		"~", "null", "<<", "é", "\u2028", "\u0085", "{", "*", "1", "---",
	})
	rapid.Check(t, func(r *rapid.T) {
		want := strings.Join(rapid.SliceOfN(pieces, 1, 5).Draw(r, "prompt"), "")
		file := mustResolve(t, "targets:\n- name: a\n", "--prompt", want).Save(new(safe.Secrets)).yaml()
		if s, err := read(t, file).Resolve(); err != nil || s.Targets[0].Prompt != want {
			r.Fatalf("%q: got %q (%v), want %q", file, s.Targets[0].Prompt, err, want)
		}
	})
}

func TestKeysOfLaterVersionsAreDropped(t *testing.T) {
	var saved Saved
	const later = `{"requests":"3","novel":{"a":1},"targets":[{"name":"a","novel":"x"}]}`
	if err := json.Unmarshal([]byte(later), &saved); err != nil {
		t.Fatal(err)
	}
	if s, err := saved.Open(); err != nil || s.Target("a").Requests != 3 {
		t.Errorf("got %s (%v), want target a with 3 requests", settings(s), err)
	}
}

func TestResume(t *testing.T) {
	inTempDir(t)
	const (
		newRun = "; drop it, or start a new run"
		again  = " held a secret, which was not saved; give it, or the scenario file, again beside --resume"
	)
	for _, c := range []struct{ file, args, fileAgain, argsAgain, want string }{
		{file: threeTargets},
		{file: threeTargets, fileAgain: threeTargets},
		{argsAgain: "--url elsewhere --wait 1m --label a=b"},
		{
			args:      "--input-tokens 1k --duration 60s",
			argsAgain: "--input-tokens 1024 --duration 1m --concurrency 1-8 --ignore-eos=yes",
		},
		{args: "--label token=abcdefgh"},
		{args: "--header X-Key:_abcdefgh", argsAgain: "--header x-key:another"},
		{args: "--prompt REDACTED", argsAgain: "--prompt REDACTED"},
		{args: `--extra-body {"key":"abcdefgh"}`, argsAgain: `--extra-body {"key":"abcdefgh"}`},
		{args: "--header X-Key:_abcdefgh", argsAgain: "--header A:b", want: "--header" + again},
		{args: "--url me:pw@h", want: "--url" + again},
		{
			args:      "--requests 5",
			argsAgain: "--requests 6",
			want:      `--requests cannot change on resuming (the run has "5")` + newRun,
		},
		{argsAgain: "--seed 1", want: `--seed cannot change on resuming (the run has "0")` + newRun},
		{
			args:      "--url h/v1/completions",
			argsAgain: "--url other",
			want:      `--api cannot change on resuming (the run has "completions")` + newRun,
		},
		{
			fileAgain: "targets:\n- name: x\n",
			want:      `the run has no target "x"; resume it without a scenario, or with the one it began with`,
		},
	} {
		saved, _ := throughJSON(t, mustResolve(t, c.file, split(c.args)...))
		_, err := read(t, c.fileAgain, split(c.argsAgain+" --resume dir")...).Resume(saved, nil, new(safe.Secrets))
		if c.want != "" {
			wantMistake(t, fmt.Sprint(c), err, c.want)
		} else if err != nil {
			t.Errorf("%q: got %v, want no error", c, err)
		}
	}
}
