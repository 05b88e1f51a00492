package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// UnreadSessions warns of a level that stands for a working set of which it read only a part.
const UnreadSessions Code = "unread_sessions"

// A WorkingSet is the size of a level's sessions, in a run that varies it.
type WorkingSet struct {
	Sessions int `json:"sessions"`
	// Tokens counts their prompts, and Bytes is the KV of those. It is nil without a KV size.
	Tokens int      `json:"tokens"`
	Bytes  *float64 `json:"bytes"`
	// MayBeMore is set if Bytes is right only if all of the KV was written.
	MayBeMore bool `json:"bytes_may_be_more,omitempty"`
	// HitShare is the share of the reads that hit the cache, or nil if the server does not say.
	HitShare *float64 `json:"hit_share"`

	// lengths holds the tokens of each session that was read, and readTokens their sum.
	lengths    map[int]int
	readTokens int
	// hits is a fraction where only the server's totals tell of it.
	hits, reads float64
	// doomed counts the reads that had more to recompute than the SLO has time for, even on an idle server.
	doomed int
	// lastHit and firstMiss are the places of those sessions in the set.
	lastHit, firstMiss int
}

// The sizes of a working set.
var (
	WorkingSetSessions = workingSetFigure("sessions", Count, 0, func(w *WorkingSet) *float64 {
		return new(float64(w.Sessions))
	})
	WorkingSetTokens = workingSetFigure("tokens", Count, 0, func(w *WorkingSet) *float64 {
		return new(float64(w.Tokens))
	})
	WorkingSetBytes = workingSetFigure("bytes", Bytes, onModelSizes|onKVSize, func(w *WorkingSet) *float64 {
		return w.Bytes
	})
)

func workingSetFigure(name string, unit Unit, restsOn basis, of func(*WorkingSet) *float64) *Figure {
	return &Figure{
		Name: "working_set_" + name, Label: "working set's " + name, Unit: unit, HigherIsBetter: true,
		In: Exports, basis: restsOn,
		value: func(s *Stats) *float64 {
			if s.WorkingSet == nil {
				return nil
			}
			return of(s.WorkingSet)
		},
	}
}

// IsWorkingSet reports whether the figure is a size of the working set, which is asked for and not measured.
func (f *Figure) IsWorkingSet() bool {
	return f == WorkingSetSessions || f == WorkingSetTokens || f == WorkingSetBytes
}

// String gives the size in all of its units: "12 sessions (24576 tokens, 6.24 GB of KV)".
func (w *WorkingSet) String() string {
	size := units.Plural(w.Tokens, "token")
	if w.Bytes != nil {
		size += ", " + units.Size(*w.Bytes) + " of KV"
	}
	if w.MayBeMore {
		size += " " + IfAllWritten
	}
	return fmt.Sprintf("%s (%s)", units.Plural(w.Sessions, "session"), size)
}

// describeHits returns the end of a sentence, or "" if the hits are not known.
func (w *WorkingSet) describeHits() string {
	if w == nil || w.HitShare == nil {
		return ""
	}
	return ", and " + units.Percent(*w.HitShare) + " of reads hit"
}

// describeRefusal returns a sentence if only the oldest sessions hit, as they do in a tier that never evicts.
func (w *WorkingSet) describeRefusal() string {
	if w == nil || w.lastHit < 0 || w.firstMiss == math.MaxInt || w.lastHit > w.firstMiss {
		return ""
	}
	return " The cache kept its oldest sessions and took no more, so this is only the room that was free in it."
}

// A workingSetAnalyzer notes which sessions were read, and which of them hit.
type workingSetAnalyzer struct {
	noNotes
	reads []sessionRead
	// cacheable is what a cache could have supplied in all phases, to set beside the server's total.
	cacheable int
}

type sessionRead struct {
	session, tokens, cached int
	isReported, isHit       bool
}

func (a *workingSetAnalyzer) add(g *Group, r *metrics.Record) {
	if !g.settings.SizesWorkingSet() {
		return
	}
	use := cacheUseOf(g, r)
	if r.Status == metrics.OK {
		a.cacheable += use.cacheable
	}
	if isAttempt(r) && r.Session != nil && valueOr(r.Turn, 0) == 0 {
		isReported := r.Status == metrics.OK && r.CachedTokens != nil && use.cacheable > 0
		a.reads = append(a.reads, sessionRead{*r.Session, use.prompt, use.cached, isReported, use.isHit()})
	}
}

