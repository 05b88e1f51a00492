// Package trend follows the runs in a folder from night to night, and gates the
// newest against the spread of those before it.
package trend

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/rundir"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// A Trend is the history of every scenario in a folder.
type Trend struct {
	Format    int        `json:"format"`
	Simulated bool       `json:"simulated"`
	Histories []*History `json:"scenarios"`
	// Unreadable lists the folders that look like runs but do not open.
	Unreadable []LeftOut `json:"unreadable"`

	Dir string `json:"-"`
}

// A History is the comparable runs of one scenario, oldest first.
type History struct {
	Name    string    `json:"name"`
	Outcome Outcome   `json:"outcome"`
	Message string    `json:"message"`
	Nights  []Night   `json:"nights"`
	LeftOut []LeftOut `json:"left_out"`
	Series  []*Series `json:"series"`
}

// An Outcome is how the newest run of a scenario did.
type Outcome string

// The outcomes.
const (
	Passed    Outcome = "passed"
	TooShort  Outcome = "too_short"
	Regressed Outcome = "regressed"
	Invalid   Outcome = "invalid"
)

// A Night is one run.
type Night struct {
	Run     string            `json:"run"`
	Started time.Time         `json:"started"`
	Labels  map[string]string `json:"labels,omitempty"`

	name      string
	flaw      string // why it is not valid
	simulated bool
	targets   []*analysis.Target // without their levels
	series    []*Series          // of one value each
}

// A LeftOut is a run that is not in a history.
type LeftOut struct {
	Run    string `json:"run"`
	Reason string `json:"reason"`
}

// Unnamed stands for the name of runs that have none.
const Unnamed = "unnamed"

// Load reads the runs in dir, or only those with the given name.
func Load(dir, name string) (*Trend, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, exit.Errorf(exit.BadInput, "%w; name the folder that holds the run directories", err)
	}
	t, byName := &Trend{Format: rundir.Format, Dir: dir, Unreadable: []LeftOut{}}, map[string][]Night{}
	var seen []os.FileInfo // a link such as "latest" is not another night
	slices.SortStableFunc(entries, func(a, b os.DirEntry) int { return int(a.Type()&os.ModeSymlink) - int(b.Type()&os.ModeSymlink) })
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		_, noRun := os.Stat(filepath.Join(path, rundir.ManifestFile))
		if _, noShards := os.Stat(rundir.ShardDir(path, 0)); noRun != nil && noShards != nil {
			continue
		}
		folder, _ := os.Stat(path)
		if slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(folder, other) }) {
			continue
		}
		seen = append(seen, folder)
		run, err := analysis.Load(path, analysis.Options{})
		if noRun != nil {
			// A night whose shards were never merged is still a night, and may be the newest.
			if run, err = analysis.Load(rundir.ShardDir(path, 0), analysis.Options{}); err == nil {
				run.Dir, run.Complete = path, false
			}
		}
		if err != nil {
			t.Unreadable = append(t.Unreadable, LeftOut{entry.Name(), err.Error()})
			continue
		}
		if n := nightOf(run); name == "" || n.name == name {
			byName[n.name], t.Simulated = append(byName[n.name], n), t.Simulated || n.simulated
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		t.Histories = append(t.Histories, newHistory(name, byName[name]))
	}
	if len(t.Histories) == 0 {
		return nil, t.nothing(name)
	}
	return t, nil
}

func (t *Trend) nothing(name string) error {
	switch {
	case name != "":
		return exit.Errorf(exit.BadInput, "%s holds no run named %q; leave out --name to see them all", t.Dir, name)
	case len(t.Unreadable) > 0:
		return exit.Errorf(exit.BadInput, "%s holds no run that opens: %s", t.Dir, t.Unreadable[0].Reason)
	}
	return exit.Errorf(exit.BadInput, "%s holds no run; name the folder above the run directories, such as runs", t.Dir)
}

var measures = []compare.Measure{compare.TTFTMedian, compare.TTFTTail, compare.TPOTMedian, compare.TBTTail, compare.Throughput, compare.Goodput}

var searchBest = compare.Measure{Name: "search.best", Label: "best load", HigherIsBetter: true, Format: units.Round}

// searchFloor is the resolution of a search.
const searchFloor noise = 0.05

// nightOf keeps a run's figures and lets go of its records.
func nightOf(run *analysis.Run) Night {
	n := Night{Run: filepath.Base(run.Dir), Started: run.Started, Labels: run.Labels, name: cmp.Or(run.Name, Unnamed), simulated: run.Simulated}
	if invalid := run.Invalid(); len(invalid) > 0 {
		n.flaw = fmt.Sprintf("%s is invalid (%s)", invalid[0], invalid[0].Invalid[0].Code)
	} else if !run.Complete {
		n.flaw = "it did not finish"
		if run.Manifest.Shards > 0 {
			n.flaw += ", or its shards have not been merged"
		}
	}
	for _, t := range run.Targets {
		n.targets = append(n.targets, &analysis.Target{Name: t.Name, Servers: t.Servers, Settings: t.Settings})
		if t.Search != nil { // its levels differ from night to night
			best := cmp.Or(t.Search.Best, new(0.0))
			n.series = append(n.series, &Series{Level: t.Name + " search", Figure: searchBest.Name, Measure: searchBest, floor: searchFloor, Values: []*float64{best}})
			continue
		}
		for _, l := range t.Levels {
			n.series = append(n.series, seriesOf(l)...)
		}
	}
	return n
}

