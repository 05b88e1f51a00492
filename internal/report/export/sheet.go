// Package export writes findings in formats for other programs. Text from a
// server, a file or a label stays text in each.
package export

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"

	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
)

// A row is named cells. Numbers that do not exist are empty.
type row struct{ names, cells []string }

func (r *row) put(name, cell string) {
	r.names = append(r.names, name)
	r.cells = append(r.cells, cell)
}

// text keeps a spreadsheet from taking text for a formula.
func (r *row) text(name, text string) {
	text = safe.Line(text)
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		text = "'" + text
	}
	r.put(name, text)
}

func (r *row) number(name string, v *float64) {
	if v == nil {
		r.put(name, "")
	} else {
		r.put(name, strconv.FormatFloat(*v, 'f', -1, 64))
	}
}

func (r *row) count(name string, n *int)          { r.number(name, asFloat(n)) }
func (r *row) flag(name string, value bool)       { r.put(name, strconv.FormatBool(value)) }
func (r *row) time(name string, d *time.Duration) { r.number(name, asMillis(d)) }

func asFloat(n *int) *float64 {
	if n == nil {
		return nil
	}
	return new(float64(*n))
}

func asMillis(d *time.Duration) *float64 {
	if d == nil {
		return nil
	}
	return new(units.ToMillis(*d))
}

// optional returns nil for a value that does not exist.
func optional[T any](value T, exists bool) *T {
	if !exists {
		return nil
	}
	return &value
}

// A sheet is CSV that is being written. An error shows only when it is closed.
type sheet struct{ *csv.Writer }

// newSheet takes its header from a blank row, so that it has one even with no rows.
func newSheet(w io.Writer, blank row) sheet {
	s := sheet{csv.NewWriter(w)}
	_ = s.Write(blank.names)
	return s
}

func (s sheet) add(r row) { _ = s.Write(r.cells) }

func (s sheet) close() error {
	s.Flush()
	return s.Error()
}
