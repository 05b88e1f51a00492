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

	// Topic is the same for notes that differ only in their numbers.
	Topic Topic `json:"-"`
	// touches says which figures nothing may be decided on, and brief says why in a few words.
	touches basis
	brief   string
}

// A Topic tells apart the things that notes can say. It is only ever compared.
type Topic struct {
	// format is the one that the message was made from.
	format string
	// subject is what else sets the note apart, such as a server's own words.
	subject string
}

// notes collects what is doubtful about a group, a level or a run.
type notes struct{ invalid, warnings []Note }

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

func newNote(code Code, format string, args []any) Note {
	return Note{Code: code, Message: fmt.Sprintf(format, args...), Topic: Topic{format: format}}
}

// about keeps the note apart from those with another subject.
func (n *Note) about(subject string) { n.Topic.subject = subject }

// touching keeps gates, verdicts and trends from deciding on the figures with the given basis.
func (n *Note) touching(b basis, brief string) {
	n.touches = b
	n.brief = brief
}

func hasCode(all []Note, code Code) bool {
	return slices.ContainsFunc(all, func(n Note) bool { return n.Code == code })
}

// poolNotes keeps the first note of each code, and says how many repeats had one.
func poolNotes(byRepeat [][]Note) (pooled []Note) {
	repeatsWith := map[Code]int{}
	for _, own := range byRepeat {
		counted := map[Code]bool{}
		for _, note := range own {
			if repeatsWith[note.Code] == 0 {
				pooled = append(pooled, note)
			}
			if !counted[note.Code] {
				counted[note.Code] = true
				repeatsWith[note.Code]++
			}
		}
	}
	if len(byRepeat) > 1 {
		for i, note := range pooled {
			pooled[i].Message += fmt.Sprintf(" (in %d of %d repeats)", repeatsWith[note.Code], len(byRepeat))
		}
	}
	return pooled
}
