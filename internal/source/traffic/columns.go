package traffic

import (
	"slices"
	"strings"
	"unicode"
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

// The name of the input column shows who published a trace.
const (
	mooncakeInputName = "inputlength"
	azureInputName    = "contexttokens"
	burstGPTInputName = "requesttokens"
)

// columnNames holds the normalized names that each column goes by.
var columnNames = [columnCount][]string{
	timeColumn:   {"timestamp"},
	inputColumn:  {mooncakeInputName, azureInputName, burstGPTInputName, "inputtokens", "prompttokens"},
	outputColumn: {"outputlength", "generatedtokens", "responsetokens", "outputtokens", "completiontokens"},
	blocksColumn: {"hashids"},
}

// columnNamed returns the column that a header cell or a JSON key stands for, or false if it is unknown.
func columnNamed(name string) (column, bool) {
	name = normalize(name)
	for c := range columnCount {
		if slices.Contains(columnNames[c], name) {
			return c, true
		}
	}
	return 0, false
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
