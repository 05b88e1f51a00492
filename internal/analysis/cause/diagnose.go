package cause

import (
	"cmp"
	"maps"
	"slices"
)

// A Code names what limits a level.
type Code string

// The codes.
const (
	None       Code = "none"
	Prefill    Code = "prefill"
	Decode     Code = "decode"
	Slots      Code = "slots"
	KVCapacity Code = "kv_capacity"
	Storage    Code = "storage"
	Client     Code = "client"
	Unknown    Code = "unknown"
)

// A Bottleneck is what limits a level, with the evidence and what to try in one sentence.
type Bottleneck struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// A Context is what is known of a measurement from outside it.
type Context struct {
	// LoneGap is a typical gap in seconds under a far lighter load of the same kind, or 0.
	LoneGap float64
	// TokensPerChunk is above 1 for a server whose chunks may span several steps.
	TokensPerChunk float64
	// MissedStart and MissedPace say whether it missed a limit on TTFT, and one on TPOT or TBT.
	// PaceLimit is the tightest of the latter, in seconds.
	MissedStart, MissedPace bool
	PaceLimit               float64
	// MissedEnd says whether it missed a limit on the whole reply.
	MissedEnd bool

	// The rest shape only the advice.

	// Software is the kind of server, whose flags the advice names.
	Software string
	// IsMatrix is set if the run already varies a setting.
	IsMatrix bool
	// StartLimit is the limit on TTFT in seconds, if that was missed.
	StartLimit float64
	// MissedAlone names the missed limits that were also missed with one request at a time.
	MissedAlone []string
	// Hits and IdealHits are the shares of prompt tokens that were cached, and that an unlimited cache
	// would have supplied. Both are 0 unless some request surely missed what it should have found.
	Hits, IdealHits float64
}

// An account holds the seconds that a request loses to each limit.
type account map[Code]float64

func (a account) total() (sum float64) {
	for _, code := range slices.Sorted(maps.Keys(a)) {
		sum += a[code]
	}
	return sum
}

func (a account) plus(other account) account {
	sum := maps.Clone(a)
	for code, seconds := range other {
		sum[code] += seconds
	}
	return sum
}

// largest returns Unknown unless one limit accounts for nearly half or more.
func (a account) largest() Code {
	const enough = 0.45
	if a.total() == 0 {
		return Unknown
	}
	top := slices.MaxFunc(slices.Sorted(maps.Keys(a)), func(x, y Code) int { return cmp.Compare(a[x], a[y]) })
	if a[top] < enough*a.total() {
		return Unknown
	}
	return top
}

// A diagnosis is one measurement's signs, in their context.
type diagnosis struct {
	Signs
	Context
}

// Diagnose names what limits a measurement that had successes.
func Diagnose(s Signs, c Context) Bottleneck {
	d := diagnosis{s, c}
	code := d.code()
	message := d.describe(code) + d.describeMissAlone()
	if d.crowdedWorker != "" && code != None {
		message += " Look at the routing first, since " + d.crowdedWorker + " had a queue while another worker had none."
	}
	return Bottleneck{Code: code, Message: message}
}

func (d diagnosis) code() Code {
	start := d.lostBeforeFirstToken()
	pace := d.lostAfterFirstToken()
	all := start.plus(pace)
	whole := d.TTFT + d.decode
	switch {
	case d.MissedStart && !d.MissedPace && d.lag < d.TTFT:
		return start.plus(d.ownStart()).largest()
	case d.MissedPace && !d.MissedStart:
		return d.causeOfPace(pace)
	case d.mayHideSlowSteps() && d.ofBusy < mostOfTheTime && all.largest() == Prefill && all.total() < d.gaps*d.Gap:
		return Unknown
	case all.total() >= whole/4:
		return all.largest()
	case start.total() >= d.TTFT/2 && start.total() >= whole/10 && start.total() >= 2*d.Gap:
		return start.largest()
	case d.lag > whole/4 || d.MissedStart && d.lag >= d.TTFT:
		return Client
	case d.MissedStart || d.MissedEnd:
		return all.plus(d.ownStart()).plus(account{Decode: d.gaps * d.loneGap()}).largest()
	case d.ofAll >= 0.8 && orZero(d.Prefill) >= d.TTFT/2 && !d.mayBeLoading:
		return Prefill // Even one request at a time keeps it busy.
	case d.mayHideSlowSteps():
		return Unknown
	}
	return None
}

// fewStreams is how many replies a server is taken to generate at once without slowing down.
const fewStreams = 8

// mayHideSlowSteps reports whether many streams may have slowed each other, with nothing to show it.
func (d diagnosis) mayHideSlowSteps() bool { return d.Streams > fewStreams && !d.knowsLoneGap() }

