package rank

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/load"
	"loadgen/internal/scenario"
	"loadgen/internal/support/safe"
)

// A Group is the set-ups that were given the same work, and held to the same SLO.
type Group struct {
	Index int `json:"group"`
	// Work names what sets it apart from the other groups, or is "" if there are none.
	Work string `json:"work"`
	// By names the figure that it is ranked by.
	By string `json:"ranked_by"`
	// Message is the answer. It is "" for a group of one.
	Message string `json:"message"`

	// Entries are in their order, with those in doubt last.
	Entries   []*Entry    `json:"-"`
	Unranked  []*Unranked `json:"-"`
	Frontiers []*Frontier `json:"-"`

	sweeps []*analysis.Sweep
	work   work
}

// Size counts the group's set-ups.
func (g *Group) Size() int { return len(g.sweeps) }

// work holds the settings that two set-ups must share to be ranked against each other.
type work map[scenario.Key]string

// These stand in work for what a level or a rescored target really had.
const (
	lengthsKey scenario.Key = "lengths"
	modeKey    scenario.Key = "load"
	sloKey     scenario.Key = "slo"
	classesKey scenario.Key = "classes"
)

// covers reports whether a key means anything to this work. A class's keys mean nothing without that class.
func (w work) covers(key scenario.Key) bool {
	if key == lengthsKey || key == modeKey || key == classesKey {
		return true
	}
	// Every class has an entry for its SLO, and so has a target without classes.
	_, hasClass := w[key[:len(key)-len(key.Plain())]+sloKey]
	return hasClass
}

// notWork lists the keys of the workload that may differ within a group. Any other parts two set-ups.
var notWork = []scenario.Key{
	// Each set-up is taken at its own best load, however that was found and however long it was measured.
	"concurrency", "rate", "speed", "search", "requests", "duration", "warmup",
	// These are choices that one makes to serve the same work.
	"model", "api", "extra_body", "temperature", "max_concurrency", "expect_cache", "read_shift",
	"priority",
	// A sweep's own lengths and its mode stand for these.
	"input_tokens", "output_tokens", "wave",
}

func workOf(t *analysis.Target) work {
	if len(t.Classes) > 0 {
		return workOfClasses(t)
	}
	w := work(t.Settings.Work())
	for _, key := range notWork {
		delete(w, key)
	}
	w[modeKey] = string(load.Of(t.Settings).Mode)
	w[sloKey] = ""
	if t.SLO != "" {
		limits := slices.Sorted(strings.SplitSeq(t.SLO, ","))
		w[sloKey] = strings.Join(limits, ",")
		w["attainment"] = fmt.Sprint(t.Settings.Attainment)
	}
	return w
}

// workOfClasses has each class's work under its name. A class's lengths and its own load are part of that.
func workOfClasses(t *analysis.Target) work {
	w := work{modeKey: string(load.Of(t.Settings).Mode)}
	var names []string
	for _, class := range t.Classes {
		names = append(names, class.Settings.Class.Name)
		own := workOf(class)
		all := class.Settings.Work()
		own["input_tokens"] = all["input_tokens"]
		own["output_tokens"] = all["output_tokens"]
		own[modeKey] = class.Settings.LoadText()
		for key, value := range own {
			w[key.Within(class.Settings.Class.Name)] = value
		}
	}
	slices.Sort(names)
	w[classesKey] = strings.Join(names, "+")
	return w
}

// groupsOf sorts a run's sweeps into groups.
func groupsOf(run *analysis.Run) []*Group {
	groups := []*Group{}
	byWork := map[string]*Group{}
	var unmeasured []*analysis.Target
	for _, t := range run.Targets {
		if t.Settings.SearchesSessions() {
			continue // its load is fixed, so its goodput says nothing of what it found
		}
		if len(t.Sweeps) == 0 {
			unmeasured = append(unmeasured, t)
			continue
		}
		shared := workOf(t)
		for _, sweep := range t.Sweeps {
			own := maps.Clone(shared)
			own[lengthsKey] = sweep.Lengths
			// A map is printed in the order of its keys.
			name := fmt.Sprintf("%q", own)
			if byWork[name] == nil {
				byWork[name] = &Group{Index: len(groups), work: own}
				groups = append(groups, byWork[name])
			}
			byWork[name].sweeps = append(byWork[name].sweeps, sweep)
		}
	}
	if len(groups) == 0 && len(unmeasured) > 0 {
		groups = append(groups, new(Group))
	}
	// What a target's work comes to is known only once it has begun, so the first group stands in.
	for _, t := range unmeasured {
		groups[0].sweeps = append(groups[0].sweeps, &analysis.Sweep{Target: t})
	}
	nameGroups(groups)
	return groups
}

// differing returns the keys in which some groups differ.
func differing(groups []*Group) (keys []scenario.Key) {
	for _, g := range groups {
		for key, value := range g.work {
			differs := func(other *Group) bool { return other.work.covers(key) && other.work[key] != value }
			if !slices.Contains(keys, key) && slices.ContainsFunc(groups, differs) {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return keys
}

func nameGroups(groups []*Group) {
	const longest = 24
	keys := differing(groups)
	for _, g := range groups {
		var parts []string
		for _, key := range keys {
			switch value := g.work[key]; {
			case !g.work.covers(key):
			case value == "":
				parts = append(parts, "no "+string(key))
			case key == lengthsKey:
				parts = append(parts, value)
			default:
				parts = append(parts, string(key)+" "+safe.Clip(safe.Line(value), longest))
			}
		}
		g.Work = strings.Join(parts, ", ")
	}
}

// Unlike names what the groups differ in, or returns "".
func (r Result) Unlike() string {
	var names []string
	for _, key := range differing(r.Groups) {
		names = append(names, string(key))
	}
	return strings.Join(names, ", ")
}
