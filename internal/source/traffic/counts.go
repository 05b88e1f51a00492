package traffic

import (
	"regexp"
	"strings"

	"loadgen/internal/support/safe"
)

// A countParser reads one column of token counts. A count such as 3.000 could be 3 or
// 3000, so the parser gathers how the other cells are written, and settles that at the end.
type countParser struct {
	// what names the column in errors.
	what string
	// hasDecimals is set if an earlier reading has found that 3.000 is 3. Otherwise it is read as 3000.
	hasDecimals bool
	// commaMayBeDecimal is set for a file in which 3,000 is no clearer than 3.000.
	commaMayBeDecimal bool

	// unclear is the first cell that could be read in both ways, and unclearLine is its line.
	unclear     string
	unclearLine int
	// decimal and grouping hold the marks that clear cells have used in each way.
	decimal, grouping map[byte]bool
	// A bare count has no mark. A short one is below a thousand.
	sawBareShort, sawBareLong bool
}

// zeroFraction matches a count such as 44.0 or 1396,000.
var zeroFraction = regexp.MustCompile(`^\d+[.,]0+$`)

func (p *countParser) parse(cell string, line int) (int, error) {
	text := strings.TrimSpace(cell)
	isUnclear := p.observe(text)
	if isUnclear && p.unclear == "" {
		p.unclear = text
		p.unclearLine = line
	}
	if !isUnclear || !p.hasDecimals {
		text = withoutGrouping(text)
	}
	n, err := parseUngrouped(text)
	if err != nil {
		return 0, p.errorIn(cell, line, err)
	}
	return n, nil
}

// observe notes how a cell is written, and reports whether it could be read in both ways.
func (p *countParser) observe(text string) (isUnclear bool) {
	at := strings.IndexAny(text, ".,")
	if at < 0 {
		isShort := len(text) < len("1000")
		p.sawBareShort = p.sawBareShort || isShort
		p.sawBareLong = p.sawBareLong || !isShort
		return false
	}
	if p.decimal == nil {
		p.decimal = map[byte]bool{}
		p.grouping = map[byte]bool{}
	}
	switch {
	case ambiguousMark.MatchString(text) && strings.HasSuffix(text, "000"):
		return true
	case groupedWhole.MatchString(text):
		p.grouping[text[at]] = true
	case zeroFraction.MatchString(text):
		p.decimal[text[at]] = true
	}
	return false
}

// settle reports whether the column's unclear counts have decimals, or fails if the others do not show it.
func (p *countParser) settle() (hasDecimals bool, err error) {
	if p.unclear == "" {
		return false, nil
	}
	mark := p.unclear[len(p.unclear)-len(".000")]
	switch {
	case p.decimal[mark] && p.grouping[mark]:
		// The column contradicts itself.
	case p.decimal[mark]:
		return true, nil
	case p.grouping[mark], mark == ',' && !p.commaMayBeDecimal:
		return false, nil
	case p.sawBareShort && !p.sawBareLong:
		// A column with three decimals would have them in every cell.
		return false, nil
	}
	return false, p.errorIn(p.unclear, p.unclearLine, errAmbiguousCount)
}

func (p *countParser) errorIn(cell string, line int, err error) error {
	return errorAt(line, "the %s %q %w", p.what, safe.Clip(cell, maxQuotedCell), err)
}
