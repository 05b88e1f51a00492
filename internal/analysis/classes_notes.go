package analysis

import (
	"slices"

	"loadgen/internal/support/units"
)

// A level's figures rest on all of its classes, and a class's on the load that the others made.
// So a level has every note of its classes, and a class has those of the rest that bear on it.

// exchangeNotes is given classes that have only their own notes, as the level has.
func (l *Level) exchangeNotes(classes []*Level) {
	common := notes{invalid: slices.Clone(l.Invalid), warnings: slices.Clone(l.Warnings)}
	var raised notes
	ofModels := map[[2]string][]Note{}
	attemptsByModel := map[[2]string]int{}
	for _, class := range classes {
		attemptsByModel[class.modelAndRoute()] += attempts(class)
	}
	for _, class := range classes {
		weight := shareOf(attempts(class), attempts(l))
		for _, note := range class.Invalid {
			raised.invalid = append(raised.invalid, note.ofClass(class.Part.Class, weight))
		}
		for _, note := range class.Warnings {
			reach := weight
			if key := class.modelAndRoute(); note.isOfModel {
				reach = shareOf(attemptsByModel[key], attempts(l))
				ofModels[key] = append(ofModels[key], note.ofClass(class.Part.Class, 1))
			}
			raised.warnings = append(raised.warnings, note.ofClass(class.Part.Class, reach))
		}
	}
	for _, class := range classes {
		class.takeNotes(common.within(shareOf(attempts(class), attempts(l))), raised)
		class.takeNotesOfModel(ofModels)
	}
	l.Invalid = mergeByCode(l.Invalid, raised.invalid)
	l.Warnings = mergeByCode(l.Warnings, raised.warnings)
}

// ofClass returns a class's note as one of its level, of whose requests the class has a share.
func (n Note) ofClass(name string, share float64) Note {
	n.class = name
	n.Message = "class " + name + ": " + n.Message
	n.Topic.subject = name + "\n" + n.Topic.subject
	n.flaws = slices.Clone(n.flaws)
	for i, f := range n.flaws {
		// A few heavy requests can be most of a level's load, so their number does not bound a flaw in it.
		if f.basis&onLoad == 0 {
			n.flaws[i].share *= share
		}
		n.flaws[i].brief = "in class " + name + ", " + f.brief
	}
	return n
}

// within returns a level's notes for a class that has a share of its requests. All the requests
// that a flaw reached may be that class's.
func (n notes) within(share float64) notes {
	if share == 0 {
		return n
	}
	n.warnings = slices.Clone(n.warnings)
	for i, note := range n.warnings {
		n.warnings[i].flaws = slices.Clone(note.flaws)
		for j, f := range note.flaws {
			if f.basis&onWindow == 0 {
				n.warnings[i].flaws[j].share = min(f.share/share, 1)
			}
		}
	}
	return n
}

// takeNotes gives a class the notes of its level, and those that the other classes have raised.
func (l *Level) takeNotes(common, raised notes) {
	l.Invalid = mergeByCode(l.Invalid, common.invalid)
	for _, note := range raised.invalid {
		switch {
		case note.class == l.Part.Class:
		case note.Code == TooManyFailures || note.Code == NoRequests:
			// The failures of one class void no other, though they did lighten its load.
			brief := "class " + note.class + " failed, so the load was lighter"
			note.flaws = []flaw{{basis: onLoad, bias: flatters, brief: brief}}
			l.Warnings = mergeByCode(l.Warnings, []Note{note})
		default:
			l.Invalid = mergeByCode(l.Invalid, []Note{note})
		}
	}
	for _, note := range slices.Concat(common.warnings, raised.warnings) {
		if taken, bears := l.bearingOf(note); bears {
			l.Warnings = mergeByCode(l.Warnings, []Note{taken})
		}
	}
}

func (l *Level) modelAndRoute() [2]string {
	return [2]string{l.Of.Model(), l.Of.Settings.Route.Name}
}

// takeNotesOfModel gives a class what others found out about its model and route. Its own replies may be
// too short to show it.
func (l *Level) takeNotesOfModel(ofModels map[[2]string][]Note) {
	for _, note := range ofModels[l.modelAndRoute()] {
		if note.class != l.Part.Class {
			l.Warnings = mergeByCode(l.Warnings, []Note{note})
		}
	}
}

// bearingOf returns as much of another's warning as bears on a class.
func (l *Level) bearingOf(note Note) (taken Note, bears bool) {
	// A class has its own time to recover, and its own warning if that is a lower bound.
	if note.class == l.Part.Class || note.Code == NotRecovered {
		return note, false
	}
	isOfOthers := note.class != "" || note.isOfShares && l.Of.Settings.HasOwnLoad()
	note.flaws = slices.DeleteFunc(slices.Clone(note.flaws), func(f flaw) bool {
		if note.Code == GrowingBacklog && f.basis&onWindow == 0 {
			// A class that goes first need not feel the backlog of another.
			return !l.waitsMayRise
		}
		return isOfOthers && f.basis&onLoad == 0
	})
	return note, len(note.flaws) > 0 || !isOfOthers && note.Code != GrowingBacklog
}

// mergeByCode adds notes to a list. One whose code is there already gives only its flaws and its class's name.
func mergeByCode(all, more []Note) []Note {
	all = slices.Clone(all)
	others := map[int][]string{}
	for _, note := range more {
		i := slices.IndexFunc(all, func(known Note) bool { return known.Code == note.Code })
		if i < 0 {
			all = append(all, note)
			continue
		}
		all[i].flaws = slices.Concat(all[i].flaws, note.flaws)
		if note.class != "" && all[i].class != "" && note.class != all[i].class {
			others[i] = append(others[i], note.class)
		}
	}
	for i, names := range others {
		all[i].Message += " (also in class " + units.FirstFew(names) + ")"
	}
	return all
}
