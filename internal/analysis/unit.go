package analysis

import (
	"strconv"
	"strings"

	"loadgen/internal/support/units"
)

// A Unit is the kind of quantity that a figure is.
type Unit int

// The units.
const (
	Plain Unit = iota
	Milliseconds
	// A Share runs from 0 to 1.
	Share
	RequestsPerSecond
	TokensPerSecond
	BytesPerSecond
	// LoadValue is where a load's dial stands.
	LoadValue
	// Money is in the currency of --gpu-hour-cost.
	Money
	Joules
	Watts
	Count
	Bytes
	TasksPerSecond
)

// String names the unit on a chart's axis.
func (u Unit) String() string {
	switch u {
	case Milliseconds:
		return "ms"
	case Share:
		return "share"
	case RequestsPerSecond:
		return "requests/s"
	case TasksPerSecond:
		return "tasks/s"
	case TokensPerSecond:
		return "tokens/s"
	case BytesPerSecond:
		return "bytes/s"
	case LoadValue:
		return "concurrency, requests/s or sessions"
	case Money:
		return "cost"
	case Joules:
		return "J"
	case Watts:
		return "W"
	default:
		return ""
	}
}

// Format prints a value for a sentence.
func (u Unit) Format(v float64) string {
	switch u {
	case RequestsPerSecond:
		return units.Round(v) + "/s"
	case TokensPerSecond:
		return units.Round(v) + " tok/s"
	default:
		return u.FormatBriefly(v)
	}
}

// FormatBriefly prints a value for a column, whose header says what a rate is of.
func (u Unit) FormatBriefly(v float64) string {
	switch u {
	case Milliseconds:
		return units.Millis(v)
	case Share:
		return units.Percent(v)
	case BytesPerSecond:
		return units.Size(v) + "/s"
	case Bytes:
		return units.Size(v)
	case Count:
		return strconv.FormatFloat(v, 'f', 0, 64)
	case Money:
		return units.Money(v)
	case TasksPerSecond:
		// Tasks take minutes, so their rate is as small as a price.
		return units.Money(v) + "/s"
	case Joules, Watts:
		// A joule per token may be as small as a price.
		return units.Money(v) + " " + u.String()
	default:
		return units.Round(v)
	}
}

// Parse reads a value as people write it, such as 400ms, 95% or 6GB/s.
func (u Unit) Parse(text string) (float64, error) {
	switch u {
	case Milliseconds:
		d, err := units.Duration(text)
		return units.ToMillis(d), err
	case Share:
		return units.Share(text)
	case Count:
		n, err := units.Count(text)
		return float64(n), err
	case BytesPerSecond, Bytes:
		n, err := units.Bytes(text)
		return float64(n), err
	case Money:
		return units.Price(text)
	case Joules, Watts:
		return units.Number(strings.TrimSpace(strings.TrimSuffix(text, u.String())))
	default:
		return units.Number(strings.TrimSuffix(text, "/s"))
	}
}
