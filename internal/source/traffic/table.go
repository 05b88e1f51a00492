package traffic

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/support/textfile"
)

// maxTitleLines is how far down a file its header may be.
const maxTitleLines = 50

// A tableReader reads the Azure and BurstGPT traces, which are CSV.
type tableReader struct {
	records *csv.Reader
	header  []string
	index   [columns]int // of each column in a record; -1 for absent hash ids
	above   int          // lines before the first record
	clock   clock
}

func newTableReader(file *textfile.File) (*tableReader, error) {
	for line := 1; line <= maxTitleLines; line++ {
		text, err := file.ReadSlice('\n')
		t, separator, headerErr := findHeader(string(text))
		if headerErr != nil {
			return nil, lineError{line, headerErr}
		} else if t != nil {
			t.above, t.records = line, newCSV(&boundedLines{file: file}, separator)
			t.clock.mayGroup = separator == ';'
			t.clock.mayBeDays = t.format() == "Azure"
			return t, nil
		}
		if err != nil {
			break
		}
	}
	return nil, errorAt(1, "no trace header was found; expected TIMESTAMP,ContextTokens,GeneratedTokens (Azure), "+
		"Timestamp,Request tokens,Response tokens (BurstGPT) or JSON lines (Mooncake)")
}

// findHeader returns a reader with its columns set, or nil if line is no header.
func findHeader(line string) (*tableReader, rune, error) {
	for _, separator := range ",;\t|" {
		t := new(tableReader)
		t.header, _ = newCSV(strings.NewReader(line), separator).Read()
		if found, err := t.findColumns(); found || err != nil {
			return t, separator, err
		}
	}
	return nil, 0, nil
}

func isTraceHeader(line string) bool {
	t, _, _ := findHeader(line)
	return t != nil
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
	var seen [columns]int
	t.index[blocksColumn] = -1
	for i, name := range t.header {
		if c, known := columnNamed(name); known {
			t.index[c] = i
			seen[c]++
		}
	}
	found := slices.Min(seen[:blocksColumn]) > 0
	if found && slices.Max(seen[:]) > 1 {
		return false, errors.New("two columns could be the same thing (the time, or a token count); remove one")
	}
	return found, nil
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

// cellError matches what a spreadsheet writes in place of a value, such as #REF!.
var cellError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?]|#+)$`)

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
	case isRemark(record[0]) && (len(record) == 1 || !cellError.MatchString(record[0])):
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
	r, err := parseRow(&t.clock, unit, line, record[t.index[timeColumn]], record[t.index[inputColumn]], record[t.index[outputColumn]])
	if i := t.index[blocksColumn]; err == nil && i >= 0 && !blank(record[i]) {
		var ids gjson.Result
		if gjson.Valid(record[i]) {
			ids = gjson.Parse(record[i])
		}
		r.blocks, err = parseBlocks(ids, line)
	}
	return r, err
}
