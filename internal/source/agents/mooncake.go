package agents

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/source/traffic"
)

// These are the normalized names of the fields that give a prompt in place of input_length.
const (
	textField     = "textinput"
	messagesField = "messages"
	payloadField  = "payload"
)

var literalFields = []string{textField, messagesField, payloadField}

func hasLiteral(row traffic.LinkedRow) bool {
	isLiteral := func(m traffic.Member) bool { return slices.Contains(literalFields, m.Name) }
	return slices.ContainsFunc(row.Others, isLiteral)
}

// readSessionRow reads what a row of Mooncake's has beside its time, lengths and ids.
func (r *rowReader) readSessionRow(next *row, parsed traffic.LinkedRow, rest members) error {
	next.session = nameIn(rest.take(sessionField))
	next.Model = r.models.intern(rest.take("model").String())
	if err := r.readDelay(next, rest); err != nil {
		return err
	}
	next.Literal = &Literal{}
	if err := r.readPrompt(next, parsed, rest); err != nil {
		return err
	}
	if tools := decoded(rest.take("tools")); !isEmpty(tools) {
		if !tools.IsArray() {
			return errors.New("tools must be a list of tool definitions")
		}
		next.Literal.set("tools", tools)
	}
	if err := r.readBody(next, "extra", decoded(rest.take("extra"))); err != nil {
		return err
	}
	if !next.hasLiteralPrompt() && next.Literal.Body == nil {
		next.Literal = nil
	}
	return nil
}

func (r *rowReader) readPrompt(next *row, parsed traffic.LinkedRow, rest members) error {
	next.Kind = Appended
	// As in a flat trace, a row with a length is replayed by that, and any text beside it is named as left out.
	if parsed.HasInput {
		return nil
	}
	var given []traffic.Member
	for _, name := range literalFields {
		if m, found := rest[name]; found {
			given = append(given, m)
			delete(rest, name)
		}
	}
	switch {
	case len(given) == 0:
		return errors.New("the row has no prompt; give one of input_length, text_input, messages and payload")
	case len(given) > 1:
		return fmt.Errorf("the row has both %s and %s; keep one", quote(given[0].Key), quote(given[1].Key))
	case !isEmpty(parsed.HashIDs):
		return fmt.Errorf("hash_ids go with input_length, and not with %s; remove them", quote(given[0].Key))
	}
	value := given[0].Value
	if given[0].Name == textField {
		if value.Str == "" {
			return errors.New("text_input must be a string that is not empty")
		}
		next.Literal.Text = strings.Clone(value.Str)
		return nil
	}
	next.Kind = Verbatim
	if given[0].Name == messagesField {
		return next.Literal.setMessages(decoded(value))
	}
	return r.readPayload(next, decoded(value))
}

func (r *rowReader) readPayload(next *row, payload gjson.Result) error {
	messages := payload.Get("messages")
	next.Literal.Prompt = strings.Clone(payload.Get("prompt").Str)
	if isAbsent(messages) == (next.Literal.Prompt == "") {
		return errors.New("the payload must be a chat request with messages, or a completion with one text as its " +
			"prompt; --dataset reads the bodies of other routes")
	}
	if !isAbsent(messages) {
		if err := next.Literal.setMessages(messages); err != nil {
			return err
		}
	}
	return r.readBody(next, payloadField, payload)
}

// readBody takes in an object of members that were meant for the server. They beat the row's own.
func (r *rowReader) readBody(next *row, field string, body gjson.Result) error {
	if isEmpty(body) {
		return nil
	}
	if !body.IsObject() {
		return fmt.Errorf(`%s must be an object, like {"temperature": 0}`, field)
	}
	for key, value := range body.ForEach {
		if isAbsent(value) {
			continue
		}
		place := field + "." + key.Str
		switch key.Str {
		case "model":
			next.Model = r.models.intern(value.String())
		case "max_tokens", "max_completion_tokens", "max_output_tokens":
			tokens, err := traffic.TokensIn(place, value)
			if err != nil {
				return err
			}
			next.Output = max(tokens, 1)
		case "messages", "prompt":
			if field != payloadField {
				r.unused.add(place, value, false)
			}
		case "stream", "stream_options":
			r.unused.add(place, value, true)
		case "n", "best_of":
			// Several replies to one request would be counted as one stream.
			r.unused.add(place, value, value.Int() == 1)
		default:
			next.Literal.set(key.Str, value)
		}
	}
	return nil
}

func (l *Literal) set(key string, value gjson.Result) {
	if l.Body == nil {
		l.Body = map[string]json.RawMessage{}
	}
	l.Body[strings.Clone(key)] = compact(value)
}

