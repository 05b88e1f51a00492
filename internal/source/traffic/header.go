package traffic

import (
	"errors"
	"slices"
	"strings"
)

// separators are the characters that may stand between a table's cells.
const separators = ",;\t|"

// absent is the position of a column that a table does not have.
const absent = -1

// A tableHeader says where a CSV trace has each column.
type tableHeader struct {
	separator rune
	headings  []heading
	position  [columnCount]int
}

// parseHeader returns nil if the line does not name every required column, with any of the separators.
func parseHeader(line string) (*tableHeader, error) {
	for _, separator := range separators {
		names, _ := newCSV(strings.NewReader(line), separator).Read()
		h := &tableHeader{separator: separator}
		for _, name := range names {
			h.headings = append(h.headings, readHeading(name))
		}
		var rivals [columnCount]int
		for c := range columnCount {
			h.position[c], rivals[c] = h.find(c)
		}
		isMissing := func(c column) bool { return h.position[c] == absent }
		if slices.ContainsFunc(requiredColumns, isMissing) {
			continue
		}
		if slices.Max(rivals[:]) > 0 {
			return nil, errors.New("two columns could be the same thing (the time, or a token count); remove one")
		}
		return h, nil
	}
	return nil, nil
}

// find returns the position of a column's best name, and how many others are as good.
func (h *tableHeader) find(c column) (position, rivals int) {
	position = absent
	best := unknownName
	for i, candidate := range h.headings {
		switch {
		case candidate.rank == unknownName || candidate.column != c:
		case candidate.rank > best:
			position = i
			best = candidate.rank
			rivals = 0
		case candidate.rank == best:
			rivals++
		}
	}
	return position, rivals
}

// heading returns that of a required column.
func (h *tableHeader) heading(c column) heading { return h.headings[h.position[c]] }

// fits reports whether a record has all of the known columns, and nothing beyond the header's last.
func (h *tableHeader) fits(record []string) bool {
	if len(record) > len(h.headings) {
		return allBlank(record[len(h.headings):])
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
	return strings.TrimSpace(timeCell) == h.heading(timeColumn).text
}
