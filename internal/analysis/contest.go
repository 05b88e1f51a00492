package analysis

import (
	"cmp"
	"fmt"
	"math"

	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
)

// A Contest is two levels, of which one seems the better. It says whether something
// other than their storage could have made it so.
type Contest struct {
	Winner, Loser *Level
	// LoserName is what messages call the loser.
	LoserName string
}

// OtherCause says why the winner's lead in a figure decides nothing, or returns "". Lead is the
// least ratio between the two figures that the noise allows, and is above 1.
func (c Contest) OtherCause(f *Figure, lead float64) string {
	if !f.followsSpeed() {
		return ""
	}
	inTime := lead
	if f.NeedsSLO() {
		inTime = min(lead, c.latencyLead())
	}
	return cmp.Or(c.unequalReplies(f, inTime), c.slowerMachine(inTime), c.MissingControl(f), c.idleDevice(f),
		c.blurredRate(f, lead))
}

// MissingControl says why the machines' part in a figure is unknown though it was to be measured, or returns "".
func (c Contest) MissingControl(f *Figure) string {
	switch {
	case !f.followsSpeed():
		return ""
	case c.Loser.lacksControl:
		return fmt.Sprintf("the control of %s failed or is missing, so its machine may have been slower", c.LoserName)
	case c.Winner.lacksControl:
		return fmt.Sprintf("the other side's control failed or is missing, so the machine of %s may have been slower",
			c.LoserName)
	}
	return ""
}

// Handicap returns how many times slower the loser clearly was for its machine and the length of its replies, as
// far as those bear on a figure. It is 1 if it was not, or if that is not known.
func (c Contest) Handicap(f *Figure) (ratio float64, why string) {
	h := c.handicap()
	replies := c.replyGap(f)
	switch {
	case !f.followsSpeed() || h.clear+replies == 0:
		return 1, ""
	case replies > h.clear:
		return math.Exp(h.clear + replies), c.describeReplies()
	}
	return math.Exp(h.clear + replies), c.describe(h)
}

// followsSpeed reports whether a slower machine makes the figure worse.
func (f *Figure) followsSpeed() bool {
	isTime := f.Unit == Milliseconds && f.basis != onControl
	return isTime || f.Unit == BytesPerSecond || f.basis&(onWindow|onSLO) != 0
}

// A handicap is how much slower the loser was at the control, in logarithms of ratios.
type handicap struct {
	// clear is what stands out from the noise. isDrift is set if it does so only before or only after.
	clear   float64
	isDrift bool
	// possible is the largest lead that could come of a gap which is too small or too noisy to be clear.
	possible float64
}

// handicap takes the loser at its slowest and the winner at its fastest, on the task where they differ most.
func (c Contest) handicap() (h handicap) {
	for _, of := range tasks {
		loser, hasLoser := c.Loser.Control.speed(of)
		winner, hasWinner := c.Winner.Control.speed(of)
		if !hasLoser || !hasWinner {
			continue
		}
		gap := loser.slowest.log - winner.fastest.log
		usualGap := loser.usual.log - winner.usual.log
		if usualGap > 0 && isConnectorsCost(usualGap, c.Winner.Recomputes(), c.Loser.Recomputes()) {
			gap -= usualGap
			loser.slowest.log -= usualGap
		}
		if gap > h.clear && loser.slowest.exceeds(winner.fastest, clearErrors, of) {
			h.clear = gap
			h.isDrift = loser.slowest != loser.usual || winner.fastest != winner.usual
		}
		// The noise of a task that takes next to no time is the client's, and says nothing of the server.
		if winner.usual.millis() > 3*of.resolution() {
			noise := math.Sqrt(loser.slowest.variance + winner.fastest.variance)
			h.possible = max(h.possible, gap+2*noise, magnified(gap-noise))
		}
	}
	h.possible = max(h.possible, c.promptGap())
	return h
}

// promptGap is the gap in the control's TTFT without one step of decoding, which is what a long prompt would
// feel of slower arithmetic. It is 0 if too little of TTFT is left to tell.
func (c Contest) promptGap() float64 {
	promptMillis := func(control *Control) float64 {
		if control == nil || control.TTFT == nil || control.TPOT == nil || *control.TPOT > *control.TTFT*3/4 {
			return 0
		}
		return *control.TTFT - *control.TPOT
	}
	loser := promptMillis(c.Loser.Control)
	winner := promptMillis(c.Winner.Control)
	// A connector's look-up would all fall in this part.
	mayBeConnector := c.Winner.Recomputes() && !c.Loser.Recomputes()
	if min(loser, winner) < 2*prefillTask.resolution() || mayBeConnector {
		return 0
	}
	return math.Log(loser / winner)
}

