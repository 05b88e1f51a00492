package metrics

import (
	"reflect"
	"strings"
	"testing"
)

func TestSLOMet(t *testing.T) {
	stalled := success(0, 20, 25, 30, 35, 240, 245, 250)
	for _, tt := range []struct {
		slo    string
		record *Record
		want   bool
	}{
		{"", success(0, 1), true},
		{"", failure(0, 1), false},
		{"ttft=100ms", success(0, 1).as(Measure, Cancelled), false},
		{"ttft=100ms", success(0, 100, 900), true},
		{"ttft=100ms", success(0, 101), false},
		{"ttft=100ms", success(50, 60).late(40), true},
		{"ttft=100ms", success(50, 60).late(41), false},
		{"e2e=100ms", success(50, 10, 60).late(40), true},
		{"e2e=100ms", success(50, 10, 60).late(41), false},
		{"tpot=10ms,tbt=10ms", success(900, 10, 20).late(900), true},
		{"tpot=1ms,tbt=1ms,tbt.p50=1ms", success(0, 500), true},
		{"tpot=10ms", success(0, 0, 30).tokens(4), true},
		{"tpot=10ms", success(0, 0, 30).tokens(3), false},
		{"tpot=80ms", stalled, true},
		{"tbt=80ms", stalled, false},
		{"tbt.p83=80ms", stalled, true},
		{"tbt.p84=80ms", stalled, false},
		{"ttft=1s,e2e=249ms", stalled, false},
	} {
		tally := tallyOf(tt.slo, Window{}, tt.record)
		if got := tally.slo.Met(tt.record); got != tt.want || (tally.good == 1) != tt.want {
			t.Errorf("%q on %+v: Met = %v and %d tallied, want %v", tt.slo, tt.record, got, tally.good, tt.want)
		}
	}
}

var goodSLOs = map[string]string{
	"":                         "",
	"ttft=500ms,tpot=50ms":     "ttft=500ms,tpot=50ms",
	"TTFT <= 1.5 s , e2e=90s,": "ttft=1.5s,e2e=1m30s",
	"tbt=1s,tbt.p99.9=100us":   "tbt=1s,tbt.p99.9=100µs",
}

var badSLOs = map[string]string{
	"ttft":            "write one like ttft=500ms",
	"ttft=500":        "with a unit",
	"ttft=0s":         "positive",
	"ttft=-1s":        "positive",
	"ttft>=1s":        "not a per-request limit",
	"ttft.p95=1s":     "not a per-request limit",
	"lag=1s":          "not a per-request limit",
	"tbt.p101=1s":     "not a per-request limit",
	"tbt.pnan=1s":     "not a per-request limit",
	"ttft=1s,TTFT=2s": "ttft is limited twice",
}

func TestParseSLO(t *testing.T) {
	for text, want := range goodSLOs {
		if got, err := ParseSLO(text); err != nil || got.String() != want {
			t.Errorf("ParseSLO(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
	for text, want := range badSLOs {
		if _, err := ParseSLO(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseSLO(%q) = %v, want an error with %q", text, err, want)
		}
	}
}

func FuzzParseSLO(f *testing.F) {
	for _, seeds := range []map[string]string{goodSLOs, badSLOs} {
		for text := range seeds {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		slo, err := ParseSLO(text)
		if err != nil {
			return
		}
		if again, err := ParseSLO(slo.String()); err != nil || !reflect.DeepEqual(again, slo) {
			t.Errorf("%q prints as %q, which reads as %q, %v", text, slo, again, err)
		}
		if !slo.Met(success(0, 0, 0)) {
			t.Errorf("an instant reply misses %q", text)
		}
	})
}
