package scenario

import (
	"strings"
	"testing"
)

func TestStagesHaveOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"5@30s,60@10s,5-20@1m":        "5@30s,60@10s,5-20@1m",
		"5.0/s @ 60s , 20 - 0@90s,":   "5@1m,20-0@1m30s",
		"1e-3-2e0@60m,3-3@10m,0@1.5h": "0.001-2@1h,3@10m,0@1h30m",
		"-0@10h,9@500ms":              "0@10h,9@500ms",
	} {
		for _, text := range []string{text, want} {
			if got, err := ParseStages(text); err != nil || got.String() != want {
				t.Errorf("%q: got %s and %v, want %s", text, got, err, want)
			}
		}
	}
}

func TestBadStages(t *testing.T) {
	for text, want := range map[string]string{
		"5":                          `stage 1: "5" is not a stage`,
		"5@1s,10s:20":                `stage 2: "10s:20" is not a stage`,
		"5-@1s":                      "is not a stage",
		"30s@5":                      `"30s"`,
		"5@30":                       `"30"`,
		"5@0s":                       "too short",
		"-5@1s":                      "out of range",
		"1-2e6@1s":                   "out of range",
		"nan@1s":                     `"nan"`,
		"1-2-3@1s":                   `"2-3"`,
		"0@1s,0.1@1s":                "makes no request",
		",":                          "makes no request",
		"1@700h,1@21h":               "limit of 30 days",
		strings.Repeat("1@1s,", 101): "limit of 100",
	} {
		if _, err := ParseStages(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
