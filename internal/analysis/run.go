// Package analysis rebuilds a run's figures from its saved files, and says which
// of them to doubt. The end of a run, a later report and a merge all come here.
//
// A Reader sorts records into Groups. The analyzers in group.go turn a group
// into Stats and Notes, and the table in figures.go names the numbers in Stats.
package analysis

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loadgen/internal/load"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/pkg/metrics"
)

// A Run is the results of one run directory.
type Run struct {
	Format  int               `json:"format"`
	Name    string            `json:"name"`
	Version string            `json:"version"`
	Started time.Time         `json:"started"`
	Labels  map[string]string `json:"labels,omitempty"`
	// Simulated is set if any target was the built-in simulator.
	Simulated bool `json:"simulated"`
	// Complete is set once the run has measured all that it planned.
	Complete bool `json:"complete"`
	// Search is the first target's.
	Search *Search `json:"search"`
	// Cliffs is set if the matrix varies the working set.
	Cliffs   []*Cliff  `json:"cliffs,omitempty"`
	Warnings []Note    `json:"warnings"`
	Targets  []*Target `json:"targets"`
	Levels   []*Level  `json:"levels"`

	Dir      string             `json:"-"`
	Manifest *rundir.Manifest   `json:"-"`
	Scenario *scenario.Scenario `json:"-"`

	targetsByName map[string][]*Target
	// lacksOnlyPoints is set if nothing but failed points of its matrix keeps the run from being Complete.
	lacksOnlyPoints bool
}

// Target returns the target with the given name, at the first point of any matrix, or nil.
func (r *Run) Target(name string) *Target {
	if points := r.Points(name); len(points) > 0 {
		return points[0]
	}
	return nil
}

// Invalid returns the levels that are not valid.
func (r *Run) Invalid() []*Level {
	return slices.DeleteFunc(slices.Clone(r.Levels), func(l *Level) bool { return l.Valid })
}

// Records reads the run's records again, and passes on those that the levels count, in file order.
func (r *Run) Records(each func(*Level, *Cell, *metrics.Record)) error {
	type place struct {
		level *Level
		cell  *Cell
	}
	places := map[metrics.Cell]place{}
	for _, l := range r.Levels {
		for _, c := range l.Cells {
			places[c.name] = place{l, c}
		}
	}
	log := rundir.Tail[metrics.Record]{Path: filepath.Join(r.Dir, rundir.RequestsFile)}
	var repeated repeatFinder
	return log.Read(func(record *metrics.Record) {
		p, counted := places[record.Whole()]
		isOfLevel := record.Phase != metrics.Populate && record.Phase != metrics.Control
		if counted && isOfLevel && !repeated.isRepeat(record) {
			each(p.level, p.cell, record)
		}
	})
}

// A Target is one target of a run, with the levels that it has begun. A matrix has one for each point.
type Target struct {
	Name string `json:"name"`
	// Params is its point in the matrix, and Failure says why it was given up there, if it was.
	Params  map[string]string `json:"params,omitempty"`
	Failure string            `json:"failure,omitempty"`
	Servers []rundir.Server   `json:"servers"`
	SLO     string            `json:"slo"`
	Search  *Search           `json:"search"`
	// Skipped lists the levels left out after the server was saturated.
	Skipped []load.Level `json:"skipped,omitempty"`

	Settings *scenario.Target `json:"-"`
	Found    rundir.Target    `json:"-"`
	Levels   []*Level         `json:"-"`
	// Classes has each class's settings, SLO and findings, and no levels. The SLO above then names them all.
	Classes []*Target `json:"-"`
	// Sweeps holds the same levels, grouped by their lengths.
	Sweeps []*Sweep `json:"-"`

	// levelsAt holds the levels at each load and pair of lengths, of which a sweep may have several.
	levelsAt map[load.Level][]*Level
}

// A Sweep is the levels of one target, at one point of any matrix, that have the same lengths.
type Sweep struct {
	Target *Target
	// Lengths describes them, or is "" if a file decides.
	Lengths string
	Levels  []*Level
}

// setLevels gives the target its levels, and each level its place among them.
func (t *Target) setLevels(levels []*Level) {
	t.Levels = levels
	t.levelsAt = map[load.Level][]*Level{}
	sweeps := map[string]*Sweep{}
	for _, l := range levels {
		l.Of = t
		l.occurrence = len(t.levelsAt[l.Load])
		t.levelsAt[l.Load] = append(t.levelsAt[l.Load], l)
		l.placeParts()
		lengths := l.Load.Lengths()
		if sweeps[lengths] == nil {
			sweeps[lengths] = &Sweep{Target: t, Lengths: lengths}
			t.Sweeps = append(t.Sweeps, sweeps[lengths])
		}
		sweeps[lengths].Levels = append(sweeps[lengths].Levels, l)
	}
	for _, sweep := range t.Sweeps {
		sweep.diagnose()
	}
}

// LevelsLike returns the levels of the target's sweep that has the same lengths as other, if it has one.
func (t *Target) LevelsLike(other *Level) []*Level {
	lengths := other.Load.Lengths()
	for _, sweep := range t.Sweeps {
		if sweep.Lengths == lengths {
			return sweep.Levels
		}
	}
	return nil
}

// Match returns the target's level with the same load and lengths as other, or nil. If a sweep
// has those several times, the first pairs with the first, and so on.
func (t *Target) Match(other *Level) *Level {
	if same := t.levelsAt[other.Load]; other.occurrence < len(same) {
		return same[other.occurrence]
	}
	return nil
}

// Model returns the name of the target's model, or of each if a dataset names several.
func (t *Target) Model() string {
	if len(t.Classes) > 0 {
		return t.classesModel()
	}
	if len(t.Servers) == 0 {
		return t.Settings.Model
	}
	return cmp.Or(strings.Join(t.Servers[0].SentModels, ", "), t.Servers[0].Model)
}

// markBest marks the valid level with the most goodput in each sweep, or the step that a search found.
func (t *Target) markBest() {
	if t.Search != nil {
		if t.Search.Level != nil {
			t.Search.Level.Best = true
		}
		return
	}
	for _, sweep := range t.Sweeps {
		if best, _ := sweep.Best(func(*Level) bool { return true }); best != nil {
			best.Best = true
		}
	}
}

// Best returns the valid level with the most goodput among those that are eligible, or nil.
// If it beats the others with a goodput that is in doubt, it is returned as doubted instead.
func (s *Sweep) Best(isEligible func(*Level) bool) (best, doubted *Level) {
	var top *Level
	rivals := -1
	for _, l := range s.Levels {
		if !l.Valid || !isEligible(l) || valueOr(l.GoodputPerSecond, 0) <= 0 {
			continue
		}
		rivals++
		// An incomplete level displaces no other.
		if top == nil || l.Complete && *l.GoodputPerSecond > *top.GoodputPerSecond {
			top = l
		}
	}
	// A doubt that could only raise the winner's goodput does not unseat it.
	if rivals > 0 && top.DoubtOfVerdict(Goodput, true) != "" {
		return nil, top
	}
	return top, nil
}

// HasSLO reports whether the target's requests are held to any limit.
func (t *Target) HasSLO() bool { return t.SLO != "" }

// An Identity is what a run has in common with its copies.
type Identity struct {
	salt    string
	started time.Time
}

// Identity returns the run's.
func (r *Run) Identity() Identity { return Identity{r.Manifest.Salt, r.Started} }

// IsSame reports whether two runs are one, or copies of one. A run without a salt is like no other.
func (i Identity) IsSame(other Identity) bool {
	return i.salt != "" && i.salt == other.salt && i.started.Equal(other.started)
}
