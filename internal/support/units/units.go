// Package units parses and prints the quantities that people type and read.
package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// MaxCount bounds every count, so that products of two cannot overflow.
const MaxCount = 1 << 30

var plainNumber = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

// Number reads a finite decimal number.
func Number(text string) (float64, error) {
	text = strings.TrimSpace(text)
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || !plainNumber.MatchString(text) {
		return 0, fmt.Errorf("%q is not a number", text)
	}
	return v, nil
}

// Count reads a whole number from 0 to MaxCount. A k after it multiplies by
// 1,024 and an m by 1,048,576, as in context lengths.
func Count(text string) (int, error) {
	digits := strings.ToLower(strings.TrimSpace(text))
	scale := 1.0
	if rest, ok := strings.CutSuffix(digits, "k"); ok {
		digits = rest
		scale = 1 << 10
	} else if rest, ok := strings.CutSuffix(digits, "m"); ok {
		digits = rest
		scale = 1 << 20
	}
	v, err := Number(strings.ReplaceAll(digits, "_", ""))
	switch {
	case err != nil || v < 0 || (scale == 1 && v != math.Trunc(v)):
		return 0, fmt.Errorf("%q is not a count; write one like 64 or 32k", text)
	case v*scale > MaxCount:
		return 0, fmt.Errorf("%q is above the limit of %d", text, MaxCount)
	}
	return int(math.Round(v * scale)), nil
}

// Duration reads a time with a unit, which may not be negative.
func Duration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a time; write one with a unit, like 500ms, 30s or 10m", text)
	}
	const limit = 366 * 24 * time.Hour
	if d > limit {
		return 0, fmt.Errorf("%q is above the limit of a year", text)
	}
	return d, nil
}

// Share reads "5%" or "0.05" as a fraction from 0 to 1.
func Share(text string) (float64, error) {
	digits, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	v, err := Number(digits)
	if percent {
		v = math.Round(v*1e10) / 1e12 // 99.9/100 would be just above 999 of 1,000
	}
	if err != nil || v < 0 || v > 1 {
		return 0, fmt.Errorf("%q is not a share from 0%% to 100%%; write one like 5%% or 0.05", text)
	}
	return v, nil
}

// Bytes reads a size such as "253952", "7.14GiB" or "6.78GB". A trailing "/s"
// is ignored, so it reads bandwidths too.
func Bytes(text string) (int64, error) {
	size := strings.TrimSuffix(strings.TrimSpace(text), "/s")
	n, err := humanize.ParseBytes(size)
	if err != nil || n > 1<<60 || strings.Contains(size, ",") {
		return 0, fmt.Errorf("%q is not a size; write one like 4096, 512MiB or 6.78GB", text)
	}
	return int64(n), nil
}

// Price reads an amount of money above zero, such as "2.50" or "$2.50".
func Price(text string) (float64, error) {
	const least, most = 1e-9, 1e9
	v, err := Number(strings.TrimPrefix(strings.TrimSpace(text), "$"))
	if err != nil || v < least || v > most {
		return 0, fmt.Errorf("%q is not a price above 0 and up to a billion; write one like 2.50", text)
	}
	return v, nil
}

// Money prints an amount with at least three significant digits, however small it is.
func Money(v float64) string {
	if v <= 0 || v >= 1 {
		return Round(v)
	}
	return strconv.FormatFloat(v, 'f', 2-int(math.Floor(math.Log10(v))), 64)
}

// Round prints v with three significant digits, or as a whole number above that.
func Round(v float64) string {
	size := math.Abs(v)
	switch {
	case size == 0 || size >= 99.95:
		return strconv.FormatFloat(v, 'f', 0, 64)
	case size >= 9.995:
		return strconv.FormatFloat(v, 'f', 1, 64)
	case size >= 0.1:
		return strconv.FormatFloat(v, 'f', 2, 64)
	}
	return strconv.FormatFloat(v, 'f', 3, 64)
}

// Millis prints a time given in milliseconds, in the unit that suits it.
func Millis(ms float64) string {
	switch {
	case math.IsInf(ms, 1):
		return "never"
	case math.Abs(ms) >= 999.5:
		return Round(ms/1000) + "s"
	}
	return Round(ms) + "ms"
}

// Time prints a duration like Millis.
func Time(d time.Duration) string { return Millis(ToMillis(d)) }

// ToMillis converts a duration to milliseconds.
func ToMillis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// Percent prints a fraction. It never rounds a shortfall up to 100% or a
// trace down to 0%.
func Percent(share float64) string {
	switch {
	case share >= 0.9995 && share < 1:
		return "99.9%"
	case share > 0 && share < 0.0005:
		return "<0.1%"
	}
	return strings.TrimSuffix(strconv.FormatFloat(100*share, 'f', 1, 64), ".0") + "%"
}

// Change prints a relative change with its sign. More than a hundredfold reads better as a factor, and a
// millionfold stands for a rise that has no size.
func Change(fraction float64) string {
	switch {
	case fraction >= 1e6:
		return "unbounded"
	case fraction >= 100:
		return fmt.Sprintf("×%.0f", 1+fraction)
	}
	return fmt.Sprintf("%+.1f%%", 100*fraction)
}

// Size prints a number of bytes in decimal units, as storage is sold.
func Size(bytes float64) string {
	value, prefix := humanize.ComputeSI(bytes)
	if bytes < 1000 {
		return strconv.Itoa(int(bytes)) + " B"
	}
	return Round(value) + " " + prefix + "B"
}

// Plural prints a count with its noun, which takes an s unless the count is one.
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// SplitList splits text at the commas outside brackets, and drops empty items.
func SplitList(text string) []string {
	var items []string
	depth, start := 0, 0
	for i, c := range text + "," {
		switch {
		case c == '(' || c == '{':
			depth++
		case c == ')' || c == '}':
			depth--
		case c == ',' && (depth <= 0 || i == len(text)):
			item := strings.TrimSpace(text[start:i])
			if item != "" {
				items = append(items, item)
			}
			start = i + 1
		}
	}
	return items
}

// FirstFew joins the first few phrases, and counts the rest.
func FirstFew(phrases []string) string {
	const named = 4
	if len(phrases) <= named {
		return strings.Join(phrases, "; ")
	}
	return fmt.Sprintf("%s; %d more", strings.Join(phrases[:named], "; "), len(phrases)-named)
}
