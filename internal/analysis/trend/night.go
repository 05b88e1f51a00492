package trend

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/load"
	"loadgen/internal/plan/point"
	"loadgen/internal/rundir"
)

// A Night is one run.
type Night struct {
	Run     string            `json:"run"`
	Started time.Time         `json:"started"`
	Labels  map[string]string `json:"labels,omitempty"`
	// ServerChanges has an entry for each target whose servers can be held against an earlier night's.
	ServerChanges []ServerChange `json:"server_config,omitempty"`

	identity analysis.Identity
	// scenario is "" for a damaged night whose name is lost.
	scenario string
	// flaw says why it cannot be gated, or is "".
	flaw string
	// isUnreadable is set if it does not even open. The Trend lists those.
	isUnreadable bool
	simulated    bool
	// failed and attempted count the measured requests, outside any search.
	failed, attempted int
	// targets has the points of each target. They have no levels, and each series has one value.
	targets [][]*analysis.Target
	series  []*Series
	// doubted has the figures that a warning keeps out of series.
	doubted []*Series
	// work has what each level was sent.
	work []levelWork
}

type levelWork struct {
	analysis.Work
	key levelKey
}

// A levelKey is the same for a level on every night.
type levelKey struct {
	target string
	point  point.Key
}

// Unnamed stands for the name of runs that have none.
const Unnamed = "unnamed"

// searchBest stands for the load that a search found, which is no figure of one level.
var searchBest = &analysis.Figure{
	Name: "search.best", Label: "best load", Unit: analysis.LoadValue, HigherIsBetter: true,
}

// largestWorkingSet takes its place in a search of the sessions. It keeps the name, which programs rely on.
var largestWorkingSet = &analysis.Figure{
	Name: searchBest.Name, Label: "most sessions", Unit: analysis.LoadValue, HigherIsBetter: true,
}

// nightOf keeps a run's figures, and lets go of its records.
func nightOf(run *analysis.Run) Night {
	n := Night{
		Run:       filepath.Base(run.Dir),
		Started:   run.Started,
		Labels:    run.Labels,
		identity:  run.Identity(),
		scenario:  cmp.Or(run.Name, Unnamed),
		flaw:      flawOf(run),
		simulated: run.Simulated,
	}
	for _, t := range run.Targets {
		if t.Settings.Point.Index == 0 {
			n.targets = append(n.targets, nil)
		}
		points := &n.targets[len(n.targets)-1]
		*points = append(*points, &analysis.Target{Name: t.Name, Servers: t.Servers, Settings: t.Settings})
		for _, l := range t.Levels {
			n.work = append(n.work, levelWork{l.Work(), levelKey{t.Name, l.Point}})
		}
		if t.Search != nil {
			// A search's levels differ from night to night, so only its answer is followed.
			best := cmp.Or(t.Search.Best, new(0.0))
			figure := searchBest
			if t.Settings.SearchesSessions() {
				figure = largestWorkingSet
			}
			s := newSeries(t.String()+" search", figure, searchFloor, best)
			if t.Params != nil {
				s.inMatrix = t.Name + " search"
				s.point = analysis.KeyOf(load.Level{}, t.Settings.Point)
			}
			s.doubt = t.Search.Doubt
			s.followSearch(t.Levels)
			n.add(s)
			continue
		}
		for _, l := range t.Levels {
			for _, part := range l.WithParts() {
				n.add(seriesOf(part)...)
			}
			n.failed += l.Requests.Failed
			n.attempted += l.Requests.OK + l.Requests.Failed
		}
	}
	return n
}

func (n *Night) add(all ...*Series) {
	for _, s := range all {
		if s.doubt == "" {
			n.series = append(n.series, s)
		} else {
			n.doubted = append(n.doubted, s)
		}
	}
}

// admitFlattered lets the newest night fail on figures that are bad even though they are flattered,
// as those of a level are that has just tipped into overload.
func (n *Night) admitFlattered() {
	for _, s := range n.doubted {
		if s.isFlattered {
			n.series = append(n.series, s)
		}
	}
	n.doubted = slices.DeleteFunc(n.doubted, func(s *Series) bool { return s.isFlattered })
}

