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

// An itemScanner finds where an object, an array or a string ends.
type itemScanner struct {
	// first and last are the brackets around the item.
	first, last byte
	// depth counts the open brackets of the first one's kind, and nesting those of both kinds.
	depth, nesting    int
	inString, escaped bool
}

func newItemScanner(first byte) itemScanner {
	switch first {
	case '"':
		return itemScanner{nesting: 1, inString: true}
	case '[':
		return itemScanner{first: '[', last: ']', depth: 1, nesting: 1}
	}
	return itemScanner{first: '{', last: '}', depth: 1, nesting: 1}
}

func (s *itemScanner) isDone() bool { return s.depth == 0 && !s.inString }

// isStructural marks the bytes that an itemScanner has to look at.
var isStructural = [256]bool{'"': true, '\\': true, '\n': true, '{': true, '}': true, '[': true, ']': true}

// scan returns how many bytes of a chunk belong to the item.
func (s *itemScanner) scan(chunk []byte) (int, error) {
	escapedAt := -1
	if s.escaped {
		escapedAt = 0
	}
	for i, c := range chunk {
		if !isStructural[c] {
			continue
		}
		switch {
		case s.inString && c == '\n':
			return 0, errors.New("a string is not closed before the end of its line")
		case i == escapedAt:
		case c == '"':
			s.inString = !s.inString
		case s.inString && c == '\\':
			escapedAt = i + 1
		case !s.inString:
			s.countBracket(c)
		}
		if s.nesting > maxNesting {
			return 0, fmt.Errorf("the entry is nested deeper than the limit of %d levels, or a bracket is not closed",
				maxNesting)
		}
		if s.isDone() {
			return i + 1, nil
		}
	}
	s.escaped = escapedAt == len(chunk)
	return len(chunk), nil
}

func (s *itemScanner) countBracket(c byte) {
	switch c {
	case '{', '[':
		s.nesting++
	case '}', ']':
		s.nesting--
	}
	switch c {
	case s.first:
		s.depth++
	case s.last:
		s.depth--
	}
}

// readObject fills the buffer with the object or item whose first character has just been read.
func (o *objectReader) readObject(first byte) error {
	o.buffer = append(o.buffer[:0], first)
	for scanner := newItemScanner(first); !scanner.isDone(); {
		if len(o.buffer) > textfile.MaxLine {
			return fmt.Errorf("the entry is larger than the limit of %d MiB", textfile.MaxLine>>20)
		}
		if _, err := o.file.Peek(1); err != nil {
			return explainUnfinishedObject(err)
		}
		chunk, _ := o.file.Peek(min(o.file.Buffered(), textfile.MaxLine+1-len(o.buffer)))
		n, err := scanner.scan(chunk)
		if err != nil {
			return err
		}
		o.buffer = append(o.buffer, chunk[:n]...)
		_, _ = o.file.Discard(n)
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
