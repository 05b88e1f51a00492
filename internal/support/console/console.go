// Package console writes progress, warnings and errors for the person watching.
// Nothing passes through it with a secret or an escape code still in it.
package console

import (
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/term"

	"loadgen/internal/support/safe"
)

// A Console is standard error. It is safe for concurrent use.
type Console struct {
	// Secrets are hidden in everything printed.
	Secrets safe.Secrets

	mu       sync.Mutex
	out      io.Writer
	width    int  // 0 unless out is a terminal that can redraw a line
	drawn    bool // a progress bar is on the current line
	warnings map[string]bool
}

// New returns a Console that writes to out.
func New(out io.Writer) *Console {
	c := &Console{out: out, warnings: map[string]bool{}}
	if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd())) {
		c.width, _, _ = term.GetSize(int(file.Fd()))
		if c.width <= 0 {
			c.width = 80
		}
	}
	return c
}

// Printf prints one message and ends its line.
func (c *Console) Printf(format string, args ...any) {
	text := safe.Lines(c.Secrets.Hide(fmt.Sprintf(format, args...)))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	_, _ = fmt.Fprintln(c.out, text)
}

// Warnf prints a warning, unless the very same one has been printed.
func (c *Console) Warnf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	c.mu.Lock()
	seen := c.warnings[text]
	c.warnings[text] = true
	c.mu.Unlock()
	if !seen {
		c.Printf("warning: %s", text)
	}
}

// HasWarned reports whether Warnf has printed this very text.
func (c *Console) HasWarned(text string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.warnings[text]
}

// draw replaces the current line. An empty line removes the bar.
func (c *Console) draw(line string) {
	text := []rune(safe.Line(line))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	_, _ = io.WriteString(c.out, string(text[:min(len(text), c.width-1)]))
	c.drawn = len(text) > 0
}

func (c *Console) erase() {
	if c.drawn {
		_, _ = io.WriteString(c.out, "\r\x1b[K")
		c.drawn = false
	}
}
