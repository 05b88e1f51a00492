// Package trend follows the runs in a folder from night to night, and gates the
// newest against the spread of those before it.
package trend

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/support/exit"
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

// Options narrows what a Trend reads.
type Options struct {
	// Name, if set, is the one scenario to follow.
	Name string
	// Out is the folder for the trend's own report, which is no night even if it is among them.
	Out string
}

// Load reads the runs in dir.
func Load(dir string, opts Options) (*Trend, error) {
	folders, err := subfolders(dir, opts.Out)
	if err != nil {
		return nil, exit.Errorf(exit.BadInput, "%w; name the folder that holds the run directories", err)
	}
	t := &Trend{Format: rundir.Format, Dir: dir, Unreadable: []LeftOut{}}
	runs, damaged := t.readNights(folders)
	byScenario := map[string][]Night{}
	for _, night := range runs {
		if opts.Name == "" || night.scenario == opts.Name {
			byScenario[night.scenario] = append(byScenario[night.scenario], night)
			t.Simulated = t.Simulated || night.simulated
		}
	}
	followed := slices.Collect(maps.Keys(byScenario))
	for _, night := range damaged {
		t.Unreadable = append(t.Unreadable, LeftOut{Run: night.Run, Reason: night.flaw})
		for _, name := range scenariosOf(night, runs, followed, opts.Name) {
			byScenario[name] = append(byScenario[name], night)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byScenario)) {
		t.Histories = append(t.Histories, newHistory(name, byScenario[name]))
	}
	if len(t.Histories) == 0 {
		return nil, t.explainEmpty(opts.Name)
	}
	return t, nil
}

// scenariosOf returns the histories that a damaged night counts in. If only is set, no other is followed.
func scenariosOf(night Night, runs []Night, followed []string, only string) []string {
	suspects := night.suspects(runs)
	switch {
	case only != "" && (len(suspects) == 0 || slices.Contains(suspects, only)):
		return []string{only}
	case only != "":
		return nil
	case !slices.Contains(followed, night.scenario) && night.isLongPast(runs):
		return nil
	case len(suspects) > 0:
		return suspects
	case len(followed) > 0:
		return followed
	}
	return []string{Unnamed}
}

// readNights returns the nights that open, and those that do not. All have a date, which may be a guess.
func (t *Trend) readNights(folders []string) (runs, damaged []Night) {
	var others []string
	for _, folder := range folders {
		if !holdsRunFiles(folder) {
			others = append(others, folder)
		} else if night := loadNight(folder); night.isUnreadable {
			damaged = append(damaged, night)
		} else {
			runs = append(runs, night)
		}
	}
	withFiles := slices.Concat(runs, damaged)
	for _, folder := range others {
		switch {
		case !mayBeNight(folder):
		case isLostNight(folder, withFiles):
			damaged = append(damaged, damagedNight(folder, whyNoRun(folder)))
		case isEmptyFolder(folder) && exists(folder) && len(withFiles) > 0:
			left := LeftOut{Run: filepath.Base(folder), Reason: "it is empty, and not named like the runs"}
			t.Unreadable = append(t.Unreadable, left)
		}
	}
	dated := slices.DeleteFunc(slices.Concat(runs, damaged), func(n Night) bool { return n.Started.IsZero() })
	for i := range damaged {
		if night := &damaged[i]; night.Started.IsZero() {
			night.guessDate(filepath.Join(t.Dir, night.Run), dated)
		}
	}
	return runs, damaged
}

func whyNoRun(folder string) string {
	if !exists(folder) {
		return "it is a link that leads nowhere"
	}
	return "its folder holds no run, so the job may have died"
}

// loadNight reads a folder that holds some of a run's files.
func loadNight(folder string) Night {
	// Shards that were never merged are an unfinished run, since it may be the newest.
	isUnmerged := !hasManifest(folder) && rundir.HasShards(folder)
	dir := folder
	if isUnmerged {
		dir = rundir.ShardDir(folder, 0)
	}
	run, err := analysis.Load(dir, analysis.Options{})
	switch {
	case err != nil:
		return damagedNight(folder, cmp.Or(lostFile(dir, rundir.ManifestFile), err.Error()))
	case run.Started.IsZero():
		return damagedNight(folder, "its "+rundir.ManifestFile+" has no date")
	}
	night := nightOf(run)
	if isUnmerged {
		night.Run = filepath.Base(folder)
		night.flaw = unmerged
	}
	return night
}

func (t *Trend) explainEmpty(name string) error {
	if name != "" {
		return exit.Errorf(exit.BadInput, "%s holds no run named %q; leave out --name to see them all", t.Dir, name)
	}
	return exit.Errorf(exit.BadInput,
		"%s holds no run; name the folder above the run directories, such as runs", t.Dir)
}

// Err returns the error, with its exit code, that the newest runs amount to.
func (t *Trend) Err() error {
	if h := t.firstWith(Invalid); h != nil {
		return exit.Errorf(exit.Invalid, "%s: %s", h.Name, h.Message)
	}
	if h := t.firstWith(Regressed); h != nil {
		return exit.Errorf(exit.GateFailed, "%s: %s", h.Name, h.Message)
	}
	return nil
}

func (t *Trend) firstWith(outcome Outcome) *History {
	for _, h := range t.Histories {
		if h.Outcome == outcome {
			return h
		}
	}
	return nil
}
