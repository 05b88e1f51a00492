package trend

import (
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
)

// A ServerChange is how one target's servers differ from those of an earlier night. It may list no change.
type ServerChange struct {
	// Target is its name, and its point in any matrix.
	Target string `json:"target"`
	// Since is the latest earlier run that saved a configuration, or else the run before.
	Since string `json:"since"`
	compare.ConfigDiff
}

// noteServerChanges fills in each night's ServerChanges. The nights are in order.
func noteServerChanges(nights []Night) {
	type sighting struct {
		run    string
		target *analysis.Target
	}
	latest := map[string]sighting{}
	for i := range nights {
		night := &nights[i]
		for _, t := range slices.Concat(night.targets...) {
			name := strings.TrimSpace(t.Name + " " + t.Settings.Point.String())
			before, wasSeen := latest[name]
			if wasSeen {
				if diff := compare.DiffServers(before.target.Servers, t.Servers); diff != nil {
					night.ServerChanges = append(night.ServerChanges, ServerChange{name, before.run, *diff})
				}
			}
			if !wasSeen || compare.HasConfig(t.Servers) || !compare.HasConfig(before.target.Servers) {
				latest[name] = sighting{night.Run, t}
			}
		}
	}
}

// HasConfig reports whether any of the night's targets saved its servers' configuration.
func (n Night) HasConfig() bool {
	return slices.ContainsFunc(n.targets, compare.AnyHasConfig)
}

// Changed returns each setting that changed on the night. One that changed alike in several targets is there once.
func (n Night) Changed() (all compare.ConfigChanges) {
	seen := map[compare.ConfigChange]bool{}
	for _, target := range n.ServerChanges {
		for _, change := range target.Changes {
			if !seen[change] {
				seen[change] = true
				all = append(all, change)
			}
		}
	}
	return all
}
