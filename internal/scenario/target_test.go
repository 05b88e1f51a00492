package scenario

import (
	"fmt"
	"slices"
	"testing"
)

func TestLevelsSweepLoadInsideLengths(t *testing.T) {
	inTempDir(t)
	var got []string
	for _, l := range mustResolve(t, "", split("--rate 0.5,2 --input-tokens 1k,2k")...).Targets[0].Levels() {
		got = append(got, l.String()+": "+l.Lengths())
	}
	want := []string{"rate 0.5/s: 1024 in, 128 out", "rate 2/s: 1024 in, 128 out", "rate 0.5/s: 2048 in, 128 out", "rate 2/s: 2048 in, 128 out"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMeasureAndWarmup(t *testing.T) {
	inTempDir(t)
	for args, want := range map[string]string{
		"--concurrency 1":                                "{20 0s} after {1 0s} false",
		"--concurrency 16":                               "{128 0s} after {16 0s} false",
		"--concurrency 4 --duration 5s --warmup 0":       "{0 5s} after {0 0s} false",
		"--concurrency 4 --wave":                         "{4 0s} after {0 0s} false",
		"--concurrency 4 --sessions 10":                  "{10 0s} after {0 0s} false",
		"--rate 2":                                       "{0 30s} after {0 1s} true",
		"--rate 2 --shard 0/2":                           "{0 30s} after {0 5s} false",
		"--trace t":                                      "{0 0s} after {0 0s} false",
		"--search concurrency --slo e2e=1s --requests 1": "{2 0s} after {1 0s} false",
	} {
		s := mustResolve(t, "", split(args)...)
		target := s.Targets[0]
		level := target.Levels()[0]
		warmup, untilReply := target.WarmupFor(level, s.Shard != "")
		if got := fmt.Sprintf("%v after %v %v", target.Measure(level), warmup, untilReply); got != want {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}

func TestExtra(t *testing.T) {
	inTempDir(t)
	for args, want := range map[string]string{
		"": `{"ignore_eos":true,"stream_options":{"include_usage":true}}`,
		"--usage off --ignore-eos=false --temperature 0":         `{"temperature":0}`,
		"--usage continuous --ignore-eos=false":                  `{"stream_options":{"include_usage":true,"continuous_usage_stats":true}}`,
		`--usage off --extra-body {"ignore_eos":null,"top_k":0}`: `{"top_k":0}`,
	} {
		if got := string(mustResolve(t, "", split(args)...).Targets[0].Extra(nil)); got != want {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}

func TestDefaultsThatDependOnOtherSettings(t *testing.T) {
	inTempDir(t)
	for args, want := range map[string]string{
		"": "0s 1", "--before-target up": "15m0s 1", "--before-target up --wait 0": "0s 1",
		"--rate 1 --arrival constant": "0s +Inf", "--rate 1 --arrival gamma": "0s 0.5",
	} {
		target := mustResolve(t, "", split(args)...).Targets[0]
		if got := fmt.Sprint(target.Wait, target.GapShape()); got != want {
			t.Errorf("%s: got wait and gap shape %s, want %s", args, got, want)
		}
	}
}
