// Package rank says which set-up of a run to pick. A set-up is a target at one point of the
// matrix, with one pair of lengths. Only set-ups that did the same work are set against each
// other, and one is called the best only if no other could be as good.
package rank

import (
	"cmp"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/chance"
	"loadgen/pkg/metrics"
)

// A Result is the ranking and the frontiers of a run.
type Result struct {
	// Ranking has the entries of all groups, with the most goodput first. Those in doubt come last.
	Ranking  []*Entry    `json:"ranking"`
	Unranked []*Unranked `json:"unranked"`
	Groups   []*Group    `json:"ranking_groups"`
	// Frontiers has two for each group.
	Frontiers []*Frontier `json:"frontiers"`

	// By is the figure that the entries are ranked by.
	By *analysis.Figure `json:"-"`
}

// A Setup is one candidate.
type Setup struct {
	Target string            `json:"target"`
	Params map[string]string `json:"params"`
	Input  string            `json:"input_tokens,omitempty"`
	Output string            `json:"output_tokens,omitempty"`
	// Group indexes the groups.
	Group int `json:"group"`

	Of      *analysis.Target `json:"-"`
	Lengths string           `json:"-"`
}

// An Entry is a set-up with its best level inside the SLO.
type Entry struct {
	Setup
	Index         int      `json:"level"`
	Goodput       float64  `json:"goodput_per_s"`
	GoodputPerGPU *float64 `json:"goodput_per_s_per_gpu"`
	Cost          *float64 `json:"cost_per_million_tokens"`
	// AtLeast is set if the sweep ended before the set-up's peak, so that it may be able to do more.
	AtLeast bool `json:"at_least"`
	// Doubt says why nothing is decided on the entry. It then has no rank and no standing.
	Doubt string `json:"doubt,omitempty"`

	// Rank is its place in its group, from 1.
	Rank *int `json:"rank"`
	// Best is set for a first entry that beats all others of its group beyond doubt.
	Best bool `json:"best"`
	// AgainstFirst and AgainstPrevious are nil for the first of a group.
	AgainstFirst    *Gap `json:"against_first"`
	AgainstPrevious *Gap `json:"against_previous"`

	Level *analysis.Level `json:"-"`
	// score is the figure that it is ranked by, and scores has the same for each repeat or round.
	score  float64
	scores []float64
	// differences has how it differs from each entry above it, where both have several scores.
	differences map[*Entry]*chance.Difference
	// limit is the lowest load above the level's that was no better, or nil.
	limit *analysis.Level
	// doubtedBetter is a level of the set-up that seems to do better, but is in doubt, or nil.
	doubtedBetter *analysis.Level
	// gpus is what its goodput is divided by.
	gpus float64
}

// A Gap is how an entry stands to one above it. The change is in the figure that they are ranked by.
// Its interval is widened for all the gaps of the group.
type Gap struct {
	metrics.Change
	Standing Standing `json:"standing"`
	// Undecided is set for a doubted gap that something other than storage could explain, and says what.
	Undecided string `json:"undecided,omitempty"`
}

// A Standing says whether two entries can be told apart. Ties are not transitive.
type Standing string

// The standings.
const (
	Behind Standing = "behind"
	Tied   Standing = "tied"
	// Untested is a gap that may be noise, since a side has only one repeat.
	Untested Standing = "untested"
	// Doubted is a gap that a flaw in the lower entry's measurement may have made.
	Doubted Standing = "doubted"
)

// An Unranked is a set-up that has no level inside the SLO.
type Unranked struct {
	Setup
	Reason string `json:"reason"`

	// isOpen is set if its measurement has failed, and not its server, so that it may be as good as any.
	isOpen bool
}

// Of ranks a run.
func Of(run *analysis.Run) Result {
	// The lists start empty and not nil, so that JSON never has null for them.
	r := Result{Ranking: []*Entry{}, Unranked: []*Unranked{}, Frontiers: []*Frontier{}, By: analysis.Goodput}
	isPerGPU := !slices.ContainsFunc(run.Targets, func(t *analysis.Target) bool { return t.Settings.GPUs == 0 })
	if isPerGPU {
		r.By = analysis.GoodputPerGPU
	}
	r.Groups = groupsOf(run)
	for _, g := range r.Groups {
		g.rank(run, r.By)
		r.Ranking = append(r.Ranking, g.Entries...)
		r.Unranked = append(r.Unranked, g.Unranked...)
		g.Frontiers = g.findFrontiers(isPerGPU)
		r.Frontiers = append(r.Frontiers, g.Frontiers...)
	}
	slices.SortStableFunc(r.Ranking, bestFirst)
	return r
}

func bestFirst(a, b *Entry) int {
	switch {
	case a.Doubt == "" && b.Doubt != "":
		return -1
	case a.Doubt != "" && b.Doubt == "":
		return 1
	}
	return cmp.Compare(b.score, a.score)
}

// rank finds each set-up's entry, puts them in order, and says what follows.
func (g *Group) rank(run *analysis.Run, by *analysis.Figure) {
	g.By = by.Name
	for _, sweep := range g.sweeps {
		setup := setupOf(sweep, g.Index)
		if level := bestLevel(sweep); level != nil {
			g.Entries = append(g.Entries, newEntry(setup, sweep, level, by, run.Scenario.Rounds > 1))
		} else {
			g.Unranked = append(g.Unranked, newUnranked(setup, sweep))
		}
	}
	slices.SortStableFunc(g.Entries, bestFirst)
	settleGaps(g.Entries)
	for i, e := range g.Entries {
		if e.Doubt != "" {
			break
		}
		e.Rank = new(i + 1)
		if i > 0 {
			e.AgainstFirst = e.against(g.Entries[0])
			e.AgainstPrevious = e.against(g.Entries[i-1])
		}
	}
	g.conclude(run, by)
}

func setupOf(sweep *analysis.Sweep, group int) Setup {
	t := sweep.Target
	s := Setup{Target: t.Name, Params: t.Params, Group: group, Of: t, Lengths: sweep.Lengths}
	if len(sweep.Levels) > 0 {
		s.Input = sweep.Levels[0].Input
		s.Output = sweep.Levels[0].Output
	}
	return s
}

// String names the set-up among those of its group.
func (s Setup) String() string { return s.Of.String() }
