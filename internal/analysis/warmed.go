package analysis

import (
	"fmt"

	"loadgen/internal/load"
	"loadgen/internal/scenario"
)

// AlreadyCached warns of a point of a matrix that began with its text cached, since an earlier point had sent it.
const AlreadyCached Code = "already_cached"

// A sentText is some text that is the same at every point, and one start of the servers that it went to.
type sentText struct {
	text, urls string
	// start counts the run's starts. It is 0 for a server that stays up.
	start int
}

// A textLog follows which points have sent the same text. The zero value is ready for use.
type textLog struct {
	starts int
	// first holds the first target that sent a text, and senders all that have.
	first   map[sentText]*scenario.Target
	senders map[sender]bool
}

type sender struct {
	sentText
	*scenario.Target
}

// begin notes a cell, and returns the point that has warmed it, or nil. Only a target's first cell can
// have one. Its later cells follow its own earlier ones, as they do at every point.
func (log *textLog) begin(t *scenario.Target, level load.Level) (warmedBy *scenario.Target) {
	if t.Prompt == "" && !t.Verbatim && t.SessionSet == "" || len(t.Point.Params) == 0 {
		return nil
	}
	sent := sentText{
		text: fmt.Sprintf("%q %q %q %q %q", t.Model, t.Prompt, t.Dataset, t.SessionSet, level.Input),
		urls: fmt.Sprint(t.URLs),
	}
	if t.SharesHardware() {
		sent.start = log.starts
	}
	if log.first == nil {
		log.first = map[sentText]*scenario.Target{}
		log.senders = map[sender]bool{}
	}
	if log.first[sent] == nil {
		log.first[sent] = t
	}
	isFirstCell := !log.senders[sender{sent, t}]
	log.senders[sender{sent, t}] = true
	if first := log.first[sent]; isFirstCell && first.Point.Index != t.Point.Index {
		return first
	}
	return nil
}

// noteWarmed warns only if the earlier point can have made a difference.
func (p proof) noteWarmed() {
	g := p.group
	t := g.settings
	mayBeCleared := len(t.Resets) > 0 || t.BeforeLevel != ""
	// A declared state has a proof of its own, and a search's answer comes from its last step.
	if g.warmedBy == nil || mayBeCleared || t.Expect != "" || t.Search != "" || p.measured.mayReuse == 0 {
		return
	}
	// Populating, or a warm-up of the one prompt, leaves every point as warm as any other.
	if g.stock.isPopulated || t.Prompt != "" && p.all.hasWarmup {
		return
	}
	missedInTotal := p.serverCounts && p.serverCached <= p.templates
	if p.measured.misses == p.measured.reported && (p.measured.unreported == 0 || missedInTotal) {
		return
	}
	p.notes.warn(AlreadyCached, "%s had sent the same text to this server, so this point may have begun with a "+
		"warmer cache than that one; add --reset, or declare --expect-cache hit", g.warmedBy.Label()).
		touching(flaw{
			basis: onWaits | onWindow | onCachedCounts, bias: flatters, share: 1,
			brief: "an earlier point had warmed the cache",
		})
}
