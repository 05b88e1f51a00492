package analysis

import (
	"fmt"
	"strconv"
	"strings"

	"loadgen/internal/analysis/integrity"
	"loadgen/internal/rundir"
)

// The codes of --verify-cache. The first makes a level invalid.
const (
	CacheCorrupt    Code = "cache_corrupt"
	CacheUnverified Code = "cache_unverified"
	VerifiedByText  Code = "verified_by_text"
	CacheDrift      Code = "cache_drift"
)

// judgeLevel names the sessions of all repeats in one note.
func (*integrityAnalyzer) judgeLevel(l *Level, n *notes) {
	in := l.Integrity
	if in == nil {
		return
	}
	if in.Mismatched > 0 {
		n.invalidate(CacheCorrupt, "%d of %d hits did not give the answer that their prompt gave when computed cold, "+
			"in %s: %s. The cache returned wrong KV, or compresses it; check the store and its connector",
			in.Mismatched, in.Checked, nameSubjects(in.wrong), in.describeMismatch())
	}
	switch {
	case in.Unchecked > 0:
		n.warn(CacheUnverified, "--verify-cache could not check %d of %d hits: %s",
			in.Unchecked, in.Unchecked+in.Checked, strings.Join(in.describeGaps(), "; ")).
			touching(mayHideMismatches("some hits were not checked"))
	case l.WorkingSet != nil && valueOr(l.WorkingSet.HitShare, 1) == 0:
		// A working set past the cliff has no hit to check, and the run's answer says so.
	case in.Checked == 0 && l.Requests.OK > 0:
		n.warn(CacheUnverified, "--verify-cache had nothing to check, since no prompt was read from a cache; "+
			"if that is meant, declare --expect-cache miss")
	}
	if in.drift > 0 {
		n.warn(CacheDrift, "hits differ from their cold answers by about %.2g in log-probability, which is more "+
			"than short prompts' noise, though well below the %.2g between prompts; long prompts may be noisier, "+
			"or the cache lossy or slightly damaged", in.drift, valueOr(in.Between, 0)).
			touching(mayHideMismatches("hits differ slightly"))
	}
	if in.Method == rundir.ByText && in.Checked > 0 {
		in.noteText(n)
	}
}

func mayHideMismatches(brief string) flaw {
	return flaw{basis: onIntegrity, bias: flatters, brief: brief}
}

func (in *Integrity) describeMismatch() string {
	switch {
	case in.Method == rundir.ByText:
		return "their greedy text differs more often than near ties explain, though some of them may be just that"
	case in.broken == in.Mismatched || in.Threshold == nil:
		return "their log-probabilities were not numbers"
	}
	return fmt.Sprintf("their log-probabilities differ by up to %.2g, where noise explains %.2g and another prompt "+
		"differs by %.2g", *in.Largest, *in.Threshold, *in.Between)
}

func (in *Integrity) describeGaps() (reasons []string) {
	add := func(hits int, reason string) {
		if hits > 0 {
			reasons = append(reasons, reason)
		}
	}
	add(in.gaps.noMethod, "the server gives no log-probabilities, and its text is not greedy "+
		"(use --temperature 0, if it takes that)")
	add(in.gaps.laterTurns, "a conversation's later turns are never computed cold")
	add(in.gaps.noReference, "their prompts are not known to have been computed cold with this model, --temperature "+
		"and --extra-body, which can all change log-probabilities (give those of the run that made the --session-set, "+
		"or populate an empty cache under --verify-cache, on a server that reports cached tokens)")
	add(in.gaps.noAnswer, "their replies had no log-probabilities or greedy text to compare")
	add(in.gaps.noNoise, "the requests that measure the server's noise failed")
	add(in.gaps.noPower, fmt.Sprintf("the check has no power, since noise can move log-probabilities by %.2g and "+
		"another prompt moves them by only %.2g (a smaller batch may be less noisy)",
		valueOr(in.Threshold, 0), valueOr(in.Between, 0)))
	return reasons
}

func (in *Integrity) noteText(n *notes) {
	var details string
	if valueOr(in.Power, 0) < leastPower {
		details += ". Different prompts give the same text here, so another session's KV would pass"
	}
	if len(in.suspect) > 0 {
		details += fmt.Sprintf(". The text differed in %s, which is no proof: noise can flip a near tie",
			nameSubjects(in.suspect))
	}
	note := n.warn(VerifiedByText, "the server gives no log-probabilities, so --verify-cache compared greedy text; "+
		"that can miss damage that leaves the likeliest tokens as they were, such as one wrong chunk%s", details)
	if details != "" {
		note.touching(mayHideMismatches("the text proves too little"))
	}
}

// nameSubjects names the first sessions or, for other prompts, the first request.
func nameSubjects(subjects []integrity.Subject) string {
	const mostNamed = 12
	sessions := sessionsOf(subjects)
	var names []string
	for _, session := range sessions[:min(len(sessions), mostNamed)] {
		names = append(names, strconv.Itoa(session))
	}
	switch {
	case len(subjects) == 1 && len(sessions) == 0:
		return "request " + subjects[0].Request
	case len(sessions) == 0:
		return fmt.Sprintf("request %s and %d more", subjects[0].Request, len(subjects)-1)
	case len(sessions) == 1:
		return "session " + names[0]
	case len(sessions) > mostNamed:
		return fmt.Sprintf("sessions %s and %d more", strings.Join(names, ", "), len(sessions)-mostNamed)
	}
	return "sessions " + strings.Join(names, ", ")
}
