package traffic

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"loadgen/internal/safe"
	"loadgen/internal/units"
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
	"2006/1/2 15:04:05", "2006-1-2 15:04:05", "2.1.2006 15:04:05", "2006-01-02 3:04:05 PM",
}

var slashDate = regexp.MustCompile(`^\d{1,2}[/-]\d{1,2}[/-]\d{2,4}\b`)

func (c *clock) parse(text string, unit time.Duration) (time.Duration, error) {
	at, kind, err := c.read(text, unit)
	if err == nil && c.kind != "" && kind != c.kind {
		return 0, fmt.Errorf("is %s, but earlier rows have %s", kind, c.kind)
	}
	c.kind = kind
	return at, err
}

func (c *clock) read(text string, unit time.Duration) (time.Duration, timeKind, error) {
	if !strings.Contains(text, ":") {
		at, err := parseOffset(text, unit)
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
	return date.Sub(c.origin), dateTime, nil
}

// commaGroups matches numbers such as 1,234, where the comma could be either mark.
var commaGroups = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+$`)

func parseOffset(text string, unit time.Duration) (time.Duration, error) {
	const limit = math.MaxInt64 / 4
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && n >= 0 && n < limit/int64(unit) {
		return time.Duration(n) * unit, nil
	}
	if commaGroups.MatchString(text) {
		return 0, errors.New("could have a decimal comma or a thousands separator; save the column with a point and no grouping")
	}
	v, err := units.Number(strings.Replace(text, ",", ".", 1))
	if err != nil || math.Abs(v*float64(unit)) > limit {
		return 0, fmt.Errorf("is neither a date nor a number of %s", map[time.Duration]string{time.Second: "seconds", time.Millisecond: "milliseconds"}[unit])
	}
	whole, fraction := math.Modf(v)
	return time.Duration(whole)*unit + time.Duration(math.Round(fraction*float64(unit))), nil
}
