package traffic

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/support/textfile"
)

const (
	// maxTitleLines is how far down a file its header may be.
	maxTitleLines = 50
	maxCSVLine    = 1 << 20
)

// A tableReader reads a trace in CSV, as Azure and BurstGPT publish theirs.
type tableReader struct {
	header     *tableHeader
	headerLine int
	// records starts after the header, and counts its lines from there.
	records *csv.Reader
	parser  *rowParser
}

// newTableReader skips any titles, and reads the header.
func newTableReader(file *textfile.File, parser *rowParser) (*tableReader, error) {
	for line := 1; line <= maxTitleLines; line++ {
		text, readErr := file.ReadSlice('\n')
		header, err := parseHeader(string(text))
		if err != nil {
			return nil, lineError{line, err}
		}
		if header != nil {
			parser.startTable(header)
			return &tableReader{
				header:     header,
				headerLine: line,
				records:    newCSV(&boundedLines{file: file}, header.separator),
				parser:     parser,
			}, nil
		}
		if readErr != nil {
			break
		}
	}
	return nil, errorAt(1, "no trace header was found; expected TIMESTAMP,ContextTokens,GeneratedTokens (Azure), "+
		"Timestamp,Request tokens,Response tokens (BurstGPT), arrived_at,num_prefill_tokens,num_decode_tokens "+
		"(vidur) or JSON lines (Mooncake); a table without times goes to --dataset")
}

func (t *tableReader) next() (row, error) {
	record, err := t.records.Read()
	if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
		return row{}, lineError{t.headerLine + syntax.StartLine, syntax.Err}
	}
	if err != nil {
		return row{}, textfile.Explain(err)
	}
	linesBelowHeader, _ := t.records.FieldPos(0)
	line := t.headerLine + linesBelowHeader
	switch {
	case allBlank(record):
		return row{}, skipEmpty
	case isCommentRecord(record):
		return row{}, skipComment
	case !t.header.fits(record):
		return row{}, errorAt(line, "the row has %d cells but the header has %d; quote cells that hold the separator",
			len(record), len(t.header.headings))
	case t.header.isRepeatedIn(record):
		return row{}, skipRepeatedHeader
	}
	return t.parseRecord(record, line)
}

func (t *tableReader) parseRecord(record []string, line int) (row, error) {
	cells := rowCells{
		at:     t.header.cell(record, timeColumn),
		input:  t.header.cell(record, inputColumn),
		output: t.header.cell(record, outputColumn),
	}
	r, err := t.parser.parse(cells, line)
	if err != nil {
		return row{}, err
	}
	for i, h := range t.header.headings {
		if i < len(record) && !slices.Contains(t.header.position[:], i) {
			t.parser.layout.leaveOut(h, record[i])
		}
	}
	ids := t.header.cell(record, blocksColumn)
	if isBlank(ids) {
		return r, nil
	}
	if !gjson.Valid(ids) {
		return row{}, lineError{line, errBadHashIDs}
	}
	r.blocks, err = parseBlocks(gjson.Parse(ids), line)
	return r, err
}

// spreadsheetError matches what a spreadsheet writes in place of a value, such as #REF!.
var spreadsheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?]|#+)$`)

// isCommentRecord tells a comment from a row whose first cell is a spreadsheet's error. Both start with #.
func isCommentRecord(record []string) bool {
	return isComment(record[0]) && (len(record) == 1 || !spreadsheetError.MatchString(record[0]))
}

func isBlank(cell string) bool { return strings.Trim(cell, " \t\u00a0\x1a") == "" }

func allBlank(cells []string) bool {
	for _, cell := range cells {
		if !isBlank(cell) {
			return false
		}
	}
	return true
}

func newCSV(source io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(source)
	reader.Comma = separator
	reader.FieldsPerRecord = -1 // Records may have any length.
	reader.ReuseRecord = true
	// Between tabs, trimming would swallow the empty cells.
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

// boundedLines fails a file that has a line longer than maxCSVLine, since
// encoding/csv would hold all of that line in memory.
type boundedLines struct {
	file *textfile.File
	// unbroken counts the bytes since the last read that had a line feed.
	unbroken int
}

func (b *boundedLines) Read(p []byte) (int, error) {
	n, err := b.file.Read(p)
	b.unbroken += n
	if slices.Contains(p[:n], '\n') {
		b.unbroken = 0
	}
	if b.unbroken > maxCSVLine {
		return n, errors.New("a line is longer than the limit of 1 MiB for CSV")
	}
	return n, err
}
