package rundir

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
)

// A file is what a Log needs of an os.File opened for appending.
type file interface {
	io.WriteCloser
	Truncate(size int64) error
	Sync() error
	Name() string
}

// A Log appends values to a file, one JSON line each. A line is handed to the
// system at once, so that it outlives the process, but by another goroutine, so
// that a slow disk holds up no request.
type Log[T any] struct {
	file file
	size atomic.Int64
	// failed is told, once, when the file can take no more.
	failed func(error)
	// lastResort gets the lines that fit on no disk.
	lastResort io.Writer

	mu      sync.Mutex
	idle    sync.Cond
	pending *bytes.Buffer
	writing bool

	// Only the writing goroutine uses these, or anyone while there is none.
	spare  *bytes.Buffer
	rescue io.Writer
	err    error
}

func newLog[T any](f file, size int64, lastResort io.Writer, failed func(error)) *Log[T] {
	l := &Log[T]{
		file:       f,
		failed:     failed,
		lastResort: lastResort,
		pending:    new(bytes.Buffer),
		spare:      new(bytes.Buffer),
	}
	l.size.Store(size)
	l.idle.L = &l.mu
	return l
}

// Append adds a line. It is safe for concurrent use.
func (l *Log[T]) Append(value *T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := json.NewEncoder(l.pending).Encode(value); err != nil {
		l.failed(fmt.Errorf("cannot write %s: %w", l.file.Name(), err))
	}
	if !l.writing {
		l.writing = true
		go l.drain()
	}
}

func (l *Log[T]) drain() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.pending.Len() > 0 {
		l.pending, l.spare = l.spare, l.pending
		l.mu.Unlock()
		l.write(l.spare.Bytes())
		l.spare.Reset()
		l.mu.Lock()
	}
	l.writing = false
	l.idle.Broadcast()
}

// write keeps the file ending in a whole line, and puts what it cannot take elsewhere.
func (l *Log[T]) write(lines []byte) {
	if l.err == nil {
		n, err := l.file.Write(lines)
		whole := bytes.LastIndexByte(lines[:n], '\n') + 1
		l.size.Add(int64(whole))
		if err == nil {
			return
		}
		_ = l.file.Truncate(l.size.Load())
		lines = lines[whole:]
		l.err = l.openRescue(err, lines)
		l.failed(l.err)
		return
	}
	if _, err := l.rescue.Write(lines); err != nil {
		_, _ = l.lastResort.Write(lines)
	}
}

// openRescue finds another place for the lines, and returns the error that says where they went.
func (l *Log[T]) openRescue(cause error, lines []byte) error {
	place := "on standard error"
	if rescue, err := writeTemp("loadgen-rescued-*-"+filepath.Base(l.file.Name()), lines); err == nil {
		l.rescue = rescue
		place = "in " + rescue.Name()
	} else {
		l.rescue = l.lastResort
		_, _ = l.rescue.Write(lines)
	}
	return fmt.Errorf("%w\nthe lines that did not fit are %s; free some space, then continue with --resume",
		cause, place)
}

// writeTemp returns a new temporary file that holds data, and is still open.
func writeTemp(pattern string, data []byte) (*os.File, error) {
	f, err := os.CreateTemp("", pattern)
	if err != nil {
		return nil, err
	}
	if _, err := f.Write(data); err != nil {
		_ = f.Close()
		_ = os.Remove(f.Name())
		return nil, err
	}
	return f, nil
}

// written returns how many bytes the file has taken.
func (l *Log[T]) written() int64 { return l.size.Load() }

// replaceFile makes the log go on in the file that replace returns with its size. No line is written meanwhile.
func (l *Log[T]) replaceFile(replace func() (file, int64, error)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.writing {
		l.idle.Wait()
	}
	replacement, size, err := replace()
	if err != nil {
		return err
	}
	_ = l.file.Close() // its lines have been copied
	l.file = replacement
	l.size.Store(size)
	return nil
}

// Flush waits until every line has been written, and reports whether the file took them all.
func (l *Log[T]) Flush() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.writing {
		l.idle.Wait()
	}
	return l.err
}

// Close flushes the log to the disk itself.
func (l *Log[T]) Close() error {
	err := l.Flush()
	if rescue, ok := l.rescue.(*os.File); ok && l.rescue != l.lastResort {
		_ = rescue.Close()
	}
	_ = l.file.Sync() // some file systems have no such thing
	if closeErr := l.file.Close(); err == nil {
		err = closeErr
	}
	return err
}
