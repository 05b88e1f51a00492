package traffic

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/textfile"
)

// An ObjectFile reads the objects of a file of JSON, for traces whose requests are linked.
type ObjectFile struct {
	path    string
	file    *textfile.File
	objects *objectReader
}

// OpenObjects opens JSON lines, objects one after another, or an array of them.
func OpenObjects(path string) (*ObjectFile, error) {
	file, err := textfile.OpenDigested(path)
	if err != nil {
		return nil, exit.With(exit.BadInput, err)
	}
	if err := refuseFailedDownload(opening(file)); err != nil {
		file.Close()
		return nil, inFile(path, err)
	}
	objects := newObjectReader(file)
	if spare, isThere := spareBuffers.Get().(*[]byte); isThere {
		objects.buffer = *spare
	}
	return &ObjectFile{path: path, file: file, objects: objects}, nil
}

// spareBuffers saves growing a new buffer for each of a folder's files, whose one object may have megabytes.
var spareBuffers sync.Pool

// Each calls visit with every object and its line, until that returns an error.
// It puts the file and the line before any error but io.EOF, which only ends the reading.
func (f *ObjectFile) Each(visit func(object gjson.Result, line int) error) error {
	for {
		object, line, err := f.objects.next()
		if isEOF(err) {
			return nil
		}
		if err != nil {
			return inFile(f.path, err)
		}
		if err := visit(object, line); isEOF(err) {
			return nil
		} else if err != nil {
			return inFile(f.path, lineError{line, err})
		}
	}
}

// Digest ends the reading, and identifies what was read.
func (f *ObjectFile) Digest() textfile.Digest { return f.file.Digest() }

// Close closes the file.
func (f *ObjectFile) Close() {
	f.file.Close()
	spareBuffers.Put(new(f.objects.buffer))
	f.objects.buffer = nil
}

// A LinkedRow is a row of JSON that may lack any of a flat trace's columns.
type LinkedRow struct {
	// Ticks is the time since the first row that had one, in the unit that Timing finds.
	Ticks                        float64
	Input, Output                int
	HasTime, HasInput, HasOutput bool
	HashIDs                      gjson.Result
	// Others are the members that are neither null nor one of the above.
	Others []Member
}

// A Member is one of an object's. Name is its Key, normalized.
type Member struct {
	Key, Name string
	Value     gjson.Result
}

// A LinkedParser reads the times and lengths of linked rows as those of a flat trace are read.
type LinkedParser struct {
	given  scenario.TimeUnit
	reader mooncakeReader
	times  timeSurvey
	damage damageSurvey
	sizes  blockSizes
}

// NewLinkedParser returns a parser for one file. If the unit of its times is 0, that is inferred.
func NewLinkedParser(unit time.Duration) *LinkedParser {
	parser := &rowParser{times: timeParser{unitIsGiven: unit != 0}}
	return &LinkedParser{
		given:  scenario.TimeUnit(unit),
		reader: mooncakeReader{parser: parser, headings: map[string]heading{}},
		sizes:  blockSizes{least: 1, most: unbounded},
	}
}

// Split sorts a row's members, and reads no value.
func (p *LinkedParser) Split(object gjson.Result) LinkedRow {
	row, _ := p.split(object)
	return row
}

func (p *LinkedParser) split(object gjson.Result) (row LinkedRow, fields [columnCount]rowMember) {
	for key, value := range object.ForEach {
		if value.Type == gjson.Null {
			continue
		}
		other := rowMember{p.reader.heading(key.Str), value}
		if other.rank != unknownName && other.rank >= fields[other.column].rank {
			fields[other.column], other = other, fields[other.column]
		}
		if other.value.Exists() {
			row.Others = append(row.Others, Member{other.text, other.name, other.value})
		}
	}
	row.HasTime = fields[timeColumn].value.Exists()
	row.HasInput = fields[inputColumn].value.Exists()
	row.HasOutput = fields[outputColumn].value.Exists()
	row.HashIDs = fields[blocksColumn].value
	return row, fields
}

