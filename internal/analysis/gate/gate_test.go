package gate

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
)

func describe(g Gate) string {
	operator := ">"
	if g.AtMost {
		operator = "<"
	}
	if !g.Strict {
		operator += "="
	}
	text := fmt.Sprintf("%s %s %v", g.Figure.Name, operator, g.Bound)
	if g.Relative {
		text += " relative"
	}
	return text
}

func TestParse(t *testing.T) {
	type settings = map[string]string
	for _, c := range []struct {
		text, want string
		selector   Selector
	}{
		{text: "ttft.p95<=400ms", want: "ttft.p95 <= 400"},
		{text: " TTFT_ms.P99.9 < 1.5 s ", want: "ttft.p99.9 < 1500"},
		{text: "attainment>=95%", want: "slo_attainment >= 0.95"},
		{text: "slo_attainment>0.9", want: "slo_attainment > 0.9"},
		{text: "error_rate<=0", want: "error_rate <= 0"},
		{text: "goodput>=2.5/s", want: "goodput_per_s >= 2.5"},
		{text: "ttft.p50<=-25%", want: "ttft.p50 <= -0.25 relative"},
		{text: "output_tokens_per_s>=+20%", want: "output_tokens_per_s >= 0.2 relative"},
		{
			text:     "ttft.p50{target=array,concurrency=16}<=1s",
			want:     "ttft.p50 <= 1000",
			selector: Selector{Target: "array", Settings: settings{"concurrency": "16"}},
		},
		{
			text:     `e2e.max{ target = "a b", rate=0.5 }<1s`,
			want:     "e2e.max < 1000",
			selector: Selector{Target: "a b", Settings: settings{"rate": "0.5"}},
		},
		{
			text:     "tbt.mean{input_tokens=uniform(1k,2k),output_tokens=1k}<1s",
			want:     "tbt.mean < 1000",
			selector: Selector{Settings: settings{"input_tokens": "uniform(1024,2048)", "output_tokens": "1024"}},
		},
	} {
		g, err := Parse(c.text)
		if err != nil || describe(g) != c.want || !reflect.DeepEqual(g.Selector, c.selector) {
			t.Errorf("Parse(%q) = %s %+v (%v), want %s %+v", c.text, describe(g), g.Selector, err, c.want, c.selector)
		}
	}
}

func TestParseMistakes(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{
			text: "ttft.p95=400ms",
			want: `"ttft.p95=400ms" is not a gate; ` +
				`write one like 'ttft.p95<=400ms', 'attainment>=95%' or 'ttft.p50<=-25%'`,
		},
		{"ttft<=400ms", `"ttft" is not a figure; use ttft, tbt, tpot, e2e or lag with .mean, .max or a percentile`},
		{"ttft.p95<=400", `in "ttft.p95<=400": "400" is not a time; write one with a unit, like 500ms, 30s or 10m`},
		{"ttft.p95<=25%", `a change needs a sign, such as +25% or -25%`},
		{"goodput>=20%", `a change needs a sign, such as +20% or -20%`},
		{"ttft.p95<=-25ms", `"-25ms" is not a change; write a percentage above -100%, like -25% or +10%`},
		{"ttft.p95<=-100%", `"-100%" is not a change; write a percentage above -100%`},
		{"attainment>=95", `"95" is not a share from 0% to 100%; write one like 5% or 0.05`},
		{
			text: "ttft.p95{level=1}<1s",
			want: `"level" does not select levels; use target, concurrency, rate, input_tokens, output_tokens or`,
		},
		{"ttft.p95{target}<1s", `"target" needs a value that a level can have`},
		{"ttft.p95{rate=0.0}<1s", `"rate=0.0" needs a value that a level can have`},
		{"ttft.p95{concurrency=00}<=1s", `"concurrency=00" needs a value that a level can have`},
	} {
		if _, err := Parse(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("Parse(%q): got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestHolds(t *testing.T) {
	for _, c := range []struct {
		text  string
		value float64
		want  bool
	}{
		{"ttft.p95<=400ms", 400, true}, {"ttft.p95<400ms", 400, false}, {"ttft.p95<400ms", 399.9, true},
		{"ttft.p95<=400ms", 400.001, false}, {"ttft.p95<=400ms", math.Inf(1), false},
		{"attainment>=95%", 19.0 / 20, true}, {"attainment>95%", 19.0 / 20, false}, {"attainment>=95%", 0.949, false},
		{"ttft.p50<=-25%", -0.3, true}, {"ttft.p50<=-25%", -0.2, false},
		{"attainment>=95%", math.NaN(), false}, {"ttft.p95<=400ms", math.NaN(), false},
	} {
		if g, err := Parse(c.text); err != nil || g.Holds(c.value) != c.want {
			t.Errorf("%s at %v: got %v (%v), want %v", c.text, c.value, g.Holds(c.value), err, c.want)
		}
	}
}

func TestBoundsPrintInTheirUnit(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"ttft.p95<1500ms", "1.50s"},
		{"requests_per_s>12", "12.0/s"},
		{"cache_hit_ratio>0.5", "50%"},
	} {
		g, err := Parse(c.text)
		if got := g.Figure.Unit.Format(g.Bound); err != nil || got != c.want {
			t.Errorf("%s: got %q (%v), want %q", c.text, got, err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"",
		"ttft.p95<=400ms",
		"attainment>=95%",
		"ttft.p50{target=a,rate=2}<=-25%",
		"goodput>",
		"e2e.max{}<=+",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(g.Text); err != nil || describe(again) != describe(g) {
			t.Errorf("%q: its text parses as %+v (%v), want %+v", text, again, err, g)
		}
		if g.Holds(g.Bound) == g.Strict {
			t.Errorf("%q at its own bound: got %v, want %v", text, g.Strict, !g.Strict)
		}
	})
}
