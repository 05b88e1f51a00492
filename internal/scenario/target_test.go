package scenario

import (
	"fmt"
	"testing"
)

func TestExtra(t *testing.T) {
	inTempDir(t)
	for _, c := range []struct{ args, want string }{
		{"", `{"ignore_eos":true,"stream_options":{"include_usage":true}}`},
		{"--usage off --ignore-eos=false --temperature 0", `{"temperature":0}`},
		{
			args: "--usage continuous --ignore-eos=false",
			want: `{"stream_options":{"include_usage":true,"continuous_usage_stats":true}}`,
		},
		{`--usage off --extra-body {"ignore_eos":null,"top_k":0}`, `{"top_k":0}`},
	} {
		if got := string(mustResolve(t, "", split(c.args)...).Targets[0].Extra(nil)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.args, got, c.want)
		}
	}
}

func TestDefaultsThatDependOnOtherSettings(t *testing.T) {
	inTempDir(t)
	for args, want := range map[string]string{
		"":                            "0s 1",
		"--before-target up":          "15m0s 1",
		"--before-target up --wait 0": "0s 1",
		"--rate 1 --arrival constant": "0s +Inf",
		"--rate 1 --arrival gamma":    "0s 0.5",
	} {
		target := mustResolve(t, "", split(args)...).Targets[0]
		if got := fmt.Sprint(target.Wait, target.GapShape()); got != want {
			t.Errorf("%s: got wait and gap shape %s, want %s", args, got, want)
		}
	}
}
