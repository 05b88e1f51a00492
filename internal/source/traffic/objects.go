package traffic

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode"

	"github.com/tidwall/gjson"

	"loadgen/internal/support/textfile"
)

// objects reads JSON objects one at a time: from JSON Lines, from pretty-printed
// objects one after another, or from one array of any size.
type objects struct {
	file    *textfile.File
	line    int // of the next byte
	started bool
	inArray bool
	buffer  []byte
}

func newObjects(file *textfile.File) *objects { return &objects{file: file, line: 1} }

// next returns the next object and the line that it starts on, or io.EOF.
func (o *objects) next() (object gjson.Result, line int, err error) {
	for {
		c, _, err := o.file.ReadRune()
		switch {
		case isEOF(err) && o.inArray:
			return object, 0, errorAt(o.line, "the array is not closed, so the file is cut short; copy it again")
		case isEOF(err):
			return object, 0, io.EOF
		case err != nil:
			return object, 0, lineError{o.line, textfile.Explain(err)}
		case c == '\n':
			o.line++
		case c == '[' && !o.started:
			o.started, o.inArray = true, true
		case c == ']' && o.inArray:
			o.inArray = false
		case c == '{':
			o.started, line = true, o.line
			if err := o.readObject(); err != nil {
				return object, 0, lineError{line, err}
			}
			return gjson.Parse(string(o.buffer)), line, nil
		case unicode.IsSpace(c) || c == ',' || c == '\x1a' || c == '\ufeff': // joined files keep their marks
		case !o.skipRemark():
			return object, 0, errorAt(o.line, "expected a JSON object, which starts with {, but found %q", c)
		}
	}
}

// skipRemark skips to the end of the line if the character just read starts a remark.
func (o *objects) skipRemark() bool {
	_ = o.file.UnreadRune()
	if start, _ := o.file.Peek(3); !isRemark(string(start)) {
		return false
	}
	for {
		if next, err := o.file.Peek(1); err != nil || next[0] == '\n' {
			return true
		}
		_, _ = o.file.Discard(1)
	}
}

// readObject reads up to the brace that closes the one just read.
func (o *objects) readObject() error {
	o.buffer = append(o.buffer[:0], '{')
	quoted, escaped := false, false
	for depth := 1; depth > 0; {
		if len(o.buffer) > textfile.MaxLine {
			return fmt.Errorf("the entry is larger than the limit of %d MiB", textfile.MaxLine>>20)
		}
		c, err := o.file.ReadByte()
		if isEOF(err) {
			return errors.New("the entry is not closed, so the file is cut short or a } is missing")
		} else if err != nil {
			return textfile.Explain(err)
		}
		o.buffer = append(o.buffer, c)
		switch {
		case quoted && c == '\n':
			return errors.New("a string is not closed before the end of its line")
		case quoted:
			quoted, escaped = escaped || c != '"', !escaped && c == '\\'
		case c == '"':
			quoted = true
		case c == '{':
			depth++
		case c == '}':
			depth--
		}
	}
	o.line += bytes.Count(o.buffer, []byte("\n"))
	if !gjson.ValidBytes(o.buffer) {
		return fmt.Errorf("this is not valid JSON: %w", json.Unmarshal(o.buffer, new(struct{})))
	}
	return nil
}

// member returns the first of an object's members that has one of the
// normalized names and is not null.
func member(object gjson.Result, names ...string) (found gjson.Result) {
	object.ForEach(func(key, value gjson.Result) bool {
		for _, name := range names {
			if value.Type != gjson.Null && (key.Str == name || normalize(key.Str) == name) {
				found = value
				return false
			}
		}
		return true
	})
	return found
}
