package trend

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"loadgen/internal/analysis"
	"loadgen/internal/support/units"
)

// A model that ends its own replies does more work on some nights than on others. A change that their lengths
// could have made, or could have hidden, decides nothing.

// noticeableRatio is how far apart lengths must be to hide a regression.
const noticeableRatio = 1.1

// replies are those behind one night's value of a series.
type replies struct {
	analysis.Replies
	timings analysis.Timings
}

// followReplies gives one night's series the replies of some levels.
func (s *Series) followReplies(levels []*analysis.Level, figure *analysis.Figure) {
	var all []replies
	for _, l := range levels {
		all = append(all, replies{Replies: l.Replies()})
		s.effect |= l.ReplyEffect(figure)
	}
	pooled := poolReplies(all)
	pooled.timings = analysis.TimingsOf(levels)
	s.replies = []replies{pooled}
	s.hasLimit = figure.NeedsSLO()
}

// followSearch leaves out the steps' crowding. A search overloads the server on purpose, and its answer moves
// only as far as the work does.
func (s *Series) followSearch(steps []*analysis.Level) {
	s.followReplies(steps, analysis.Goodput)
	s.replies[0].Crowding = analysis.Crowding{}
}

// poolReplies takes the geometric mean of the lengths that are known, as pool does of figures, and
// the worst crowding.
func poolReplies(all []replies) replies {
	known := slices.DeleteFunc(slices.Clone(all), isUnknown)
	if len(known) == 0 {
		return replies{}
	}
	pooled := known[0]
	var means, shares []float64
	for _, r := range known {
		pooled.Crowding = pooled.Worst(r.Crowding)
		means = append(means, r.Mean)
		shares = append(shares, r.OfAsked)
	}
	pooled.Mean = stat.GeometricMean(means, nil)
	pooled.OfAsked = stat.GeometricMean(shares, nil)
	return pooled
}

func isUnknown(r replies) bool { return r.OfAsked == 0 }

// repliesOn returns those of the night with the median length.
func (s *Series) repliesOn(nights []int) replies {
	var all []replies
	for _, night := range nights {
		all = append(all, s.replies[night])
	}
	all = slices.DeleteFunc(all, isUnknown)
	if len(all) == 0 {
		return replies{}
	}
	slices.SortFunc(all, func(a, b replies) int { return cmp.Compare(a.Mean, b.Mean) })
	return all[len(all)/2]
}

// lengthsExplain reports whether lengths could have made a relative change between a better and a worse time.
func (s *Series) lengthsExplain(better, worse replies, change float64) bool {
	lead := max(1+change, 1/(1+change))
	if s.hasLimit {
		// As in a comparison, it is the lead in time that has to be explained.
		lead = min(lead, better.timings.LeadOver(worse.timings))
	}
	return s.effect.Explains(better.Replies, worse.Replies, lead)
}

// doubtNewest takes back the verdict on the newest night if its replies could have made or hidden a regression.
func (s *Series) doubtNewest() {
	if s.Change == nil {
		return
	}
	usual := s.repliesOn(s.usualNights)
	newest := s.replies[len(s.replies)-1]
	isExplained := s.Regressed && s.lengthsExplain(usual, newest, *s.Change)
	advantage := s.effect.Advantage(newest.Replies, usual.Replies)
	mayHide := !s.Regressed && s.Level != AllLevels && advantage >= math.Log(noticeableRatio)
	if isExplained || mayHide {
		s.Regressed = false
		s.doubt = cmp.Or(s.doubt, describeLengths(usual, newest))
	}
}

// doubtOfShift says how the replies could explain a change between two stretches of nights, or returns "".
func (s *Series) doubtOfShift(shift *Shift, before, after []int) string {
	earlier := s.repliesOn(before)
	later := s.repliesOn(after)
	better, worse := later, earlier
	if shift.Worse {
		better, worse = earlier, later
	}
	if !s.lengthsExplain(better, worse, shift.Change) {
		return ""
	}
	return describeLengths(earlier, later)
}

func describeLengths(earlier, later replies) string {
	return fmt.Sprintf("the mean reply went from %s to %s tokens, which is other work",
		units.Round(earlier.Mean), units.Round(later.Mean))
}