// knowsLoneGap reports whether loneGap is an estimate, and not merely a bound.
func (d diagnosis) knowsLoneGap() bool {
	// A first step that is far longer than a gap holds something else too, such as the network's delay.
	byStart := share(d.firstStep*max(d.TokensPerChunk, 1), d.Gap)
	return d.LoneGap > 0 || d.drainGap > 0 || byStart >= 0.7 && byStart <= 1.15
}

// loneGap is the most that a gap takes when a request is alone.
func (d diagnosis) loneGap() float64 {
	if d.Streams < 2 {
		return d.Gap
	}
	return min(d.Gap, cmp.Or(d.LoneGap, d.drainGap, d.fastestStart*max(d.TokensPerChunk, 1)))
}

// ownStart is the part of TTFT that a request would need even alone.
func (d diagnosis) ownStart() account {
	alone := min(max(d.ownPrefill, d.fastestStart), d.TTFT-orZero(d.KVLoad))
	computing := 0.0
	if !d.mayBeLoading {
		computing = min(orZero(d.Prefill), d.ownPrefill+d.loneGap(), alone)
	}
	return account{Prefill: computing, Unknown: max(alone-computing-d.unsplitLoad(), 0)}
}

func (d diagnosis) lostBeforeFirstToken() account {
	lost := account{Storage: orZero(d.KVLoad)}
	// left is the part of TTFT that a request alone would not need, and that is not yet in the account.
	left := max(d.TTFT-max(d.ownPrefill, d.fastestStart), 0)
	if d.isLoadBound() || d.external >= 0.5 && !d.mayBeLoading {
		// Even the fastest request may have waited for its KV.
		left = d.TTFT - d.ownPrefill - d.loneGap()
	}
	left = max(left-lost[Storage], 0)
	charge := func(code Code, seconds float64) {
		seconds = min(max(seconds, 0), left)
		lost[code] += seconds
		left -= seconds
	}
	queue := orZero(d.Queue) + d.waitForStep()
	if d.Queue == nil && (d.waiting >= 0.5 || d.anyInPrefill >= 0.7 || d.isLoadBound()) {
		queue = d.Other()
	}
	if queue <= 1.5*d.Gap && d.ofBusy < mostOfTheTime && d.KVLoad != nil {
		// It only waited for a step to end.
		charge(d.causeOfLongSteps(), queue)
	} else {
		charge(d.causeOfQueue(), queue)
	}
	// A prefill takes longer when it shares its steps with other prompts, or with many streams.
	shared := orZero(d.Prefill) - d.ownPrefill - d.loneGap()
	batch := min(shared, d.Gap-d.loneGap())
	charge(d.causeOfLongSteps(), batch)
	charge(d.causeOfSharedPrefill(), shared-batch)
	charge(Unknown, left)
	return lost
}

// waitForStep is the time that a request may have waited for the step in progress, before vLLM
// starts its clock for the queue. No step is longer than a prefill.
func (d diagnosis) waitForStep() float64 {
	if d.Queue == nil {
		return 0
	}
	step := d.Gap
	if d.stepsWithPrompts >= 0.5 {
		step = max(step, orZero(d.Prefill))
	}
	return min(d.Other(), 1.5*step)
}

// unsplitLoad is the part of TTFT that is put down to loading, though the server did not time it.
func (d diagnosis) unsplitLoad() float64 {
	if !d.isLoadBound() {
		return 0
	}
	return max(d.TTFT-d.ownPrefill-orZero(d.KVLoad), 0)
}

// mostOfTheTime is the share of a server's time from which no other limit is worth lifting.
const mostOfTheTime = 0.7

// isLoadBound reports whether KV was on its way for most of the time in which requests
// waited, and computing prompts cannot explain that time.
func (d diagnosis) isLoadBound() bool {
	if d.external == 0 || !d.mayBeLoading && d.ofWaiting >= 0.5 {
		return false
	}
	isTimed := d.KVLoad != nil && *d.KVLoad > 0
	if isTimed {
		// Loading has to be what a request does for most of the time in which it has a place.
		return *d.KVLoad >= orZero(d.Prefill)+d.decode || *d.KVLoad >= orZero(d.Queue)+orZero(d.Prefill)
	}
	if d.deviceWasIdle {
		return false // The device was done long before the wait was.
	}
	// The fastest request met no queue, so its time beyond computing is the least that a load took.
	leastLoad := d.fastestStart - d.Other() - d.ownPrefill - 2*d.Gap
	isSlowAlone := !d.mayBeLoading && d.Source != "" && d.external >= 0.5 &&
		leastLoad >= min(d.TTFT/2, d.ownPrefill+d.Gap+d.decode)
	isSeen := d.samplesWaiting >= 2 && d.anyLoading >= 0.8 && d.loadingShare >= 0.3
	// A load that holds up its step is counted as prefill.
	isInPrefill := !d.mayBeLoading && d.external >= 0.5 && d.anyInPrefill >= mostOfTheTime && d.ofWaiting < 0.3 &&
		orZero(d.Prefill) > 3*d.loneGap()
	isRead := d.deviceBusy >= mostOfTheTime && d.external >= 0.5 && d.atPeak+d.kvFull < 0.5
	return isSlowAlone || isSeen || isInPrefill || isRead
}

