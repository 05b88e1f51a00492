package metrics

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An SLO is a set of limits that each request must meet. The zero SLO is met by
// every request that succeeds.
type SLO struct{ clauses []clause }

type clause struct {
	name       string // as parsed: "ttft", "tbt.p95"
	metric     latency
	percentile float64 // of one request's gaps; 100 for plain tbt
	limit      time.Duration
}

// A latency is one of the distributions in a Summary.
type latency string

const (
	ttft latency = "ttft"
	tbt  latency = "tbt"
	tpot latency = "tpot"
	e2e  latency = "e2e"
	lag  latency = "lag"
)

// ParseSLO reads limits such as "ttft=500ms,tpot=50ms". The names are ttft and
// e2e, which both include lag; tpot; tbt, for every gap; and tbt.p95 and the
// like, for a percentile of the request's own gaps.
func ParseSLO(text string) (SLO, error) {
	var slo SLO
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		if part == "" {
			continue
		}
		c, err := parseClause(part)
		if err != nil {
			return SLO{}, err
		}
		if _, twice := slo.Limit(c.name); twice {
			return SLO{}, fmt.Errorf("%s is limited twice; keep one", c.name)
		}
		slo.clauses = append(slo.clauses, c)
	}
	return slo, nil
}

func parseClause(text string) (clause, error) {
	name, value, found := strings.Cut(text, "=")
	if !found {
		return clause{}, fmt.Errorf("%q is not a limit; write one like ttft=500ms", text)
	}
	name = strings.ToLower(strings.TrimSpace(strings.TrimSuffix(name, "<")))
	metric, stat, hasStat := strings.Cut(name, ".")
	c := clause{name: name, metric: latency(metric), percentile: 100}
	known := slices.Contains([]latency{ttft, tpot, e2e, tbt}, c.metric)
	if known && hasStat {
		c.percentile, known = parsePercentile(stat)
		known = known && c.metric == tbt
	}
	if !known {
		return clause{}, fmt.Errorf("%q is not a per-request limit; use ttft, tpot, e2e, tbt or tbt.p95", name)
	}
	limit, err := time.ParseDuration(strings.ReplaceAll(value, " ", ""))
	if err != nil || limit <= 0 {
		return clause{}, fmt.Errorf("%q needs a positive time with a unit, such as %s=500ms", text, name)
	}
	c.limit = limit
	return c, nil
}

// parsePercentile reads "p95" or "p99.9".
func parsePercentile(text string) (float64, bool) {
	digits, found := strings.CutPrefix(text, "p")
	p, err := strconv.ParseFloat(digits, 64)
	return p, found && err == nil && p > 0 && p <= 100
}

// String returns the SLO as ParseSLO reads it, or "" for the zero SLO.
func (s SLO) String() string {
	parts := make([]string, len(s.clauses))
	for i, c := range s.clauses {
		parts[i] = c.String()
	}
	return strings.Join(parts, ",")
}

func (c clause) String() string { return c.name + "=" + c.limit.String() }

// Names returns the names of the limits, in the order in which they were given.
func (s SLO) Names() []string {
	names := make([]string, len(s.clauses))
	for i, c := range s.clauses {
		names[i] = c.name
	}
	return names
}

// Limit returns the limit with the given name, such as "ttft" or "tbt.p95".
func (s SLO) Limit(name string) (time.Duration, bool) {
	for _, c := range s.clauses {
		if c.name == name {
			return c.limit, true
		}
	}
	return 0, false
}

// Met reports whether the request succeeded and met every limit.
func (s SLO) Met(r *Record) bool {
	return r.Status == OK && !slices.ContainsFunc(s.clauses, func(c clause) bool { return !c.met(r) })
}

// met reports whether the request is within the limit. One token has no pace, and
// is within any limit on it. Several tokens whose pace cannot be measured are not.
func (c clause) met(r *Record) bool {
	switch c.metric {
	case ttft:
		first, _ := r.TTFT()
		return first+r.Lag() <= c.limit
	case e2e:
		last, _ := r.E2E()
		return last+r.Lag() <= c.limit
	case tpot:
		perToken, _ := r.TPOT()
		return perToken <= c.limit && !r.hidesItsPace()
	default:
		gaps := len(r.Chunks) - 1
		within := 0
		for i := range gaps {
			if r.Chunks[i+1]-r.Chunks[i] <= c.limit {
				within++
			}
		}
		return !r.hidesItsPace() && (gaps <= 0 || within >= rank(c.percentile, gaps))
	}
}
