package console

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/pkg/metrics"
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

func TestProgress(t *testing.T) {
	const figures = "2 done (1 failed) in 10.0s, mean TTFT 250ms, 5.00 tok/s"
	for width, want := range map[int]string{
		0:   "level: 50%, " + figures + "\n",
		100: "\r\x1b[Klevel 50% |██████      | " + figures + "\r\x1b[K",
		20:  "\r\x1b[Klevel 50% |██████  \r\x1b[K",
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			c := New(&out)
			c.width = width
			p := c.Progress("level", 4, 0)
			p.Add(&metrics.Record{Status: metrics.OK, Chunks: []time.Duration{250 * time.Millisecond}, OutputTokens: 50})
			p.Add(&metrics.Record{Status: "timeout"})
			time.Sleep(10*time.Second + time.Millisecond)
			if p.Stop(); !strings.HasSuffix(out.String(), want) {
				t.Errorf("width %d: ends %q, want %q", width, out.String()[max(out.Len()-120, 0):], want)
			}
		})
	}
}
