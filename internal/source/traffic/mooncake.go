package traffic

import (
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// A mooncakeReader reads a trace of JSON rows. Their timestamps are in
// milliseconds, unless a key shows that the publisher counts seconds.
type mooncakeReader struct {
	objects *objectReader
	times   timeParser
}

// keysOfTracesInSeconds come from BurstGPT, Azure and Alibaba's Bailian traces.
var keysOfTracesInSeconds = []string{burstGPTInputName, azureInputName, "parentchatid"}

// mooncakeKeys names the required columns as Mooncake writes them.
var mooncakeKeys = [columnCount]string{
	timeColumn:   "timestamp",
	inputColumn:  "input_length",
	outputColumn: "output_length",
}

func (*mooncakeReader) format() fileFormat { return mooncakeFormat }

func (m *mooncakeReader) next() (row, error) {
	object, line, err := m.objects.next()
	if err != nil {
		return row{}, err
	}
	var fields [columnCount]gjson.Result
	unit := time.Millisecond
	for key, value := range object.ForEach {
		if slices.Contains(keysOfTracesInSeconds, normalize(key.Str)) {
			unit = time.Second
		}
		if c, known := columnNamed(key.Str); known {
			fields[c] = value
		}
	}
	for _, c := range requiredColumns {
		if fields[c].Type == gjson.Null {
			return row{}, errorAt(line, "the row has no %s; a Mooncake trace has timestamp, input_length, "+
				"output_length and hash_ids (prompts go to --dataset)", mooncakeKeys[c])
		}
	}
	cells := rowCells{
		at:     fields[timeColumn].String(),
		input:  fields[inputColumn].String(),
		output: fields[outputColumn].String(),
	}
	r, err := parseRow(cells, line, &m.times, unit)
	if err != nil {
		return row{}, err
	}
	if ids := fields[blocksColumn]; ids.Type != gjson.Null {
		r.blocks, err = parseBlocks(ids, line)
	}
	return r, err
}
