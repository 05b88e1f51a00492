package scenario

import (
	"strings"
	"testing"

	"loadgen/internal/support/safe"
)

func TestSecretsAreNeverSaved(t *testing.T) {
	inTempDir(t)
	t.Setenv("OPENAI_API_KEY", "424242")
	t.Setenv("GATEWAY", "Bearer hush-env")
	for _, c := range []struct{ key, given, want string }{
		{"header", "Authorization: Bearer hush", "Authorization: REDACTED"},
		{"header", "x-innocent: hush-and-long", "X-Innocent: REDACTED"},
		{"header", "X-Team: storage", "X-Team: storage"},
		{"header", "User-Agent: a long plain name", "User-Agent: a long plain name"},
		{"url", "me:hush@h:8000", "me:REDACTED@h:8000"},
		{"url", "https://me@example.com:hush@hush@h/v1", "https://me@example.com:REDACTED@h/v1"},
		{"url", "https://hush==@h", "https://REDACTED@h"},
		{"url", "http://u:hush@a,http://u:hush2@b", "http://u:REDACTED@a,http://u:REDACTED@b"},
		{"url", "h/v1?api-version=1&key=hush,hush", "h/v1?api-version=1&key=REDACTED"},
		{"metrics_url", "h/m?token=hush", "h/m?token=REDACTED"},
		{"node_exporter", "u:hush@h", "u:REDACTED@h"},
		{"reset", "vllm,lmcache=hush@h,sglang=http://u:hush@h", "vllm,lmcache=REDACTED@h,sglang=http://u:REDACTED@h"},
		{"label", "token=hush", "token=REDACTED"},
		{"label", "author=someone", "author=someone"},
		{
			key:   "extra_body",
			given: `{"user": "api_key", "api_key": "hush\"", "seed": 424242}`,
			want:  `{"user": "api_key", "api_key": "REDACTED", "seed": 424242}`,
		},
		{
			key:   "extra_body",
			given: ` {"credentials":{"a":["hush","hush"]},"b":"key 424242"}`,
			want:  ` {"credentials":{"a":["REDACTED","REDACTED"]},"b":"key REDACTED"}`,
		},
		{"prompt", "say 424242 and hush-env", "say REDACTED and REDACTED"},
		{
			key:   "before_target",
			given: "HF_TOKEN=hush-hush serve --api-key 'hush-too' --max-tokens 12345678",
			want:  "HF_TOKEN=REDACTED serve --api-key 'REDACTED' --max-tokens 12345678",
		},
		{
			key:   "before_run",
			given: `serve --api-key "$KEY" --ssl-key /etc/key.pem`,
			want:  `serve --api-key "$KEY" --ssl-key /etc/key.pem`,
		},
	} {
		k := mustLookUp(Key(c.key))
		for _, file := range []string{"", "targets:\n- name: a\n- name: b\n"} {
			s := mustResolve(t, file, k.name.Flag(), c.given, "--header-env", "X-Gateway=GATEWAY", "--device", "d")
			saved, text := throughJSON(t, s)
			opened, err := saved.Open()
			if got := opened.Targets[0].values.text(k.name); err != nil || got != c.want {
				t.Errorf("%s %q: saved %q (%v), want %q", c.key, c.given, got, err, c.want)
			}
			if all := text + saved.Command(); strings.Contains(all, "hush") {
				t.Errorf("%s %q: got %s, want no secret in it", c.key, c.given, all)
			}
		}
	}
}

func TestEchoedSecretsAreHidden(t *testing.T) {
	inTempDir(t)
	var secrets safe.Secrets
	s := mustResolve(t, "",
		"--url", "me:p%40ssword@h",
		"--header", "Authorization: Bearer abcdef",
		"--header", "X-Note: storage benchmark")
	s.CollectSecrets(&secrets)
	for text, want := range map[string]string{
		"bad token abcdef":       "bad token REDACTED",
		"p@ssword":               "REDACTED",
		"Basic bWU6cEBzc3dvcmQ=": "Basic REDACTED",
		"no Bearer for storage":  "no Bearer for storage",
	} {
		if got := secrets.Hide(text); got != want {
			t.Errorf("Hide(%q) = %q, want %q", text, got, want)
		}
	}
}
