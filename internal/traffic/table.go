package traffic

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"loadgen/internal/textfile"
)

// maxTitleLines is how far down a file its header may be.
const maxTitleLines = 50

// A tableReader reads the Azure and BurstGPT traces, which are CSV.
type tableReader struct {
	records *csv.Reader
	header  []string
	index   [blocksColumn]int // of each column in a record
	above   int               // lines before the first record
	clock   clock
}

func newTableReader(file *textfile.File) (*tableReader, error) {
	for line := 1; line <= maxTitleLines; line++ {
		text, err := file.ReadSlice('\n')
		for _, separator := range ",;\t|" {
			t := &tableReader{above: line}
			t.header, _ = newCSV(strings.NewReader(string(text)), separator).Read()
			if found, err := t.findColumns(); err != nil {
				return nil, lineError{line, err}
			} else if found {
				t.records = newCSV(&boundedLines{file: file}, separator)
				return t, nil
			}
		}
		if err != nil {
			break
		}
	}
	return nil, errorAt(1, "no trace header was found; expected TIMESTAMP,ContextTokens,GeneratedTokens (Azure), "+
		"Timestamp,Request tokens,Response tokens (BurstGPT) or JSON lines (Mooncake)")
}

func newCSV(source io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(source)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

// boundedLines fails a file whose next record does not end within the limit,
// since encoding/csv would hold all of it.
type boundedLines struct {
	file *textfile.File
	run  int // bytes since the last line feed
}

func (b *boundedLines) Read(p []byte) (int, error) {
	n, err := b.file.Read(p)
	if b.run += n; slices.Contains(p[:n], '\n') {
		b.run = 0
	}
	if b.run > 1<<20 {
		return n, errors.New("a line is longer than the limit of 1 MiB for CSV")
	}
	return n, err
}

func (t *tableReader) findColumns() (bool, error) {
	var seen [blocksColumn]int
	for i, name := range t.header {
		if c, known := columnNamed(name); known && c < blocksColumn {
			t.index[c] = i
			seen[c]++
		}
	}
	if slices.Min(seen[:]) > 0 && slices.Max(seen[:]) > 1 {
		return false, errors.New("two columns could be the same thing (the time, or a token count); remove one")
	}
	return slices.Min(seen[:]) > 0, nil
}

func (t *tableReader) format() string {
	switch normalize(t.header[t.index[inputColumn]]) {
	case "contexttokens":
		return "Azure"
	case "requesttokens":
		return "BurstGPT"
	}
	return "CSV"
}

func (t *tableReader) next() (row, error) {
	record, err := t.records.Read()
	if parse, ok := errors.AsType[*csv.ParseError](err); ok {
		return row{}, lineError{t.above + parse.StartLine, parse.Err}
	} else if err != nil {
		return row{}, textfile.Explain(err)
	}
	line, _ := t.records.FieldPos(0)
	line += t.above
	blank := func(cell string) bool { return strings.Trim(cell, " \t\u00a0\x1a") == "" }
	filled := func(cells []string) bool { return slices.ContainsFunc(cells, func(c string) bool { return !blank(c) }) }
	switch {
	case !filled(record):
		return row{}, skipError("empty")
	case strings.HasPrefix(record[0], "#"):
		return row{}, skipError("a comment")
	case len(record) <= slices.Max(t.index[:]) || filled(record[min(len(t.header), len(record)):]):
		return row{}, errorAt(line, "the row has %d cells but the header has %d; quote cells that hold the separator", len(record), len(t.header))
	case strings.TrimPrefix(record[t.index[timeColumn]], "\ufeff") == t.header[t.index[timeColumn]]:
		return row{}, skipError("a repeated header")
	}
	unit := time.Second
	if normalize(t.header[t.index[inputColumn]]) == "inputlength" {
		unit = time.Millisecond // Mooncake's names, so Mooncake's unit
	}
	return parseRow(&t.clock, unit, line, record[t.index[timeColumn]], record[t.index[inputColumn]], record[t.index[outputColumn]])
}
