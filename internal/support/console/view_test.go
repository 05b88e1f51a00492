package console

import (
	"os"
	"strings"
	"testing"

	"loadgen/internal/testkit/screen"
)

func TestMessagesGoAboveTheLiveLines(t *testing.T) {
	s := screen.New(t, 20, 24)
	c := NewTerminal(s, s.Size)
	c.Draw("a long first line", "second", "third")
	c.Printf("a message that is wider than the screen")
	c.Draw("one", "two")
	c.Warnf("x")
	s.Is("a message that is wi", "der than the screen", "warning: x", "", "one", "two")
	c.Draw()
	c.Printf("end")
	s.Is("a message that is wi", "der than the screen", "warning: x", "end")
}

func TestLiveLinesFitTheScreenAsItIsNow(t *testing.T) {
	s := screen.New(t, 80, 24)
	c := NewTerminal(s, s.Size)
	lines := []string{"1234567890", "日本語の名前", "third"}
	c.Draw(lines...)
	s.Is("", "1234567890", "日本語の名前", "third")
	s.Resize(8, 4)
	c.Draw(lines...)
	s.Is("", "123456…", "日本語…")
	s.Resize(2, 1)
	c.Draw(lines...)
	s.Is()
}

func TestLiveLinesAreSafe(t *testing.T) {
	s := screen.New(t, 80, 24)
	c := NewTerminal(s, s.Size)
	c.Secrets.Add("sk-0123456789")
	c.Draw("sk-0123456789\x1b[2J")
	s.Is("", "REDACTED\ufffd[2J")
}

func TestNothingIsDrawnWithoutATerminal(t *testing.T) {
	inBackground := func() (int, int) { return 0, 0 }
	for _, size := range []Size{nil, inBackground} {
		var out strings.Builder
		c := NewTerminal(&out, size)
		c.Draw("live")
		c.Printf("message")
		c.Draw()
		if out.String() != "message\n" {
			t.Errorf("got %q, want only the message", &out)
		}
	}
}

func TestADumbTerminalIsNotDrawnOn(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Skip("skipped: it needs a pseudo-terminal:", err)
	}
	defer func() { _ = terminal.Close() }()
	t.Setenv("TERM", "xterm")
	if sizeOf(terminal) == nil {
		t.Skip("skipped: /dev/ptmx is no terminal here")
	}
	t.Setenv("TERM", "dumb")
	if sizeOf(terminal) != nil {
		t.Error("a dumb terminal is drawn on")
	}
}
