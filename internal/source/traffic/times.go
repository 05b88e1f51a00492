package traffic

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"loadgen/internal/support/units"
)

// A timeParser reads a trace's times, which are all numbers or all dates. It
// uses the earlier rows to settle what a later one means. Its errors continue a
// sentence that starts with the cell.
type timeParser struct {
	// pointMayGroup is set for a file in which a point could separate thousands.
	pointMayGroup bool
	// mayBeDays is set for a file in which a number could be a date, as spreadsheets count them.
	mayBeDays bool

	// kind and previous describe the row before. kind is empty at the first row.
	kind     timeKind
	previous time.Duration
	// decimalMark is the mark that the numbers so far have shown, or 0.
	decimalMark byte
	// firstDate is what dates are measured from, and layout is how the latest was written.
	firstDate time.Time
	layout    string
}

// A timeKind is a way to write a time.
type timeKind string

const (
	numberTime timeKind = "a number"
	// A date is in UTC, unless it names a zone.
	dateTime timeKind = "a date"
)

// maxOffset keeps the difference of two times from overflowing.
const maxOffset = math.MaxInt64 / 4

// parse reads the next row's time. If that is a number, it is in the given unit.
func (p *timeParser) parse(text string, unit time.Duration) (at time.Duration, err error) {
	var kind timeKind
	if strings.Contains(text, ":") {
		kind = dateTime
		at, err = p.parseDate(text)
	} else {
		kind = numberTime
		at, err = p.parseNumber(text, unit)
	}
	if err != nil {
		return 0, err
	}
	if p.kind != "" && kind != p.kind {
		return 0, fmt.Errorf("is %s, but earlier rows have %s", kind, p.kind)
	}
	p.kind = kind
	p.previous = at
	return at, nil
}

// dateLayouts have no fractions of a second, because Go's parser accepts one in any layout.
var dateLayouts = []string{
	"2006-01-02 15:04:05",
	"2006-01-02 15:04:05Z07:00",
	"2006-01-02 15:04:05Z0700",
	"2006-01-02 15:04:05Z07",
	"2006-01-02 15:04:05 Z07:00",
	"2006-01-02 15:04:05 Z0700",
	"2006-01-02 15:04:05 UTC",
	"2006/1/2 15:04:05",
	"2006-1-2 15:04:05",
	"2.1.2006 15:04:05",
	"2006-01-02 3:04:05 PM",
	"2 Jan 2006 15:04:05",
}

// ambiguousDate matches dates such as 01/02/2024.
var ambiguousDate = regexp.MustCompile(`^\d{1,2}[/-]\d{1,2}[/-]\d{2,4}\b`)

// parseDate returns how long after the first date a date is.
func (p *timeParser) parseDate(text string) (time.Duration, error) {
	// ISO 8601 has a T where the layouts have a space.
	const dayLength = len(time.DateOnly)
	if len(text) > dayLength && text[dayLength] == 'T' {
		text = text[:dayLength] + " " + text[dayLength+1:]
	}
	date, ok := p.parseInAnyLayout(text)
	if !ok && ambiguousDate.MatchString(text) {
		return 0, errors.New("could have the day or the month first; save times like 2023-11-16 18:15:46.680")
	}
	if !ok {
		return 0, errors.New("is not a date like 2023-11-16 18:15:46.680; a spreadsheet may have shortened it")
	}
	if p.firstDate.IsZero() {
		p.firstDate = date
	}
	offset := date.Sub(p.firstDate)
	if offset.Abs() > maxOffset {
		return 0, errors.New("is decades away from the first row's")
	}
	return offset, nil
}

// parseInAnyLayout tries the previous row's layout first, since it nearly always fits.
func (p *timeParser) parseInAnyLayout(text string) (time.Time, bool) {
	if date, err := time.Parse(p.layout, text); err == nil {
		return date, true
	}
	for _, layout := range dateLayouts {
		if date, err := time.Parse(layout, text); err == nil {
			p.layout = layout
			return date, true
		}
	}
	return time.Time{}, false
}

// Spreadsheets count dates in days since 1900.
const (
	spreadsheetYear2020 = 43831
	spreadsheetYear2050 = 54789
)

func (p *timeParser) parseNumber(text string, unit time.Duration) (time.Duration, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && n >= 0 && n < maxOffset/int64(unit) {
		return time.Duration(n) * unit, nil
	}
	text, err := p.plainNumber(text, unit)
	if err != nil {
		return 0, err
	}
	v, err := units.Number(text)
	if err != nil || math.Abs(v*float64(unit)) > maxOffset {
		return 0, fmt.Errorf("is neither a date nor a number of %s", unitName(unit))
	}
	isFirstRow := p.kind == ""
	if p.mayBeDays && isFirstRow && v >= spreadsheetYear2020 && v < spreadsheetYear2050 {
		return 0, errors.New("could be seconds or a spreadsheet's count of days; " +
			"save times like 2023-11-16 18:15:46.680, or as seconds from 0")
	}
	whole, fraction := math.Modf(v)
	return time.Duration(whole)*unit + time.Duration(math.Round(fraction*float64(unit))), nil
}

func unitName(unit time.Duration) string {
	if unit == time.Millisecond {
		return "milliseconds"
	}
	return "seconds"
}

// plainNumber rewrites a number with a decimal point and no thousands separators.
func (p *timeParser) plainNumber(text string, unit time.Duration) (string, error) {
	if !strings.ContainsAny(text, ",.") {
		return withoutGrouping(text), nil
	}
	mark, err := p.findDecimalMark(text, unit)
	if err != nil {
		return "", err
	}
	if p.decimalMark != 0 && mark != p.decimalMark {
		return "", errors.New("has another decimal mark than earlier rows; " +
			"save the column with a point and no grouping")
	}
	p.decimalMark = mark
	whole, fraction, _ := strings.Cut(text, string(mark))
	return withoutGrouping(whole) + "." + fraction, nil
}

// findDecimalMark returns the decimal mark that a number with a point or a comma in it implies.
func (p *timeParser) findDecimalMark(text string, unit time.Duration) (byte, error) {
	switch {
	case ambiguousMark.MatchString(text):
		return p.settleAmbiguousMark(text, unit)
	case groupedWithDecimalPoint.MatchString(text):
		return '.', nil
	case groupedWithDecimalComma.MatchString(text):
		return ',', nil
	default:
		return text[strings.LastIndexAny(text, ",.")], nil
	}
}

// settleAmbiguousMark returns the decimal mark for a number such as 1.020, which could be about one or a thousand.
func (p *timeParser) settleAmbiguousMark(text string, unit time.Duration) (byte, error) {
	if p.decimalMark != 0 {
		return p.decimalMark, nil
	}
	before, _, hasPoint := strings.Cut(text, ".")
	whole, _ := strconv.Atoi(before)
	// A point is taken for a decimal mark, unless time would then go backwards, as with 1.020 after 950.
	goesBackwards := time.Duration(whole+1)*unit <= p.previous
	if !hasPoint || (p.pointMayGroup && goesBackwards) {
		return 0, errors.New("could have a decimal mark or a thousands separator; " +
			"save the column with a point and no grouping")
	}
	return '.', nil
}
