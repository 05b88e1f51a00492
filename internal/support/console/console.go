// Package console writes progress, warnings and errors for the person watching.
// Nothing passes through it with a secret or an escape code still in it.
package console

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"loadgen/internal/support/safe"
)

// A Console is standard error. It is safe for concurrent use.
type Console struct {
	// Secrets are hidden in everything printed.
	Secrets safe.Secrets

	mu  sync.Mutex
	out io.Writer
	// size is nil unless out is a terminal that can redraw.
	size Size
	// view holds the live lines that are on the screen.
	view     []string
	warnings map[string]bool

	lastPrinted atomic.Pointer[time.Time]
}

// New returns a Console that writes to out.
func New(out io.Writer) *Console { return NewTerminal(out, sizeOf(out)) }

// NewTerminal returns a Console that takes out for a terminal of the given size, unless that is nil.
func NewTerminal(out io.Writer, size Size) *Console {
	c := &Console{out: out, size: size, warnings: map[string]bool{}}
	c.lastPrinted.Store(new(time.Now()))
	return c
}

// Printf prints one message and ends its line. The live lines move below it.
func (c *Console) Printf(format string, args ...any) {
	text := safe.Lines(c.Secrets.Hide(fmt.Sprintf(format, args...))) + "\n"
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.view) > 0 && c.Width() > 0 {
		text = eraseBelow + text + c.frame()
	}
	_, _ = io.WriteString(c.out, text)
	c.lastPrinted.Store(new(time.Now()))
}

// Silence returns how long ago the last message was printed. It does not wait for output that is blocked.
func (c *Console) Silence() time.Duration { return time.Since(*c.lastPrinted.Load()) }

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