func flawOf(run *analysis.Run) string {
	if lost := lostFile(run.Dir, rundir.EventsFile, rundir.RequestsFile); lost != "" {
		return lost
	}
	for _, note := range run.Warnings {
		if note.Code == analysis.DamagedLog {
			return note.Message
		}
	}
	switch invalid := run.Invalid(); {
	case run.HasEnded() && !run.Complete:
		return "it could not measure " + analysis.ListTargets(run.FailedPoints())
	case !run.Complete && run.Manifest.Shards > 0:
		return unmerged
	case !run.Complete:
		return "it did not finish, or its logs are cut short"
	case len(run.Levels) == 0:
		return "its logs hold no level"
	case len(invalid) > 0:
		return fmt.Sprintf("%s is invalid (%s)", invalid[0], invalid[0].Invalid[0].Code)
	}
	return ""
}

const unmerged = "it did not finish, or its shards have not been merged"

func seriesOf(l *analysis.Level) (all []*Series) {
	for _, figure := range analysis.FiguresIn(analysis.Trends) {
		value, exists := figure.Of(&l.Stats)
		saysNothing := figure.IsMerelyMax(&l.Summary) || figure.NeedsSLO() && !l.Of.HasSLO()
		if !exists || saysNothing {
			continue
		}
		floor := usualFloor
		if figure.IsTail() || figure == analysis.RecoveryTime {
			floor = tailFloor
		}
		s := newSeries(l.String(), figure, floor, &value)
		s.point = l.Point
		s.followReplies([]*analysis.Level{l}, figure)
		s.isOfPart = !l.Part.IsWhole()
		if l.Params != nil {
			s.inMatrix = l.Target + ", " + l.Name(string(l.Mode))
		}
		s.doubt = l.AsCompared().Doubt(figure)
		s.isFlattered = s.doubt != "" && l.AsCompared().DoubtOfVerdict(figure, false) == ""
		all = append(all, s)
	}
	return all
}

// unlike says how a night's workload differs from the newest one's, or returns "".
func (n Night) unlike(newest Night) string {
	if n.simulated != newest.simulated {
		return "only one of it and the newest run is simulated"
	}
	if !slices.EqualFunc(n.targets, newest.targets, hasSameName) {
		return "its targets are not the newest run's"
	}
	for i, points := range n.targets {
		if reason := unlikePoints(points, newest.targets[i]); reason != "" {
			return reason
		}
	}
	return n.unlikeWork(newest)
}

// unlikeWork is unlike for what was really sent, which a release that reads a file differently can change.
func (n Night) unlikeWork(newest Night) string {
	own := map[levelKey]analysis.Work{}
	for _, w := range slices.Backward(n.work) {
		own[w.key] = w.Work
	}
	for _, w := range newest.work {
		if found := own[w.key].Unlike(w.Work); len(found) > 0 {
			return fmt.Sprintf("it was sent other work than the newest run (%s)", found[0])
		}
	}
	return ""
}

func hasSameName(a, b []*analysis.Target) bool { return a[0].Name == b[0].Name }

// unlikePoints is unlike for the points of one target. A matrix may gain or lose some, as a sweep may levels.
func unlikePoints(own, newest []*analysis.Target) string {
	counterparts := compare.CounterpartsAmong(own, newest[0].Settings.Point)
	hasEqual := false
	for _, t := range newest {
		for _, equal := range counterparts.Of(t) {
			hasEqual = true
			for _, d := range compare.PointDifferences(equal, t) {
				// Levels pair by their load, so a sweep may gain or lose some.
				if d.Workload && !load.IsSweptBy(t.Settings, d.Key) {
					return fmt.Sprintf("its %s is %q, and the newest run's is %q", d.Key, d.Base, d.Candidate)
				}
			}
		}
	}
	if !hasEqual {
		return "it has no point of the matrix in common with the newest run"
	}
	return ""
}
