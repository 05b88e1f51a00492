package traffic

import (
	"errors"
	"slices"
	"strings"
	"time"
)

// separators are the characters that may stand between a table's cells.
const separators = ",;\t|"

// absent is the position of a column that a table does not have.
const absent = -1

// A tableHeader says where a CSV trace has each column.
type tableHeader struct {
	separator rune
	names     []string
	position  [columnCount]int
}

// parseHeader returns nil if the line does not name every required column, with any of the separators.
func parseHeader(line string) (*tableHeader, error) {
	for _, separator := range separators {
		names, _ := newCSV(strings.NewReader(line), separator).Read()
		h := &tableHeader{separator: separator, names: names}
		h.position[blocksColumn] = absent
		var timesNamed [columnCount]int
		for i, name := range names {
			if c, known := columnNamed(name); known {
				h.position[c] = i
				timesNamed[c]++
			}
		}
		isMissing := func(c column) bool { return timesNamed[c] == 0 }
		if slices.ContainsFunc(requiredColumns, isMissing) {
			continue
		}
		if slices.Max(timesNamed[:]) > 1 {
			return nil, errors.New("two columns could be the same thing (the time, or a token count); remove one")
		}
		return h, nil
	}
	return nil, nil
}

// isTraceHeader reports whether a line is the header of a CSV trace, even one that names a column twice.
func isTraceHeader(line string) bool {
	header, err := parseHeader(line)
	return header != nil || err != nil
}

func (h *tableHeader) inputName() string { return normalize(h.cell(h.names, inputColumn)) }

func (h *tableHeader) format() fileFormat {
	switch h.inputName() {
	case azureInputName:
		return azureFormat
	case burstGPTInputName:
		return burstGPTFormat
	default:
		return otherCSVFormat
	}
}

// timeUnit is a second, except that a table with Mooncake's names has Mooncake's milliseconds.
func (h *tableHeader) timeUnit() time.Duration {
	if h.inputName() == mooncakeInputName {
		return time.Millisecond
	}
	return time.Second
}

// fits reports whether a record has all of the known columns, and nothing beyond the header's last.
func (h *tableHeader) fits(record []string) bool {
	if len(record) > len(h.names) {
		return allBlank(record[len(h.names):])
	}
	return len(record) > slices.Max(h.position[:])
}

// cell returns a column's text in a record that fits, or nothing if the table lacks the column.
func (h *tableHeader) cell(record []string, c column) string {
	if h.position[c] == absent {
		return ""
	}
	return record[h.position[c]]
}

// isRepeatedIn reports whether a record is the header again, as it is where two files were joined.
func (h *tableHeader) isRepeatedIn(record []string) bool {
	timeCell := strings.TrimPrefix(h.cell(record, timeColumn), string(byteOrderMark))
	return timeCell == h.cell(h.names, timeColumn)
}
