package analysis

import (
	"cmp"

	"loadgen/internal/rundir"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// A stockLog is what the requests that populated a target's cache showed. They belong to no level.
type stockLog struct {
	// fresh counts the sessions that no server had been sent before, and claimed
	// those of them that were reported as cached all the same.
	fresh, claimed int
	failures       []Failure
	isPopulated    bool
	// secondsPerToken is the fastest that one of them was computed, or 0.
	secondsPerToken float64
	// stored is what the storage wrote for them, or nil.
	stored     *rundir.Stored
	populating populatingLog
}

// A sessionKey tells apart the sessions of one run.
type sessionKey struct {
	set           string
	index, tokens int
}

// sessionOf is for a record that has a session. Found may be nil.
func sessionOf(record *metrics.Record, found *rundir.Target) sessionKey {
	session := sessionKey{index: *record.Session, tokens: record.AskedPromptTokens}
	if found != nil && found.Sessions != nil {
		session.set = found.Sessions.Salt + found.Sessions.Name
	}
	return session
}

func (r *Reader) addStock(record *metrics.Record) {
	target := r.targetOf(record.Cell)
	if target == nil {
		return
	}
	stock := &target.stock
	stock.isPopulated = true
	if hasFailed(record) {
		stock.failures = addFailure(stock.failures, failureOf(record))
	}
	stock.addPrefill(record)
	stock.populating.add(target.settings, record)
	// An earlier run may have stored a named set.
	settings := r.classOf(record.Cell).settings
	if record.Session == nil || settings.SessionSet != "" {
		return
	}
	found := r.manifest.Targets[settings.ID()]
	session := sessionOf(record, found)
	if !r.stocked[session] && record.CachedTokens != nil {
		stock.fresh++
		if isMostlyCached(record, found) {
			stock.claimed++
		}
	}
	r.stocked[session] = true
}

// addPrefill learns from a request that the server says it computed.
func (s *stockLog) addPrefill(r *metrics.Record) {
	first, _ := r.TTFT()
	if r.Status != metrics.OK || r.CachedTokens == nil || *r.CachedTokens >= promptTokens(r)/2 {
		return
	}
	perToken := first.Seconds() / float64(promptTokens(r)-*r.CachedTokens)
	s.secondsPerToken = min(cmp.Or(s.secondsPerToken, perToken), perToken)
}

// claimsNewHits allows for a few, since a killed run may have sent sessions that it did not record.
func (s *stockLog) claimsNewHits() bool { return s != nil && 2*s.claimed > s.fresh }

// noteFailures is for a run that was resumed, since such a failure stops it.
func (s *stockLog) noteFailures(target string, n *notes) {
	if len(s.failures) > 0 {
		n.warn(UnmeasuredFailures, "%s: %s failed while populating: %s",
			target, units.Plural(countFailures(s.failures), "request"), describeFailures(s.failures)).about(target)
	}
}
