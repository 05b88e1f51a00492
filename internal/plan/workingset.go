package plan

import (
	"fmt"
	"slices"

	"loadgen/internal/load"
	"loadgen/internal/scenario"
)

// checkSessionSearch states what a search of the working set needs, beyond what any search does.
func checkSessionSearch(r scenario.Rules) {
	const search = "--search sessions"
	shape := load.Of(r.Target)
	r.Require(r.SLO.String() != "" || r.ExpectsHits(),
		search+" needs an --slo to search against, or --expect-cache hit to find how many sessions the cache holds")
	r.Require(r.UsesSessions(), search+" needs at least one session; give a range such as --sessions 4-64")
	r.Require(len(shape.Dial.Values(r.Target)) == 1, fmt.Sprintf(
		"%s holds the load at one value; give %s one, or list several with --matrix", search, shape.Dial.Key.Flag()))
	r.Require(r.Access == scenario.InOrder && r.HitRatio > 0, search+" reads every session in each step, "+
		"which takes --access order and a --hit-ratio above 0; for other access, list sizes with --matrix sessions=")
	r.Require(r.Duration == 0 || !shape.KeepsSlotsFull,
		search+" reads every session in each step, which --duration could cut short; use --requests or --rate")
	r.Require(r.Populate != scenario.PopulateNever, search+" populates each step's sessions; drop --populate never")
	r.Require(r.Expect != scenario.ExpectMiss, search+" reads what it has stored; drop --expect-cache miss")
	r.Require(r.SessionSet == "", search+" makes its own sessions; drop --session-set")
	for _, other := range []scenario.Key{"prompt", "dataset", "trace", "prefix_tokens"} {
		r.Require(!r.Given(other), search+" makes its own sessions; drop "+other.Flag())
	}
}

// A working set is stored twice over. A tier that evicts in batches may drop some of a set that fits,
// along with the last of what it held before. The second pass puts those back, and otherwise only hits.
const workingSetPasses = 2

// A Stocking is what has to be in a cache before a cell. The zero Stocking is nothing.
type Stocking struct {
	// Passes is how many times each prompt is sent.
	Passes int
	// Sessions and Input narrow the source's stock to a count and to one length, if they are set.
	Sessions int
	Input    string
}

func (t *Target) stockingFor(level load.Level) Stocking {
	switch {
	case t.Source.Stock().Requests == 0:
		return Stocking{}
	case t.Settings.SizesWorkingSet():
		return Stocking{Passes: workingSetPasses, Sessions: level.Sessions, Input: level.Input}
	}
	return Stocking{Passes: 1}
}

// PopulatedFirst returns the targets whose whole stock is stored before any of the group is measured.
// A working set waits for its own level, unless another target may be about to read it.
func (g Group) PopulatedFirst() []*Target {
	hasReader := slices.ContainsFunc(g.Targets, func(t *Target) bool {
		return t.Settings.UsesSessions() && t.Settings.Populate == scenario.PopulateNever
	})
	return slices.DeleteFunc(g.InOrder(), func(t *Target) bool {
		return t.Settings.SearchesSessions() || t.Settings.SizesWorkingSet() && !hasReader
	})
}

// stocks follows what each target of a group can count on being in its server's cache.
type stocks map[*Target]Stocking

func (g Group) firstStocks() stocks {
	s := stocks{}
	for _, t := range g.PopulatedFirst() {
		if t.Source.Stock().Requests > 0 {
			s.send(t, Stocking{Passes: 1})
		}
	}
	return s
}

// before returns what has to be populated before a cell, and takes that and the cell as sent.
func (s stocks) before(c Cell) (missing Stocking) {
	needed := c.Target.stockingFor(c.Level)
	if s[c.Target] != needed {
		missing = needed
	}
	s.send(c.Target, needed)
	return missing
}

func (s stocks) send(t *Target, stocked Stocking) {
	for other := range s {
		if t.mayEvict(other) {
			delete(s, other)
		}
	}
	s[t] = stocked
}

// mayEvict reports whether the target sends other text than another does, to a server that they share.
func (t *Target) mayEvict(other *Target) bool {
	return t.text != other.text && slices.ContainsFunc(t.Settings.URLs, func(own scenario.Endpoint) bool {
		isSame := func(e scenario.Endpoint) bool { return e.At("") == own.At("") }
		return slices.ContainsFunc(other.Settings.URLs, isSame)
	})
}

// textOf is equal for two targets of one point that leave the same in a cache. A header or a
// field of the body may name a tenant, who has a cache of its own.
func textOf(t *scenario.Target, inputs []string) string {
	return fmt.Sprintf("%d %d %q %d %d %q %g %s %q %q %q %q %q %q %q %s",
		t.Sessions, t.SessionBytes, t.SessionSet, t.PrefixTokens, t.PrefixGroups, inputs, t.HitRatio, t.TurnCounts,
		t.Text, t.Search, t.Model, t.Route.Name, t.Headers, t.HeaderEnv, t.SessionHeader, t.ExtraBody)
}