func (d diagnosis) isPreempting() bool { return d.preempted >= 0.02 }

// mostly is the share of the waiting for which a limit has to have been reached.
const mostly = 0.6

func (d diagnosis) isAtKnownLimit() bool {
	return d.maxRunning > 0 && d.peakRunning >= d.maxRunning
}

// isAtBothLimits reports whether neither more slots nor more KV memory would help by itself.
func (d diagnosis) isAtBothLimits() bool {
	return d.isAtKnownLimit() && d.atPeak >= mostly && d.kvFull >= mostly
}

// mayLackKV reports whether the longest prompt would not have fitted beside those at work. At the
// head of the queue, it holds up the shorter ones that would.
func (d diagnosis) mayLackKV() bool {
	return isKVFull(d.kvUsage, share(float64(d.peakRunning), d.longestPrompt))
}

// causeOfQueue says what the requests that waited were waiting for.
func (d diagnosis) causeOfQueue() Code {
	// A batch that prompts keep short can also stay at one size, but then some prompt is always in prefill.
	isNotByPrompts := d.anyInPrefill < 0.8 || orZero(d.Prefill) <= 2.5*d.Gap
	// A front end counts every request as running, even those that wait.
	isAtOneSize := d.atPeak >= 0.8 && d.peakRunning < d.peakInFlight
	isAtSomeLimit := d.maxRunning == 0 && d.knowsExternal && isAtOneSize && isNotByPrompts && d.ofWaiting < 0.6 &&
		!d.mayLackKV()
	switch {
	case d.isPreempting():
		return KVCapacity
	case d.isLoadBound():
		return Storage
	case d.ofBusy >= mostOfTheTime && d.mayBeLoading:
		return Unknown
	case d.ofBusy >= mostOfTheTime:
		return Prefill
	case d.isAtBothLimits():
		return Unknown
	case d.kvFull >= mostly:
		return KVCapacity
	case d.isAtKnownLimit() && (d.atPeak >= mostly || d.samplesWaiting == 0 && d.ofWaiting < 0.5), isAtSomeLimit:
		return Slots
	case d.ofWaiting >= 0.6 && !d.mayBeLoading:
		return Prefill
	case d.anyInPrefill >= 0.8 && !isNotByPrompts && d.ofWaiting >= 0.3 && d.external < 0.1:
		return Prefill
	}
	return Unknown
}

func (d diagnosis) causeOfSharedPrefill() Code {
	switch {
	case d.isLoadBound():
		return Storage
	case d.mayBeLoading || d.areApart || d.ownPrefill == 0 || d.external >= 0.1 && d.ofWaiting < 0.3:
		return Unknown
	case d.ofWaiting < 0.5*d.anyInPrefill && d.anyInPrefill >= mostOfTheTime && d.Streams < 2:
		return Unknown
	}
	return Prefill
}

// causeOfLongSteps says what most of a step's growth is owed to.
func (d diagnosis) causeOfLongSteps() Code {
	lost := d.lostAfterFirstToken()
	if lost.total() == 0 {
		return d.causeOfSharedPrefill()
	}
	return lost.largest()
}

func (d diagnosis) lostAfterFirstToken() account {
	left := max(d.decode-d.gaps*d.loneGap(), 0)
	// A stream stands still while its steps compute the prompts of others.
	stalled := min(d.ofBusy*d.decode, left)
	if d.stepsWithPrompts < mostOfTheTime {
		// A typical step has no prompt in it, so only the time beyond typical steps was a stall.
		stalled = min(stalled, max(d.decode-d.gaps*d.Gap, 0))
	}
	batched := min(d.gaps*(d.Gap-d.loneGap()), left-stalled)
	const outnumber = 100
	if d.stepsWithPrompts >= mostOfTheTime && d.computed > outnumber*d.gaps {
		batched = 0 // Steps that are nearly all prompt say nothing of decoding.
	}
	lost := account{Decode: batched}
	unexplained := left - stalled - batched
	switch {
	case d.isPreempting():
		lost[KVCapacity] = unexplained
	case d.isLoadBound():
		lost[Storage] = unexplained
	default:
		lost[Unknown] = unexplained
	}
	if d.mayBeLoading || d.Source == "" && d.samplesWaiting == 0 {
		lost[Unknown] += stalled
	} else {
		lost[Prefill] = stalled
	}
	return lost
}

// causeOfPace says why tokens came too slowly for the SLO.
func (d diagnosis) causeOfPace(lost account) Code {
	if d.Gap > d.PaceLimit && d.ofBusy < 0.5 {
		return Decode
	}
	// Typical steps are within the limit, so the long ones broke it.
	if d.Gap <= d.PaceLimit && lost.total() > lost[Decode] {
		delete(lost, Decode)
	}
	return lost.largest()
}