// Parse reads the next row.
func (p *LinkedParser) Parse(object gjson.Result, line int) (row LinkedRow, err error) {
	row, fields := p.split(object)
	if row.HasTime {
		if row.Ticks, err = p.parseTime(fields[timeColumn], line); err != nil {
			return row, err
		}
	}
	if row.HasInput {
		if row.Input, err = TokensIn(fields[inputColumn].text, fields[inputColumn].value); err != nil {
			return row, err
		}
	}
	if row.HasOutput {
		row.Output, err = TokensIn(fields[outputColumn].text, fields[outputColumn].value)
	}
	return row, err
}

func (p *LinkedParser) parseTime(field rowMember, line int) (float64, error) {
	parser := p.reader.parser
	if err := parser.layout.useTime(field.heading, line); err != nil {
		return 0, err
	}
	ticks, err := parser.parseTime(field.value.String(), line)
	if err != nil {
		return 0, err
	}
	p.times.add(ticks)
	p.damage.add(&parser.times, line)
	return ticks, nil
}

// FitBlocks takes in that a prompt of so many tokens has so many hash ids. It fails if no block size allows that.
func (p *LinkedParser) FitBlocks(tokens, ids, line int) error {
	return p.sizes.narrow(tokens, ids, line)
}

// BlockSize returns the tokens behind each hash id, or 0 if no row had any.
func (p *LinkedParser) BlockSize() int { return p.sizes.choose() }

// Timing decides the unit of the times, once every row has been parsed. It returns the earliest row's ticks too.
func (p *LinkedParser) Timing(path string, isBailian, hasDelays bool) (Timing, float64, error) {
	parser := p.reader.parser
	parser.layout.hasParents = isBailian
	if p.damage.lacksTimes(cmp.Or(p.given, parser.layout.time.unit)) {
		return Timing{}, 0, inFile(path, errorAt(p.damage.firstZero, "the time is 0 or less among Unix times, "+
			"so it is likely missing; remove the row, or give it its time"))
	}
	timing := inferTiming(p.given, parser, &p.times)
	// Only AIPerf's format has delays, and its times are milliseconds. The turns
	// of any session can be minutes apart, so a slow pace speaks for no shorter unit.
	isGuess := timing.Basis == FromRate || timing.Basis == FromFractions
	if isGuess && (hasDelays || timing.Unit < scenario.Milliseconds) {
		timing = Timing{Column: timing.Column, Unit: scenario.Milliseconds, Basis: FromCustom, Rival: timing.Unit}
	}
	if timing.Basis == FromCustom && (timing.Rival < scenario.Milliseconds || hasDelays && !isGuess) {
		timing.Rival = 0
	}
	timing.IsRounded = p.damage.isRounded(timing.Unit)
	if err := checkSpan(p.times.span(), timing.Unit); err != nil {
		return Timing{}, 0, inFile(path, err)
	}
	return timing, p.times.earliest, nil
}

// TokensIn reads a count of tokens from the JSON member of the given name.
func TokensIn(name string, value gjson.Result) (int, error) {
	// As text, 1.234 would pass for a count with a thousands separator, which a JSON number never has.
	if value.Num != math.Trunc(value.Num) {
		return 0, fmt.Errorf("the %s %g is not a whole number of tokens", name, value.Num)
	}
	n, err := parseTokens(value.String())
	if err != nil {
		return 0, fmt.Errorf("the %s %s %w", name, quoteCell(value.String()), err)
	}
	return n, nil
}

// UnitNamed returns the unit that a word such as "ms" or "seconds" names, or 0.
func UnitNamed(word string) time.Duration {
	unit, err := scenario.ParseTimeUnit(word)
	if err != nil {
		return 0
	}
	return time.Duration(unit)
}

// IsLabel reports whether a field of that normalized name only names a row, or describes how it went.
func IsLabel(name string) bool { return slices.Contains(traceLabelNames, name) }
