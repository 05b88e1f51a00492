package traffic

import (
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/support/exit"
	"loadgen/internal/support/textfile"
)

// A Record is one item of a dataset's file, before its meaning is known.
type Record struct {
	// Value is a JSON object, array or string. A table's row is an object of strings, and a line of text is a string.
	Value gjson.Result
	Line  int
	// List numbers, from 1, the outermost JSON array that holds the record. It is 0 outside of one.
	List int
}

// A Layout is how a file sets its records apart. Its value is the name that users see.
type Layout string

// These are the layouts of a dataset's file.
const (
	JSON      Layout = "JSON"
	Table     Layout = "table"
	PlainText Layout = "plain text"
)

// A RecordFile reads the records of a dataset.
type RecordFile struct {
	Layout Layout
	// Skipped counts the lines that hold no record, such as blank ones.
	Skipped Skips

	signs signs
	path  string
	file  *textfile.File
	next  func() (Record, error)
}

// OpenRecords tells a file's layout from how it starts. IsPrompt reports whether a
// column of that normalized name can give a prompt, and so marks a table's header.
func OpenRecords(path string, isPrompt func(name string) bool) (*RecordFile, error) {
	file, err := textfile.OpenDigested(path)
	if err != nil {
		return nil, exit.With(exit.BadInput, err)
	}
	f := &RecordFile{Skipped: Skips{}, path: path, file: file}
	if err := f.chooseLayout(isPrompt); err != nil {
		file.Close()
		return nil, inFile(path, err)
	}
	return f, nil
}

func (f *RecordFile) chooseLayout(isPrompt func(name string) bool) error {
	if looksLikeJSON(f.file) {
		f.Layout = JSON
		objects := newObjectReader(f.file)
		objects.anyItem = true
		f.next = func() (Record, error) { return f.nextItem(objects) }
		return nil
	}
	if err := refuseFailedDownload(opening(f.file)); err != nil {
		return err
	}
	head, _ := f.file.Peek(f.file.Size())
	namedLikeTable := isNamedLikeTable(f.path)
	header, err := findNamesLine(string(head), namedLikeTable, isPrompt)
	// A file that is named as text is taken at its word, unless a header names the prompt.
	if extensionOf(f.path) == ".txt" && (err != nil || header != nil && !header.hasPrompt(isPrompt)) {
		f.signs.lacksHeader = true
		header = nil
	} else if err != nil {
		return err
	}
	lines := &lineRecords{RecordFile: f, lines: f.file.Lines(), header: header, quoted: namedLikeTable}
	if header == nil {
		f.Layout = PlainText
		f.signs.lacksHeader = f.signs.lacksHeader || namedLikeTable
		lines.escaped = !namedLikeTable && holdsJSONStrings(string(head), extensionOf(f.path))
		f.next = lines.nextPrompt
	} else {
		f.Layout = Table
		f.next = lines.nextRow
	}
	return nil
}

// refuseFailedDownload knows the two things that a download often gives in place of a dataset.
func refuseFailedDownload(opening string) error {
	switch opening = strings.ToLower(opening); {
	case strings.HasPrefix(opening, "versionhttps://git-lfs."):
		return errors.New("this is a Git LFS pointer and not the data; fetch the file with git lfs pull")
	case strings.HasPrefix(opening, "<!doctypehtml"):
		return errors.New("this is a web page and not the data; download the raw file")
	}
	return nil
}

func (f *RecordFile) nextItem(objects *objectReader) (Record, error) {
	value, line, err := objects.next()
	f.signs.checkEncoding(value.Raw, line)
	record := Record{Value: value, Line: line}
	if objects.inArray {
		record.List = objects.arrays
	}
	return record, err
}

// Next returns the next record, or false at the end of the file.
func (f *RecordFile) Next() (Record, bool, error) {
	for {
		record, err := f.next()
		reason, skip := errors.AsType[skipError](err)
		switch {
		case skip:
			f.Skipped.add(reason)
		case isEOF(err):
			return Record{}, false, nil
		case err != nil:
			return Record{}, false, inFile(f.path, err)
		default:
			return record, true, nil
		}
	}
}

// Digest ends the reading, and identifies what was read.
func (f *RecordFile) Digest() textfile.Digest { return f.file.Digest() }

// Close closes the file.
func (f *RecordFile) Close() { f.file.Close() }

// Normalize drops case, spaces and punctuation from a name, as is done for a trace's columns.
func Normalize(name string) string { return normalize(name) }

// ParseTokens reads a count of tokens as a trace's is read. Its errors continue a sentence that starts with the text.
func ParseTokens(text string) (int, error) { return parseTokens(text) }
