package analysis

import (
	"fmt"
	"slices"
)

// A Code is the kind of a Note. Programs may depend on it, while messages may
// change. Each is defined beside the check that gives it, and docs/metrics.md lists them.
type Code string

// A Note is a reason for doubt: what was seen, its likely cause, and what to try.
type Note struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Law is the one that was broken, if any.
	Law Law `json:"law,omitempty"`
	// Touches names the figures that nothing is decided on. A latency's name alone stands for all of its statistics.
	Touches []string `json:"touches,omitempty"`

	// Topic is the same for notes that differ only in their numbers.
	Topic Topic `json:"-"`
	// Touched lists the same figures for people.
	Touched []string `json:"-"`
	flaws   []flaw
	// class is set for a level's note that one class has raised. isOfShares is set for one about
	// the classes with a share, if there are others.
	class      string
	isOfShares bool
	// isOfModel is set if it holds for every class with the same model and route.
	isOfModel bool
	// showsAsNoise is set if it is about what the seed happened to draw, or how far the repeats are apart.
	showsAsNoise bool
}

// A Topic tells apart the things that notes can say. It is only ever compared.
type Topic struct {
	// format is the one that the message was made from.
	format string
	// subject is what else sets the note apart, such as a server's own words.
	subject string
}

// notes collects what is doubtful about a group, a level or a run.
type notes struct {
	invalid, warnings []Note
	// isPastTheCliff is set for a miss under --expect-cache that a search was looking for.
	isPastTheCliff bool
}

// warn adds a warning. The pointer is good until the next one is added.
func (n *notes) warn(code Code, format string, args ...any) *Note {
	n.warnings = append(n.warnings, newNote(code, format, args))
	return &n.warnings[len(n.warnings)-1]
}

// invalidate adds a reason for which the level is invalid.
func (n *notes) invalidate(code Code, format string, args ...any) *Note {
	n.invalid = append(n.invalid, newNote(code, format, args))
	return &n.invalid[len(n.invalid)-1]
}

// first returns the first warning with one of the codes, or nil. The pointer is good until the next one is added.
func (n *notes) first(codes ...Code) *Note {
	for i, note := range n.warnings {
		if slices.Contains(codes, note.Code) {
			return &n.warnings[i]
		}
	}
	return nil
}

func newNote(code Code, format string, args []any) Note {
	return Note{Code: code, Message: fmt.Sprintf(format, args...), Law: lawOf(code), Topic: Topic{format: format}}
}

// about keeps the note apart from those with another subject.
func (n *Note) about(subject string) *Note {
	n.Topic.subject = subject
	return n
}

// touching says which figures the note casts doubt on.
func (n *Note) touching(flaws ...flaw) { n.flaws = append(n.flaws, flaws...) }

func hasCode(all []Note, code Code) bool {
	return slices.ContainsFunc(all, func(n Note) bool { return n.Code == code })
}

// poolNotes keeps the first note of each code, with the flaws of all, and says how many repeats had one.
func poolNotes(byRepeat [][]Note) (pooled []Note) {
	repeatsWith := map[Code]int{}
	flaws := map[Code][]flaw{}
	for _, own := range byRepeat {
		counted := map[Code]bool{}
		for _, note := range own {
			if repeatsWith[note.Code] == 0 {
				pooled = append(pooled, note)
			}
			for _, f := range note.flaws {
				f.share /= float64(len(byRepeat))
				flaws[note.Code] = append(flaws[note.Code], f)
			}
			if !counted[note.Code] {
				counted[note.Code] = true
				repeatsWith[note.Code]++
			}
		}
	}
	for i, note := range pooled {
		pooled[i].flaws = flaws[note.Code]
		if len(byRepeat) > 1 {
			pooled[i].Message += fmt.Sprintf(" (in %d of %d repeats)", repeatsWith[note.Code], len(byRepeat))
		}
	}
	return pooled
}
