package traffic

import (
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A mooncakeReader reads JSON rows. Their timestamps are in milliseconds, unless
// other names show that they come from a publisher who counts seconds.
type mooncakeReader struct {
	objects *objects
	clock   clock
}

// inSeconds are names from BurstGPT, Azure and Alibaba's Bailian traces.
var inSeconds = []string{"requesttokens", "contexttokens", "parentchatid"}

func (*mooncakeReader) format() string { return "Mooncake" }

func (m *mooncakeReader) next() (r row, err error) {
	object, line, err := m.objects.next()
	if err != nil {
		return r, err
	}
	var fields [columns]gjson.Result
	unit := time.Millisecond
	object.ForEach(func(key, value gjson.Result) bool {
		if slices.Contains(inSeconds, normalize(key.Str)) {
			unit = time.Second
		}
		if c, known := columnNamed(key.Str); known {
			fields[c] = value
		}
		return true
	})
	for c, name := range []string{"timestamp", "input_length", "output_length"} {
		if fields[c].Type == gjson.Null {
			return r, errorAt(line, "the row has no %s; a Mooncake trace has timestamp, input_length, output_length and hash_ids (prompts go to --dataset)", name)
		}
	}
	r, err = parseRow(&m.clock, unit, line, fields[timeColumn].String(), fields[inputColumn].String(), fields[outputColumn].String())
	ids := fields[blocksColumn]
	if err != nil || ids.Type == gjson.Null {
		return r, err
	}
	r.blocks, err = parseBlocks(ids, line)
	return r, err
}

func parseBlocks(ids gjson.Result, line int) (blocks []uint64, err error) {
	valid := ids.IsArray()
	ids.ForEach(func(_, id gjson.Result) bool {
		blocks = append(blocks, blockID(id.String()))
		valid = valid && (id.Type == gjson.Number || id.Str != "")
		return valid
	})
	if !valid {
		return nil, errorAt(line, "hash_ids must be a list of numbers or names, like [0, 1, 2]")
	}
	return blocks, nil
}

func blockID(text string) uint64 {
	if id, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64); err == nil {
		return id
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text))
	return hash.Sum64()
}
