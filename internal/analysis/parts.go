package analysis

import (
	"fmt"
	"slices"
	"strconv"

	"loadgen/internal/plan/point"
)

// A part of a level is a Level too, pooled from a part of each cell. So it has figures, notes and
// doubts, and is gated, compared, exported and trended by the code that does so for whole levels.

// A Part says which of a level's requests are meant. The zero Part is all of them.
type Part struct {
	// Class is "" for every class.
	Class string `json:"class,omitempty"`
	// Stage counts from 1, and is 0 for every stage.
	Stage int `json:"stage,omitempty"`
}

// IsWhole reports whether it is the zero Part.
func (p Part) IsWhole() bool { return p == Part{} }

// Suffix returns what follows a level's name to name the part: ", class chat, stage 2", or "".
func (p Part) Suffix() (suffix string) {
	if p.Class != "" {
		suffix += ", class " + p.Class
	}
	if p.Stage > 0 {
		suffix += fmt.Sprint(", stage ", p.Stage)
	}
	return suffix
}

// StageText returns the stage's number, or "" for every stage.
func (p Part) StageText() string {
	if p.Stage == 0 {
		return ""
	}
	return strconv.Itoa(p.Stage)
}

// within returns the key of this part of the level that has the given key.
func (p Part) within(level point.Key) point.Key {
	return level.With("class", p.Class).With("stage", p.StageText())
}

// WithParts returns the level, and then each of its parts with their own parts.
func (l *Level) WithParts() []*Level {
	all := []*Level{l}
	for _, part := range l.parts {
		all = append(all, part.WithParts()...)
	}
	return all
}

// Find returns one part of the level, the level itself for its own Part, or nil if it has none such.
func (l *Level) Find(p Part) *Level {
	if l.Part == p {
		return l
	}
	for _, part := range l.parts {
		if found := part.Find(p); found != nil {
			return found
		}
	}
	return nil
}

// placeParts gives the level its own copies of its parts, which then share its place in its target.
func (l *Level) placeParts() {
	l.parts = slices.Clone(l.parts)
	for i, built := range l.parts {
		part := *built
		part.Of = l.Of.Class(part.Part.Class)
		part.occurrence = l.occurrence
		part.Point = part.Part.within(KeyOf(l.Load, l.Of.Settings.Point))
		part.placeParts()
		l.parts[i] = &part
	}
}
