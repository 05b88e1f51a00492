// Package traffic reads recorded traffic, traces and datasets, and turns it into
// workloads. Formats are told by their content and columns by their names.
package traffic

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"loadgen/internal/support/exit"
	"loadgen/internal/support/textfile"
)

// A row is one request of a trace.
type row struct {
	at            time.Duration // from an origin of the file's own
	input, output int
	blocks        []uint64 // equal ids mean an equal prefix; nil if the format has none
	line          int
	order         int // in the file, since one line of JSON may hold many rows
}

// A rowReader yields a trace's rows in file order, then io.EOF.
type rowReader interface {
	next() (row, error)
	format() string
}

// A skipError is returned for a row that is rightly left out. Its text is the reason.
type skipError string

func (e skipError) Error() string { return string(e) }

// A lineError is a problem at one line of a file.
type lineError struct {
	line int
	err  error
}

func (e lineError) Error() string { return e.err.Error() }

func errorAt(line int, format string, args ...any) error {
	return lineError{line, fmt.Errorf(format, args...)}
}

// inFile words err as bad input, with its file and line.
func inFile(path string, err error) error {
	if at, ok := errors.AsType[lineError](err); ok {
		return exit.Errorf(exit.BadInput, "%s:%d: %w", path, at.line, at.err)
	}
	return exit.Errorf(exit.BadInput, "%s: %w", path, err)
}

// Skips counts the rows left out, by reason.
type Skips map[string]int

// isRemark reports whether a line is a comment, or the fence of pasted Markdown.
func isRemark(line string) bool {
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") || strings.HasPrefix(line, "```")
}

// opening returns how a file starts, without white space and leading remarks.
func opening(file *textfile.File) string {
	head, _ := file.Peek(file.Size())
	text := strings.TrimSpace(string(head))
	for isRemark(text) {
		_, text, _ = strings.Cut(text, "\n")
		text = strings.TrimSpace(text)
	}
	return strings.Join(strings.Fields(text), "")
}

// looksLikeJSON tells JSON from a title or a plain prompt that begins with
// "[INST]" or "{name}".
func looksLikeJSON(file *textfile.File) bool {
	start := opening(file)
	return slices.ContainsFunc([]string{`{"`, `{'`, `{}`, `[{`, `["`, `[]`}, func(prefix string) bool { return strings.HasPrefix(start, prefix) })
}

func newRowReader(file *textfile.File) (rowReader, error) {
	switch {
	case looksLikeJSON(file):
		return &mooncakeReader{objects: newObjects(file)}, nil
	case opening(file) == "":
		return nil, errors.New("the file is empty")
	}
	return newTableReader(file)
}

// A rowFile is an open trace that counts the rows it skips.
type rowFile struct {
	rowReader
	file    *textfile.File
	skipped Skips
	count   int
}

func openRows(path string) (*rowFile, error) {
	file, err := textfile.Open(path)
	if err != nil {
		return nil, exit.With(exit.BadInput, err)
	}
	reader, err := newRowReader(file)
	if err != nil {
		file.Close()
		return nil, inFile(path, err)
	}
	return &rowFile{rowReader: reader, file: file, skipped: Skips{}}, nil
}

func (f *rowFile) read() (row, error) {
	for {
		r, err := f.next()
		switch {
		case err != nil:
		case r.output == 0:
			err = skipError("no output tokens (a failed request)")
		case r.input == 0:
			err = skipError("no input tokens")
		}
		reason, skip := errors.AsType[skipError](err)
		if !skip {
			f.count++
			r.order = f.count
			return r, err
		}
		f.skipped[string(reason)]++
	}
}

func isEOF(err error) bool { return errors.Is(err, io.EOF) }

// A column is something that a trace says of each request.
type column int

const (
	timeColumn column = iota
	inputColumn
	outputColumn
	blocksColumn
	columns
)

var columnNames = [columns][]string{
	timeColumn:   {"timestamp"},
	inputColumn:  {"inputlength", "contexttokens", "requesttokens", "inputtokens", "prompttokens"},
	outputColumn: {"outputlength", "generatedtokens", "responsetokens", "outputtokens", "completiontokens"},
	blocksColumn: {"hashids"},
}

// normalize drops case, spaces and punctuation from a name.
func normalize(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func columnNamed(name string) (column, bool) {
	name = normalize(name)
	i := slices.IndexFunc(columnNames[:], func(names []string) bool { return slices.Contains(names, name) })
	return column(i), i >= 0
}
