package textfile

import (
	"bufio"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/testkit/testfile"
)

func TestEncodings(t *testing.T) {
	long := strings.Repeat("a", sniffBytes-1)
	for _, c := range []struct{ name, content, want string }{
		{"empty", "", ""},
		{"UTF-8", "café\n", "café\n"},
		{"byte order mark", "\xef\xbb\xbfcafé", "café"},
		{"line endings", "a\r\nb\rc\n\r\nd", "a\nb\nc\n\nd"},
		{"CRLF across reads", long + "\r\nb", long + "\nb"},
		{"a character across reads", long + "é", long + "é"},
		{"UTF-16LE", "\xff\xfea\x00\xe9\x00\r\x00\n\x00", "aé\n"},
		{"UTF-16BE", "\xfe\xff\x00a\x00\xe9", "aé"},
		{"UTF-16LE unmarked", "a\x00b\x00", "ab"},
		{"UTF-16BE unmarked", "\x00a\x00b", "ab"},
		{"Windows-1252", "\x93caf\xe9\x94\n", "“café”\n"},
		{"Windows-1252 in the last byte", "caf\xe9", "café"},
		{"gzip", testfile.Zipped("\xef\xbb\xbfa\r\n"), "a\n"},
		{"joined gzip files", testfile.Zipped("a\n") + testfile.Zipped("b\n"), "a\nb\n"},
	} {
		got, err := Read(testfile.Write(t, c.content), 1<<20)
		if err != nil || string(got) != c.want {
			t.Errorf("%s: got %.40q (%v), want %.40q", c.name, got, err, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	const cut = ": the file is cut short; copy or download it again"
	small, large := testfile.Zipped("some text"), testfile.Zipped(strings.Repeat("a", 4*sniffBytes))
	for _, c := range []struct{ name, content, want string }{
		{"spreadsheet", "PK\x03\x04\x14\x00", ": this is a zip archive or a spreadsheet; unpack it, or save it as CSV"},
		{"binary", "PAR1\x00\x01", ": this is not a text file; only text and gzipped text can be read"},
		{"gzip cut in its header", small[:4], cut},
		{"gzip cut early", small[:len(small)-4], cut},
		{"gzip cut late", large[:len(large)-4], cut},
		{
			"too large once unpacked", testfile.Zipped(strings.Repeat("a", 1<<20+1)),
			" is larger than the limit of 1 MiB for such a file; check the path",
		},
	} {
		path := testfile.Write(t, c.content)
		if _, err := Read(path, 1<<20); err == nil || err.Error() != path+c.want {
			t.Errorf("%s: got %v, want %s", c.name, err, path+c.want)
		}
	}
	for _, path := range []string{filepath.Join(t.TempDir(), "absent"), BuiltInPrefix + "absent"} {
		if _, err := Open(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Open(%q): got %v, want %v", path, err, fs.ErrNotExist)
		}
	}
	if got, want := Explain(bufio.ErrTooLong).Error(), "the line is longer than the limit of 64 MiB"; got != want {
		t.Errorf("a long line: got %q, want %q", got, want)
	}
}

func TestLinesMayBeLong(t *testing.T) {
	file, err := Open(testfile.Write(t, strings.Repeat("a", 1<<20)+"\r\nbc"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var got []int
	for lines := file.Lines(); lines.Scan(); {
		got = append(got, len(lines.Bytes()))
	}
	if want := []int{1 << 20, 2}; !slices.Equal(got, want) {
		t.Errorf("got lines of %v bytes, want %v", got, want)
	}
}
