// Package traffic reads recorded traffic, traces and datasets, and turns it into
// workloads. Formats are told by their content and columns by their names.
//
// A trace passes through four stages. A rowReader parses one format into rows,
// a rowSorter puts them in order of time, a cursor selects and clips them, and
// a Replay gives them text. A Dataset is read whole into entries.
package traffic

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
)

// A Trace is a trace file that has been checked from end to end. It is read
// again, as a stream, each time it is described or replayed.
type Trace struct {
	Path   string
	Format string
	// Requests and Span cover the whole file, from its first request to its last.
	Requests int
	Span     time.Duration
	Timing   Timing
	// BlockSize is the tokens behind each hash id, or 0 if the trace has none.
	BlockSize int
	Skipped   Skips
	Unused    UnusedFields

	givenUnit scenario.TimeUnit
	// These are set for a column in which 3.000 is 3.
	decimalInputs, decimalOutputs bool
	// zeroIsMissing is set if rows with a time of 0 are skipped.
	zeroIsMissing bool
	// earliest is the first request's ticks, and disorder the most that any row is behind the latest one above it.
	earliest, disorder float64
}

// OpenTrace reads a trace through. If the unit of its times is 0, that is inferred.
func OpenTrace(path string, unit scenario.TimeUnit) (*Trace, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, exit.Errorf(exit.BadInput,
			"%s is not a regular file; a trace is read several times, so save it first (gzip is fine)", path)
	}
	t := &Trace{Path: path, givenUnit: unit}
	found, err := t.scan()
	if err == nil && (t.decimalInputs || t.decimalOutputs || t.zeroIsMissing) {
		// The first reading took some counts for thousands, or a missing time for the start.
		found, err = t.scan()
	}
	if err != nil {
		return nil, err
	}
	if err := t.conclude(found); err != nil {
		return nil, inFile(path, err)
	}
	return t, nil
}

// A traceScan is what one reading of every row has found.
type traceScan struct {
	rows   *rowFile
	times  timeSurvey
	damage damageSurvey
	sizes  blockSizes
	// misfit is the first row that fits no block size. That may be for a count which is not settled yet.
	misfit error
}

// scan checks every row, and settles how counts and missing times are written.
func (t *Trace) scan() (*traceScan, error) {
	rows, err := t.openRows()
	if err != nil {
		return nil, err
	}
	defer rows.close()
	found := &traceScan{rows: rows, sizes: blockSizes{least: 1, most: unbounded}}
	for {
		r, err := rows.next()
		if isEOF(err) {
			break
		}
		if err != nil {
			return nil, inFile(t.Path, err)
		}
		found.times.add(r.ticks)
		found.damage.add(&rows.parser.times, r.line)
		if found.misfit == nil {
			found.misfit = found.sizes.narrow(r.input, len(r.blocks), r.line)
		}
	}
	if found.damage.lacksTimes(cmp.Or(t.givenUnit, rows.parser.layout.time.unit)) {
		t.zeroIsMissing = true
	}
	var inputErr, outputErr error
	t.decimalInputs, inputErr = rows.parser.inputs.settle()
	t.decimalOutputs, outputErr = rows.parser.outputs.settle()
	if err := cmp.Or(inputErr, outputErr); err != nil {
		return nil, inFile(t.Path, err)
	}
	return found, nil
}

// conclude sets the fields that depend on all of the rows.
func (t *Trace) conclude(found *traceScan) error {
	if found.misfit != nil {
		return found.misfit
	}
	if found.rows.kept == 0 {
		return errors.New("the trace has no request with both input and output tokens")
	}
	parser := found.rows.parser
	t.Format = string(parser.layout.format())
	t.Requests = found.rows.kept
	t.BlockSize = found.sizes.choose()
	t.Skipped = found.rows.skipped
	t.Unused = parser.layout.unusedFields()
	t.Timing = inferTiming(t.givenUnit, parser, &found.times)
	t.Timing.IsRounded = found.damage.isRounded(t.Timing.Unit)
	t.earliest = found.times.earliest
	t.disorder = found.times.disorder
	if err := checkSpan(found.times.span(), t.Timing.Unit); err != nil {
		return err
	}
	t.Span = t.timeOf(row{ticks: found.times.latest})
	return nil
}

func checkSpan(ticks float64, unit scenario.TimeUnit) error {
	if ticks*float64(unit) > maxOffset {
		return fmt.Errorf("in %s, the times span more than a century; check them, and --trace-unit", unit.Name())
	}
	return nil
}

// timeOf returns how long after the first request a row is.
func (t *Trace) timeOf(r row) time.Duration {
	return time.Duration(math.Round((r.ticks - t.earliest) * float64(t.Timing.Unit)))
}
