package scenario

import (
	"slices"
	"strings"

	"loadgen/internal/support/safe"
)

// saveClasses keeps only what each class gives itself, so that it inherits the same when it is read.
func saveClasses(entries []classEntry, secrets *safe.Secrets) (all []Saved) {
	for _, entry := range entries {
		saved := Saved{Keys: savedKeys{"name": {entry.name}}}
		if entry.share != "" {
			saved.Keys[shareKey] = savedValue{entry.share}
		}
		for name := range entry.own {
			saved.Keys[name] = entry.own.save(mustLookUp(name), secrets)
		}
		all = append(all, saved)
	}
	return all
}

func classEntries(all []Saved) (entries []classEntry) {
	for _, saved := range all {
		own := saved.Keys.layer()
		delete(own, "name")
		entries = append(entries, classEntry{
			name: saved.Keys["name"].text(), share: saved.Keys[shareKey].text(), own: own, origin: "run.json",
		})
	}
	return entries
}

// checkResumedClasses holds the classes of a resumed target to those that it began with.
func (in *Input) checkResumedClasses(old, now *Target, secrets *safe.Secrets) {
	isSame := slices.EqualFunc(old.Classes, now.Classes, func(a, b *Target) bool {
		return a.Class.Name == b.Class.Name && a.Class.Share == b.Class.Share
	})
	if !isSame {
		in.found.AddUnparsed("classes cannot change on resuming (the run has %q); put them back, or start a new run",
			old.MixText())
		return
	}
	for i, class := range now.Classes {
		for _, k := range allKeys {
			if !class.Inherits(k.name) || !old.Classes[i].Inherits(k.name) {
				in.checkResumed(k, old.Classes[i], class, secrets)
			}
		}
	}
}

// Within returns the name of one class's setting, such as "chat.input_tokens".
func (k Key) Within(class string) Key { return Key(class) + "." + k }

// Plain returns the key without the class that Within has put before it.
func (k Key) Plain() Key { return k[strings.LastIndexByte(string(k), '.')+1:] }

// classDifferences lists how the classes of two targets differ, beyond what they inherit.
func classDifferences(base, candidate *Target, inherited []Difference) (all []Difference) {
	if a, b := base.mixIdentity(), candidate.mixIdentity(); a != b {
		all = append(all, Difference{Key: classesKey, Base: a, Candidate: b, Workload: true})
	}
	for _, class := range candidate.Classes {
		other := base.ClassNamed(class.Class.Name)
		if other == nil {
			continue
		}
		for _, d := range Differences(other, class) {
			if !slices.Contains(inherited, d) && !slices.Contains(ownLoadKeys, d.Key) {
				d.Key = d.Key.Within(class.Class.Name)
				all = append(all, d)
			}
		}
	}
	return all
}

// mixIdentity is MixText whatever the order of the classes.
func (t *Target) mixIdentity() string {
	return strings.Join(slices.Sorted(strings.SplitSeq(t.MixText(), ", ")), ", ")
}