// tailFloor allows for a p99 jumping with one hiccup, which a normal spread would not.
const tailFloor noise = 0.05

func seriesOf(l *analysis.Level) (all []*Series) {
	tails := map[string]*metrics.Distribution{compare.TTFTTail.Name: l.TTFT, compare.TBTTail.Name: l.TBT}
	for _, m := range measures {
		v, exists := m.Of(l)
		s := &Series{Level: l.String(), lengths: l.Load.Lengths(), Figure: m.Name, Measure: m, floor: usualFloor, Values: []*float64{&v}}
		if d := tails[m.Name]; d != nil {
			s.floor, exists = tailFloor, !slices.Contains(d.MerelyMax, "p99")
		}
		if exists && !m.Distorted(l) && (m.Name != compare.Goodput.Name || l.Of.SLO != "") {
			all = append(all, s)
		}
	}
	return all
}

// unlike says how a night's workload differs from the newest one's, or returns "".
func (n Night) unlike(newest Night) string {
	if n.simulated != newest.simulated {
		return "only one of it and the newest run is simulated"
	}
	if !slices.EqualFunc(n.targets, newest.targets, func(a, b *analysis.Target) bool { return a.Name == b.Name }) {
		return "its targets are not the newest run's"
	}
	for i, t := range n.targets {
		for _, d := range compare.Differences(t, newest.targets[i]) {
			// Levels pair by load, so a sweep may gain or lose some.
			if d.Workload && d.Key != "concurrency" && d.Key != "rate" {
				return fmt.Sprintf("its %s is %q, and the newest run's is %q", d.Key, d.Base, d.Candidate)
			}
		}
	}
	return ""
}

func newHistory(name string, nights []Night) *History {
	h := &History{Name: name, Nights: []Night{}, LeftOut: []LeftOut{}, Series: []*Series{}}
	slices.SortStableFunc(nights, func(a, b Night) int { return a.Started.Compare(b.Started) })
	last := nights[len(nights)-1]
	newest := last
	for _, n := range nights {
		if n.flaw == "" {
			newest = n
		}
	}
	for _, n := range nights {
		if reason := cmp.Or(n.flaw, n.unlike(newest)); reason != "" {
			h.LeftOut = append(h.LeftOut, LeftOut{n.Run, reason})
		} else {
			h.Nights = append(h.Nights, n)
		}
	}
	if len(h.Nights) > 0 {
		h.Series = judge(align(h.Nights))
	}
	h.conclude(last)
	return h
}

// align returns the newest night's series, with every night's value in each.
func align(nights []Night) (all []*Series) {
	type key struct{ level, lengths, figure string }
	byKey := map[key]*Series{}
	for _, s := range nights[len(nights)-1].series {
		whole := *s
		whole.Values = make([]*float64, len(nights))
		all, byKey[key{s.Level, s.lengths, s.Figure}] = append(all, &whole), &whole
	}
	for i, n := range nights {
		for _, s := range n.series {
			if whole := byKey[key{s.Level, s.lengths, s.Figure}]; whole != nil {
				whole.Values[i] = s.Values[0]
			}
		}
	}
	return all
}

func (h *History) conclude(last Night) {
	var worse []string
	gated := false
	for _, s := range h.Series {
		if gated = gated || s.Change != nil; s.Regressed {
			worse = append(worse, fmt.Sprintf("%s at %s by %s", s.Measure.Label, s.Level, units.Change(*s.Change)))
		}
		if s.Shift != nil {
			s.Shift.Run = h.Nights[s.Shift.Night].Run
		}
	}
	const named = 4
	if len(worse) > named {
		worse = append(worse[:named], fmt.Sprintf("%d more", len(worse)-named))
	}
	switch before := units.Plural(len(h.Nights)-1, "night"); {
	case last.flaw != "":
		h.Outcome, h.Message = Invalid, fmt.Sprintf("the newest run, %s, cannot be gated: %s", last.Run, last.flaw)
	case len(worse) > 0:
		h.Outcome, h.Message = Regressed, fmt.Sprintf("%s is worse than the nights before it: %s", last.Run, strings.Join(worse, "; "))
	case !gated:
		h.Outcome, h.Message = TooShort, fmt.Sprintf("the history is too short to gate %s, so it passes: it needs %d earlier nights of the same levels, and has %s", last.Run, FewestNights, before)
	default:
		h.Outcome, h.Message = Passed, fmt.Sprintf("%s is no worse than the spread of the %s before it", last.Run, before)
	}
}

// Err returns the error, with its exit code, that the newest runs amount to.
func (t *Trend) Err() error {
	for _, outcome := range []Outcome{Invalid, Regressed} {
		for _, h := range t.Histories {
			if h.Outcome == outcome {
				return exit.Errorf(map[Outcome]exit.Code{Invalid: exit.Invalid, Regressed: exit.GateFailed}[outcome], "%s: %s", h.Name, h.Message)
			}
		}
	}
	return nil
}
