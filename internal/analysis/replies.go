package analysis

import "math"

// A model that ends its own replies does unequal work under equal settings. This file says how far that can move
// a figure, for comparisons, rankings and trends alike.

// Replies says how long some measured replies were, and how crowded. It is zero if there were none.
type Replies struct {
	// OfAsked is the Mean length as a share of the asked one.
	Mean, OfAsked float64
	Crowding
}

// Replies describes the level's successes.
func (l *Level) Replies() Replies {
	return Replies{Mean: shareOf(l.replies.got, l.Requests.OK), OfAsked: l.replies.share(), Crowding: l.crowding()}
}

// gapTo returns the logarithm of how many times longer other replies were. Where the asked lengths are drawn, luck
// moves the mean of replies that reach them, and the share of those that do not. So only what both show counts.
func (r Replies) gapTo(other Replies) float64 {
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

// A ReplyEffect is the set of ways in which the length of replies bears on a figure.
type ReplyEffect int

const (
	// shorterWins is for a figure that counts or times whole requests.
	shorterWins ReplyEffect = 1 << iota
	// eitherWins is for a rate of tokens, which grows with the length until the server is full.
	eitherWins
	// spreadsStart is for a closed loop's rate of output, which length moves only through what a reply costs
	// whatever its length: its start, and any stall.
	spreadsStart
	// shorterEases is for a latency under fixed arrivals, where clearly shorter replies are a lighter load.
	shorterEases
	// shiftsWork is for a latency in a closed loop, where shorter replies mean less decoding but more prefill.
	shiftsWork
	// freesPlaces is for a wait that may be for other replies to end.
	freesPlaces
	// Under fixed arrivals such a wait grows without bound as the server nears its limit. These say what it is a part
	// of. A tail may be nearly all queue when the mean is not.
	tipsE2E
	tipsTTFT
	tipsTail
)

func (e ReplyEffect) has(way ReplyEffect) bool { return e&way != 0 }

// ReplyEffect returns how lengths bear on one of the level's figures.
func (l *Level) ReplyEffect(f *Figure) ReplyEffect {
	if !f.followsSpeed() {
		return 0
	}
	restsOn := f.basis
	if f.NeedsSLO() {
		restsOn |= basisOfSLO(l.Of.Settings.SLO)
	}
	effect := l.effectOnWork(f, restsOn)
	switch {
	case restsOn&(onFirstChunk|onLastChunk) == 0 || l.Load.Concurrency == 1:
		return effect
	case !l.Load.Shape().Scheduled:
		return effect | freesPlaces
	case f.IsTail() && restsOn&onFirstChunk != 0:
		return effect | freesPlaces | tipsTail
	case restsOn&onFirstChunk != 0:
		return effect | freesPlaces | tipsTTFT
	}
	return effect | freesPlaces | tipsE2E
}

// effectOnWork returns the way that does not need a queue.
func (l *Level) effectOnWork(f *Figure, restsOn basis) ReplyEffect {
	countsOutput := f.basis&onWindow != 0 && f.basis&onTokenCounts != 0
	isLoop := !l.Load.Shape().Scheduled && !l.Load.Shape().Simultaneous
	// A slot that also pauses, or serves other classes, spends more time between replies than it takes to start one.
	onlyStarts := l.Tasks == nil && l.Part.IsWhole()
	switch {
	case restsOn&(onLastChunk|onRequestSize|onTasks) != 0 && !countsOutput:
		return shorterWins
	case restsOn == Throughput.basis && isLoop && onlyStarts:
		return spreadsStart
	case restsOn&onWindow != 0:
		return eitherWins
	case l.Load.Concurrency == 1:
		return 0
	case isLoop:
		return shiftsWork
	}
	return shorterEases
}

// Advantage returns the logarithm of the advantage that a winner may have had from the length of its replies, or 0.
func (e ReplyEffect) Advantage(winner, loser Replies) float64 {
	const leastRatio = 1.02
	least := math.Log(leastRatio)
	gap := winner.gapTo(loser)
	size := math.Abs(gap)
	switch {
	case e.has(shorterWins) && gap >= least,
		e.has(eitherWins) && size >= least,
		e.has(freesPlaces) && gap >= least && loser.queues(),
		e.has(shorterEases) && gap >= math.Log(clearRatio),
		e.has(shiftsWork) && size >= math.Log(clearRatio):
		return size
	case e.has(spreadsStart):
		startShare := max(winner.startShare, loser.startShare)
		if size*startShare >= least {
			return size * startShare
		}
	}
	return 0
}

// Explains reports whether the lengths could have made a winner's figure so many times better.
func (e ReplyEffect) Explains(winner, loser Replies, lead float64) bool {
	advantage := e.Advantage(winner, loser)
	if advantage == 0 {
		return false
	}
	if loser.queues() && winner.Mean < loser.Mean {
		lead *= 1 - e.tippingShare(loser.Crowding)*(1-loser.queueLeft(advantage))
	}
	return math.Log(lead) <= magnified(advantage)
}

// tippingShare returns how much of the figure may be a queue under fixed arrivals.
func (e ReplyEffect) tippingShare(c Crowding) float64 {
	switch {
	case e.has(tipsTail):
		return 1
	case e.has(tipsTTFT):
		return c.queueOfTTFT
	case e.has(tipsE2E):
		return c.queueOfE2E
	}
	return 0
}
