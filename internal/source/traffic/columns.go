package traffic

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"loadgen/internal/scenario"
)

// A column is something that a trace says of each request.
type column int

const (
	timeColumn column = iota
	inputColumn
	outputColumn
	blocksColumn
	columnCount
)

// requiredColumns are those that every trace has.
var requiredColumns = []column{timeColumn, inputColumn, outputColumn}

// These names show who published a trace.
const (
	mooncakeInputName = "inputlength"
	azureInputName    = "contexttokens"
	burstGPTInputName = "requesttokens"
	vidurTimeName     = "arrivedat"
	bailianParentName = "parentchatid"
)

// columnNames holds the normalized names that each column usually goes by.
var columnNames = [columnCount][]string{
	timeColumn:   {"timestamp"},
	inputColumn:  {mooncakeInputName, azureInputName, burstGPTInputName, "inputtokens", "prompttokens"},
	outputColumn: {"outputlength", "generatedtokens", "responsetokens", "outputtokens", "completiontokens"},
	blocksColumn: {"hashids"},
}

// rarerColumnNames count only where a column has none of its usual names.
var rarerColumnNames = [columnCount][]string{
	timeColumn: {
		vidurTimeName, "arrival", "arrivaltime", "arrivaltimestamp", "timestamps", "time", "ts", "starttime",
		"createdat", "datetime", "unixtime",
	},
	inputColumn:  {"numprefilltokens", "inputlen", "promptlen", "promptlength", "numprompttokens"},
	outputColumn: {"numdecodetokens", "outputlen", "numoutputtokens"},
}

// A heading is a header's cell or a JSON key, and what it stands for.
type heading struct {
	// text is as the file has it, and name is normalized.
	text, name string
	column     column
	rank       nameRank
	// unit is set for a time column whose name ends in one.
	unit scenario.TimeUnit
}

// A nameRank decides between two headings for one column. The higher wins.
type nameRank int

const (
	unknownName nameRank = iota
	rarerName
	usualName
)

func readHeading(text string) heading {
	h := heading{text: strings.TrimSpace(text), name: normalize(text)}
	for c := range columnCount {
		switch {
		case slices.Contains(columnNames[c], h.name):
			return heading{text: h.text, name: h.name, column: c, rank: usualName}
		case slices.Contains(rarerColumnNames[c], h.name):
			h.column = c
			h.rank = rarerName
		}
	}
	if unit := unitOfTimeName(h); unit != 0 {
		h.column = timeColumn
		h.rank = rarerName
		h.unit = unit
	}
	return h
}

// mayNameDuration reports whether a time column is named just "time", with or without a unit.
func (h heading) mayNameDuration() bool {
	return strings.HasPrefix(h.name, "time") && !strings.HasPrefix(h.name, "timestamp")
}

// loneS matches a name whose last word is "s", which tells timestamp_s from timestamps.
var loneS = regexp.MustCompile(`(\PL[sS]|\p{Ll}S)\PL*$`)

// unitOfTimeName returns the unit in a name such as timestamp_ms or "Time (in seconds)", or 0.
func unitOfTimeName(h heading) scenario.TimeUnit {
	for _, stem := range slices.Concat(columnNames[timeColumn], rarerColumnNames[timeColumn]) {
		rest, isTime := strings.CutPrefix(h.name, stem)
		if !isTime || rest == "s" && !loneS.MatchString(h.text) {
			continue
		}
		if unit, err := scenario.ParseTimeUnit(strings.TrimPrefix(rest, "in")); err == nil {
			return unit
		}
	}
	return 0
}

// normalize drops case, spaces and punctuation from a name.
func normalize(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