// isConnectorsCost reports whether a gap in the control is no more than a server gains by having no
// cache connector, which looks up every prompt. That is a true part of the choice, and not drift.
func isConnectorsCost(gap float64, fasterRecomputes, slowerRecomputes bool) bool {
	const mostCost = 1.3
	return fasterRecomputes && !slowerRecomputes && gap <= math.Log(mostCost)
}

// magnified returns the logarithm of the largest lead that a gap in the control could make. Queues magnify a
// slower machine and fixed costs hide some of it from short prompts, so it counts twice, up to a factor of 2.
func magnified(gap float64) float64 { return gap + min(gap, math.Ln2) }

// reach returns the logarithm of the largest lead that the handicap could explain.
func (h handicap) reach() float64 { return max(magnified(h.clear), h.possible) }

func (c Contest) slowerMachine(lead float64) string {
	h := c.handicap()
	switch {
	case h.reach() == 0 || math.Log(lead) > h.reach():
		return ""
	case h.clear == 0 || math.Log(lead) > magnified(h.clear):
		return fmt.Sprintf("the control cannot rule out that the machine of %s was %s", c.LoserName, slower(h.possible))
	}
	return c.describe(h)
}

func (c Contest) describe(h handicap) string {
	if h.isDrift {
		return fmt.Sprintf("the machine drifted, and %s was at times %s at work that touches no cache",
			c.LoserName, slower(h.clear))
	}
	return fmt.Sprintf("%s was also %s at work that touches no cache", c.LoserName, slower(h.clear))
}

// idleDevice is for a loser whose device read for under half of the time that it lost. Against a winner
// that recomputes, all that loading costs is part of the answer, wherever it is spent.
func (c Contest) idleDevice(f *Figure) string {
	winner, loser := c.Winner, c.Loser
	device := loser.Cache.Device
	isLikeForLike := winner.Load == loser.Load && loser.Loads() && winner.Reuses()
	if device == nil || !device.sighting.isCeiling() || !isLikeForLike || winner.TTFT == nil || loser.TTFT == nil {
		return ""
	}
	if f.basis&(onFirstChunk|onLastChunk|onSLO) != 0 {
		waited := loser.deviceWait()
		if lost := loser.TTFT.Mean - winner.TTFT.Mean; lost > 2*waited {
			return fmt.Sprintf("the device of %s was reading for at most %s of a TTFT of %s, which cannot explain a "+
				"difference of %s", c.LoserName, units.Millis(waited), units.Millis(loser.TTFT.Mean), units.Millis(lost))
		}
	}
	if f.basis&onWindow != 0 && valueOr(winner.RequestsPerSecond, 0) > 0 {
		window := 1000 * loser.WindowSeconds
		lost := window * (1 - valueOr(loser.RequestsPerSecond, 0) / *winner.RequestsPerSecond)
		if lost > 2*units.ToMillis(device.busy) {
			return fmt.Sprintf("the device of %s was reading for only %s of %s, which cannot explain a difference of %s",
				c.LoserName, units.Time(device.busy), units.Millis(window), units.Millis(lost))
		}
	}
	return ""
}

// Recomputes reports whether the level's prompts are known to have missed the cache.
func (l *Level) Recomputes() bool {
	isDeclared := l.Of.Settings.Expect == scenario.ExpectMiss
	return l.Requests.OK > 0 && (l.Cache.Misses == l.Requests.OK || isDeclared && l.Valid)
}

// Reuses reports whether some of the level's prompts came from a cache, of whatever tier.
func (l *Level) Reuses() bool {
	return l.Cache.Hits > 0 || l.Loads() || l.Of.Settings.Expect == scenario.ExpectHit && l.Valid
}

// Loads reports whether some of the level's KV is known to have come from outside the GPU.
func (l *Level) Loads() bool { return l.Of.Settings.ExpectsLoads() || l.loads() }

// loads takes a tenth of the prompts' tokens as enough to matter.
func (s *Stats) loads() bool {
	if tokens, isCounted := s.Cache.Server.External(); isCounted {
		return 10*tokens > float64(s.Cache.Sent.PromptTokens)
	}
	device := s.Cache.Device
	return device != nil && s.Cache.Hits > 0 && device.ReadBytes > 0
}
