package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"loadgen/internal/support/units"
)

// A class of traffic is resolved to a Target of its own: the settings of its target, under the keys
// that the class gives. So all that works on a target's prompts, requests and SLO works on a class's.

// A Class is what makes a Target one kind of another's traffic. A whole target has the zero Class.
type Class struct {
	Name string
	// Share is its part of the level's requests. It is 0 for a class that has its own load.
	Share float64

	written classEntry
	// of is the whole target.
	of *Target
}

// A classEntry is a class as it was written.
type classEntry struct {
	name string
	// share is "" if it was left out.
	share string
	own   layer
	// origin is the entry's file and line.
	origin string
}

// classKeys may differ by class, beside all keys of prompts and sessions.
var classKeys = []Key{
	"model", "api", "api_key_env", "header", "header_env", "session_header", "extra_body", "priority",
	"temperature", "ignore_eos", "usage", "max_completion_tokens", "context_limit", "timeout", "idle_timeout",
	"concurrency", "rate", "arrival", "burstiness", "max_concurrency",
	"slo", "attainment", "max_error_rate", "expect_cache", "verify_cache",
}

func (k key) mayDifferByClass() bool {
	return k.group == promptsGroup || k.group == sessionsGroup || slices.Contains(classKeys, k.name)
}

// ownLoadKeys give a class a load of its own, and levelKeys then have nothing to do with it.
var (
	ownLoadKeys = []Key{"concurrency", "rate"}
	levelKeys   = slices.Concat(keysWith(choosesShape), []Key{"search", "stop_saturated"})
)

func (c classEntry) hasOwnLoad() bool { return slices.ContainsFunc(ownLoadKeys, c.own.has) }

// over returns the class's values, given its target's.
func (c classEntry) over(inherited layer) layer {
	inherited = maps.Clone(inherited)
	for _, name := range levelKeys {
		if c.hasOwnLoad() && name != "trace" {
			inherited[name] = defaults[name]
		}
	}
	return inherited.under(c.own)
}

// classesOf returns the classes of one target. The last list that applies replaces all others.
func classesOf(name string, documents []document) (classes []classEntry) {
	for _, d := range documents {
		for _, owner := range []string{aboveTargets, name} {
			if listed, isGiven := d.classes[owner]; isGiven {
				classes = listed
			}
		}
	}
	return classes
}

// addClasses resolves the target's classes, once its own settings are known.
func (t *Target) addClasses(entries []classEntry, found *Mistakes) {
	shares := sharesOf(entries, found)
	for i, entry := range entries {
		class := &Target{
			Name:   t.Name,
			Point:  t.Point,
			Class:  Class{Name: entry.name, Share: shares[i], written: entry, of: t},
			values: entry.over(t.values),
		}
		class.parse(found)
		t.Classes = append(t.Classes, class)
	}
	t.narrowVerifying()
}

// narrowVerifying keeps an inherited --verify-cache from the classes that send no prompt twice, if others do.
func (t *Target) narrowVerifying() {
	repeats := func(c *Target) bool { return c.UsesSessions() || c.Prompt != "" || c.Verbatim }
	if !slices.ContainsFunc(t.Classes, repeats) {
		return
	}
	for _, class := range t.Classes {
		if !repeats(class) && class.Inherits("verify_cache") {
			class.VerifyCache = false
		}
	}
}

// IsClass reports whether these are the settings of one class of a target.
func (t *Target) IsClass() bool { return t.Class.Name != "" }

// ClassPrefix returns the words that begin a message about a class, or "" for a whole target.
func (t *Target) ClassPrefix() string {
	if !t.IsClass() {
		return ""
	}
	return "class " + t.Class.Name + ": "
}

// Whole returns the target that this is a class of, or else itself.
func (t *Target) Whole() *Target { return cmp.Or(t.Class.of, t) }

// HasOwnLoad reports whether this is a class with its own rate or concurrency.
func (t *Target) HasOwnLoad() bool { return t.Class.written.hasOwnLoad() }

// HasOwnLoads reports whether any of the target's classes has its own rate or concurrency.
func (t *Target) HasOwnLoads() bool { return slices.ContainsFunc(t.Classes, (*Target).HasOwnLoad) }

// Sharing returns the classes that divide the level's requests.
func (t *Target) Sharing() []*Target {
	return slices.DeleteFunc(slices.Clone(t.Classes), (*Target).HasOwnLoad)
}

// Inherits reports whether this is a class that leaves a key to its target.
func (t *Target) Inherits(name Key) bool {
	_, isOwn := t.Class.written.own[name]
	return t.IsClass() && !isOwn
}

// Traffic returns the settings of all that the target is sent: its classes, or else itself.
func (t *Target) Traffic() []*Target {
	if len(t.Classes) > 0 {
		return t.Classes
	}
	return []*Target{t}
}

// WithClasses returns the target, and then its classes.
func (t *Target) WithClasses() []*Target { return append([]*Target{t}, t.Classes...) }

// WithClasses returns every target, each followed by its classes.
func (s *Scenario) WithClasses() (all []*Target) {
	for _, t := range s.Targets {
		all = append(all, t.WithClasses()...)
	}
	return all
}

// ClassNamed returns one of the target's classes, or nil.
func (t *Target) ClassNamed(name string) *Target {
	for _, class := range t.Classes {
		if class.Class.Name == name {
			return class
		}
	}
	return nil
}

// Pooled returns the settings by which some of the target's classes are paced and judged as one
// load. They are its own, with the longest conversations and pauses that any of the classes has.
func (t *Target) Pooled(classes []*Target) *Target {
	pooled := *t
	for i, class := range classes {
		if i == 0 || class.TurnCounts.Mean() > pooled.TurnCounts.Mean() {
			pooled.Turns = class.Turns
			pooled.TurnCounts = class.TurnCounts
		}
		if i == 0 || class.ThinkTime.Mean() > pooled.ThinkTime.Mean() {
			pooled.ThinkTime = class.ThinkTime
		}
		if i == 0 || class.UsesSessions() {
			pooled.Sessions = class.Sessions
			pooled.SessionBytes = class.SessionBytes
			pooled.SessionSet = class.SessionSet
		}
	}
	return &pooled
}

// LoadText says how much a class sends: "75%", "rate 2/s" or "concurrency 4".
func (t *Target) LoadText() string {
	switch {
	case !t.HasOwnLoad():
		return units.Percent(t.Class.Share)
	case len(t.Rates) > 0:
		return "rate " + strconv.FormatFloat(t.Rates[0], 'f', -1, 64) + "/s"
	case len(t.Concurrency) > 0:
		return fmt.Sprint("concurrency ", t.Concurrency[0])
	}
	return ""
}

// MixText names the target's classes with their loads: "chat 75%, batch 25%". It is "" if it has none.
func (t *Target) MixText() string {
	var parts []string
	for _, class := range t.Classes {
		parts = append(parts, class.Class.Name+" "+class.LoadText())
	}
	return strings.Join(parts, ", ")
}
