package load

import (
	"cmp"
	"fmt"
	"strconv"

	"loadgen/internal/plan/point"
	"loadgen/internal/rundir"
)

// A Level is a shape at one value of its dial, with the lengths of its prompts and replies.
type Level rundir.Load

// At returns the shape's level at a value of its dial.
func (s *Shape) At(value float64, input, output string) Level {
	level := Level{Mode: s.Mode, Input: input, Output: output}
	s.Dial.set(&level, value)
	return level
}

// Shape returns the level's shape. One that only a later version knows has its mode for a name.
// A step in a search of the working set has the sessions for its dial, and is named by them.
func (l Level) Shape() *Shape {
	if l.Sessions > 0 {
		shape := *l.Pacing().Shape()
		shape.Dial = sessionsDial
		shape.Words = sessionsWords
		return &shape
	}
	if l.Together > 0 {
		return together()
	}
	if l.Mode == ownLoads.Mode {
		return ownLoads
	}
	for _, s := range shapes {
		if s.Mode == l.Mode {
			return s
		}
	}
	name := string(l.Mode)
	return &Shape{Mode: l.Mode, Dial: concurrencyDial, Words: Words{Name: name, Short: name, Axis: name}}
}

// Key returns what the level is paired by.
func (l Level) Key() point.Key {
	if l.Sessions > 0 {
		return l.Pacing().Key().With(string(sessionsDial.Key), FormatValue(l.Value()))
	}
	return point.Key{}.
		With("mode", string(l.Mode)).
		With(string(l.Shape().Dial.Key), cmp.Or(l.Stages, FormatValue(l.Value()))).
		With("input_tokens", l.Input).
		With("output_tokens", l.Output)
}

// FormatValue writes a dial's value as a Key holds it.
func FormatValue(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// Value returns where the level's dial stands.
func (l Level) Value() float64 { return l.Shape().Dial.get(l) }

// ValueText returns the value with its unit: "8", "2.5/s" or "2x". Stages stand for themselves.
func (l Level) ValueText() string {
	return cmp.Or(l.stagesLabel(), FormatValue(l.Value())+l.Shape().Dial.Unit)
}

// String names the level by its load: "concurrency 8".
func (l Level) String() string { return l.Shape().Words.Name + " " + l.ValueText() }

// Lengths describes the level's lengths, or returns "" if a file decides them.
func (l Level) Lengths() string {
	switch {
	case l.Input != "":
		return fmt.Sprintf("%s in, %s out", l.Input, l.Output)
	case l.Output != "":
		return l.Output + " out"
	}
	return ""
}
