package traffic

import (
	"hash/fnv"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A mooncakeReader reads JSON rows with a timestamp in milliseconds.
type mooncakeReader struct {
	objects *objects
	clock   clock
}

func (*mooncakeReader) format() string { return "Mooncake" }

func (m *mooncakeReader) next() (r row, err error) {
	object, line, err := m.objects.next()
	if err != nil {
		return r, err
	}
	var fields [columns]gjson.Result
	object.ForEach(func(key, value gjson.Result) bool {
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
	r, err = parseRow(&m.clock, time.Millisecond, line, fields[timeColumn].String(), fields[inputColumn].String(), fields[outputColumn].String())
	ids := fields[blocksColumn]
	if err != nil || ids.Type == gjson.Null {
		return r, err
	}
	if !ids.IsArray() {
		return r, errorAt(line, "hash_ids must be a list")
	}
	ids.ForEach(func(_, id gjson.Result) bool {
		r.blocks = append(r.blocks, blockID(id.String()))
		return true
	})
	return r, nil
}

func blockID(text string) uint64 {
	if id, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64); err == nil {
		return id
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text))
	return hash.Sum64()
}