func (a *workingSetAnalyzer) contribute(g *Group, s *Stats) {
	if len(a.reads) == 0 {
		return
	}
	if s.WorkingSet == nil {
		sessions := cmp.Or(g.level.Sessions, g.settings.SessionCount())
		s.WorkingSet = &WorkingSet{Sessions: sessions, lengths: map[int]int{}, lastHit: -1, firstMiss: math.MaxInt}
	}
	w := s.WorkingSet
	unreported := 0
	for _, read := range a.reads {
		w.readTokens += read.tokens - w.lengths[read.session]
		w.lengths[read.session] = read.tokens
		if read.isReported {
			w.addRead(read)
		} else {
			unreported++
		}
		if read.isDoomed(g) {
			w.doomed++
		}
	}
	if cached, isCounted := g.server().Cached(); isCounted && !g.lostHits() && unreported == len(a.reads) {
		w.addTotal(cached, a.cacheable, unreported)
	}
	w.HitShare = ratio(w.hits, w.reads)
	// Any sessions that were not read count at the mean length of the others.
	w.Tokens = w.readTokens * w.Sessions / len(w.lengths)
	// The cache's analyzer comes first, and has chosen the size that the proof goes by.
	if size := s.Cache.KVSize; size != nil {
		w.Bytes = new(float64(w.Tokens) * size.BytesPerToken)
		w.MayBeMore = size.MayBePartial()
	}
}

// isDoomed goes by the fastest that a session was computed while populating.
func (r sessionRead) isDoomed(g *Group) bool {
	limit, _ := g.settings.SLO.Limit("ttft")
	if limit == 0 || !r.isReported || r.isHit || g.stock == nil {
		return false
	}
	return float64(r.tokens-r.cached)*g.stock.secondsPerToken > limit.Seconds()
}

func (w *WorkingSet) addRead(read sessionRead) {
	w.reads++
	if read.isHit {
		w.hits++
		w.lastHit = max(w.lastHit, read.session)
		return
	}
	w.firstMiss = min(w.firstMiss, read.session)
}

// addTotal takes the server's count of cached tokens for reads whose replies had none.
func (w *WorkingSet) addTotal(cached float64, cacheable, reads int) {
	if cacheable == 0 {
		return
	}
	share := min(cached/float64(cacheable), 1)
	w.hits += share * float64(reads)
	w.reads += float64(reads)
}

func (*workingSetAnalyzer) judgeLevel(l *Level, n *notes) {
	w := l.WorkingSet
	// A random sample of the sessions is a fair one.
	if w == nil || !l.Complete || l.Of.Settings.Access != scenario.InOrder || len(w.lengths) >= w.Sessions {
		return
	}
	n.warn(UnreadSessions, "only the first %d of %d sessions were read, and a cache may keep those more or less "+
		"often than the others; drop --requests and --duration to read them all", len(w.lengths), w.Sessions).
		touching(flaw{basis: onCachedCounts | onWaits | onWindow, brief: "only some of the sessions were read"})
}

// isPastTheCliff reports whether a step of a search for the working set has missed the cache.
// That is what the search looks for, so it fails the step and leaves it valid.
func (p proof) isPastTheCliff() bool {
	if !p.group.settings.SearchesSessions() {
		return false
	}
	m := &p.measured
	lacksInTotal := p.serverCounts && p.serverCached < hitShare*float64(p.all.cacheable)
	return m.hits < m.reusing || m.reusing < m.mayReuse && lacksInTotal
}

// failedByMisses reports whether a step's cache misses alone fail it, by --expect-cache or by the time that they
// take. No doubt about its pacing can change that, though another client's prompts may have caused them.
func (l *Level) failedByMisses() bool {
	if l.Load.Sessions == 0 || l.WorkingSet == nil || l.Warned(ForeignTraffic) && l.Doubt(CacheHits) != "" {
		return false
	}
	allowed := (1 - l.Of.Settings.Attainment) * float64(l.Requests.OK+l.Requests.Failed)
	return l.missedDeclaredHits() || !l.MeetsSLO() && float64(l.WorkingSet.doomed) > allowed
}

// missedDeclaredHits reports whether a step had a miss under --expect-cache.
func (l *Level) missedDeclaredHits() bool {
	return slices.ContainsFunc(l.Cells, func(c *Cell) bool { return c.notes.isPastTheCliff })
}

// describeWorkingSet is describeBest for a search of the working set.
func (s *Search) describeWorkingSet(limit *Level) string {
	best := s.Level
	answer := best.WorkingSet.String()
	if s.AtLeast {
		answer = "at least " + answer
	}
	message := fmt.Sprintf("The largest working set that meets %s at %s is %s, with %s; %s.",
		best.Of.Goal(), best.Load.Pacing(), answer, s.describeAttainment(), describeLimit(limit))
	if w := best.WorkingSet; w.HitShare != nil && *w.HitShare < hitShare*best.Of.Settings.Attainment {
		message += fmt.Sprintf(" Only %s of its reads hit, so it is not what the cache holds; "+
			"tighten --slo, or add --expect-cache hit.", units.Percent(*w.HitShare))
	}
	if limit != nil {
		message += limit.WorkingSet.describeRefusal()
	}
	return message
}
