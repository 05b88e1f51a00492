package agents

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/source/traffic"
)

// These are the normalized names of the fields that link rows.
const (
	sessionField = "sessionid"
	chatField    = "chatid"
	parentField  = "parentchatid"
	delayField   = "delay"
)

// noParent is the parent_chat_id of a chat's first turn.
const noParent = "-1"

// A linkFinder looks at one row after another until it can tell that they are linked.
type linkFinder struct {
	// These hold hashes, since a flat trace may have a new id on each of millions of rows.
	sessions, chats, parents map[uint64]bool
	rows                     int
}

func newLinkFinder() *linkFinder {
	return &linkFinder{sessions: map[uint64]bool{}, chats: map[uint64]bool{}, parents: map[uint64]bool{}}
}

// add returns the format that the rows so far show, or "" if they could be a flat trace's.
func (f *linkFinder) add(row traffic.LinkedRow) Format {
	f.rows++
	if f.rows == 1 && !row.HasInput && isConversation(slices.Values(row.Others)) {
		return WEKA
	}
	var hasSession, hasPrompt bool
	for _, m := range row.Others {
		if isEmpty(m.Value) {
			continue
		}
		switch m.Name {
		case sessionField:
			hasSession = true
			if isLinked(m.Value, f.sessions, f.sessions) && (row.HasInput || hasLiteral(row)) {
				return Mooncake
			}
		case chatField:
			if isLinked(m.Value, f.chats, f.parents) {
				return Bailian
			}
		case parentField:
			if nameIn(m.Value) != noParent && isLinked(m.Value, f.parents, f.chats) {
				return Bailian
			}
		case textField, messagesField, payloadField:
			hasPrompt = true
		}
	}
	// These rows need no link, since a flat trace cannot have them.
	lacksColumn := !row.HasTime || !row.HasOutput
	if hasSession && row.HasInput && lacksColumn || hasPrompt && !row.HasInput && (hasSession || row.HasTime) {
		return Mooncake
	}
	return ""
}

// isLinked adds an id to its own set, and reports whether the other set had it.
func isLinked(id gjson.Result, own, other map[uint64]bool) bool {
	hash := maphash.String(prefixSeed, nameIn(id))
	found := other[hash]
	own[hash] = true
	return found
}

// A row is one request of a file of Mooncake's sessions or Bailian's chats.
type row struct {
	Request
	// ticks is the row's time, if it IsScheduled.
	ticks float64
	// hasDelay is set if the row gave its Pause.
	hasDelay              bool
	session, chat, parent string
}

// A rowReader reads such a file.
type rowReader struct {
	trace  *Trace
	unit   time.Duration
	memory *budget
	parser *traffic.LinkedParser
	ids    idTable
	models nameTable
	rows   []row

	unused   unusedFields
	noOutput finding
	delays   delaySurvey
}

// A delaySurvey gathers the delays that have no unit in their name.
type delaySurvey struct {
	longest     time.Duration
	hasFraction bool
}

