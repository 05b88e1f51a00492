package analysis

import (
	"cmp"
	"slices"
	"time"

	"loadgen/internal/support/units"
)

// This is the one place where notes meet figures. Gates, verdicts, searches, trends
// and the choice of the best level all ask here before they decide on a figure.

// A basis is a set of the things that a figure rests on, and that a note can cast doubt on.
type basis int

const (
	onFirstChunk basis = 1 << iota
	onLastChunk
	onLag
	onGaps
	// onLongestGaps is for a limit on each request's own gaps, which a single gap can break.
	onLongestGaps
	// onPace is the time for each token.
	onPace
	// onWindow is the time that a rate is taken over, and onRequestSize the work in one request.
	onWindow
	onRequestSize
	onTokenCounts
	onPromptCounts
	onCachedCounts
	// onEnergy is the readings of the GPU exporters.
	onEnergy
	// onModelSizes is the parameters and bytes that config.json was taken to give.
	onModelSizes
	// onKVSize is the bytes that a token was measured to take.
	onKVSize
	// onControl is the requests of the control, which are no part of the level's load.
	onControl
	// onStorageBytes is that the storage read only KV, and onStorageRate that its counters saw only the storage.
	onStorageBytes
	onStorageRate
	// onIntegrity is the comparison of hits with cold answers.
	onIntegrity
	// onRecovery is that the level went on until the server had got over its spikes.
	onRecovery
	// onOutcomes is which requests succeeded.
	onOutcomes
	// onTasks is that whole tasks ran as they were meant to.
	onTasks
	// onSLO adds whatever the SLO's own limits rest on.
	onSLO
	// onLoad is the load that the level's label states. Every figure rests on it.
	onLoad

	onWaits     = onFirstChunk | onLastChunk | onLag
	onStreaming = onGaps | onLongestGaps | onPace
)

// A bias says which way a flaw moves a figure.
type bias int

const (
	eitherWay bias = iota
	// flatters makes the server look better than it is, so a miss is still a miss.
	flatters
	// harms makes it look worse, so a pass is still a pass.
	harms
)

// A flaw is what a note means for the figures that have a basis.
type flaw struct {
	basis basis
	bias  bias
	// brief is the reason in a few words.
	brief string
	// share is the part of the samples that it reaches, and size is the most by which it moves
	// a time. Either is 0 if it has no such bound. A flaw within both bounds moves no figure.
	share float64
	size  time.Duration
}

// Doubt says in a few words why nothing may be decided on one of the level's figures, or returns "".
func (l *Level) Doubt(f *Figure) string { return l.doubt(f, eitherWay) }

// DoubtOfVerdict is Doubt for a figure that seems good enough, or that does not. It leaves out
// the doubts that could only strengthen that verdict.
func (l *Level) DoubtOfVerdict(f *Figure, seemsGood bool) string {
	if seemsGood && f == Attainment {
		return cmp.Or(l.doubt(f, flatters), l.doubtOfClasses(true))
	}
	if seemsGood {
		return l.doubt(f, flatters)
	}
	return l.doubt(f, harms)
}

func (l *Level) doubt(f *Figure, feared bias) string {
	for _, note := range l.Warnings {
		if brief := l.doubtFrom(note, f, feared); brief != "" {
			return brief
		}
	}
	return ""
}

func (l *Level) doubtFrom(note Note, f *Figure, feared bias) string {
	restsOn := f.basis | onLoad
	if f.NeedsSLO() {
		restsOn |= basisOfSLO(l.Of.Settings.SLO)
	}
	reached := 0.0
	for _, flaw := range note.flaws {
		isFeared := feared == eitherWay || flaw.bias == eitherWay || flaw.bias == feared
		if flaw.basis&restsOn == 0 || !isFeared || l.dwarfs(flaw, f) {
			continue
		}
		reached += flaw.share
		if flaw.share == 0 || reached >= l.leastShare(flaw, f) {
			return flaw.brief
		}
	}
	return ""
}

