package traffic

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"

	"loadgen/internal/support/units"
)

// Spreadsheets write numbers as their locale has it. These patterns tell the forms apart.
var (
	// groupedWhole matches a whole number with thousands separators of any kind.
	groupedWhole = regexp.MustCompile(`^[1-9]\d{0,2}([,.' \x{a0}\x{202f}\x{2019}]\d{3})+$`)
	// groupedWithDecimalPoint matches numbers such as 1,234.5, whose decimal mark must be a point.
	groupedWithDecimalPoint = regexp.MustCompile(`^[1-9]\d{0,2}([,' \x{a0}\x{202f}\x{2019}]\d{3})+(\.\d+)?$`)
	// groupedWithDecimalComma matches numbers such as 1.234,5, whose decimal mark must be a comma.
	groupedWithDecimalComma = regexp.MustCompile(`^[1-9]\d{0,2}([.' \x{a0}\x{202f}\x{2019}]\d{3})+(,\d+)?$`)
	// ambiguousMark matches numbers such as 1,234, whose one mark could be of either kind.
	ambiguousMark = regexp.MustCompile(`^[1-9]\d{0,2}[,.]\d{3}$`)
)

// withoutGrouping drops the thousands separators from a whole number, and leaves other text alone.
func withoutGrouping(text string) string {
	if groupedWhole.MatchString(text) {
		return normalize(text)
	}
	return text
}

// errAmbiguousCount is for a count such as 3.000, which could be 3 or 3000.
var errAmbiguousCount = errors.New("could have a decimal mark or a thousands separator; " +
	"save the column as plain whole numbers")

// parseTokens reads a count of tokens that stands alone. Its errors continue a sentence that starts with the cell.
func parseTokens(text string) (int, error) {
	text = strings.TrimSpace(text)
	if ambiguousMark.MatchString(text) && strings.HasSuffix(text, ".000") {
		return 0, errAmbiguousCount
	}
	// A count has no fraction, so 1,234 and 1.234 can only have a thousands separator.
	return parseUngrouped(withoutGrouping(text))
}

// parseUngrouped reads a count in which any point or comma is a decimal mark.
func parseUngrouped(text string) (int, error) {
	if n, err := strconv.Atoi(text); err == nil && n >= 0 && n <= units.MaxCount {
		return n, nil
	}
	v, err := units.Number(strings.Replace(text, ",", ".", 1))
	if err != nil || v < 0 || v != math.Trunc(v) || v > units.MaxCount {
		return 0, errors.New("is not a whole number of tokens")
	}
	return int(v), nil
}
