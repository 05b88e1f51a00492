package source

import (
	"strconv"
	"strings"

	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/textfile"
)

// A pinnedFile is one that a source reads again for every level.
type pinnedFile struct {
	key scenario.Key
	*textfile.Pin
}

// pin holds the source to the present content of the file that a key names.
func (b *base) pin(key scenario.Key, path string) error {
	pin, err := b.opener.pins.get(path, func() (*textfile.Pin, error) { return textfile.NewPin(path) })
	b.pinned = append(b.pinned, pinnedFile{key, pin})
	return exit.With(exit.BadInput, err)
}

func (b *base) CheckFiles() error {
	for _, file := range b.pinned {
		if err := file.Check(); err != nil {
			return exit.Errorf(exit.BadInput, "%s: %w during the run, which reads it for every level; "+
				"put its content back, then continue with --resume", file.key.Flag(), err)
		}
	}
	return nil
}

func (b *base) Resolved() (r scenario.Resolved) {
	for _, file := range b.pinned {
		r.SetDigest(file.key, file.Digest)
	}
	b.resolveText(&r)
	return r
}

func (d *filePrompts) Resolved() (r scenario.Resolved) {
	d.resolveText(&r)
	r.SetDigest("dataset", d.file.Digest)
	if !d.settings.TurnCounts.Varies() {
		r.SetValue("turns", strconv.Itoa(d.summary.MostTurns))
	}
	return r
}

func (t *trace) Resolved() scenario.Resolved {
	r := t.base.Resolved()
	r.SetValue("trace_unit", t.file.Timing.Unit.String())
	return r
}

// Resolved gives the count and the lengths, whether they were typed or came from a size or a named set.
func (s *sessions) Resolved() (r scenario.Resolved) {
	s.resolveText(&r)
	r.SetValue("sessions", s.describeCount())
	r.SetValue("session_bytes", "")
	r.SetValue("input_tokens", strings.Join(s.Inputs(), ","))
	if s.named != nil {
		r.SetDigest("session_set", s.named.Digest())
	}
	return r
}
