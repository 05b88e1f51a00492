package traffic

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
)

func parseRow(c *clock, unit time.Duration, line int, at, input, output string) (r row, err error) {
	r.line = line
	if r.at, err = c.parse(strings.TrimSpace(at), unit); err != nil {
		return r, errorAt(line, "the time %q %w", safe.Clip(at, 60), err)
	}
	if r.input, err = parseTokens(input); err != nil {
		return r, errorAt(line, "the input length %q %w", safe.Clip(input, 60), err)
	}
	if r.output, err = parseTokens(output); err != nil {
		return r, errorAt(line, "the output length %q %w", safe.Clip(output, 60), err)
	}
	return r, nil
}

// grouped matches a number with thousands separators. A count has no fraction,
// so 1,234 and 1.234 can only mean one thing; 300.000 could be either.
var grouped = regexp.MustCompile(`^[1-9]\d{0,2}([,.' \x{a0}\x{202f}\x{2019}]\d{3})+$`)

func parseTokens(text string) (int, error) {
	text = strings.TrimSpace(text)
	if n, err := strconv.Atoi(text); err == nil && n >= 0 && n <= units.MaxCount {
		return n, nil
	}
	if grouped.MatchString(text) {
		if len(text) > 5 && strings.HasSuffix(text, ".000") {
			return 0, errors.New("could have a decimal point or a thousands separator; save the column as plain whole numbers")
		}
		text = normalize(text)
	}
	v, err := units.Number(strings.Replace(text, ",", ".", 1))
	if err != nil || v < 0 || v != math.Trunc(v) || v > units.MaxCount {
		return 0, errors.New("is not a whole number of tokens")
	}
	return int(v), nil
}

// A clock reads a trace's times, as numbers or as dates but not a mix.
type clock struct {
	kind   timeKind
	origin time.Time // the first date seen
	layout string    // the last one that fit

	// mark is the decimal mark that the numbers so far have shown, or 0.
	mark byte
	last time.Duration
	// mayGroup is set where a point could separate thousands, and mayBeDays where
	// a number could be a date as spreadsheets count them.
	mayGroup, mayBeDays bool
}

type timeKind string

const (
	numberTime timeKind = "a number"
	dateTime   timeKind = "a date" // in UTC, unless it names a zone
)

// Go's parser takes a fraction after the seconds of any layout.
var dateLayouts = []string{
	"2006-01-02 15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07",
	"2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05 Z0700", "2006-01-02 15:04:05 UTC",
	"2006/1/2 15:04:05", "2006-1-2 15:04:05", "2.1.2006 15:04:05", "2006-01-02 3:04:05 PM", "2 Jan 2006 15:04:05",
}

var slashDate = regexp.MustCompile(`^\d{1,2}[/-]\d{1,2}[/-]\d{2,4}\b`)

func (c *clock) parse(text string, unit time.Duration) (time.Duration, error) {
	at, kind, err := c.read(text, unit)
	if err == nil && c.kind != "" && kind != c.kind {
		return 0, fmt.Errorf("is %s, but earlier rows have %s", kind, c.kind)
	}
	c.kind, c.last = kind, at
	return at, err
}

func (c *clock) read(text string, unit time.Duration) (time.Duration, timeKind, error) {
	if !strings.Contains(text, ":") {
		at, err := c.offset(text, unit)
		return at, numberTime, err
	}
	if len(text) > 10 && text[10] == 'T' {
		text = text[:10] + " " + text[11:]
	}
	date, err := time.Parse(c.layout, text)
	for i := 0; err != nil && i < len(dateLayouts); i++ {
		c.layout = dateLayouts[i]
		date, err = time.Parse(c.layout, text)
	}
	switch {
	case err != nil && slashDate.MatchString(text):
		return 0, "", errors.New("could have the day or the month first; save times like 2023-11-16 18:15:46.680")
	case err != nil:
		return 0, "", errors.New("is not a date like 2023-11-16 18:15:46.680; a spreadsheet may have shortened it")
	case c.origin.IsZero():
		c.origin = date
	}
	if date.Sub(c.origin).Abs() > maxOffset {
		return 0, "", errors.New("is decades away from the first row's")
	}
	return date.Sub(c.origin), dateTime, nil
}

// maxOffset keeps the difference of two times from overflowing.
const maxOffset = math.MaxInt64 / 4

var (
	// eitherMark matches numbers such as 1,234, whose mark could be of either kind.
	eitherMark = regexp.MustCompile(`^[1-9]\d{0,2}[,.]\d{3}$`)
	// The numbers whose thousands are separated by something that is no decimal mark.
	groupedWithPoint = regexp.MustCompile(`^[1-9]\d{0,2}([,' \x{a0}\x{202f}\x{2019}]\d{3})+(\.\d+)?$`)
	groupedWithComma = regexp.MustCompile(`^[1-9]\d{0,2}([.' \x{a0}\x{202f}\x{2019}]\d{3})+(,\d+)?$`)
)

// ungroup rewrites a number with a decimal point and nothing between its digits.
// Earlier rows settle which mark is which, where they can.
func (c *clock) ungroup(text string, unit time.Duration) (string, error) {
	at := strings.LastIndexAny(text, ",.")
	var mark byte
	switch {
	case eitherMark.MatchString(text):
		if mark = c.mark; mark != 0 {
			break
		}
		// After 950, a time of 1.020 is more likely to be later than earlier.
		whole, _ := strconv.Atoi(text[:at])
		if text[at] == ',' || c.mayGroup && time.Duration(whole+1)*unit <= c.last {
			return "", errors.New("could have a decimal mark or a thousands separator; save the column with a point and no grouping")
		}
		mark = '.'
	case at < 0:
		if grouped.MatchString(text) {
			return normalize(text), nil
		}
		return text, nil
	case groupedWithPoint.MatchString(text):
		mark = '.'
	case groupedWithComma.MatchString(text):
		mark = ','
	default:
		mark = text[at]
	}
	if c.mark != 0 && mark != c.mark {
		return "", errors.New("has another decimal mark than earlier rows; save the column with a point and no grouping")
	}
	c.mark = mark
	whole, fraction, _ := strings.Cut(text, string(mark))
	if grouped.MatchString(whole) {
		whole = normalize(whole)
	}
	return whole + "." + fraction, nil
}

func (c *clock) offset(text string, unit time.Duration) (time.Duration, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && n >= 0 && n < maxOffset/int64(unit) {
		return time.Duration(n) * unit, nil
	}
	text, err := c.ungroup(text, unit)
	if err != nil {
		return 0, err
	}
	v, err := units.Number(text)
	if err != nil || math.Abs(v*float64(unit)) > maxOffset {
		return 0, fmt.Errorf("is neither a date nor a number of %s", map[time.Duration]string{time.Second: "seconds", time.Millisecond: "milliseconds"}[unit])
	}
	const year2020, year2050 = 43831, 54789 // in days since 1900
	if c.mayBeDays && c.kind == "" && v >= year2020 && v < year2050 {
		return 0, errors.New("could be seconds or a spreadsheet's count of days; save times like 2023-11-16 18:15:46.680, or as seconds from 0")
	}
	whole, fraction := math.Modf(v)
	return time.Duration(whole)*unit + time.Duration(math.Round(fraction*float64(unit))), nil
}
