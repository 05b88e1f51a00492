package scenario

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"loadgen/internal/support/safe"
)

func labelsOf(s *Scenario) string {
	var labels []string
	for _, t := range s.Targets {
		labels = append(labels, t.Label())
	}
	return strings.Join(labels, "; ")
}

func TestAMatrixIsLayeredLikeOtherKeys(t *testing.T) {
	inTempDir(t)
	const file = "matrix: {var.b: [1, 2], requests: [5]}\n"
	for _, c := range []struct{ file, args, want string }{
		{file, "", "var.b=1 requests=5; var.b=2 requests=5"},
		{file, "--matrix var.B=3 --matrix input-tokens=1k", "var.B=3 requests=5 input-tokens=1k"},
		{file, "--var b=7", "requests=5"},
		{file, "--var c=7 --duration 1s", "var.b=1; var.b=2"},
		{file, "--matrix=", "default"},
		{"targets: [{name: x}, {name: y}]", "--matrix gpus=1,2", "x gpus=1; x gpus=2; y gpus=1; y gpus=2"},
		{"matrix: [gpus=1, 'var.flag=\"\",--eager']", "", `gpus=1 var.flag=""; gpus=1 var.flag=--eager`},
	} {
		if got := labelsOf(mustResolve(t, c.file, split(c.args)...)); got != c.want {
			t.Errorf("%q with %q:\n got %s\nwant %s", c.file, c.args, got, c.want)
		}
	}
}

func TestValuesOfAMatrixMayHoldCommas(t *testing.T) {
	inTempDir(t)
	fromFile := mustResolve(t, `
header: {X-Kept: k}
matrix:
  slo: [{ttft: 1s, tpot: 5ms}]
  extra_body: [{stop: ["}", ","]}]
  header: ["Accept: a, b"]
  input_tokens: ["uniform(1k,2k)"]
  concurrency: [[1, 3]]
`)
	fromFlags := mustResolve(t, "", "--header", "X-Kept: k",
		"--matrix", `slo="ttft=1s,tpot=5ms"`, "--matrix", `extra_body={"stop":["}",","]}`,
		"--matrix", "header='Accept: a, b'", "--matrix", "input_tokens=uniform(1k,2k)", "--matrix", `concurrency="1,3"`)
	const want = `1 [ttft tpot] ["}",","] map[Accept:a, b X-Kept:k] 1 [1 3]`
	for _, s := range []*Scenario{fromFile, fromFlags} {
		p := s.Targets[0]
		got := fmt.Sprintf("%d %v %s %v %d %v",
			len(s.Targets), p.SLO.Names(), p.ExtraBody["stop"], p.Headers, len(p.Input), p.Concurrency)
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAnyValueSurvivesQuoting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.StringOf(rapid.RuneFrom([]rune(`a ,"'\{}([`))), 1, 4).Draw(t, "values")
		a, err := parseAxis(axis{written: "var.x", texts: values}.spelled(func(text string) string { return text }))
		if err != nil || !slices.Equal(a.values, values) {
			t.Fatalf("got %q, %v", a.values, err)
		}
	})
}