// dwarfs reports whether a figure, or each limit of the SLO behind it, is too long for a flaw to matter.
func (l *Level) dwarfs(flaw flaw, f *Figure) bool {
	const times = 10
	if flaw.size == 0 {
		return false
	}
	if f.latency != nil || f.basis&onRecovery != 0 {
		value, _ := f.Of(&l.Stats)
		return value > times*units.ToMillis(flaw.size)
	}
	slo := l.Of.Settings.SLO
	return f.NeedsSLO() && !slices.ContainsFunc(slo.Names(), func(name string) bool {
		limit, _ := slo.Limit(name)
		return basisOfLimit(name)&flaw.basis != 0 && limit <= times*flaw.size
	})
}

// leastShare returns how many of the samples a flaw has to reach to move a figure.
func (l *Level) leastShare(flaw flaw, f *Figure) float64 {
	const (
		ofAShare = 0.01
		ofARate  = 0.05
		never    = 2
	)
	missed := 1 - valueOr(l.Attainment, 0)
	isRate := f.basis&onWindow != 0
	switch {
	case f.latency != nil:
		return f.tailShare() / 2
	case f.NeedsSLO() && flaw.basis == onGaps:
		return leastTailOfGaps(l.Of.Settings.SLO) / 2
	case f.NeedsSLO() && flaw.bias == harms && flaw.basis&onWindow == 0 && missed == 0:
		return never // it has made no request miss
	case isRate:
		return ofARate
	case f.NeedsSLO() && flaw.bias == harms:
		return missed / 4
	}
	return ofAShare
}

// HiddenFailures says why the winner's latency may look better only because it leaves out more failures, or returns "".
func (c Contest) HiddenFailures(f *Figure) string {
	failed := func(l *Level) float64 { return shareOf(l.Requests.Failed, l.Requests.OK+l.Requests.Failed) }
	more := failed(c.Winner) - failed(c.Loser)
	isLatency := f.basis != 0 && f.basis&^(onWaits|onStreaming) == 0
	if !isLatency || more <= 0 || more < f.tailShare()/2 {
		return ""
	}
	return "the side that seems faster had more failures, which are in no latency"
}

// EveryFigure is all that a note's Touched holds if it spares none.
const EveryFigure = "every figure"

// nameTouched fills in which figures each of the level's notes touches.
func (l *Level) nameTouched() {
	for i := range l.Invalid {
		l.nameFigures(&l.Invalid[i], func(*Figure) bool { return true })
	}
	for i, note := range l.Warnings {
		if len(note.flaws) > 0 {
			l.nameFigures(&l.Warnings[i], func(f *Figure) bool { return l.doubtFrom(note, f, eitherWay) != "" })
		}
	}
}

func (l *Level) nameFigures(note *Note, touches func(*Figure) bool) {
	var labels []string
	spared := false
	add := func(name, label string) {
		note.Touches = append(note.Touches, name)
		labels = append(labels, label)
	}
	for _, latency := range Latencies {
		all := latency.figures()
		touched := slices.DeleteFunc(slices.Clone(all), func(f *Figure) bool { return !touches(f) })
		if len(touched) == len(all) {
			add(latency.Name, latency.Label)
			continue
		}
		spared = true
		for _, f := range touched {
			add(f.Name, f.Label)
		}
	}
	for _, f := range Figures {
		_, exists := f.Of(&l.Stats)
		switch {
		case f.latency != nil || !exists:
		case touches(f) && f.NeedsSLO() && !l.Of.HasSLO():
			note.Touches = append(note.Touches, f.Name) // people are not shown it
		case touches(f) && f.Echoes != nil && touches(f.Echoes):
			note.Touches = append(note.Touches, f.Name) // people are told of the figure that it echoes
		case touches(f):
			add(f.Name, f.Label)
		default:
			spared = true
		}
	}
	note.Touched = []string{EveryFigure}
	if spared {
		note.Touched = labels
	}
}
