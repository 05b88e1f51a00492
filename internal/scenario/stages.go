package scenario

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
)

// The limits on --stages.
const (
	MaxStages     = 100
	longestStages = 30 * 24 * time.Hour
)

// A Stage is a time in which the rate goes evenly from one value to another, in requests a second.
type Stage struct {
	From, To float64
	Length   time.Duration
}

// Mean returns the stage's mean rate.
func (s Stage) Mean() float64 { return (s.From + s.To) / 2 }

// Peak returns its highest rate.
func (s Stage) Peak() float64 { return max(s.From, s.To) }

// Requests returns how many its rate makes, which need not be a whole number.
func (s Stage) Requests() float64 { return s.Mean() * s.Length.Seconds() }

// String returns the stage as it is typed: "5@30s" or "5-20@1m".
func (s Stage) String() string {
	rate := strconv.FormatFloat(s.From, 'f', -1, 64)
	if s.To != s.From {
		rate += "-" + strconv.FormatFloat(s.To, 'f', -1, 64)
	}
	// Go writes a minute as 1m0s, and an hour as 1h0m0s.
	length := strings.Replace(s.Length.String(), "m0s", "m", 1)
	return rate + "@" + strings.Replace(length, "h0m", "h", 1)
}

// Stages follow one another with nothing in between.
type Stages []Stage

// String is the same for all spellings of the stages, and ParseStages reads it.
func (all Stages) String() string {
	texts := make([]string, len(all))
	for i, s := range all {
		texts[i] = s.String()
	}
	return strings.Join(texts, ",")
}

// Length returns the time that they take together.
func (all Stages) Length() (total time.Duration) {
	for _, s := range all {
		total += s.Length
	}
	return total
}

// Requests returns how many their rates make together.
func (all Stages) Requests() (total float64) {
	for _, s := range all {
		total += s.Requests()
	}
	return total
}

// Count returns the whole number of requests that stage i gets. Fractions carry over to the next stage.
func (all Stages) Count(i int) int {
	return int(math.Round(all[:i+1].Requests()) - math.Round(all[:i].Requests()))
}

// Peak returns the highest rate of any, of which there must be one.
func (all Stages) Peak() float64 {
	return slices.MaxFunc(all, func(a, b Stage) int { return cmp.Compare(a.Peak(), b.Peak()) }).Peak()
}

// ParseStages reads a list such as "5@30s,60@10s,5-20@1m".
func ParseStages(text string) (Stages, error) {
	items := units.SplitList(text)
	if len(items) > MaxStages {
		return nil, fmt.Errorf("%d stages are above the limit of %d; join some into ramps, or use --trace",
			len(items), MaxStages)
	}
	var all Stages
	for i, item := range items {
		s, err := parseStage(item)
		if err != nil {
			return nil, fmt.Errorf("stage %d: %w", i+1, err)
		}
		if s.Length > longestStages-all.Length() {
			return nil, fmt.Errorf("stage %d ends after the limit of %d days; shorten it",
				i+1, longestStages/(24*time.Hour))
		}
		all = append(all, s)
	}
	if math.Round(all.Requests()) == 0 {
		return nil, fmt.Errorf("%q makes no request; write stages like 5@30s,60@10s,5-20@1m", safe.Clip(text, 60))
	}
	return all, nil
}

func parseStage(item string) (s Stage, err error) {
	rates, length, hasLength := strings.Cut(item, "@")
	from, to := cutRamp(strings.TrimSuffix(strings.TrimSpace(rates), "/s"))
	if !hasLength || from == "" || to == "" {
		return Stage{}, fmt.Errorf("%q is not a stage; write a rate and a time like 5@30s, or a ramp like 5-20@1m",
			safe.Clip(item, 60))
	}
	var fromErr, toErr error
	s.From, fromErr = parseStageRate(from)
	s.To, toErr = parseStageRate(to)
	s.Length, err = positiveDuration(strings.TrimSpace(length))
	return s, cmp.Or(fromErr, toErr, err)
}

// cutRamp returns the same text twice for a rate that does not change.
func cutRamp(rates string) (from, to string) {
	for i := 1; i < len(rates); i++ {
		// A dash can also be a sign, as in 1e-3.
		if rates[i] == '-' && rates[i-1] != 'e' && rates[i-1] != 'E' {
			return strings.TrimSpace(rates[:i]), strings.TrimSpace(rates[i+1:])
		}
	}
	return rates, rates
}

func parseStageRate(text string) (float64, error) {
	rate, err := units.Number(text)
	if err != nil {
		return 0, fmt.Errorf("%w; the rate comes before the time, as in 5@30s or 5-20@1m", err)
	}
	if rate != 0 && (rate < minRate || rate > maxRate) {
		return 0, fmt.Errorf("the rate %q is out of range; use %g to %d, or 0 for a pause", text, minRate, maxRate)
	}
	// Abs turns −0 into 0.
	return math.Abs(rate), nil
}
