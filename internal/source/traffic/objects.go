package traffic

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode"

	"github.com/tidwall/gjson"

	"loadgen/internal/support/textfile"
)

// Files that were joined together keep these marks in their middle.
const (
	byteOrderMark = '\ufeff'
	dosEndOfFile  = '\x1a'
)

// maxNesting keeps the work on an entry in proportion to its size, since each level is parsed again.
const maxNesting = 200

// An objectReader reads JSON objects one at a time: from JSON Lines, from
// pretty-printed objects one after another, or from one array of any size.
type objectReader struct {
	file *textfile.File
	// line is the line of the next byte.
	line int
	// started is set once an object or the array has begun.
	started bool
	inArray bool
	buffer  []byte
	// anyItem lets arrays follow one another, and hold strings and arrays beside objects.
	anyItem bool
	// arrays counts the outermost arrays that have begun.
	arrays int
}

func newObjectReader(file *textfile.File) *objectReader {
	return &objectReader{file: file, line: 1}
}

// next returns the next object and the line that it starts on, or io.EOF.
func (o *objectReader) next() (object gjson.Result, line int, err error) {
	first, err := o.findObject()
	if err != nil {
		return gjson.Result{}, 0, err
	}
	line = o.line
	if err := o.readObject(first); err != nil {
		return gjson.Result{}, 0, lineError{line, err}
	}
	return gjson.Parse(string(o.buffer)), line, nil
}

// findObject reads up to and including the character that opens the next object or item, and returns it.
func (o *objectReader) findObject() (byte, error) {
	for {
		c, _, err := o.file.ReadRune()
		switch {
		case isEOF(err) && o.inArray:
			return 0, errorAt(o.line, "the array is not closed, so the file is cut short; copy it again")
		case isEOF(err):
			return 0, io.EOF
		case err != nil:
			return 0, lineError{o.line, textfile.Explain(err)}
		case c == '{', o.anyItem && o.inArray && (c == '[' || c == '"'):
			o.started = true
			return byte(c), nil
		case c == '[' && (!o.started || o.anyItem):
			o.started = true
			o.inArray = true
			o.arrays++
		case c == ']' && o.inArray:
			o.inArray = false
		case c == '\n':
			o.line++
		case unicode.IsSpace(c) || c == ',' || c == byteOrderMark || c == dosEndOfFile:
			continue
		default:
			_ = o.file.UnreadRune()
			if !o.atComment() {
				return 0, errorAt(o.line, "expected a JSON object, which starts with {, but found %q", c)
			}
			o.skipToEndOfLine()
		}
	}
}

func (o *objectReader) atComment() bool {
	start, _ := o.file.Peek(len("```"))
	return isComment(string(start))
}

// skipToEndOfLine leaves the line feed unread, so that it is counted.
func (o *objectReader) skipToEndOfLine() {
	for {
		next, err := o.file.Peek(1)
		if err != nil || next[0] == '\n' {
			return
		}
		_, _ = o.file.Discard(1)
	}
}

// readObject fills the buffer with the object or item whose first character has just been read.
func (o *objectReader) readObject(first byte) error {
	o.buffer = append(o.buffer[:0], first)
	inString := first == '"'
	escaped := false
	// Depth counts the open brackets of the first one's kind, and nesting those of both kinds.
	depth, nesting := 1, 1
	if inString {
		depth = 0
	}
	last := byte('}')
	if first == '[' {
		last = ']'
	}
	for depth > 0 || inString {
		if len(o.buffer) > textfile.MaxLine {
			return fmt.Errorf("the entry is larger than the limit of %d MiB", textfile.MaxLine>>20)
		}
		c, err := o.file.ReadByte()
		if err != nil {
			return explainUnfinishedObject(err)
		}
		o.buffer = append(o.buffer, c)
		switch {
		case inString && c == '\n':
			return errors.New("a string is not closed before the end of its line")
		case escaped:
			escaped = false
		case c == '"':
			inString = !inString
		case inString:
			escaped = c == '\\'
		case c == '{' || c == '[':
			nesting++
			if c == first {
				depth++
			}
		case c == '}' || c == ']':
			nesting--
			if c == last {
				depth--
			}
		}
		if nesting > maxNesting {
			return fmt.Errorf("the entry is nested deeper than the limit of %d levels, or a bracket is not closed",
				maxNesting)
		}
	}
	o.line += bytes.Count(o.buffer, []byte("\n"))
	if !gjson.ValidBytes(o.buffer) {
		// gjson is the faster check, but only encoding/json says what is wrong.
		return fmt.Errorf("this is not valid JSON: %w", json.Unmarshal(o.buffer, new(struct{})))
	}
	return nil
}

func explainUnfinishedObject(readErr error) error {
	if isEOF(readErr) {
		return errors.New("the entry is not closed, so the file is cut short or a } is missing")
	}
	return textfile.Explain(readErr)
}

// member returns the first of an object's members that has one of the
// normalized names and is not null.
func member(object gjson.Result, names ...string) gjson.Result {
	for key, value := range object.ForEach {
		if value.Type != gjson.Null && slices.Contains(names, normalize(key.Str)) {
			return value
		}
	}
	return gjson.Result{}
}
