package analysis

import (
	"fmt"
	"math"
	"slices"

	"loadgen/internal/analysis/cause"
	"loadgen/internal/support/units"
)

// diagnose names what limits each level of a sweep. The lightest of them shows how fast a step can be.
func (s *Sweep) diagnose() {
	var lightest cause.Signs
	for _, l := range s.Levels {
		for _, signs := range l.signs {
			if l.Valid && signs.Gap > 0 && (lightest.Gap == 0 || signs.Streams < lightest.Streams) {
				lightest = signs
			}
		}
	}
	for _, l := range s.Levels {
		loneGap := 0.0
		if len(l.signs) > 0 && 2*lightest.Streams <= l.signs[0].Streams {
			loneGap = lightest.Gap
		}
		if l.Bottleneck.Code == "" || l.loneGap != loneGap {
			l.loneGap = loneGap
			l.Bottleneck = l.bottleneck()
		}
	}
}

func (l *Level) bottleneck() cause.Bottleneck {
	unknown := func(format string, args ...any) cause.Bottleneck {
		return cause.Bottleneck{Code: cause.Unknown, Message: "The cause is not known: " + fmt.Sprintf(format, args...)}
	}
	switch {
	case hasCode(l.Invalid, ClientBottleneck):
		return cause.Bottleneck{
			Code:    cause.Client,
			Message: "The client is the limit: it stalled, or could not send the load on time; " + moreClient + ".",
		}
	case len(l.signs) == 0 && l.Requests.Failed == 0:
		return unknown("no measured request finished; resume the run, or lengthen the level.")
	case len(l.signs) == 0 || hasCode(l.Invalid, TooManyFailures):
		return unknown("too few requests succeeded; see why the others failed.")
	}
	if i := slices.IndexFunc(l.Warnings, l.misleadsDiagnosis); i >= 0 {
		return unknown("the level's times are in doubt; remove the warning %s first.", l.Warnings[i].Code)
	}
	diagnoses := l.diagnoses()
	votes := map[cause.Code][]cause.Bottleneck{}
	for _, found := range diagnoses {
		votes[found.Code] = append(votes[found.Code], found)
	}
	const manyFailures = 0.05
	failed := shareOf(l.Requests.Failed, attempts(l))
	for code, same := range votes {
		switch {
		case 2*len(same) <= len(diagnoses):
		case code == cause.None && failed >= manyFailures:
			return unknown("the replies were not slowed, but %s of the requests failed, as when a server turns "+
				"load away; see their errors.", units.Percent(failed))
		default:
			return same[0]
		}
	}
	return unknown("the repeats point to different limits; lengthen them, or try more load.")
}

// A slowestStage is the signs of one repeat's slowest stage, counted from 0.
type slowestStage struct {
	cause.Signs
	index int
}

// diagnoses returns one for each repeat that had a success.
func (l *Level) diagnoses() (all []cause.Bottleneck) {
	for _, slowest := range l.slowest {
		stage := l.Find(Part{Class: l.Part.Class, Stage: slowest.index + 1})
		found := cause.Diagnose(slowest.Signs, stage.causeContext())
		found.Message = fmt.Sprintf("%s That is in stage %d, the slowest.", found.Message, stage.Part.Stage)
		all = append(all, found)
	}
	if len(all) > 0 {
		return all
	}
	for _, signs := range l.signs {
		all = append(all, cause.Diagnose(signs, l.causeContext()))
	}
	return all
}

// misleadsDiagnosis reports whether a warning means that the times are not those of our requests at the engine.
func (l *Level) misleadsDiagnosis(n Note) bool {
	if n.Code == BufferedStream {
		// Bursts do no harm if the server's own times explain the wait, and that is most of a request.
		return l.Breakdown == nil || *l.Breakdown.Other > l.TTFT.Mean/4 || l.TTFT.Mean < l.E2E.Mean/2
	}
	return n.Code == ForeignTraffic && len(n.flaws) > 0
}

func (l *Level) causeContext() cause.Context {
	c := cause.Context{LoneGap: l.loneGap, TokensPerChunk: valueOr(l.TokensPerChunk, 1), PaceLimit: math.Inf(1)}
	if len(l.Of.Servers) > 0 {
		c.Software = l.Of.Servers[0].Software
	}
	for _, class := range l.MissedClasses() {
		class.addMisses(&c)
	}
	if !l.MeetsSLO() && len(l.Classes) == 0 {
		l.addMisses(&c)
	}
	return c
}

// addMisses notes which kinds of limit the level has missed.
func (l *Level) addMisses(c *cause.Context) {
	slo := l.Of.Settings.SLO
	for _, name := range slo.Names() {
		if l.ClauseAttainment[name] >= l.Of.Settings.Attainment {
			continue
		}
		switch LatencyOfLimit(name) {
		case TTFT:
			c.MissedStart = true
		case E2E:
			c.MissedEnd = true
		default:
			limit, _ := slo.Limit(name)
			c.MissedPace = true
			c.PaceLimit = min(c.PaceLimit, limit.Seconds())
		}
	}
}
