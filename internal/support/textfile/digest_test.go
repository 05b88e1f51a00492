package textfile

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func digestOfFile(t *testing.T, content []byte, read int64) Digest {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := OpenDigested(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := io.CopyN(io.Discard, file, read); err != nil {
		t.Fatal(err)
	}
	return file.Digest()
}

func TestADigestIsOfTheDecodedText(t *testing.T) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write([]byte("a\r\nb\r\n"))
	_ = zipper.Close()
	want := DigestOf([]byte("a\nb\n"))
	const wide = "\xff\xfea\x00\n\x00b\x00\n\x00"
	for _, content := range []string{"a\nb\n", "\xef\xbb\xbfa\rb\r", wide, zipped.String()} {
		if got := digestOfFile(t, []byte(content), 1); got != want {
			t.Errorf("%q has digest %s, want %s", content, got, want)
		}
	}
	if got := digestOfFile(t, []byte("a\nc\n"), 1); !got.Differs(want) || got.Differs("") {
		t.Errorf("another text has digest %s", got)
	}
}

func TestADigestLeavesOutWhatIsNeverRead(t *testing.T) {
	used := strings.Repeat("a", digestStep)
	if got, want := digestOfFile(t, []byte(used+"more"), 1), DigestOf([]byte(used)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
