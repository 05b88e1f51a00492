// Package trend follows the runs in a folder from night to night, and gates the
// newest against the spread of those before it.
package trend

import (
	"maps"
	"os"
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

// Load reads the runs in dir, or only those with the given name.
func Load(dir, name string) (*Trend, error) {
	folders, err := runFolders(dir)
	if err != nil {
		return nil, exit.Errorf(exit.BadInput, "%w; name the folder that holds the run directories", err)
	}
	t := &Trend{Format: rundir.Format, Dir: dir, Unreadable: []LeftOut{}}
	byScenario := map[string][]Night{}
	for _, folder := range folders {
		run, err := loadRun(folder)
		if err != nil {
			t.Unreadable = append(t.Unreadable, LeftOut{Run: filepath.Base(folder), Reason: err.Error()})
			continue
		}
		night := nightOf(run)
		if name == "" || night.scenario == name {
			byScenario[night.scenario] = append(byScenario[night.scenario], night)
			t.Simulated = t.Simulated || night.simulated
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byScenario)) {
		t.Histories = append(t.Histories, newHistory(name, byScenario[name]))
	}
	if len(t.Histories) == 0 {
		return nil, t.explainEmpty(name)
	}
	return t, nil
}

// runFolders returns the folders in dir that look like runs. A link such as
// "latest" is left out if its folder is there under its own name.
func runFolders(dir string) (folders []string, err error) {
	entries, err := os.ReadDir(dir)
	linksLast := func(a, b os.DirEntry) int { return int(a.Type()&os.ModeSymlink) - int(b.Type()&os.ModeSymlink) }
	slices.SortStableFunc(entries, linksLast)
	var seen []os.FileInfo
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !hasManifest(path) && !exists(rundir.ShardDir(path, 0)) {
			continue
		}
		info, _ := os.Stat(path)
		if !slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			seen = append(seen, info)
			folders = append(folders, path)
		}
	}
	return folders, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func hasManifest(folder string) bool { return exists(filepath.Join(folder, rundir.ManifestFile)) }

// loadRun reads a night whose shards were never merged as an unfinished run, since it may be the newest.
func loadRun(folder string) (*analysis.Run, error) {
	if hasManifest(folder) {
		return analysis.Load(folder, analysis.Options{})
	}
	run, err := analysis.Load(rundir.ShardDir(folder, 0), analysis.Options{})
	if err != nil {
		return nil, err
	}
	run.Dir = folder
	run.Complete = false
	return run, nil
}

func (t *Trend) explainEmpty(name string) error {
	switch {
	case name != "":
		return exit.Errorf(exit.BadInput, "%s holds no run named %q; leave out --name to see them all", t.Dir, name)
	case len(t.Unreadable) > 0:
		return exit.Errorf(exit.BadInput, "%s holds no run that opens: %s", t.Dir, t.Unreadable[0].Reason)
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
