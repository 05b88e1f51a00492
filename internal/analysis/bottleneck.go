package analysis

import (
	"fmt"
	"math"
	"slices"

	"loadgen/internal/analysis/cause"
	"loadgen/internal/scenario"
	"loadgen/internal/support/alike"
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
		missedAlone := s.missedAlone(l)
		if l.Bottleneck.Code == "" || l.loneGap != loneGap || !slices.Equal(l.missedAlone, missedAlone) {
			l.loneGap = loneGap
			l.missedAlone = missedAlone
			l.Bottleneck = l.bottleneck()
		}
	}
}

// missedAlone returns those of a level's missed limits that a level of one request at a time has missed too.
func (s *Sweep) missedAlone(l *Level) []string {
	i := slices.IndexFunc(s.Levels, func(lone *Level) bool {
		return lone.PeakConcurrency == 1 && lone.Valid && lone.Requests.Failed == 0 && lone.DoubtOfSLO() == ""
	})
	// A smaller working set is a lighter load even than a lone request.
	if i < 0 || len(l.Classes) > 0 || l.Of.Settings.SizesWorkingSet() {
		return nil
	}
	alone := s.Levels[i].missedLimits()
	return slices.DeleteFunc(l.missedLimits(), func(name string) bool { return !slices.Contains(alone, name) })
}

// missedLimits names the limits of the SLO that too few requests met.
func (l *Level) missedLimits() []string {
	settings := l.Of.Settings
	isMet := func(name string) bool { return l.ClauseAttainment[name] >= settings.Attainment }
	return slices.DeleteFunc(settings.SLO.Names(), isMet)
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
	found, isAgreed := majorityOf(l.diagnoses())
	if !isAgreed {
		return unknown("the repeats point to different limits; lengthen them, or try more load.")
	}
	const manyFailures = 0.05
	if failed := shareOf(l.Requests.Failed, attempts(l)); found.Code == cause.None && failed >= manyFailures {
		return unknown("the replies were not slowed, but %s of the requests failed, as when a server turns "+
			"load away; see their errors.", units.Percent(failed))
	}
	return found
}

// majorityOf returns the first diagnosis with the code that more than half of them have.
func majorityOf(diagnoses []cause.Bottleneck) (cause.Bottleneck, bool) {
	for _, same := range alike.Groups(diagnoses, func(b cause.Bottleneck) cause.Code { return b.Code }) {
		if 2*len(same) > len(diagnoses) {
			return same[0], true
		}
	}
	return cause.Bottleneck{}, false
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
	c.IsMatrix = len(l.Of.Settings.Point.Params) > 0
	c.MissedAlone = l.missedAlone
	hasMisses := l.Cache.Hits < l.Cache.Reusing && l.Of.Settings.Expect != scenario.ExpectMiss
	if hasMisses && l.CacheHitRatio != nil && l.Cache.IdealRatio != nil && l.Doubt(CacheHits) == "" {
		c.Hits = *l.CacheHitRatio
		c.IdealHits = *l.Cache.IdealRatio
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
	for _, name := range l.missedLimits() {
		limit, _ := l.Of.Settings.SLO.Limit(name)
		switch LatencyOfLimit(name) {
		case TTFT:
			c.MissedStart = true
			c.StartLimit = max(c.StartLimit, limit.Seconds())
		case E2E:
			c.MissedEnd = true
		default:
			c.MissedPace = true
			c.PaceLimit = min(c.PaceLimit, limit.Seconds())
		}
	}
}
