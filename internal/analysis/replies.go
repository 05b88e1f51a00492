package analysis

import "math"

// A model that ends its own replies does unequal work under equal settings. This file says how far that can move
// a figure, for comparisons, rankings and trends alike.

// A ReplyLength is how long some measured replies were. It is zero if there were none.
type ReplyLength struct {
	// OfAsked is the Mean as a share of the asked length.
	Mean, OfAsked float64
}

// ReplyLength returns that of the successes.
func (s *Stats) ReplyLength() ReplyLength {
	return ReplyLength{Mean: shareOf(s.replies.got, s.Requests.OK), OfAsked: s.replies.share()}
}

// gapTo returns the logarithm of how many times longer other replies were. Where the asked lengths are drawn, luck
// moves the mean of replies that reach them, and the share of those that do not. So only what both show counts.
func (r ReplyLength) gapTo(other ReplyLength) float64 {
	if r.OfAsked == 0 || other.OfAsked == 0 {
		return 0
	}
	byMean := math.Log(other.Mean / r.Mean)
	byShare := math.Log(other.OfAsked / r.OfAsked)
	if byMean*byShare <= 0 {
		return 0
	}
	return math.Copysign(min(math.Abs(byMean), math.Abs(byShare)), byMean)
}

// A ReplyEffect is how the length of replies bears on a figure. The zero value is no bearing.
type ReplyEffect int

const (
	// shorterWins is for a figure that counts or times whole requests.
	shorterWins ReplyEffect = iota + 1
	// eitherWins is for a rate of tokens, which grows with the length until the server is full.
	eitherWins
	// shorterEases is for a latency under fixed arrivals, where clearly shorter replies are a lighter load.
	shorterEases
	// shiftsWork is for a latency in a closed loop, where shorter replies mean less decoding but more prefill.
	shiftsWork
)

// ReplyEffect returns how lengths bear on one of the level's figures.
func (l *Level) ReplyEffect(f *Figure) ReplyEffect {
	restsOn := f.basis
	if f.NeedsSLO() {
		restsOn |= basisOfSLO(l.Of.Settings.SLO)
	}
	countsOutput := f.basis&onWindow != 0 && f.basis&onTokenCounts != 0
	switch {
	case !f.followsSpeed():
		return 0
	case restsOn&(onLastChunk|onRequestSize|onTasks) != 0 && !countsOutput:
		return shorterWins
	case restsOn&onWindow != 0:
		return eitherWins
	case l.Load.Concurrency == 1:
		return 0
	case l.Load.Shape().Scheduled || l.Load.Shape().Simultaneous:
		return shorterEases
	}
	return shiftsWork
}

// Advantage returns the logarithm of the advantage that a winner may have had from the length of its replies, or 0.
func (e ReplyEffect) Advantage(winner, loser ReplyLength) float64 {
	const leastRatio = 1.02
	gap := winner.gapTo(loser)
	switch {
	case e == shorterWins && gap >= math.Log(leastRatio),
		e == eitherWins && math.Abs(gap) >= math.Log(leastRatio),
		e == shorterEases && gap >= math.Log(clearRatio),
		e == shiftsWork && math.Abs(gap) >= math.Log(clearRatio):
		return math.Abs(gap)
	}
	return 0
}

// Explains reports whether the lengths could have made a winner's figure so many times better.
func (e ReplyEffect) Explains(winner, loser ReplyLength, lead float64) bool {
	advantage := e.Advantage(winner, loser)
	return advantage > 0 && math.Log(lead) <= magnified(advantage)
}
