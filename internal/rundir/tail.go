package rundir

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// maxLineBytes is above the longest record that can be written.
const maxLineBytes = 512 << 20

// A Tail reads a log that may still be growing, each line once.
type Tail[T any] struct {
	Path string
	// Torn is set if the file ends in part of a line.
	Torn bool
	// Damaged counts the whole lines that could not be read, and FirstDamaged is
	// the number of the first.
	Damaged, FirstDamaged int

	offset int64
	lines  int
}

// Read passes on each line that has been completed since the last call. A file
// that does not exist has no lines yet. The file is opened anew each time,
// which is also what makes a network file system look for changes.
func (t *Tail[T]) Read(each func(*T)) error {
	f, err := os.Open(t.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if _, err := f.Seek(t.offset, io.SeekStart); err != nil {
		return err
	}
	t.Torn = false
	scanner := bufio.NewScanner(f)
	scanner.Buffer(nil, maxLineBytes)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := bytes.IndexByte(data, '\n') + 1
		if end == 0 {
			t.Torn = atEOF && len(data) > 0
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	for scanner.Scan() {
		line := scanner.Bytes()
		t.offset += int64(len(line))
		t.lines++
		line = bytes.TrimSpace(line)
		if len(line) == 0 {
			continue
		}
		value := new(T)
		if json.Unmarshal(line, value) == nil {
			each(value)
			continue
		}
		if t.Damaged == 0 {
			t.FirstDamaged = t.lines
		}
		t.Damaged++
	}
	if err := scanner.Err(); err != nil {
		return fmt.Errorf("%s:%d: %w", t.Path, t.lines+1, err)
	}
	return nil
}