func compact(value gjson.Result) json.RawMessage { return json.RawMessage(value.Get("@ugly").Raw) }

func (l *Literal) setMessages(list gjson.Result) error {
	if !list.IsArray() || list.Get("#").Int() == 0 {
		return errors.New(`messages must be a list, like [{"role": "user", "content": "Hello"}]`)
	}
	for _, message := range list.ForEach {
		if message.Get("role").Str == "" {
			return fmt.Errorf("messages[%d] has no role; give one, such as user", len(l.Messages))
		}
		l.Messages = append(l.Messages, compact(message))
	}
	return nil
}

// bytes returns about how much memory a Literal takes, which may be nil.
func (l *Literal) bytes() (n int) {
	if l == nil {
		return 0
	}
	for _, message := range l.Messages {
		n += bytesPerName + len(message)
	}
	for key, value := range l.Body {
		n += bytesPerName + len(key) + len(value)
	}
	return n + len(l.Text) + len(l.Prompt)
}

// sessionFindings are what the user has to be told of the sessions.
type sessionFindings struct {
	untimed, firstDelays, backwards, repeatedHistory finding
}

// linkSessions makes a task of each session, and of each row that has none.
func (r *rowReader) linkSessions() error {
	var sessions [][]*row
	indexOf := map[string]int{}
	uses := map[string]int{}
	for i := range r.rows {
		each := &r.rows[i]
		index, isKnown := indexOf[each.session]
		if !isKnown || each.session == "" {
			index = len(sessions)
			indexOf[each.session] = index
			uses[each.session] = 1
			sessions = append(sessions, nil)
		}
		sessions[index] = append(sessions[index], each)
	}
	var found sessionFindings
	for _, rows := range sessions {
		requests, err := r.linkSession(rows, &found)
		if err != nil {
			return err
		}
		first := rows[0]
		id := first.session
		if id == "" {
			id = uniqueName(fmt.Sprint("row", first.Entry), uses)
		}
		r.addTask(id, first.Entry, []draft{{requests: requests, parent: none}})
	}
	t := r.trace
	t.noteFinding(AmbiguousInput, found.untimed, "session", "had no timestamp on the first row while other rows "+
		"have one, and will start with the trace; give each first row a timestamp, or none")
	t.noteFinding(IgnoredInput, found.firstDelays, "session", "had a delay on the first row, which has no reply to "+
		"count from; use timestamp to start a session late")
	t.noteFinding(AmbiguousInput, found.backwards, "row", "had an earlier timestamp than the session's row above, "+
		"and will still go after it; sort the file by time")
	t.noteFinding(AmbiguousInput, found.repeatedHistory, "row", "repeated the hash_ids of the session's row above, as "+
		"if input_length were the whole prompt, but will be added to the history; remove session_id to send each alone")
	return nil
}

// linkSession returns the requests of a session, in the order of the file.
func (r *rowReader) linkSession(rows []*row, found *sessionFindings) ([]Request, error) {
	path := r.trace.Path
	first := rows[0]
	if r.trace.IsScheduled && !first.IsScheduled {
		found.untimed.add(path, first.Entry)
	}
	if first.Pause > 0 && !first.IsScheduled {
		found.firstDelays.add(path, first.Entry)
	}
	requests := append(make([]Request, 0, len(rows)), first.Request)
	for i, each := range rows[1:] {
		before := &requests[i]
		next := each.Request
		if next.Kind != first.Kind {
			return nil, fmt.Errorf("%s:%d: the session %s mixes rows that stand alone (messages, payload) with rows "+
				"that add to its history (input_length, text_input); give them different sessions",
				path, next.Entry, quote(each.session))
		}
		if !next.IsScheduled {
			next.At = before.At + next.Pause
		}
		if next.At > 2*longestTime {
			return nil, fmt.Errorf("%s:%d: the session lasts for centuries; check its delays, and --trace-unit",
				path, next.Entry)
		}
		if next.At < before.At && before.IsScheduled {
			found.backwards.add(path, next.Entry)
		}
		next.At = max(next.At, before.At)
		if !each.hasDelay {
			next.Pause = pauseBetween(before, &next)
		}
		// The last block may be partial, and then has another id in the next turn.
		if next.Input > before.Input && next.Blocks.Shared(before.Blocks) >= max(before.Blocks.Len()-1, 1) {
			found.repeatedHistory.add(path, next.Entry)
		}
		requests = append(requests, next)
	}
	return requests, nil
}
