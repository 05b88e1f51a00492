package traffic

import (
	"math"

	"github.com/tidwall/gjson"
)

// A mooncakeReader reads a trace of JSON rows, as Mooncake and Bailian publish theirs.
type mooncakeReader struct {
	objects *objectReader
	parser  *rowParser
	// headings saves reading the same keys on every row.
	headings map[string]heading
}

// A rowMember is one member of a JSON row.
type rowMember struct {
	heading
	value gjson.Result
}

// mooncakeKeys names the required columns as Mooncake writes them.
var mooncakeKeys = [columnCount]string{
	timeColumn:   "timestamp",
	inputColumn:  "input_length",
	outputColumn: "output_length",
}

func (m *mooncakeReader) next() (row, error) {
	object, line, err := m.objects.next()
	if err != nil {
		return row{}, err
	}
	fields := m.sortMembers(object)
	if err := m.checkMembers(fields, line); err != nil {
		return row{}, err
	}
	cells := rowCells{
		at:     fields[timeColumn].value.String(),
		input:  fields[inputColumn].value.String(),
		output: fields[outputColumn].value.String(),
	}
	r, err := m.parser.parse(cells, line)
	if err != nil {
		return row{}, err
	}
	if ids := fields[blocksColumn].value; ids.Type != gjson.Null {
		r.blocks, err = parseBlocks(ids, line)
		m.parser.layout.hasBlocks = true
	}
	return r, err
}

// sortMembers returns the member for each column, and notes the others as left out.
func (m *mooncakeReader) sortMembers(object gjson.Result) (fields [columnCount]rowMember) {
	for key, value := range object.ForEach {
		unused := rowMember{m.heading(key.Str), value}
		if unused.rank != unknownName && unused.rank >= fields[unused.column].rank && value.Type != gjson.Null {
			fields[unused.column], unused = unused, fields[unused.column]
		}
		if unused.value.Exists() {
			m.parser.layout.leaveOut(unused.heading, unused.value.String())
		}
	}
	return fields
}

func (m *mooncakeReader) heading(key string) heading {
	h, isRead := m.headings[key]
	if isRead {
		return h
	}
	h = readHeading(key)
	if len(m.headings) < maxTraceFields {
		m.headings[key] = h
	}
	return h
}

// checkMembers refuses a row that lacks a column, or that cannot be read like the first.
func (m *mooncakeReader) checkMembers(fields [columnCount]rowMember, line int) error {
	for _, c := range requiredColumns {
		value := fields[c].value
		if value.Type == gjson.Null {
			return errorAt(line, "the row has no %s; a Mooncake trace has timestamp, input_length, "+
				"output_length and hash_ids (prompts go to --dataset)", mooncakeKeys[c])
		}
		// As text, 1.234 would pass for a count with a thousands separator, which a JSON number never has.
		if c != timeColumn && value.Num != math.Trunc(value.Num) {
			return errorAt(line, "the %s %g is not a whole number of tokens", mooncakeKeys[c], value.Num)
		}
	}
	layout := &m.parser.layout
	if layout.time.rank == unknownName {
		layout.input = fields[inputColumn].heading
	}
	return layout.useTime(fields[timeColumn].heading, line)
}

// useTime takes in the key that a row of JSON has its time under.
func (l *traceLayout) useTime(key heading, line int) error {
	if l.time.rank == unknownName {
		l.time = key
	}
	if key.unit != l.time.unit {
		return errorAt(line, "the time is in %q, but earlier rows have it in %q; give all rows one unit",
			key.text, l.time.text)
	}
	return nil
}
