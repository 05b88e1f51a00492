package agents

import (
	"errors"
	"time"
)

// Options are all that reading a trace depends on.
type Options struct {
	// Path is a file or a folder.
	Path string
	// Unit is that of the trace's times, or 0 to go by the format.
	Unit time.Duration
}

// Detect reports whether a path is for Load: a folder, or a file whose requests are linked. Any other file,
// and one that cannot be opened, is left to the reader of flat traces. It may read the whole file.
func Detect(path string) bool { return false }

// Load reads a trace through. Its errors are marked as bad input, and name the file and the entry.
func Load(o Options) (*Trace, error) { return nil, errors.ErrUnsupported }
