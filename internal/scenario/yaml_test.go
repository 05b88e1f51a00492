package scenario

import (
	"fmt"
	"strings"
	"testing"
)

func TestFileMistakes(t *testing.T) {
	inTempDir(t)
	const hint = ` (YAML indents with plain spaces, and a value with ": " or " #" needs quotes)`
	for _, c := range []struct{ file, want string }{
		{"model: m\nconcurency: 4\n", `s.yaml:2: unknown key "concurency"; the nearest is "concurrency"`},
		{"Input-Tokens: 4\n", `s.yaml:1: unknown key "Input-Tokens"; the nearest is "input_tokens"`},
		{
			file: "target: []\n",
			want: `s.yaml:1: unknown key "target"; the nearest is "targets"` + "\n" +
				`    or, coming from GuideLLM, use "url"`,
		},
		{"targets:\n- name: a\n  ulr: x\n", `s.yaml:3: unknown key "ulr"; the nearest is "url"`},
		{"targets:\n- name: a\n  seed: 1\n", "s.yaml:3: seed holds for the whole run; move it above targets"},
		{"targets:\n- url: x\n", `s.yaml:2: each target needs a name, as in "- name: local"`},
		{"targets:\n- name: a\n- name: a\n", `s.yaml:3: two targets are named "a"; give each its own name`},
		{"targets: {name: a}\n", `s.yaml:1: targets must be a list whose entries start with "- name: …"`},
		{"# nothing\n", `s.yaml: the file is empty; a scenario needs keys such as "concurrency: 1-16"`},
		{"- a\n", `s.yaml:1: a scenario is a set of keys and values, such as "concurrency: 1-16"`},
		{"seed: 1\n---\nseed: 2\n", "s.yaml: a second YAML document starts at line 2; a file holds one scenario"},
		{"seed: 1\n---\na: b: c\n", "s.yaml:3: mapping values are not allowed in this context" + hint},
		{"seed: 1\nseed: 2\n", `s.yaml:2: mapping key "seed" already defined at line 1; keep one`},
		{"targets:\n\t- name: a\n", "s.yaml:2: found character that cannot start any token" + hint},
		{"```yaml\nseed: 1\n", "s.yaml:1: found character that cannot start any token" + hint},
		{"header: &a [*a]\n", "s.yaml: anchor 'a' value contains itself"},
		{
			file: "model: [a, b]\n",
			want: "s.yaml:1: model: this takes one plain value; put it in quotes, or after | for several lines",
		},
		{"header: {A: [b]}\n", "s.yaml:1: header: A takes one plain value; put it in quotes"},
		{"ignore_eos:\n", "s.yaml:1: ignore_eos: the value is empty; give one, or remove the setting to get true"},
		{"url: []\n", "s.yaml:1: url: the value is empty; give one, or remove the setting to get localhost:8000"},
		{"\n\nduration: 30\n", `s.yaml:3: duration: "30" is not a time; write one with a unit, like 500ms, 30s or 10m`},
		{
			file: strings.Repeat("#", maxFileBytes) + "\n",
			want: "s.yaml is larger than the limit of 4 MiB for such a file; check the path",
		},
	} {
		_, err := read(t, c.file).Resolve()
		wantMistake(t, fmt.Sprintf("%.60s", c.file), err, c.want)
	}
}

func TestAllMistakesComeTogetherAndOnce(t *testing.T) {
	inTempDir(t)
	const file = "modell: m\napi: grpc\ntargets:\n- name: a\n- {name: b, requests: 1, duration: 1s}\n"
	_, err := read(t, file, "--repeats", "0").Resolve()
	wantMistake(t, "four mistakes", err, `4 mistakes:
  s.yaml:1: unknown key "modell"; the nearest is "model"
  s.yaml:2: api: "grpc" is not one of chat, completions, responses, messages
  --repeats: "0" is out of range; use 1 to 10000
  target b: --requests and --duration cannot be combined; drop one`)
}

func TestSourceThatIsNoFile(t *testing.T) {
	inTempDir(t)
	for _, c := range []struct{ source, want string }{
		{
			source: "absent.yaml",
			want: `"absent.yaml" is neither a scenario file nor a built-in scenario (` +
				strings.Join(BuiltIns(), ", ") + ")",
		},
		{"false", `stray argument "false"; give a switch its value with =, as in --ignore-eos=false`},
	} {
		_, err := Read(c.source, NewFlags()).Resolve()
		wantMistake(t, c.source, err, c.want)
	}
}

func TestYAMLFormsEqualTheFlags(t *testing.T) {
	inTempDir(t)
	for _, c := range []struct{ file, args string }{
		{"\ufeffconcurrency: [1, 2-8]\r\nignore_eos: No\r\n---\r\n", "--concurrency 1,2,4,8 --ignore-eos=false"},
		{"input_tokens: [1k, uniform(1k,2k)]\n", "--input-tokens 1024,uniform(1024,2048)"},
		{"slo: {ttft: 1s, tbt.p95: 50ms}\n", "--slo ttft=1s,tbt.p95=50ms"},
		{"header:\n- X-A: b\n- 'X-C: d'\n", "--header x-a:b --header X-C:_d"},
		{"label: {commit: 1e3}\nreset: [vllm, {lmcache: h}]\n", "--label commit=1e3 --reset vllm,lmcache=h"},
		{
			file: "extra_body: {a: [{1: 2}], logit_bias: {50256: -100}}\n",
			args: `--extra-body {"a":[{"1":2}],"logit_bias":{"50256":-100}}`,
		},
	} {
		got := settings(mustResolve(t, c.file))
		want := settings(mustResolve(t, "", split(c.args+" --name s")...))
		if got != want {
			t.Errorf("%q:\n got %s\nwant %s", c.file, got, want)
		}
	}
}
