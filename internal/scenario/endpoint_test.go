package scenario

import (
	"slices"
	"testing"
)

func TestURLForms(t *testing.T) {
	inTempDir(t)
	local := [4]string{
		"http://h:8000/v1/chat/completions",
		"http://h:8000/v1/models",
		"http://h:8000/metrics",
		"http://h:8000",
	}
	for text, want := range map[string][4]string{
		"h:8000":                            local,
		"HTTP://h:8000/":                    local,
		"h:8000/v1/":                        local,
		"h:8000/v1/models":                  local,
		"http://h:8000/v1/chat/completions": local,
		"h:8000/v1/completions":             {"http://h:8000/v1/completions", local[1], local[2], local[3]},
		"[::1]:80": {
			"http://[::1]:80/v1/chat/completions",
			"http://[::1]:80/v1/models",
			"http://[::1]:80/metrics",
			"http://[::1]:80",
		},
		"https://h/llm": {
			"https://h/llm/v1/chat/completions",
			"https://h/llm/v1/models",
			"https://h/llm/metrics",
			"https://h/llm",
		},
		"https://h/v1beta/openai": {
			"https://h/v1beta/openai/chat/completions",
			"https://h/v1beta/openai/models",
			"https://h/metrics",
			"https://h",
		},
		"h/d/chat/completions?v=1,2": {
			"http://h/d/chat/completions?v=1,2",
			"http://h/d/models?v=1,2",
			"http://h/d/metrics?v=1,2",
			"http://h/d",
		},
		"me:a,b@h": {
			"http://me:a,b@h/v1/chat/completions",
			"http://me:a,b@h/v1/models",
			"http://me:a,b@h/metrics",
			"http://h",
		},
	} {
		target := mustResolve(t, "", "--url", text).Targets[0]
		e := target.URLs[0]
		got := [4]string{e.Route(target.Route), e.Models(), e.At("/metrics"), e.String()}
		if got != want || len(target.URLs) != 1 {
			t.Errorf("%q:\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestBadURLs(t *testing.T) {
	inTempDir(t)
	for _, text := range []string{"ftp://h", ":8000", "h:", "h:99999", "h:port", "http:/h", "a b", "http://me:1/2@h"} {
		_, err := read(t, "", "--url", text).Resolve()
		wantMistake(t, text, err,
			"--url: this is not an HTTP address; "+
				"write one like localhost:8000 or https://host/v1, and percent-encode any password")
	}
}

func TestURLListWithPasswords(t *testing.T) {
	const text = "http://u:a,b@one, https://two"
	if got, want := splitURLs(text), []string{"http://u:a,b@one", "https://two"}; !slices.Equal(got, want) {
		t.Errorf("%q: got %q, want %q", text, got, want)
	}
}
