// Package textfile opens text files as people really save them: gzipped or not,
// in UTF-8, UTF-16 or Windows-1252, with or without a byte order mark, and with
// any line ending.
package textfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"loadgen/scenarios"
)

// MaxLine is the longest line that Lines accepts.
const MaxLine = 64 << 20

const sniffBytes = 64 << 10

// A File reads as UTF-8 with line feeds.
type File struct {
	*bufio.Reader
	file io.Closer
	// text is what the Reader buffers. It passes through the digester, if there is one.
	text     io.Reader
	digester *digester
	// IsGarbled is set if it was read as Windows-1252, and yet does not look like a Western language.
	IsGarbled bool
}

// BuiltInPrefix starts the name of a sample file inside the binary.
const BuiltInPrefix = "builtin:"

func open(path string) (io.ReadCloser, error) {
	if name, ok := strings.CutPrefix(path, BuiltInPrefix); ok {
		return scenarios.Files.Open("samples/" + name)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errors.New("it is a folder; name a file in it")}
	}
	return os.Open(path)
}

// Open opens a text file. Errors name the path.
func Open(path string) (*File, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	text, isGarbled, err := decode(file)
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &File{Reader: bufio.NewReaderSize(text, sniffBytes), file: file, text: text, IsGarbled: isGarbled}, nil
}

// Close closes the file.
func (f *File) Close() { _ = f.file.Close() }

// Read returns a whole file that may be at most limit bytes once decoded.
func Read(path string, limit int) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, Explain(err))
	case len(data) > limit:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB for such a file; check the path", path, limit>>20)
	}
	return data, nil
}

// Lines returns a scanner over the file's lines.
func (f *File) Lines() *bufio.Scanner {
	scanner := bufio.NewScanner(f)
	scanner.Buffer(nil, MaxLine)
	return scanner
}

// Explain words an error from reading a File for the user.
func Explain(err error) error {
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("the line is longer than the limit of %d MiB", MaxLine>>20)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the file is cut short; copy or download it again")
	}
	return err
}

func decode(source io.Reader) (text io.Reader, isGarbled bool, err error) {
	buffered := bufio.NewReaderSize(source, sniffBytes)
	head, err := buffered.Peek(sniffBytes)
	if bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		unzipped, zipErr := gzip.NewReader(buffered)
		if zipErr != nil {
			return nil, false, Explain(zipErr)
		}
		buffered = bufio.NewReaderSize(unzipped, sniffBytes)
		head, err = buffered.Peek(sniffBytes)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, Explain(err)
	}
	text = buffered
	switch {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		_, _ = buffered.Discard(3)
	case bytes.HasPrefix(head, []byte("\xff\xfe")), utf16(head, 1):
		text = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(text)
	case bytes.HasPrefix(head, []byte("\xfe\xff")), utf16(head, 0):
		text = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Reader(text)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return nil, false, errors.New("this is a zip archive or a spreadsheet; unpack it, or save it as CSV")
	case isColumnar(head):
		return nil, false, errors.New("this is a Parquet or Arrow file; convert it to JSON lines, for example with " +
			`pandas.read_parquet(FILE).to_json("out.jsonl", orient="records", lines=True), ` +
			"or the to_json method of a Hugging Face dataset")
	case bytes.IndexByte(head, 0) >= 0:
		return nil, false, errors.New("this is not a text file; only text and gzipped text can be read")
	case windows1252(head):
		isGarbled = hasForeignWords(head)
		text = charmap.Windows1252.NewDecoder().Reader(text)
	}
	return transform.NewReader(text, &lineFeeds{}), isGarbled, nil
}

// isColumnar reports whether head starts as a Parquet file, an Arrow file or an Arrow stream does.
func isColumnar(head []byte) bool {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	return starts("PAR1\x15") || starts("ARROW1\x00") || starts("\xff\xff\xff\xff")
}

// utf16 reports whether head starts with two ASCII characters in UTF-16, with
// their zero bytes at the given offset.
func utf16(head []byte, zeroAt int) bool {
	return len(head) >= 4 && head[zeroAt] == 0 && head[zeroAt+2] == 0 && head[1-zeroAt] != 0 && head[3-zeroAt] != 0
}

// windows1252 reports whether head has bytes that are not UTF-8, and no
// multi-byte characters that are.
func windows1252(head []byte) bool {
	broken := false
	// Only a head that stops before the file's end can stop inside a character.
	whole := len(head) < sniffBytes
	for len(head) > 0 && (whole || utf8.FullRune(head)) {
		r, size := utf8.DecodeRune(head)
		if size > 1 {
			return false
		}
		broken = broken || r == utf8.RuneError
		head = head[size:]
	}
	return broken
}

// hasForeignWords reports whether many of the bytes above ASCII stand three or more in a row. That is
// how the code pages of other scripts look, while a Western language has an accent here and there.
func hasForeignWords(head []byte) bool {
	high, inRuns, run := 0, 0, 0
	for _, c := range head {
		if c < utf8.RuneSelf {
			run = 0
			continue
		}
		high++
		run++
		if run >= 3 {
			inRuns++
		}
	}
	return inRuns > high/5
}

// lineFeeds turns CRLF and CR into LF.
type lineFeeds struct{ afterCR bool }

func (l *lineFeeds) Reset() { l.afterCR = false }

func (l *lineFeeds) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	// Most files have no CR at all, and copying is many times faster than the loop.
	if !l.afterCR && len(src) <= len(dst) && bytes.IndexByte(src, '\r') < 0 {
		return copy(dst, src), len(src), nil
	}
	for _, c := range src {
		if written == len(dst) {
			return written, read, transform.ErrShortDst
		}
		read++
		skip := l.afterCR && c == '\n'
		l.afterCR = c == '\r'
		if l.afterCR {
			c = '\n'
		}
		if !skip {
			dst[written] = c
			written++
		}
	}
	return written, read, nil
}
