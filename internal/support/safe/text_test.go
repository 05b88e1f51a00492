package safe

import (
	"os/exec"
	"testing"
)

func TestText(t *testing.T) {
	clip := func(text string) string { return Clip(text, 4) }
	for _, c := range []struct {
		name       string
		do         func(string) string
		text, want string
	}{
		{"Line", Line, "café 日本", "café 日本"},
		{"Line", Line, "a\r\nb\tc\u2028d", "a  b c d"},
		{"Line", Line, "\x1b[31mred\u009b\u202e\xff", "\ufffd[31mred\ufffd\ufffd\ufffd"},
		{"Lines", Lines, "a\x07\nb", "a\ufffd\nb"},
		{"Clip", clip, "four", "four"},
		{"Clip", clip, "fourth", "four…"},
		{"Clip", clip, "café", "caf…"},
		{"Shell", Shell, "ttft=1s,a/b:95%", "ttft=1s,a/b:95%"},
		{"Shell", Shell, "", "''"},
		{"Shell", Shell, "it's", `'it'\''s'`},
	} {
		if got := c.do(c.text); got != c.want {
			t.Errorf("%s(%q) = %q, want %q", c.name, c.text, got, c.want)
		}
	}
}

func TestShellReadsBackWhatWasQuoted(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("sh is not installed")
	}
	for _, text := range []string{"", "a b", "it's", `"$HOME" \n`, "*", "~", "#x", "a\nb", "ttft.p95<=1s", "é"} {
		got, err := exec.CommandContext(t.Context(), "sh", "-c", "printf '[%s]' "+Shell(text)).Output()
		if want := "[" + text + "]"; err != nil || string(got) != want {
			t.Errorf("%q: the shell read %q (%v), want %q", text, got, err, want)
		}
	}
}
