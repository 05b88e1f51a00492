package scenario

import (
	"slices"
	"strings"
)

// A Check looks for mistakes that this package cannot know of.
type Check func(s *Scenario, found *Mistakes)

// Rules states what one target's settings must meet, and notes each failure.
type Rules struct {
	*Target
	found *Mistakes
}

// Rules returns the Rules for one of the scenario's targets.
func (s *Scenario) Rules(t *Target, found *Mistakes) Rules {
	return Rules{Target: t, found: found}
}

// Require notes the problem unless the condition holds.
func (r Rules) Require(condition bool, problem string) {
	if !condition {
		r.found.addFor(problem, r.Target)
	}
}

// Exclude refuses a key that is given together with any of the others.
func (r Rules) Exclude(name Key, others ...Key) {
	for _, other := range others {
		if !r.Given(name) || !r.Given(other) {
			continue
		}
		// The keys go in a fixed order, so that two rules against one pair make one mistake.
		pair := [2]Key{name, other}
		slices.SortFunc(pair[:], func(a, b Key) int { return keyIndex[a] - keyIndex[b] })
		r.Require(false, pair[0].Flag()+" and "+pair[1].Flag()+" cannot be combined; "+r.remedyFor(pair))
	}
}

// remedyFor says what to do about two keys that exclude each other.
func (r Rules) remedyFor(pair [2]Key) string {
	isTyped := func(name Key) bool { return r.values[name].origin == name.Flag() }
	switch {
	case pair == [2]Key{"concurrency", "rate"}:
		return "drop one, or limit the requests in flight at that rate with --max-concurrency"
	case pair == [2]Key{"trace", "turns"} && isTyped("trace") && !isTyped("turns"):
		return "the scenario makes up conversations (" + r.values["turns"].origin + "), and a trace has its own; " +
			"leave the scenario out, as in: loadgen run --trace PATH, with --concurrency 16 --duration 15m for agents"
	case isTyped(pair[0]) && !isTyped(pair[1]):
		return "drop one (see " + r.values[pair[1]].origin + ")"
	case isTyped(pair[1]) && !isTyped(pair[0]):
		return "drop one (see " + r.values[pair[0]].origin + ")"
	}
	return "drop one"
}

// otherMeanings ends the message about a key that lacks what it needs, if other tools use its name otherwise.
var otherMeanings = map[Key]string{
	"max_concurrency": "; to keep that many requests in flight, as vllm bench serve does, use --concurrency",
}

// Need refuses each of the keys that is given, unless the condition holds. What says what is needed.
func (r Rules) Need(condition bool, what string, names ...Key) {
	for _, name := range names {
		switch problem := name.Flag() + " needs " + what + otherMeanings[name]; {
		case condition || !r.Given(name):
		case r.Inherits(name):
			r.needInherited(name, problem)
		default:
			r.Require(false, problem)
		}
	}
}

// A Usage says which keys go with a load shape or with a source of prompts.
type Usage struct {
	// ChosenBy is the key that asks for it.
	ChosenBy Key
	// Uses lists the keys that mean nothing without it, or without another that lists them too.
	Uses []Key
	// Refuses lists the keys that cannot be given with it.
	Refuses []Key
	// Ignores lists the keys that are accepted with it, but get a warning.
	Ignores []Ignore
}

// CheckUsage holds the keys against the Usage that was chosen, among all that could have been.
func (r Rules) CheckUsage(chosen Usage, all []Usage) {
	r.Exclude(chosen.ChosenBy, chosen.Refuses...)
	for _, k := range allKeys {
		var users []string
		for _, usage := range all {
			if slices.Contains(usage.Uses, k.name) {
				users = append(users, usage.ChosenBy.Flag())
			}
		}
		slices.Sort(users)
		users = slices.Compact(users)
		r.Need(len(users) == 0 || slices.Contains(chosen.Uses, k.name), strings.Join(users, " or "), k.name)
	}
}

// check notes the mistakes that no load shape or source has a part in, then runs the other checks.
func (s *Scenario) check(found *Mistakes, others []Check) {
	found.allPoints = s.Points()
	found.allTargets = len(s.written)
	// One machine's exporter may be named once for targets of which only some have a device.
	anyDevice := slices.ContainsFunc(s.Targets, func(t *Target) bool { return len(t.Devices) > 0 })
	for _, t := range s.WithClasses() {
		r := s.Rules(t, found)
		for _, set := range rivals {
			for i, name := range set {
				r.Exclude(name, set[i+1:]...)
			}
		}
		if !found.AllParsed() {
			continue
		}
		if len(t.Classes) > 0 {
			s.checkClasses(t, found)
			continue
		}
		r.Need(t.Turns > 1, "--turns", "turn_tokens", "think_time")
		r.Require(t.MostSessions == 0 || t.SearchesSessions(), "a range of --sessions needs --search sessions; "+
			"to measure several sizes, list them as in --matrix sessions=8,16,32")
		r.checkSessionHeader()
		r.Need(anyDevice, "--device", "node_exporter")
		r.Require(t.Expect != ExpectDisk || len(t.Devices) > 0, "--expect-cache disk needs --device")
		if _, err := t.ParseDevices(); err != nil {
			r.Require(false, err.Error())
		}
		r.checkRouteFields()
		for _, e := range t.URLs {
			r.Require(e.route == nil || e.route == t.Route || t.IsClass() && !t.Inherits("api"),
				"--url names another route than --api; drop the route from the URL")
		}
	}
	for _, check := range others {
		check(s, found)
	}
}
