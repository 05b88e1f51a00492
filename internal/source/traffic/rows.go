package traffic

import (
	"errors"
	"strings"
	"time"

	"loadgen/internal/support/exit"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/textfile"
)

// A row is one request of a trace.
type row struct {
	// at counts from an origin of the file's own.
	at            time.Duration
	input, output int
	// blocks holds the hash ids, or nil if the format has none. Equal ids mean an equal prefix.
	blocks []uint64
	line   int
	// order is the row's position in the file. The line cannot serve, since one line of JSON may hold many rows.
	order int
}

// rowCells holds the text of a row's required columns.
type rowCells struct {
	at, input, output string
}

// maxQuotedCell is how much of a bad cell an error shows.
const maxQuotedCell = 60

// parseRow reads the cells of one line. A time that is a number is in the given unit.
func parseRow(cells rowCells, line int, times *timeParser, unit time.Duration) (row, error) {
	at, err := times.parse(strings.TrimSpace(cells.at), unit)
	if err != nil {
		return row{}, errorAt(line, "the time %q %w", safe.Clip(cells.at, maxQuotedCell), err)
	}
	input, err := parseTokens(cells.input)
	if err != nil {
		return row{}, errorAt(line, "the input length %q %w", safe.Clip(cells.input, maxQuotedCell), err)
	}
	output, err := parseTokens(cells.output)
	if err != nil {
		return row{}, errorAt(line, "the output length %q %w", safe.Clip(cells.output, maxQuotedCell), err)
	}
	return row{at: at, input: input, output: output, line: line}, nil
}

// A rowReader reads the rows of a trace in one format.
type rowReader interface {
	// next returns the next row in the file, a skipError for one to leave out, or io.EOF.
	next() (row, error)
	format() fileFormat
}

func newRowReader(file *textfile.File) (rowReader, error) {
	if looksLikeJSON(file) {
		return &mooncakeReader{objects: newObjectReader(file)}, nil
	}
	if opening(file) == "" {
		return nil, errors.New("the file is empty")
	}
	return newTableReader(file)
}

// A rowFile is an open trace that counts the rows it skips.
type rowFile struct {
	file    *textfile.File
	reader  rowReader
	kept    int
	skipped Skips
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
	return &rowFile{file: file, reader: reader, skipped: Skips{}}, nil
}

func (f *rowFile) close() { f.file.Close() }

// next returns the next row that has both input and output, or io.EOF.
func (f *rowFile) next() (row, error) {
	for {
		r, err := f.reader.next()
		reason, skip := errors.AsType[skipError](err)
		switch {
		case skip:
			f.skipped.add(reason)
		case err != nil:
			return row{}, err
		case r.output == 0:
			f.skipped.add(skipNoOutput)
		case r.input == 0:
			f.skipped.add(skipNoInput)
		default:
			f.kept++
			r.order = f.kept
			return r, nil
		}
	}
}
