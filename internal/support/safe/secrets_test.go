package safe

import "testing"

func TestHide(t *testing.T) {
	for _, c := range []struct {
		secrets    []string
		text, want string
	}{
		{nil, "nothing to hide", "nothing to hide"},
		{[]string{"sk-12345"}, "bad key sk-12345: sk-12345", "bad key REDACTED: REDACTED"},
		{[]string{"EMPTY", ""}, "an EMPTY reply", "an EMPTY reply"},
		{[]string{"sk-12345", "sk-12345-long"}, "sk-12345-long", "REDACTED"},
		{[]string{`pa"ss word`}, `{"e":"pa\"ss word"} ?k=pa%22ss+word /pa%22ss%20word`, `{"e":"REDACTED"} ?k=REDACTED /REDACTED`},
		{nil, `Get "http://me:p@ss@host/v1": refused`, `Get "http://me:REDACTED@host/v1": refused`},
		{nil, "http://me@example.com:pw@host", "http://me@example.com:REDACTED@host"},
		{nil, "http://host:8000/a for me@example.com", "http://host:8000/a for me@example.com"},
	} {
		var s Secrets
		for _, secret := range c.secrets {
			s.Add(secret)
		}
		if got := s.Hide(c.text); got != c.want {
			t.Errorf("with %q, Hide(%q) = %q, want %q", c.secrets, c.text, got, c.want)
		}
	}
}

func TestSecretName(t *testing.T) {
	for want, names := range map[bool][]string{
		true: {
			"Authorization", "X-Auth", "X-Api-Key", "apiKey", "api_keys", "key_id", "hf_token", "Cookie",
			"password", "client_secret", "sig",
		},
		false: {"author", "max_tokens", "tokenizer", "keyboard", "api-version", "design", "commit"},
	} {
		for _, name := range names {
			if got := SecretName(name); got != want {
				t.Errorf("SecretName(%q) = %v, want %v", name, got, want)
			}
		}
	}
}
