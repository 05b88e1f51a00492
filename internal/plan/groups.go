package plan

import (
	"fmt"
	"slices"

	"loadgen/internal/scenario"
)

// A groupKey is equal for targets whose servers are up together.
type groupKey struct {
	// first is the place, among the named targets, of the first that is in the group.
	first int
	// seen is all that the group's server can see.
	seen string
}

// groupsOf puts a target in a group with those before it, unless one of them needs the hardware for itself.
// The points of a matrix join the same group for as long as its server cannot tell them apart, so it
// starts once for each thing that it can see. The targets come in the scenario's order, each with all of its points.
func groupsOf(targets []*Target, points int) (groups [][]*Target) {
	places := map[groupKey]int{}
	for point := range points {
		var key groupKey
		wasAlone := true
		for named := range len(targets) / points {
			t := targets[named*points+point]
			isAlone := t.Settings.SharesHardware()
			if isAlone || wasAlone {
				key = groupKey{first: named, seen: seenByServer(t.Settings)}
			}
			wasAlone = isAlone
			if _, exists := places[key]; !exists {
				places[key] = len(groups)
				groups = append(groups, nil)
			}
			groups[places[key]] = append(groups[places[key]], t)
		}
	}
	return groups
}

// seenByServer returns the commands that start and stop a target's server, with all that they are given.
func seenByServer(t *scenario.Target) string {
	if !t.SharesHardware() {
		return ""
	}
	return fmt.Sprintf("%q %q %q", serverCommands(t), t.URLs, ServerVars(t))
}

// ByPoint returns the group's targets at each point of the matrix. The points are measured one after
// the other, so that none disturbs what another has put in a cache.
func (g Group) ByPoint() (groups []Group) {
	for i, t := range g.Targets {
		if i == 0 || t.Settings.Point.Index != g.Targets[i-1].Settings.Point.Index {
			groups = append(groups, Group{Round: g.Round})
		}
		last := &groups[len(groups)-1]
		last.Targets = append(last.Targets, t)
	}
	return alternate(groups, g.Round)
}

// Without returns the group without some of its targets.
func (g Group) Without(isLeftOut func(t *Target) bool) Group {
	return Group{Round: g.Round, Targets: slices.DeleteFunc(slices.Clone(g.Targets), isLeftOut)}
}
