package console

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"loadgen/internal/support/safe"
)

// The live lines hang below the cursor, which rests on an empty line. However a terminal rewraps them when it is
// resized, erasing from the cursor down removes them all, and what is typed, such as ^C, lands on none of them.
// No colour is used, and no mode of the terminal outlasts a write, so a process that is killed leaves it usable.
const (
	eraseBelow = "\r\x1b[J"
	eraseRight = "\x1b[K"
	wrapOff    = "\x1b[?7l"
	wrapOn     = "\x1b[?7h"
	moveUp     = "\x1b[%dA\r"
)

// A Size returns a terminal's present size, or zeros while it must not be drawn on.
type Size func() (columns, rows int)

func sizeOf(out io.Writer) Size {
	file, isFile := out.(*os.File)
	if !isFile || os.Getenv("TERM") == "dumb" {
		return nil
	}
	fd := int(file.Fd())
	if !term.IsTerminal(fd) {
		return nil
	}
	return func() (columns, rows int) {
		if isInBackground(fd) {
			return 0, 0
		}
		const usualColumns, usualRows = 80, 24
		columns, rows, _ = term.GetSize(fd) // a terminal that does not know its size gives zeros
		return cmp.Or(max(columns, 0), usualColumns), cmp.Or(max(rows, 0), usualRows)
	}
}

// isInBackground reports whether another job has the terminal, whose text would be drawn over.
func isInBackground(fd int) bool {
	foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil && foreground != unix.Getpgrp()
}

// Width returns how many columns a line may take, or 0 if there is no terminal to draw on.
func (c *Console) Width() int {
	if c.size == nil {
		return 0
	}
	// Terminals differ in what they do after writing the last column.
	columns, _ := c.size()
	return max(columns-1, 0)
}

// Draw replaces the live lines, and cuts off what does not fit. With none, it removes them.
func (c *Console) Draw(lines ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(lines) == 0 && len(c.view) == 0 {
		return
	}
	c.view = lines
	if frame := c.frame(); frame != "" {
		_, _ = io.WriteString(c.out, frame)
	}
}

// frame returns the text that draws the view. It overwrites the old lines, since erasing them first would flicker.
func (c *Console) frame() string {
	width := c.Width()
	if width == 0 {
		c.view = nil
		return ""
	}
	_, rows := c.size()
	lines := c.view[:min(len(c.view), max(rows-2, 0))]
	if len(lines) == 0 {
		return eraseBelow
	}
	var text strings.Builder
	text.WriteString(wrapOff + "\r" + eraseRight)
	for _, line := range lines {
		text.WriteString("\r\n" + cut(safe.Line(c.Secrets.Hide(line)), width) + eraseRight)
	}
	fmt.Fprintf(&text, "\x1b[J"+moveUp+wrapOn, len(lines))
	return text.String()
}

// cut shortens a line to so many columns, and marks the cut, so that no part of a number is taken for the whole.
func cut(line string, width int) string {
	if uniseg.StringWidth(line) <= width {
		return line
	}
	used := 0
	for letters := uniseg.NewGraphemes(line); letters.Next(); {
		used += letters.Width()
		if used >= width {
			end, _ := letters.Positions()
			return line[:end] + "…"
		}
	}
	return line
}