func TestMistakesInAMatrix(t *testing.T) {
	inTempDir(t)
	var huge string
	for _, name := range "abcdefghi" {
		huge += fmt.Sprintf(" --matrix var.%c=0,1,2,3,4,5,6,7,8,9", name)
	}
	for args, want := range map[string]string{
		"--matrix temprature=0":                    `"temprature" is no setting; the nearest is "temperature"`,
		"--matrix seed=1,2":                        "seed holds for the whole run",
		"--matrix gpus":                            "write a setting, = and its values",
		"--matrix gpus=1,,2":                       "gpus: value 2 is empty",
		`--matrix model=a,""`:                      "model: value 2 is empty",
		"--matrix input_tokens=1k,2k,1024":         "values 1 and 3 are the same",
		"--matrix var.a=1 --matrix var.A=2":        "var.a is given twice",
		"--matrix var.max-seqs=1":                  "cannot name an environment variable",
		"--matrix var=a=1":                         "give each variable a key of its own",
		`--matrix slo="ttft=1s`:                    "a quote that is never closed",
		`--matrix prompt="a"b`:                     "goes on after its closing quote",
		"--matrix input_tokens=uniform(1,2":        "a bracket that is never closed",
		"--matrix gpus=1,x --matrix var.a=1,2":     `--matrix: gpus: "x" is not a count`,
		"--matrix turns=1,2 --think-time 1s":       "at turns=1: --think-time needs --turns",
		"--matrix gpus=1,2 --think-time 1s":        "--think-time needs --turns",
		"--matrix requests=1 --matrix duration=1s": "--requests and --duration cannot be combined",
		huge: "1000000000 combinations, above the limit of 1000",
	} {
		_, err := read(t, "", split(args)...).Resolve()
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "\n") {
			t.Errorf("%s:\n got %s\nwant one mistake with %s", args, got, want)
		}
	}
	_, err := read(t, "matrix:\n  gpus: [1, null]").Resolve()
	wantMistake(t, "null", err, "s.yaml:1: matrix: gpus: value 2: it is empty; give a value")
}

func TestASavedMatrixHasNoSecretAndKeepsItsPoints(t *testing.T) {
	inTempDir(t)
	args := split("--matrix var.hf_token=hunter2-a,hunter2-b --matrix header=X-Key:_hunter2-c " +
		`--matrix url=http://u:hunter2-d@a,http://u:hunter2-e@a --matrix extra_body={"api_key":"hunter2-f"}`)
	s := mustResolve(t, "", args...)
	var secrets safe.Secrets
	s.CollectSecrets(&secrets)
	saved := s.Save(&secrets)
	data, _ := json.Marshal(saved)
	opened, err := saved.Open()
	if err != nil || labelsOf(opened) != labelsOf(s) || s.Targets[0].Label() == s.Targets[1].Label() {
		t.Fatalf("saved as %s, which opens as %s, %v", data, labelsOf(opened), err)
	}
	echoed := secrets.Hide("hunter2-a hunter2-b hunter2-c hunter2-d hunter2-e hunter2-f")
	if shown := string(data) + labelsOf(s) + saved.Command() + echoed; strings.Contains(shown, "hunter2") {
		t.Errorf("a secret is in %s", shown)
	}
	_, err = read(t, "").Resume(saved, nil, &secrets)
	wantMistake(t, "no flags", err,
		"--matrix held a secret, which was not saved; give it, or the scenario file, again beside --resume")
	resumed, err := read(t, "", args...).Resume(saved, nil, &secrets)
	if err != nil || resumed.Targets[3].Vars["hf_token"] != "hunter2-b" {
		t.Errorf("resuming with the secrets: %v", err)
	}
}

func TestAResumedMatrixKeepsItsOrder(t *testing.T) {
	inTempDir(t)
	s := mustResolve(t, "gpus: 4", split("--matrix gpus=1,2 --matrix var.a=x,y")...)
	saved := s.Save(new(safe.Secrets))
	resumed, err := read(t, "gpus: 4", split("--matrix var.a=x,y --matrix gpus=1,2")...).
		Resume(saved, nil, new(safe.Secrets))
	if err != nil || labelsOf(resumed) != labelsOf(s) {
		t.Errorf("got %s, %v; want %s", labelsOf(resumed), err, labelsOf(s))
	}
	for _, args := range []string{"--matrix gpus=2,1", "--gpus 1", "--matrix var.b=1"} {
		_, err := read(t, "", split(args)...).Resume(saved, nil, new(safe.Secrets))
		wantMistake(t, args, err, `--matrix and the settings in it cannot change on resuming `+
			`(the run has "gpus=1,2 var.a=x,y"); drop them, or start a new run`)
	}
}
