package agents

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/support/safe"
)

// quote shows a name or a bad value from a file.
func quote(text string) string {
	const longest = 60
	return strconv.Quote(safe.Clip(text, longest))
}

// isAbsent is true of null too, since a table that is saved as JSON has every field in every row.
func isAbsent(value gjson.Result) bool { return value.Type == gjson.Null }

// isEmpty reports whether a value says nothing, so that leaving it out loses nothing.
func isEmpty(value gjson.Result) bool {
	return isAbsent(value) || slices.Contains([]string{`""`, "[]", "{}"}, value.Raw)
}

// decoded returns the JSON that a string holds, as exports of nested columns have it, or else the value itself.
func decoded(value gjson.Result) gjson.Result {
	if value.Type == gjson.String && gjson.Valid(value.Str) {
		return gjson.Parse(value.Str)
	}
	return value
}

// nameIn returns an id that may be a string or a number. A table's column with gaps turns 7 into 7.0.
func nameIn(value gjson.Result) string {
	if value.Type == gjson.Number {
		return strings.Clone(strings.TrimSuffix(value.Raw, ".0"))
	}
	return strings.Clone(value.String())
}

// longestTime keeps the sum of a few times from overflowing. It has room for Unix times.
const longestTime = math.MaxInt64 / 3

// timeIn reads a number of units from the member of the given name. An absent one is 0.
func timeIn(name string, value gjson.Result, unit time.Duration) (time.Duration, error) {
	if isAbsent(value) {
		return 0, nil
	}
	number := decoded(value)
	if number.Type != gjson.Number {
		return 0, fmt.Errorf("the %s %s is not a number; write it like 1.5", name, quote(value.String()))
	}
	nanoseconds := math.Round(number.Num * float64(unit))
	if math.Abs(nanoseconds) > longestTime {
		return 0, fmt.Errorf("the %s %s is about a century or more; check it, and --trace-unit",
			name, quote(value.String()))
	}
	return time.Duration(nanoseconds), nil
}

// Ids below firstNamedID are kept as they are. Hashes and names are numbered from there on, which makes runs of them.
const firstNamedID = 1 << 32

// An idTable numbers the ids that are not small numbers. The readers of several files may share one.
type idTable struct {
	mutex   sync.Mutex
	numbers map[string]uint64
}

var errBadHashIDs = errors.New("hash_ids must be a list of numbers or names, like [0, 1, 2]")

// parse reads a list of hash ids, which may be absent.
func (t *idTable) parse(list gjson.Result, memory *budget) (Blocks, error) {
	if isAbsent(list) {
		return nil, nil
	}
	list = decoded(list)
	if !list.IsArray() {
		return nil, errBadHashIDs
	}
	blocks, ok := parseSmallIDs(list.Raw)
	named := 0
	if !ok {
		var err error
		if blocks, named, err = t.parseAny(list); err != nil {
			return nil, err
		}
	}
	return slices.Clone(blocks), memory.spend(len(blocks)*bytesPerRun + named*bytesPerName)
}

// parseSmallIDs reads a valid JSON array, unless it holds anything but whole numbers below firstNamedID.
// Nearly all of a trace's bytes pass through here, so it does without gjson.
func parseSmallIDs(list string) (blocks Blocks, ok bool) {
	for i := 1; i < len(list); i++ {
		start := i
		var id uint64
		for ; i < len(list) && list[i]-'0' <= 9 && id < firstNamedID; i++ {
			id = id*10 + uint64(list[i]-'0')
		}
		if id >= firstNamedID || i == len(list) || list[i] != ',' && list[i] != ']' && list[i] > ' ' {
			return nil, false
		}
		if i > start {
			blocks = blocks.with(id)
		}
	}
	return blocks, true
}

// parseAny reads ids of any kind, and says how many it had to number.
func (t *idTable) parseAny(list gjson.Result) (blocks Blocks, named int, err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.numbers == nil {
		t.numbers = map[string]uint64{}
	}
	for _, value := range list.ForEach {
		if value.Type != gjson.Number && value.Str == "" {
			return nil, 0, errBadHashIDs
		}
		name := nameIn(value)
		id, isKnown := t.numbers[name]
		if !isKnown {
			if id, err = strconv.ParseUint(name, 10, 64); err != nil || id >= firstNamedID {
				id = firstNamedID + uint64(len(t.numbers))
				t.numbers[name] = id
				named++
			}
		}
		blocks = blocks.with(id)
	}
	return blocks, named, nil
}
