package console

import (
	"strings"
	"testing"
)

func TestMessagesAreSafeAndWarningsComeOnce(t *testing.T) {
	var out strings.Builder
	c := New(&out)
	c.Secrets.Add("sk-0123456789")
	c.Printf("key %s\x1b[2J\nnext", "sk-0123456789")
	c.Warnf("twice")
	c.Warnf("twice")
	if want := "key REDACTED\ufffd[2J\nnext\nwarning: twice\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
