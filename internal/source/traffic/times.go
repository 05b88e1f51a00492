package traffic

import (
	"cmp"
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
	// unitIsGiven is set if the user has said what the numbers count, and unitIsNamed if the column's name has.
	unitIsGiven, unitIsNamed bool
	// zeroIsMissing is set for a file in which a time of 0 or less stands for none.
	zeroIsMissing bool

	// kind and previous describe the row before. kind is empty at the first row. A date is kept as Unix seconds.
	kind     timeKind
	previous timeNumber
	// firstNumber is what numbers are measured from, and hasFractions is set once one has had a fraction.
	firstNumber  timeNumber
	hasFractions bool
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

// A timeNumber keeps its whole part apart, since a float64 would round Unix nanoseconds.
type timeNumber struct {
	whole    int64
	fraction float64
}

func (n timeNumber) since(origin timeNumber) float64 {
	return float64(n.whole-origin.whole) + (n.fraction - origin.fraction)
}

func (n timeNumber) isZeroOrLess() bool { return n.whole <= 0 && n.fraction <= 0 }

// unixSecondsOf gives 0 for the first day of 1970, which is how an export in any zone writes a Unix time of 0.
func unixSecondsOf(date time.Time) timeNumber {
	const day = 24 * 60 * 60
	if date.Unix() < day {
		return timeNumber{}
	}
	return timeNumber{date.Unix(), time.Duration(date.Nanosecond()).Seconds()}
}

// maxOffset keeps the difference of two times from overflowing.
const maxOffset = math.MaxInt64 / 2

// parse reads the next row's time, and returns it as a row's ticks.
func (p *timeParser) parse(text string) (ticks float64, err error) {
	var kind timeKind
	if strings.Contains(text, ":") || p.isCompactDate(text) {
		kind = dateTime
		ticks, err = p.parseDate(text)
	} else {
		kind = numberTime
		ticks, err = p.numberTicks(text)
	}
	if err != nil {
		return 0, err
	}
	if p.kind != "" && kind != p.kind {
		return 0, fmt.Errorf("is %s, but earlier rows have %s; write all alike, "+
			"or give --trace-unit if all are numbers", kind, p.kind)
	}
	p.kind = kind
	return ticks, nil
}

// compactDate matches a date without separators, such as 20260101115958, which may go on to milliseconds.
var compactDate = regexp.MustCompile(
	`^(20[1-4]\d)(0[1-9]|1[0-2])([0-3]\d)[T _-]?([0-2]\d)([0-5]\d)(?:([0-5]\d)(?:\.(\d+)|(\d{3}))?)?Z?$`)

// isCompactDate lets the first row decide, since a count could pass through such numbers.
func (p *timeParser) isCompactDate(text string) bool {
	mayBeDate := p.kind == dateTime || p.kind == "" && !p.unitIsGiven && !p.unitIsNamed
	return mayBeDate && compactDate.MatchString(text)
}

// withSeparators rewrites a compact date in the usual layout, and leaves other text alone.
func withSeparators(text string) string {
	part := compactDate.FindStringSubmatch(text)
	if part == nil {
		return text
	}
	return fmt.Sprintf("%s-%s-%s %s:%s:%s.%s", part[1], part[2], part[3], part[4], part[5],
		cmp.Or(part[6], "00"), cmp.Or(part[7], part[8], "0"))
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

// localLayouts have the day or the month first.
var localLayouts = []string{
	"2/1/2006 15:04:05", "2/1/2006 3:04:05 PM", "2-1-2006 15:04:05",
	"1/2/2006 15:04:05", "1/2/2006 3:04:05 PM", "1-2-2006 15:04:05",
}

// onlyLocalLayout returns the one local layout that fits a date such as 16/11/2023, or "" if none or two do.
func onlyLocalLayout(text string) (only string) {
	for _, layout := range localLayouts {
		if _, err := time.Parse(layout, text); err != nil {
			continue
		}
		if only != "" {
			return ""
		}
		only = layout
	}
	return only
}

// parseDate returns how many nanoseconds after the first date a date is.
func (p *timeParser) parseDate(text string) (float64, error) {
	if !strings.Contains(text, ":") {
		text = withSeparators(text)
	}
	// ISO 8601 has a T where the layouts have a space.
	const dayLength = len(time.DateOnly)
	if len(text) > dayLength && text[dayLength] == 'T' {
		text = text[:dayLength] + " " + text[dayLength+1:]
	}
	if p.layout == "" {
		p.layout = onlyLocalLayout(text)
	}
	date, ok := p.parseInAnyLayout(text)
	if !ok && ambiguousDate.MatchString(text) {
		return 0, errors.New("could have the day or the month first; save times like 2023-11-16 18:15:46.680")
	}
	if !ok {
		return 0, errors.New("is not a date like 2023-11-16 18:15:46.680; a spreadsheet may have shortened it")
	}
	p.previous = unixSecondsOf(date)
	if p.zeroIsMissing && p.previous.isZeroOrLess() {
		return 0, skipNoTime
	}
	if p.firstDate.IsZero() {
		p.firstDate = date
	}
	offset := date.Sub(p.firstDate)
	if offset.Abs() > maxOffset/2 {
		return 0, errors.New("is decades away from the first row's")
	}
	return float64(offset), nil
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

// numberTicks returns how far above the first number a number is.
func (p *timeParser) numberTicks(text string) (float64, error) {
	n, err := p.parseNumber(text)
	if err != nil {
		return 0, err
	}
	if p.zeroIsMissing && n.isZeroOrLess() {
		return 0, skipNoTime
	}
	if p.kind == "" {
		p.firstNumber = n
	}
	p.previous = n
	p.hasFractions = p.hasFractions || n.fraction != 0
	return n.since(p.firstNumber), nil
}

func (p *timeParser) parseNumber(text string) (timeNumber, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && n >= 0 && n < maxOffset {
		return timeNumber{whole: n}, nil
	}
	text, err := p.plainNumber(text)
	if err != nil {
		return timeNumber{}, err
	}
	v, err := units.Number(text)
	if err != nil || math.Abs(v) >= maxOffset {
		return timeNumber{}, errors.New("is neither a date nor a number")
	}
	isFirstRow := p.kind == ""
	if p.mayBeDays && isFirstRow && v >= spreadsheetYear2020 && v < spreadsheetYear2050 {
		return timeNumber{}, errors.New("could be seconds or a spreadsheet's count of days; " +
			"save times like 2023-11-16 18:15:46.680, or give --trace-unit s")
	}
	whole, fraction := math.Modf(v)
	return timeNumber{int64(whole), fraction}, nil
}

// plainNumber rewrites a number with a decimal point and no thousands separators.
func (p *timeParser) plainNumber(text string) (string, error) {
	if !strings.ContainsAny(text, ",.") {
		return withoutGrouping(text), nil
	}
	mark, err := p.findDecimalMark(text)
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
func (p *timeParser) findDecimalMark(text string) (byte, error) {
	switch {
	case ambiguousMark.MatchString(text):
		return p.settleAmbiguousMark(text)
	case groupedWithDecimalPoint.MatchString(text):
		return '.', nil
	case groupedWithDecimalComma.MatchString(text):
		return ',', nil
	default:
		return text[strings.LastIndexAny(text, ",.")], nil
	}
}

// settleAmbiguousMark returns the decimal mark for a number such as 1.020, which could be about one or a thousand.
func (p *timeParser) settleAmbiguousMark(text string) (byte, error) {
	if p.decimalMark != 0 {
		return p.decimalMark, nil
	}
	before, _, hasPoint := strings.Cut(text, ".")
	whole, _ := strconv.Atoi(before)
	// A point is taken for a decimal mark, unless time would then go backwards, as with 1.020 after 950.
	goesBackwards := int64(whole) < p.previous.whole
	if !hasPoint || (p.pointMayGroup && goesBackwards) {
		return 0, errors.New("could have a decimal mark or a thousands separator; " +
			"save the column with a point and no grouping")
	}
	return '.', nil
}
