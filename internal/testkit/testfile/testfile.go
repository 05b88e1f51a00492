// Package testfile makes input files for tests. It imports only the standard
// library, so the tests of any package can use it.
package testfile

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"testing"
)

// Write saves content in a file that lasts until the test ends, and returns its path.
func Write(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Zipped returns text compressed with gzip.
func Zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	// Writing to a buffer cannot fail.
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}
