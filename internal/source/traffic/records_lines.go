package traffic

import (
	"bufio"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/support/textfile"
)

// lineRecords reads the records of plain text or of a table.
type lineRecords struct {
	*RecordFile
	lines *bufio.Scanner
	// line is the line that was read last.
	line int
	// header is nil for plain text.
	header *namesLine
	// quoted is set if plain text has its prompts quoted as a table's cells are.
	quoted bool
	// escaped is set if it has them as JSON strings.
	escaped bool
}

func (l *lineRecords) readLine() (string, error) {
	l.line++
	if l.lines.Scan() {
		l.signs.checkEncoding(l.lines.Text(), l.line)
		return strings.Trim(l.lines.Text(), string(byteOrderMark)+string(dosEndOfFile)), nil
	}
	if err := l.lines.Err(); err != nil {
		return "", lineError{l.line, textfile.Explain(err)}
	}
	return "", io.EOF
}

// nextPrompt takes a line for a prompt.
func (l *lineRecords) nextPrompt() (Record, error) {
	text, err := l.readLine()
	line := l.line
	switch {
	case err != nil:
		return Record{}, err
	case isBlank(text):
		return Record{}, skipEmpty
	case isJSONEntry(strings.TrimSpace(text)):
		return Record{}, errorAt(line, "this is a JSON entry, but the file starts as plain text; "+
			"remove the lines above the JSON, or start them with #")
	case strings.HasPrefix(text, "#"):
		l.signs.comments++
	case l.escaped && isJSONString(text):
		return Record{Value: gjson.Parse(text), Line: line}, nil
	case l.quoted:
		cells, err := l.readCells(text, noSeparator)
		if err != nil {
			return Record{}, err
		}
		text = cells[0]
	}
	l.signs.checkPlainLine(text)
	return Record{Value: gjson.Result{Type: gjson.String, Str: strings.Trim(text, " \t")}, Line: line}, nil
}

func isJSONString(line string) bool {
	return strings.HasPrefix(strings.TrimSpace(line), `"`) && gjson.Valid(line)
}

// holdsJSONStrings reports whether every line at a file's start is one. Lines that are merely
// in quotes stay as they are, unless the file's name says JSON.
func holdsJSONStrings(head, extension string) bool {
	for line := range strings.Lines(head) {
		// The last line may be cut short.
		if strings.TrimSpace(line) != "" && !isJSONString(line) && strings.HasSuffix(line, "\n") {
			return false
		}
	}
	return strings.Contains(extension, "json") || strings.Contains(head, `\`)
}

// isJSONEntry reports whether a line is one that a JSON dataset would hold.
func isJSONEntry(line string) bool {
	if !hasAnyPrefix(line, "{", "[{") || !gjson.Valid(line) {
		return false
	}
	entry := gjson.Parse(line)
	if entry.IsArray() {
		return member(entry.Get("0"), "role").Exists()
	}
	return member(entry, "prompt", "messages", "conversations", "customid", "instruction", "turns", "question",
		"text", "inputlength").Exists()
}

// markdownRule matches the line under the header of a Markdown table.
var markdownRule = regexp.MustCompile(`^[ :|-]*--[ :|-]*$`)

// nextRow makes an object of a table's row.
func (l *lineRecords) nextRow() (Record, error) {
	text, err := l.readLine()
	for err == nil && l.line == l.header.line {
		text, err = l.readLine()
	}
	line := l.line
	names := l.header.names
	switch {
	case err != nil:
		return Record{}, err
	case isBlank(text), markdownRule.MatchString(text):
		return Record{}, skipEmpty
	case line < l.header.line:
		return Record{}, skipTitle
	}
	cells, err := l.readCells(text, l.header.separator)
	switch {
	case err != nil:
		return Record{}, err
	case allBlank(cells):
		return Record{}, skipEmpty
	case slices.Equal(cells, names):
		return Record{}, skipRepeatedHeader
	case isComment(text) && len(cells) != len(names), strings.TrimSpace(text) == "```":
		return Record{}, skipComment
	case len(cells) < len(names) && !allBlank(names[len(cells):]), !allBlank(cells[min(len(cells), len(names)):]):
		return Record{}, errorAt(line, "the row has %d cells but the header has %d; "+
			"quote cells that hold the separator or a line break", len(cells), len(names))
	case strings.HasPrefix(text, "#") && (len(cells) == 1 || strings.HasPrefix(cells[1], " ")):
		// A comment may have as many commas as a row, but then spaces follow them.
		l.signs.comments++
	}
	if len(names) == 1 && strings.HasSuffix(names[0], ":") {
		// What was taken for a header may be a key of YAML.
		l.signs.checkPlainLine(text)
	}
	return Record{Value: rowObject(names, cells), Line: line}, nil
}

// readCells splits the row that starts with text, and reads more lines if a quoted cell goes on.
func (l *lineRecords) readCells(text string, separator rune) ([]string, error) {
	line := l.line
	if hasQuotedCell(text, separator) && strings.Count(text, `"`)%2 == 1 {
		whole := []byte(text)
		for isOpen := true; isOpen; {
			more, err := l.readLine()
			if isEOF(err) || len(whole) > textfile.MaxLine {
				return nil, errorAt(line,
					`a quoted cell is not closed; end it with ", and write "" for a quote inside it`)
			}
			if err != nil {
				return nil, err
			}
			whole = append(append(whole, '\n'), more...)
			isOpen = strings.Count(more, `"`)%2 == 0
		}
		text = string(whole)
	}
	cells, wellQuoted := splitCells(text, separator)
	// Tables with tabs or with one column are often written with no quoting at all.
	mayBeUnquoted := (separator == '\t' || separator == noSeparator) && l.line == line
	if !wellQuoted && !mayBeUnquoted {
		return nil, errorAt(line,
			`a cell has a stray quote; put the whole cell in quotes, and write "" for one inside it`)
	}
	return cells, nil
}

func hasQuotedCell(row string, separator rune) bool {
	for cell := range strings.SplitSeq(row, string(separator)) {
		if strings.HasPrefix(strings.TrimLeft(cell, " "), `"`) {
			return true
		}
	}
	return false
}

// splitCells takes quotes for text unless one starts a cell, which encoding/csv would not. If the
// row breaks the rules of quoting, it returns false and the row cut at every separator.
func splitCells(row string, separator rune) (cells []string, wellQuoted bool) {
	if !hasQuotedCell(row, separator) {
		return strings.Split(row, string(separator)), true
	}
	cells, err := newCSV(strings.NewReader(strings.TrimRight(row, " ")), separator).Read()
	if err != nil {
		return strings.Split(row, string(separator)), false
	}
	return cells, true
}

func rowObject(names, cells []string) gjson.Result {
	members := make([]string, 0, len(names))
	for i, cell := range cells[:min(len(cells), len(names))] {
		// A string always encodes.
		name, _ := json.Marshal(strings.TrimSpace(names[i]))
		value, _ := json.Marshal(strings.TrimSpace(cell))
		members = append(members, string(name)+":"+string(value))
	}
	return gjson.Parse("{" + strings.Join(members, ",") + "}")
}
