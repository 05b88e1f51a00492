package scenario

import (
	"fmt"
	"strconv"
	"strings"
)

// SessionsKey is the key that a search of the working set varies.
const SessionsKey Key = "sessions"

// SearchesSessions reports whether the target searches for its largest working set.
func (t *Target) SearchesSessions() bool { return t.Search == SessionsKey }

// SizesWorkingSet reports whether the size of the target's working set is what the run varies,
// by a search or by its matrix. Each set is then stored just before it is read, and is read whole.
func (t *Target) SizesWorkingSet() bool {
	isInMatrix := t.Point.Varies(SessionsKey) || t.Point.Varies("session_bytes")
	return t.UsesSessions() && (isInMatrix || t.SearchesSessions())
}

// MayInheritSessions reports whether an earlier run or an earlier point may have stored the target's sessions.
func (t *Target) MayInheritSessions() bool {
	return t.SessionSet != "" || t.SizesWorkingSet() && t.Point.Index > 0
}

// SessionCount returns how many sessions a saved target had, which a size or a named set may have decided.
func (t *Target) SessionCount() int {
	if t.resolved != nil {
		if count, err := strconv.Atoi(t.resolved.Values[SessionsKey]); err == nil {
			return count
		}
	}
	return t.Sessions
}

// ExpectsHits reports whether every request has been declared to hit some tier of the cache.
func (t *Target) ExpectsHits() bool { return t.Expect != "" && t.Expect != ExpectMiss }

// ApartFromSize returns the point without the keys that give the size of the working set.
func (p Point) ApartFromSize() (others Point) {
	for _, param := range p.Params {
		if param.sets != SessionsKey && param.sets != "session_bytes" {
			others.Params = append(others.Params, param)
		}
	}
	return others
}

// Identity is equal for two points of one matrix only if they have the same values.
func (p Point) Identity() string {
	places := make([]int, len(p.Params))
	for i, param := range p.Params {
		places[i] = param.Index
	}
	return fmt.Sprint(places)
}

// A sessionRange is a count of sessions, or the ends of a range. A count has no high end.
type sessionRange struct{ low, high int }

func (r sessionRange) String() string {
	if r.high == 0 {
		return strconv.Itoa(r.low)
	}
	return fmt.Sprintf("%d-%d", r.low, r.high)
}

func parseSessions(text string) (sessionRange, error) {
	parse := countUpTo(0, MaxSessions)
	count, err := parse(text)
	switch {
	case err == nil:
		return sessionRange{low: count}, nil
	case strings.ContainsAny(text, ",:"):
		return sessionRange{}, fmt.Errorf("%q is neither a count like 34 nor a search's range like 4-64; "+
			"to measure several sizes, write --matrix sessions=8,16,32", text)
	case strings.Index(text, "-") < 1:
		return sessionRange{}, err
	}
	ends, err := parseRange(text, countUpTo(1, MaxSessions))
	return sessionRange{ends.low, ends.high}, err
}

func bindSessions(p *Prompts) binding {
	return binding{
		set: func(text string) error {
			r, err := parseSessions(text)
			p.Sessions = r.low
			p.MostSessions = r.high
			return err
		},
		canonical: func(text string) string { return spell(text, parseSessions) },
	}
}
