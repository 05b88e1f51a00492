package scenario

import (
	"fmt"
	"testing"

	"loadgen/internal/support/safe"
)

func TestValues(t *testing.T) {
	inTempDir(t)
	concurrency := func(t *Target) any { return t.Concurrency }
	rates := func(t *Target) any { return t.Rates }
	window := func(t *Target) any { return t.TraceWindow }
	warmup := func(t *Target) any { return *t.Warmup }
	for _, c := range []struct {
		args string
		show func(*Target) any
		want string
	}{
		{"", concurrency, "[1 2 4 8]"},
		{"--concurrency 1-16", concurrency, "[1 2 4 8 16]"},
		{"--concurrency 1-16:1", concurrency, "[1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16]"},
		{"--concurrency 3-20", concurrency, "[3 6 12 20]"},
		{"--concurrency 1-8:3", concurrency, "[1 4 7 8]"},
		{"--concurrency 8,1,8,4-4,1k", concurrency, "[8 1 8 4 1024]"},
		{"--rate 0.5-4", rates, "[0.5 1 2 4]"},
		{"--rate 0.1-0.5:0.1,1e-2", rates, "[0.1 0.2 0.3 0.4 0.5 0.01]"},
		{
			args: "--input-tokens 32k,0.5k,normal(4k,500)",
			show: func(t *Target) any { return t.Input },
			want: "[32768 512 normal(4096,500)]",
		},
		{"--trace t --trace-window 10m-20m", window, "{10m0s 20m0s}"},
		{"--trace t --trace-window 10m-", window, "{10m0s 0s}"},
		{"--trace t --trace-window 10m", window, "{0s 10m0s}"},
		{"--warmup 8", warmup, "{8 0s}"},
		{"--warmup 1m", warmup, "{0 1m0s}"},
		{"--warmup 0", warmup, "{0 0s}"},
		{
			args: "--params 70B --active-params 135m",
			show: func(t *Target) any { return []float64{t.Params, t.ActiveParams} },
			want: "[7e+10 1.35e+08]",
		},
		{"--reset VLLM,lmcache=h:8080/", func(t *Target) any { return t.Resets }, "[{vllm } {lmcache http://h:8080}]"},
		{
			args: "--metrics-url h:9100,h/m --metrics-url off",
			show: func(t *Target) any { return t.MetricsURLs },
			want: "[http://h:9100/metrics http://h/m off]",
		},
	} {
		if got := fmt.Sprint(c.show(mustResolve(t, "", split(c.args)...).Targets[0])); got != c.want {
			t.Errorf("%s: got %s, want %s", c.args, got, c.want)
		}
	}
}

func TestBadValues(t *testing.T) {
	inTempDir(t)
	for _, c := range []struct{ flag, value, want string }{
		{"--concurrency", "0", `"0" is out of range; use 1 to 1000000`},
		{"--concurrency", "2m", `"2m" is out of range; use 1 to 1000000`},
		{"--concurrency", "-4", `"-4" is not a count; write one like 64 or 32k`},
		{"--concurrency", "16-1", `"16-1" runs backwards; write the low end first, or list the levels`},
		{"--concurrency", "1-4:0", `"0" is out of range; use 1 to 1000000`},
		{"--concurrency", "1-1001:1", `"1-1001:1" makes more than the limit of 1000 levels`},
		{"--concurrency", ",", `"," lists no level; write levels like 1,2,4 or 1-16`},
		{"--rate", "inf", `"inf" is not a number`},
		{"--input-tokens", "17m", "a length is above the limit of 16m tokens"},
		{"--input-tokens", "1,024", `"024" starts with a zero; a comma separates lengths, so write 1024 and not 1,024`},
		{"--sessions", "2m", `"2m" is out of range; use 0 to 1000000`},
		{"--duration", "0s", `"0s" is too short; use at least 1ms`},
		{"--timeout", "", "the value is empty; give one, or remove the setting to get 10m"},
		{"--warmup", "soon", `"soon" is neither a count like 8 nor a time like 10s`},
		{
			flag:  "--trace-window",
			value: "2m-1m",
			want:  `"2m-1m" is not a window; write one like 10m-20m, 10m- or 10m for the first ten minutes`,
		},
		{"--attainment", "0", `"0" must be above 0%`},
		{"--wave", "maybe", `"maybe" is neither true nor false`},
		{"--seed", "-1", `"-1" is not a seed; use a whole number from 0`},
		{"--params", "70", `"70" is not a parameter count; write one like 135M or 70B`},
		{"--label", "x", `"x" is not a label; write one like commit=3f2a1c`},
		{"--reset", "lmcache", "lmcache needs LMCache's own HTTP address, like lmcache=localhost:8080"},
		{"--extra-body", "[1]", `this is not a JSON object; write one like '{"top_k": 1}'`},
		{"--extra-body", `{"max_tokens":1}`, `"max_tokens" cannot be set here; use --output-tokens`},
		{
			flag:  "--extra-body",
			value: `{"n":2}`,
			want:  `"n" above 1 would mix several replies' tokens in one stream; raise --concurrency instead`,
		},
		// These do not repeat what was typed, which may be a key.
		{"--header", "Bearer sk-123456", "a header must be one line of the form 'Name: value'"},
		{
			flag:  "--header-env",
			value: "X-Key=sk-123456",
			want:  "write the header's name and the name of a variable, like X-Api-Key=MY_KEY",
		},
		{"--api-key-env", "sk-123456", "give the name of an environment variable, not its value"},
	} {
		arg := c.flag + "=" + c.value
		_, err := read(t, "", arg).Resolve()
		wantMistake(t, arg, err, c.flag+": "+c.want)
	}
}

var valueSeeds = []string{
	"",
	" ",
	"0",
	"1-16:1",
	"0.5-4",
	"32k,uniform(1k,8k)",
	"10m-20m",
	"95%",
	"3.35TB/s",
	"70B",
	"2x",
	"yes",
	"X-Key: abcdefgh",
	"A=B",
	"https://me:secret-1@h/v1?key=abc",
	"lmcache=u:p@h:1",
	`{"a":{"api_key":["x"]}}`,
	"ttft=1s,tbt.p95=5ms",
	"ttft.p95{concurrency=1}<=1s",
}

// FuzzParsers gives one text to every key's parser. What one accepts, it must
// still accept without its secrets.
func FuzzParsers(f *testing.F) {
	for _, seed := range valueSeeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, k := range keys(new(RunSettings), new(Target)) {
			if concealed := k.concealed(text); k.bind.set(text) == nil && k.bind.set(concealed) != nil {
				t.Errorf("%s %q: got %q without secrets, want a valid value", k.name.Flag(), text, concealed)
			}
		}
	})
}

// FuzzFlagValues gives one text to every flag. Whatever is accepted must open
// again once saved.
func FuzzFlagValues(f *testing.F) {
	for _, seed := range valueSeeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, k := range allKeys {
			s, err := (&Input{flags: layer{k.name: {texts: []string{text}}}}).Resolve()
			if err != nil {
				continue
			}
			if _, err := s.Save(new(safe.Secrets)).Open(); err != nil {
				t.Errorf("%s %q: got %v on opening it again, want no error", k.name.Flag(), text, err)
			}
		}
	})
}
