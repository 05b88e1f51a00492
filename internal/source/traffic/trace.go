// Package traffic reads recorded traffic, traces and datasets, and turns it into
// workloads. Formats are told by their content and columns by their names.
//
// A trace passes through four stages. A rowReader parses one format into rows,
// a rowSorter puts them in order of time, a cursor selects and clips them, and
// a Replay gives them text. A Dataset is read whole into entries.
package traffic

import (
	"errors"
	"math"
	"os"
	"time"

	"loadgen/internal/support/exit"
)

// A Trace is a trace file that has been checked from end to end. It is read
// again, as a stream, each time it is described or replayed.
type Trace struct {
	Path   string
	Format string
	// BlockSize is the tokens behind each hash id, or 0 if the trace has none.
	BlockSize int
	Skipped   Skips

	earliest time.Duration
	// disorder is the most that any row is behind the latest one above it.
	disorder time.Duration
}

// OpenTrace reads a trace through once.
func OpenTrace(path string) (*Trace, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, exit.Errorf(exit.BadInput,
			"%s is not a regular file; a trace is read several times, so save it first (gzip is fine)", path)
	}
	rows, err := openRows(path)
	if err != nil {
		return nil, err
	}
	defer rows.close()
	t := &Trace{Path: path, Format: string(rows.reader.format())}
	if err := t.scan(rows); err != nil {
		return nil, inFile(path, err)
	}
	return t, nil
}

// scan checks every row, and sets the fields that depend on all of them.
func (t *Trace) scan(rows *rowFile) error {
	t.earliest = math.MaxInt64
	latest := time.Duration(math.MinInt64)
	sizes := blockSizes{least: 1, most: unbounded}
	for {
		r, err := rows.next()
		if isEOF(err) {
			break
		}
		if err != nil {
			return err
		}
		if err := sizes.narrow(r); err != nil {
			return err
		}
		t.earliest = min(t.earliest, r.at)
		latest = max(latest, r.at)
		t.disorder = max(t.disorder, latest-r.at)
	}
	if rows.kept == 0 {
		return errors.New("the trace has no request with both input and output tokens")
	}
	t.BlockSize = sizes.choose()
	t.Skipped = rows.skipped
	return nil
}
