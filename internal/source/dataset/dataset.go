// Package dataset turns the files that people bring into requests. Every format is read
// into one form, a recording of messages and request fields, which is then cut into turns.
// Each field of an entry is sent, or is listed as a label or as left out.
package dataset

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"loadgen/internal/route"
	"loadgen/internal/source/traffic"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/textfile"
)

// MaxBytes bounds the prompts held in memory. The rest of a larger file is not read.
const MaxBytes = 128 << 20

// Options are all that reading a dataset depends on.
type Options struct {
	Path string
	// Turns is the most requests to make of one conversation.
	Turns int
	// Flat is set if the route takes one text, and so no roles, tools or images.
	Flat bool
	// Route is the one that entries are sent to. Nil stands for chat, or for completions if Flat is set.
	Route *route.Route
}

// A Dataset is the entries of a file, and an account of what in the file they do not hold.
type Dataset struct {
	Options
	// Format names the layout of the file and the kind of its first entry.
	Format string
	Digest textfile.Digest
	// Sent are the fields that act. Labels cannot shape a request, and LeftOut might have.
	Sent, Labels, LeftOut Names
	// Models are those that entries name.
	Models Names
	// Skipped counts the entries that give no request. Passed counts the lines that are no entry.
	Skipped, Passed traffic.Skips
	// Doubts say in which ways the file may have been misread, and what to do about each.
	Doubts []string
	// Cut is set if the file goes on past MaxBytes.
	Cut bool

	entries []entry
}

// An entry is one prompt or conversation, ready to be sent.
type entry struct {
	// position orders entries as the file does. The line cannot, since one line may hold many.
	position, line int
	turns          []turn
	// unsent counts the recorded turns after those.
	unsent int
	model  string
	// body holds the request's other fields, such as tools.
	body map[string]json.RawMessage
}

// Names is a set of names from a file.
type Names map[string]bool

// These bound a set of names, whatever the file holds.
const (
	maxNames      = 1000
	maxNameBytes  = 100
	maxNamesShown = 20
)

func (n Names) add(name string) {
	name = safe.Clip(name, maxNameBytes)
	if !n[name] && len(n) < maxNames {
		n[strings.Clone(name)] = true
	}
}

// String lists the first names in order.
func (n Names) String() string {
	names := slices.Sorted(maps.Keys(n))
	if len(names) > maxNamesShown {
		names = append(names[:maxNamesShown], "and more")
	}
	return safe.Line(strings.Join(names, ", "))
}

// A skipError is returned for an entry that gives no request. Its text is the reason.
type skipError string

func (e skipError) Error() string { return string(e) }

const (
	skipEmpty    skipError = "an empty prompt"
	skipNoHuman  skipError = "no message from a human"
	skipNoTokens skipError = "a length of 0"
)

// A reader fills a Dataset.
type reader struct {
	*Dataset
	layout traffic.Layout
	// bytes estimates the memory that the entries take.
	bytes int
	// records counts those that have been read, and numbers those whose prompt is only a number.
	records, numbers int
	// questionBytes and answerBytes measure the texts that were taken to alternate.
	questionBytes, answerBytes int
	// listsLedByID counts the entries that are a bare list whose first item looks like an id.
	listsLedByID int
	// wordless names the fields beside messages that have no content.
	wordless Names
	// open holds the conversations that later rows may add to.
	open map[conversationID]*recording
}

// Open reads a dataset.
func Open(o Options) (*Dataset, error) {
	file, err := traffic.OpenRecords(o.Path, isPromptKey)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	o.Turns = max(o.Turns, 1)
	d := &Dataset{
		Options: o,
		Sent:    Names{},
		Labels:  Names{},
		LeftOut: Names{},
		Models:  Names{},
		Skipped: traffic.Skips{},
	}
	r := &reader{Dataset: d, layout: file.Layout, wordless: Names{}, open: map[conversationID]*recording{}}
	if err := r.readAll(file); err != nil {
		return nil, err
	}
	d.Digest = file.Digest()
	d.Passed = file.Skipped
	d.Doubts = slices.Concat(file.Doubts(), r.doubts())
	if d.Len() == 0 && len(d.Skipped) > 0 {
		reasons := strings.Join(slices.Sorted(maps.Keys(d.Skipped)), " or ")
		return nil, exit.Errorf(exit.BadInput, "%s: the file holds no prompt; every entry has %s", o.Path, reasons)
	}
	if d.Len() == 0 {
		return nil, exit.Errorf(exit.BadInput, "%s: the file holds no prompt", o.Path)
	}
	if r.layout == traffic.Table && r.numbers == r.records {
		return nil, exit.Errorf(exit.BadInput, "%s: every prompt in the column %s is a number; if those are lengths, "+
			"name the columns input_tokens and output_tokens", o.Path, d.Sent)
	}
	return d, nil
}

func (r *reader) readAll(file *traffic.RecordFile) error {
	for {
		record, found, err := file.Next()
		if err != nil {
			return err
		}
		r.Cut = r.Cut || found && r.bytes > MaxBytes
		if !found || r.Cut {
			break
		}
		if err := r.add(entryFields(record.Value), record); err != nil {
			return exit.Errorf(exit.BadInput, "%s:%d: %w", r.Path, record.Line, err)
		}
	}
	for _, whole := range r.open {
		r.finish(whole)
	}
	slices.SortFunc(r.entries, func(a, b entry) int { return cmp.Compare(a.position, b.position) })
	return nil
}

// add reads a record with the given fields, which is an entry, a part of one, or a bundle of many.
func (r *reader) add(f fields, record traffic.Record) error {
	if b := r.bundleOf(f); b != nil {
		for i, item := range b.items {
			r.Cut = r.bytes > MaxBytes
			if r.Cut {
				break
			}
			if err := r.add(b.entry(i), traffic.Record{Value: item, Line: record.Line}); err != nil {
				return err
			}
		}
		return nil
	}
	r.countBareList(record.Value, f)
	rec, err := r.read(f, record.List)
	if reason, skip := errors.AsType[skipError](err); skip {
		r.Skipped[string(reason)]++
		return nil
	}
	if err != nil {
		return err
	}
	r.records++
	rec.position = r.records
	rec.line = record.Line
	r.Format = cmp.Or(r.Format, r.formatName(rec.format))
	if rec.partOf == (conversationID{}) {
		r.bytes += r.finish(rec)
		return nil
	}
	r.bytes += bytesPerMessage + len(record.Value.Raw)
	if whole := r.open[rec.partOf]; whole != nil {
		r.extend(whole, rec)
	} else {
		rec.keepOutputToItself()
		r.open[rec.partOf] = rec
	}
	return nil
}

func (r *reader) formatName(f format) string {
	if r.layout == traffic.PlainText {
		return string(r.layout)
	}
	return string(f) + " (" + string(r.layout) + ")"
}

// finish makes an entry of a whole recording, and returns about how many bytes it takes.
func (r *reader) finish(rec *recording) (bytes int) {
	turns, unsent := r.cut(rec)
	if len(turns) == 0 {
		r.Skipped[string(skipNoHuman)]++
		return 0
	}
	e := entry{position: rec.position, line: rec.line, turns: turns, unsent: unsent, model: rec.model, body: rec.body}
	r.entries = append(r.entries, e)
	for _, t := range turns {
		bytes += t.bytes
	}
	for _, value := range e.body {
		bytes += len(value)
	}
	return bytes
}

// Len returns the number of prompts or conversations.
func (d *Dataset) Len() int { return len(d.entries) }
