package stream

import (
	"bytes"

	"github.com/tidwall/gjson"
)

// A looseShape is a [shape] for events that also differ in a sequence number, and in random padding.
type looseShape struct {
	bytes []byte // the event without its holes; empty if none has been learned
	holes []hole
}

// A hole is where in a looseShape's bytes a value belongs.
type hole struct {
	cut  int
	kind holeKind
}

type holeKind int

const (
	tokenHole holeKind = iota
	paddingHole
	numberHole
)

// learn remembers an event's shape. The event must say nothing but its token.
func (s *looseShape) learn(event, token gjson.Result) {
	s.bytes = s.bytes[:0]
	s.holes = s.holes[:0]
	data := event.Raw
	end := token.Index + len(token.Raw)
	located := token.Type == gjson.String && token.Index > 0 && end < len(data) && data[token.Index:end] == token.Raw
	if !located || len(data) > maxShapeBytes {
		return
	}
	copied := 0
	cutOut := func(value gjson.Result, kind holeKind) {
		s.bytes = append(s.bytes, data[copied:value.Index]...)
		s.holes = append(s.holes, hole{len(s.bytes), kind})
		copied = value.Index + len(value.Raw)
	}
	event.ForEach(func(key, value gjson.Result) bool {
		switch {
		case value.Index <= token.Index && end <= value.Index+len(value.Raw):
			cutOut(token, tokenHole)
		case key.Str == "sequence_number" && value.Type == gjson.Number:
			cutOut(value, numberHole)
		case key.Str == "obfuscation" && value.Type == gjson.String:
			cutOut(value, paddingHole)
		}
		return true
	})
	s.bytes = append(s.bytes, data[copied:]...)
}

// match returns the text, still escaped, if data is the shape around a non-empty string.
func (s *looseShape) match(data []byte) (text []byte, matches bool) {
	matched := 0
	for _, h := range s.holes {
		rest, found := bytes.CutPrefix(data, s.bytes[matched:h.cut])
		if !found {
			return nil, false
		}
		length := h.kind.lengthIn(rest)
		if length == 0 {
			return nil, false
		}
		if h.kind == tokenHole {
			text = rest[1 : length-1]
		}
		data = rest[length:]
		matched = h.cut
	}
	return text, len(text) > 0 && bytes.Equal(data, s.bytes[matched:])
}

// lengthIn returns the length of the value that data starts with, or 0 if that does not fit the hole.
func (k holeKind) lengthIn(data []byte) int {
	if k == numberHole {
		return countLength(data)
	}
	return stringLength(data)
}

func countLength(data []byte) (digits int) {
	for digits < len(data) && '0' <= data[digits] && data[digits] <= '9' {
		digits++
	}
	if digits > 1 && data[0] == '0' {
		return 0
	}
	return digits
}

func stringLength(data []byte) int {
	if len(data) == 0 || data[0] != '"' {
		return 0
	}
	hasEscapes := false
	for i := 1; i < len(data) && data[i] >= ' '; i++ {
		switch data[i] {
		case '\\':
			hasEscapes = true
			i++
		case '"':
			if hasEscapes && !gjson.ValidBytes(data[:i+1]) {
				return 0
			}
			return i + 1
		}
	}
	return 0
}
