package traffic

import (
	"errors"
	"strconv"
	"strings"

	"loadgen/internal/support/exit"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/textfile"
)

// A row is one request of a trace.
type row struct {
	// ticks is the time since the file's first row, in the unit that the file's numbers
	// have. That is known only once every row has been read. Dates give nanoseconds.
	ticks         float64
	input, output int
	// blocks holds the hash ids, or nil if the format has none. Equal ids mean equal text.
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

// A rowParser reads the cells of rows in any format, and keeps what they show about the whole file.
type rowParser struct {
	layout          traceLayout
	times           timeParser
	inputs, outputs countParser
}

// startTable takes in what a table's header shows.
func (p *rowParser) startTable(header *tableHeader) {
	p.layout.isTable = true
	p.layout.time = header.heading(timeColumn)
	p.layout.input = header.heading(inputColumn)
	// The locales that separate cells by semicolons separate thousands by points, and fractions by commas.
	p.times.pointMayGroup = header.separator == ';'
	p.inputs.commaMayBeDecimal = header.separator == ';'
	p.outputs.commaMayBeDecimal = header.separator == ';'
	// Azure publishes dates, which a spreadsheet may have turned into numbers.
	p.times.mayBeDays = p.layout.format() == azureFormat && p.layout.time.unit == 0 && !p.times.unitIsGiven
}

// parse reads the cells of one line.
func (p *rowParser) parse(cells rowCells, line int) (row, error) {
	ticks, err := p.parseTime(cells.at, line)
	if err != nil {
		return row{}, err
	}
	input, err := p.inputs.parse(cells.input, line)
	if err != nil {
		return row{}, err
	}
	output, err := p.outputs.parse(cells.output, line)
	if err != nil {
		return row{}, err
	}
	return row{ticks: ticks, input: input, output: output, line: line}, nil
}

func (p *rowParser) parseTime(cell string, line int) (ticks float64, err error) {
	p.times.unitIsNamed = p.layout.time.unit != 0
	ticks, err = p.times.parse(strings.TrimSpace(cell))
	if errors.Is(err, skipNoTime) {
		return 0, err
	}
	if err != nil {
		return 0, errorAt(line, "the time %s %w", quoteCell(cell), err)
	}
	return ticks, nil
}

func quoteCell(cell string) string { return strconv.Quote(safe.Clip(cell, maxQuotedCell)) }

// A rowReader reads the rows of a trace in one format.
type rowReader interface {
	// next returns the next row in the file, a skipError for one to leave out, or io.EOF.
	next() (row, error)
}

func newRowReader(file *textfile.File, parser *rowParser) (rowReader, error) {
	if looksLikeJSON(file) {
		return &mooncakeReader{objects: newObjectReader(file), parser: parser, headings: map[string]heading{}}, nil
	}
	if opening(file) == "" {
		return nil, errors.New("the file is empty")
	}
	return newTableReader(file, parser)
}

// A rowFile is an open trace that counts the rows it skips.
type rowFile struct {
	file    *textfile.File
	reader  rowReader
	parser  *rowParser
	kept    int
	skipped Skips
}

func (t *Trace) openRows() (*rowFile, error) {
	file, err := textfile.Open(t.Path)
	if err != nil {
		return nil, exit.With(exit.BadInput, err)
	}
	parser := &rowParser{
		times:   timeParser{unitIsGiven: t.givenUnit != 0, zeroIsMissing: t.zeroIsMissing},
		inputs:  countParser{what: "input length", hasDecimals: t.decimalInputs},
		outputs: countParser{what: "output length", hasDecimals: t.decimalOutputs},
	}
	reader, err := newRowReader(file, parser)
	if err != nil {
		file.Close()
		return nil, inFile(t.Path, err)
	}
	return &rowFile{file: file, reader: reader, parser: parser, skipped: Skips{}}, nil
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