func (t *Trace) readRows(unit time.Duration, memory *budget) error {
	if err := reserveRows(t.Path, memory); err != nil {
		return err
	}
	file, err := traffic.OpenObjects(t.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	r := &rowReader{
		trace:  t,
		unit:   unit,
		memory: memory,
		parser: traffic.NewLinkedParser(unit),
		models: nameTable{},
		unused: newUnusedFields(),
	}
	if err := file.Each(r.add); err != nil {
		return err
	}
	t.Files = []string{t.Path}
	t.Digest = file.Digest()
	if err := r.settleTimes(); err != nil {
		return err
	}
	t.noteUnused(r.unused)
	t.noteFinding(Information, r.noOutput, "row", "had no output, and will ask for 1 token")
	if t.Format == Bailian {
		return r.linkChats()
	}
	return r.linkSessions()
}

// reserveRows only counts, so a file of too many rows is turned away before it has taken the memory.
func reserveRows(path string, memory *budget) error {
	file, err := traffic.OpenObjects(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Each(func(gjson.Result, int) error { return memory.spend(bytesPerRequest) })
}

func (r *rowReader) add(object gjson.Result, line int) error {
	parsed, err := r.parser.Parse(object, line)
	if err != nil {
		return err
	}
	next := row{ticks: parsed.Ticks}
	next.Request = Request{Input: parsed.Input, Output: parsed.Output, IsScheduled: parsed.HasTime, Entry: line}
	if parsed.HasOutput && parsed.Output == 0 {
		next.Output = 1
		r.noOutput.add(r.trace.Path, line)
	}
	rest := members{}
	for _, m := range parsed.Others {
		rest[m.Name] = m
	}
	if r.trace.Format == Bailian {
		err = readChatRow(&next, parsed, rest)
	} else {
		err = r.readSessionRow(&next, parsed, rest)
	}
	if err != nil {
		return err
	}
	if next.Blocks, err = r.ids.parse(parsed.HashIDs, r.memory); err != nil {
		return err
	}
	if next.Input > 0 {
		if err := r.parser.FitBlocks(next.Input, next.Blocks.Len(), line); err != nil {
			return fmt.Errorf("%w; the ids must cover the row's own input_length", err)
		}
	}
	for name, m := range rest {
		r.unused.add(m.Key, m.Value, traffic.IsLabel(name) || name == "type" || name == "turn")
	}
	r.rows = append(r.rows, next)
	return r.memory.spend(next.Literal.bytes())
}

// readDelay reads the pause before a row, under a name that may end in a unit.
func (r *rowReader) readDelay(next *row, rest members) (err error) {
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		suffix, isDelay := strings.CutPrefix(name, delayField)
		named := traffic.UnitNamed(suffix)
		if !isDelay || suffix != "" && named == 0 {
			continue
		}
		key := rest[name].Key
		value := rest.take(name)
		next.hasDelay = true
		if next.Pause, err = timeIn(key, value, cmp.Or(named, r.unit, time.Millisecond)); err != nil {
			return err
		}
		if next.Pause < 0 {
			return errors.New("the delay is negative; it counts from the reply before, so give 0 or more")
		}
		if named == 0 {
			r.delays.longest = max(r.delays.longest, next.Pause)
			r.delays.hasFraction = r.delays.hasFraction || next.Pause%time.Millisecond != 0
		}
		return nil
	}
	return nil
}

// settleTimes decides the unit of the timestamps, and gives each row that has one its time.
func (r *rowReader) settleTimes() error {
	t := r.trace
	t.IsScheduled = slices.ContainsFunc(r.rows, func(each row) bool { return each.IsScheduled })
	r.noteDelayUnit()
	if !t.IsScheduled {
		return nil
	}
	timing, earliest, err := r.parser.Timing(t.Path, t.Format == Bailian, r.delays.longest > 0)
	if err != nil {
		return err
	}
	for i := range r.rows {
		if each := &r.rows[i]; each.IsScheduled {
			each.At = time.Duration(math.Round((each.ticks - earliest) * float64(timing.Unit)))
		}
	}
	r.noteTiming(timing)
	return nil
}

func (r *rowReader) noteTiming(timing traffic.Timing) {
	t := r.trace
	column := quote(timing.Column)
	switch {
	case timing.Basis != traffic.FromDates:
		t.notef(Information, "the times in %s are read as %s, %s", column, timing.Unit.Name(), timing.Basis)
	case r.unit != 0 && r.delays.longest == 0:
		t.notef(IgnoredSetting, "--trace-unit has no effect, since the times are dates")
	}
	if timing.Rival != 0 {
		t.notef(AmbiguousInput, "the times were read as %s, but could be %s; say which with --trace-unit %s or %s",
			timing.Unit.Name(), timing.Rival.Name(), timing.Unit, timing.Rival)
	}
	for _, doubt := range timing.Doubts() {
		t.notef(AmbiguousInput, "%s", doubt)
	}
}

// noteDelayUnit warns of delays such as 0.5 and 2.5, which few would write in milliseconds.
func (r *rowReader) noteDelayUnit() {
	const shortestBelievable = 100 * time.Millisecond
	if r.unit == 0 && r.delays.hasFraction && r.delays.longest < shortestBelievable {
		r.trace.notef(AmbiguousInput, "the delays were read as milliseconds, but are so short that they could be "+
			"seconds; say which with --trace-unit ms or s")
	}
}

// addTask adds the task whose first row is at the given line.
func (r *rowReader) addTask(id string, line int, drafts []draft) {
	task := Task{ID: id, File: r.trace.Path, Line: line, BlockSize: r.parser.BlockSize(), SharesBlocks: true}
	r.trace.Tasks = append(r.trace.Tasks, newTask(task, drafts))
}
