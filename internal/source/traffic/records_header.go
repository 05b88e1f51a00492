package traffic

import (
	"encoding/csv"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A namesLine is the line that names the columns of a dataset's table.
type namesLine struct {
	line      int
	separator rune
	names     []string
}

const (
	// noSeparator keeps the lines of a table with one column whole, commas and all.
	noSeparator = '\x1f'
	// namesSeparators are tried in order. Commas come late, since other tables' cells hold them unquoted.
	namesSeparators = "\t;,|"
	// lastNamesLine is how far down a file its header may be.
	lastNamesLine = 10
	// sampledRows is how many rows have to agree for a file to count as a table.
	sampledRows = 20
)

var (
	// columnName matches up to four words that do not end like a sentence. It takes megabytes, so it
	// is compiled only when it is needed.
	columnName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[\pL_#][\pL\pN_./()#%:-]{0,40}( [\pL\pN_./()#%-]{1,20}){0,3}$`)
	})
	numberCell = regexp.MustCompile(`^-?[\d.]+$`)
)

func isNamedLikeTable(path string) bool {
	return extensionOf(path) == ".csv" || extensionOf(path) == ".tsv"
}

func extensionOf(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
}

func (n namesLine) hasPrompt(isPrompt func(string) bool) bool {
	return slices.ContainsFunc(n.names, func(name string) bool { return isPrompt(normalize(name)) })
}

// A sample is the start of a file from one of its lines on, cut into cells at one separator.
type sample struct {
	namesLine
	// isFirst is set if only blank lines and comments come before it.
	isFirst bool
	// spaced is set if a space follows a separator in the first line, as it does in prose.
	spaced bool
	rows   [][]string
}

// findNamesLine returns nil for plain text. It prefers a line that names a prompt's column. Failing that, it
// takes any line that rows of the same width follow, so that no table is sent line by line.
func findNamesLine(head string, namedLikeTable bool, isPrompt func(string) bool) (*namesLine, error) {
	samples := samplesOf(head)
	for _, s := range samples {
		if s.namesPrompt(namedLikeTable, isPrompt) {
			return &s.namesLine, nil
		}
	}
	for _, s := range samples {
		mayBeHeader := len(s.names) > 1 && (s.isFirst || namedLikeTable)
		switch {
		case !mayBeHeader || !s.isRegular(), !namedLikeTable && s.isUnspacedProse():
		case s.hasOnlyNames() && (namedLikeTable || !s.spaced):
			return &s.namesLine, nil
		case s.isFirst && !s.spaced && len(s.rows) > 0 && (namedLikeTable || s.hasColumnOfNumbers()):
			return nil, errorAt(s.line, "this is a table of %d columns with no header; add a line that names them, "+
				"such as id,prompt or input_tokens,output_tokens (the one word prompt sends each line whole)",
				len(s.names))
		}
	}
	return nil, nil
}

func samplesOf(head string) (samples []sample) {
	isFirst := true
	for line := 1; line <= lastNamesLine && head != ""; line++ {
		text, rest, _ := strings.Cut(head, "\n")
		if !isBlank(text) {
			for _, separator := range namesSeparators + string(noSeparator) {
				s := sample{namesLine: namesLine{line: line, separator: separator}, isFirst: isFirst}
				s.names, _ = splitCells(text, separator)
				s.spaced = strings.Contains(text, string(separator)+" ")
				s.rows = sampleRows(rest, separator)
				if len(s.names) > 1 || separator == noSeparator {
					samples = append(samples, s)
				}
			}
			isFirst = isFirst && isComment(text)
		}
		head = rest
	}
	return samples
}

// sampleRows leaves out a last line that has no end, if there are others, since it may be cut short.
func sampleRows(text string, separator rune) (rows [][]string) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true
	for len(rows) < sampledRows {
		cells, err := reader.Read()
		isLast := reader.InputOffset() == int64(len(text))
		if err != nil || isLast && len(rows) > 0 {
			break
		}
		if !allBlank(cells) && !isComment(cells[0]) {
			rows = append(rows, cells)
		}
	}
	return rows
}

func (s sample) namesPrompt(namedLikeTable bool, isPrompt func(string) bool) bool {
	if !s.hasPrompt(isPrompt) {
		return false
	}
	switch {
	case len(s.names) == 1:
		return s.hasOnlyNames() && !isComment(s.names[0]) && (s.isFirst || namedLikeTable)
	case namedLikeTable && (!s.spaced || s.hasOnlyNames()):
		return true
	case !s.hasOnlyNames():
		return false
	case s.isFirst && !s.spaced:
		return true
	}
	// Lower down, or with spaces, the line could be a prompt such as "Answer this, question".
	return len(s.rows) > 0 && s.isRegular()
}

func (s sample) hasOnlyNames() bool {
	named := 0
	for _, name := range s.names {
		name = strings.TrimSpace(name)
		switch {
		case name == "":
		case columnName().MatchString(name) && !strings.HasSuffix(name, "."):
			named++
		default:
			return false
		}
	}
	return named >= min(len(s.names), 2) || named == 1 && len(s.rows) > 0 && s.isRegular() && !s.endsBlank()
}

// unspacedScript matches a letter of a script whose sentences have no spaces, not even after a comma.
var unspacedScript = regexp.MustCompile(`[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]`)

// isUnspacedProse reports whether the separators are likely the punctuation of such a script.
func (s sample) isUnspacedProse() bool {
	isPunctuation := s.separator == ',' || s.separator == ';'
	isLedByNumber := func(row []string) bool { return numberCell.MatchString(row[0]) }
	return isPunctuation && slices.ContainsFunc(s.names, unspacedScript.MatchString) &&
		!slices.ContainsFunc(s.rows, isLedByNumber)
}

// endsBlank tells a title, which a spreadsheet pads with separators, from a header after an unnamed index.
func (s sample) endsBlank() bool { return isBlank(s.names[len(s.names)-1]) }

func (s sample) isRegular() bool {
	return len(s.rows) > 0 && !slices.ContainsFunc(s.rows, func(row []string) bool { return len(row) != len(s.names) })
}

// hasColumnOfNumbers needs a regular sample.
func (s sample) hasColumnOfNumbers() bool {
	for i, first := range s.names {
		isText := func(row []string) bool { return !numberCell.MatchString(row[i]) }
		if numberCell.MatchString(first) && !slices.ContainsFunc(s.rows, isText) {
			return true
		}
	}
	return false
}
