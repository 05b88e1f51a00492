package scenario

import (
	"fmt"
	"slices"
)

// checkClasses notes what cannot be combined with classes.
func (s *Scenario) checkClasses(t *Target, found *Mistakes) {
	if len(t.Classes) == 0 {
		return
	}
	r := s.Rules(t, found)
	hasDial := len(t.Sharing()) > 0
	r.Require(hasDial || t.Search == "", "--search has no load to vary, since every class has its own rate or "+
		"concurrency; take that from the classes that should grow")
	r.Require(!t.SearchesSessions() && !slices.ContainsFunc(t.Classes, (*Target).SizesWorkingSet),
		"the size of a working set cannot be searched or varied with classes, which each have their own; "+
			"list targets whose classes differ in sessions")
	r.Require(!t.Wave || !t.HasOwnLoads() || t.Warmup == nil || t.Warmup.Requests == 0,
		"a wave has no requests for --warmup to count; give the other classes a time, such as 10s")
	setOwners := map[string]*Target{}
	for _, class := range t.Classes {
		r := s.Rules(class, found)
		r.checkOneValue("input_tokens", len(class.Input))
		r.checkOneValue("output_tokens", len(class.Output))
		for _, name := range []Key{"arrival", "burstiness", "max_concurrency"} {
			r.Require(class.HasOwnLoad() || class.Inherits(name), class.values[name].origin+
				": the classes with a share are paced together; move it out of classes, or give the class its own rate")
		}
		if class.Given("trace") {
			r.checkTraceClass(len(t.Sharing()))
		}
		if class.HasOwnLoad() {
			r.checkOneValue("concurrency", len(class.Concurrency))
			r.checkOneValue("rate", len(class.Rates))
		}
		if other := setOwners[class.SessionSet]; other != nil && class.SessionSet != "" {
			r.Require(false, fmt.Sprintf("%s: class %s reads that set too; give each class its own",
				class.values["session_set"].origin, other.Class.Name))
		}
		setOwners[class.SessionSet] = class
	}
}

// checkTraceClass is given how many classes have a share. A trace's times are its own, so only agents can be a class.
func (r Rules) checkTraceClass(sharing int) {
	origin := r.values["trace"].origin
	r.Require(r.Has("concurrency"), origin+": a class can replay only agents, and needs a concurrency that says "+
		"how many; a trace with its own times cannot be mixed with classes")
	r.Require(r.HasOwnLoad() || sharing == 1, origin+": agents cannot take a share of the requests; give them "+
		"their own concurrency, or give each other class its own rate or concurrency")
}

// checkOneValue refuses a list for a class, since a level has one value of each of its settings.
func (r Rules) checkOneValue(name Key, values int) {
	remedy := "leave it out of the class, and sweep it with --matrix " + string(name) + "=…"
	if slices.Contains(ownLoadKeys, name) {
		remedy = "leave it out of the class, which then follows the target's list"
	}
	r.Require(values <= 1, fmt.Sprintf("%s: a class takes one value, not a list; %s", r.values[name].origin, remedy))
}

// An unmetNeed is a key that the classes of one target inherit, and something that it needs.
type unmetNeed struct {
	of      *Target
	problem string
}

// needInherited is Need for a key that a class inherits. That is a mistake only if it suits no class.
func (r Rules) needInherited(name Key, problem string) {
	whole := r.Class.of
	need := unmetNeed{whole, problem}
	if r.found.unmet == nil {
		r.found.unmet = map[unmetNeed]int{}
	}
	r.found.unmet[need]++
	heirs := 0
	for _, class := range whole.Classes {
		if class.Inherits(name) && class.Given(name) {
			heirs++
		}
	}
	if r.found.unmet[need] == heirs {
		r.found.addFor(problem, whole)
	}
}
