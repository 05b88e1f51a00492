package traffic

import (
	"errors"
	"fmt"
	"io"

	"loadgen/internal/support/exit"
)

// Skips counts the rows left out, by reason.
type Skips map[string]int

// A skipError is returned for a row that is rightly left out. Its text is the reason.
type skipError string

func (e skipError) Error() string { return string(e) }

// These are the reasons to leave out a row of a trace or an entry of a dataset.
const (
	skipEmpty          skipError = "empty"
	skipComment        skipError = "a comment"
	skipRepeatedHeader skipError = "a repeated header"
	skipNoInput        skipError = "no input tokens"
	skipNoOutput       skipError = "no output tokens (a failed request)"
	skipNoTime         skipError = "no time: a 0 among Unix times or dates"
	skipTitle          skipError = "above the header"
)

func (s Skips) add(reason skipError) { s[string(reason)]++ }

// A lineError is a problem at one line of a file.
type lineError struct {
	line int
	err  error
}

func (e lineError) Error() string { return e.err.Error() }

func errorAt(line int, format string, args ...any) error {
	return lineError{line, fmt.Errorf(format, args...)}
}

// inFile marks err as bad input, and puts the file and any line before its text.
func inFile(path string, err error) error {
	if at, ok := errors.AsType[lineError](err); ok {
		return exit.Errorf(exit.BadInput, "%s:%d: %w", path, at.line, at.err)
	}
	return exit.Errorf(exit.BadInput, "%s: %w", path, err)
}

func isEOF(err error) bool { return errors.Is(err, io.EOF) }
