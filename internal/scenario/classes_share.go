package scenario

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"loadgen/internal/support/units"
)

// A share is a class's part of the requests, as it was written.
type share struct {
	value float64
	// isPart is set for a percentage or a fraction, which are parts of a whole. Anything else is a weight.
	isPart    bool
	isPercent bool
}

const leastShare, mostWeight = 1e-6, 1e9

func parseShare(text string) (s share, err error) {
	text = strings.TrimSpace(text)
	digits, isPercent := strings.CutSuffix(text, "%")
	above, below, isRatio := strings.Cut(digits, "/")
	s.value, err = units.Number(strings.TrimSpace(above))
	if isRatio && err == nil {
		var divisor float64
		divisor, err = units.Number(strings.TrimSpace(below))
		s.value /= divisor
	}
	if isPercent {
		s.value /= 100
	}
	s.isPercent = isPercent
	s.isPart = isPercent || s.value < 1
	if err != nil || !(s.value >= leastShare && s.value <= mostWeight) {
		return s, fmt.Errorf("%q is not a share above 0; write a percentage like 75%%, a fraction like 0.75 or 3/4, "+
			"or a weight like 3", text)
	}
	return s, nil
}

// sharesOf returns each class's part of the level's requests, or 0 for one with its own load.
func sharesOf(entries []classEntry, found *Mistakes) []float64 {
	shares := make([]float64, len(entries))
	var given []share
	var open []int
	origin := ""
	for i, entry := range entries {
		switch s, err := parseShare(entry.share); {
		case entry.hasOwnLoad() && entry.share != "":
			found.Add("%s: class %s has its own rate or concurrency, so it takes no share of the level; drop one",
				entry.origin, entry.name)
		case entry.hasOwnLoad():
		case entry.share == "":
			open = append(open, i)
		case err != nil:
			found.AddUnparsed("%s: share: %v", entry.origin, err)
			return shares
		default:
			shares[i] = s.value
			given = append(given, s)
			origin = entry.origin
		}
	}
	each, total, err := divide(given, len(open))
	if err != nil {
		found.AddUnparsed("%s: share: %v", origin, err)
	}
	for _, i := range open {
		shares[i] = each
	}
	for i := range shares {
		shares[i] /= total
	}
	return shares
}

// divide returns what each of the classes without a share gets, and what all shares then add up to.
func divide(given []share, open int) (each, total float64, err error) {
	// Three shares of 33% are meant as thirds.
	const rounding = 0.0101
	var sum float64
	var parts, percentages int
	for _, s := range given {
		sum += s.value
		if s.isPart {
			parts++
		}
		if s.isPercent {
			percentages++
		}
	}
	areParts := parts > 0 && parts == len(given)
	switch {
	case percentages > 0 && !areParts:
		return 0, 1, errors.New("percentages and weights cannot be mixed; write all shares in one way")
	case areParts && open > 0 && sum > 1-leastShare:
		return 0, 1, fmt.Errorf("the shares add up to %.4g%%, which leaves nothing for the classes without one; "+
			"lower them, or give those their own rate or concurrency", 100*sum)
	case areParts && open > 0:
		return (1 - sum) / float64(open), 1, nil
	case areParts && math.Abs(sum-1) > rounding:
		return 0, 1, fmt.Errorf("the shares add up to %.4g%%, not 100%%; correct them, or write weights like 3 and 1. "+
			"A class with its own rate or concurrency takes no share", 100*sum)
	}
	return 1, max(sum+float64(open), leastShare), nil
}
