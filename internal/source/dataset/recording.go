package dataset

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/source/traffic"
)

// A format is a kind of entry. Its value is the name that users see.
type format string

const (
	promptsFormat   format = "prompts"
	messagesFormat  format = "chat messages"
	bodiesFormat    format = "request bodies"
	batchFormat     format = "batch requests"
	shareGPTFormat  format = "ShareGPT"
	ultraChatFormat format = "UltraChat"
	alpacaFormat    format = "Alpaca"
	turnsFormat     format = "lists of turns"
	rowsFormat      format = "a row for each message"
	lengthsFormat   format = "lengths"
)

// A recording is an entry of any format, as the messages and the fields of a chat request.
type recording struct {
	format         format
	position, line int
	// messages has the recorded replies too. An empty one stands for a reply that was not recorded.
	messages []message
	// isHistory is set if the messages were one request's. With one turn all of them are
	// sent, where another conversation would give its first question.
	isHistory bool
	// output is the length that the entry asks for, or 0.
	output int
	model  string
	body   map[string]json.RawMessage
	// partOf is set if other rows may belong to the same conversation.
	partOf conversationID
}

// A conversationID is the name that rows share, or else the JSON array that they are in.
type conversationID struct {
	name string
	list int
}

// read accounts for every field of an entry. List is as in [traffic.Record].
func (r *reader) read(f fields, list int) (*recording, error) {
	route, err := r.routeOf(f)
	if err != nil {
		return nil, err
	}
	f, wrapped := withBody(f, route)
	rec := &recording{}
	if err := r.readPrompt(rec, f, list); err != nil {
		return nil, err
	}
	if err := r.readOutputLength(rec, f); err != nil {
		return nil, err
	}
	r.readSystem(rec, f)
	r.readImages(rec, f)
	r.readAnswer(rec, f)
	if turn := f.find(isFilled, "turn"); turn != nil {
		for i := range rec.messages {
			rec.messages[i].order = int(turn.value.Int())
		}
	}
	r.readRequest(rec, f)
	switch {
	case wrapped && f.has("customid"):
		rec.format = batchFormat
	case wrapped:
		rec.format = bodiesFormat
	}
	for _, other := range f.rest() {
		r.nameUnsent(other)
	}
	return rec, nil
}

func (r *reader) nameUnsent(f *field) {
	if f.isLabel() {
		r.Labels.add(cmp.Or(f.name, "an unnamed column"))
	} else {
		r.LeftOut.add(f.name)
	}
}

// readPrompt fills in the messages, from the first kind of field that the entry has.
func (r *reader) readPrompt(rec *recording, f fields, list int) error {
	// An empty list beside a text is a column that this entry does not use.
	hasText := f.find(isText, textKeys...) != nil
	isTalk := func(value gjson.Result) bool { return isList(value) && (!hasText || isFilled(decoded(value))) }
	if talk := f.find(isTalk, shareGPTKeys...); talk != nil {
		rec.format = shareGPTFormat
		rec.messages = r.readShareGPT(rec, decoded(r.use(talk)))
		return nil
	}
	if talk := cmp.Or(f.find(isTalk, messagesKeys...), f.find(holdsMessages, alsoMessagesKeys...)); talk != nil {
		return r.readHistory(rec, decoded(r.use(talk)))
	}
	if turns := f.find(isTalk, turnsKeys...); turns != nil {
		return r.readTurns(rec, decoded(r.use(turns)).Array())
	}
	if r.isMessageRow(f, list) {
		return r.readMessageRow(rec, f, list)
	}
	if payloads := f.sessionRequests(); payloads != nil {
		return r.readTurns(rec, r.use(payloads).Array())
	}
	if talk := f.alternatingTexts(); talk != nil {
		r.readAlternating(rec, r.use(talk).Array())
		return nil
	}
	// With one turn, a row that has a whole prompt is a request of its own.
	isLaterPart := f.has(aiperfKeys...) && !f.has(plainKeys...)
	if id := f.find(isFilled, conversationKeys...); id != nil && (r.Turns > 1 || isLaterPart) {
		rec.partOf.name = r.use(id).String()
	}
	if f.find(isTextOrTexts, textKeys...) != nil {
		return r.readQuestion(rec, f)
	}
	if talk := f.find(holdsMessages, chosenKeys...); talk != nil {
		return r.readHistory(rec, decoded(r.use(talk)))
	}
	if turns := numberedTurns(f); turns != nil {
		return r.readTurns(rec, turns)
	}
	if f.has(inputLengthKeys...) && !f.has(textKeys...) && !f.has(messagesKeys...) {
		return r.readLengths(rec, f)
	}
	return r.explainNoPrompt(f)
}

func (r *reader) explainNoPrompt(f fields) error {
	names := Names{}
	for _, each := range f {
		switch {
		case !slices.Contains(promptKeys, each.key):
			names.add(strconv.Quote(each.name))
		case !isFilled(each.value), each.key == "conversations" && !isText(each.value):
			return skipEmpty
		case slices.Contains(textKeys, each.key):
			return fmt.Errorf("%q is neither text nor a list of messages; token ids cannot be sent", each.name)
		default:
			return fmt.Errorf("%q is not a list in JSON; write it as one, with double quotes", each.name)
		}
	}
	if r.layout == traffic.Table {
		return fmt.Errorf("none of the columns %s is known to hold the prompt; rename that one to prompt "+
			"(or, if this is no table, add a first line with the one word prompt)", names)
	}
	return fmt.Errorf(`none of the fields %s is known to hold the prompt; `+
		`give the entry a "prompt" text or a "messages" list`, cmp.Or(names.String(), "(there are none)"))
}

// listOfTurns stands for the array that an entry's turns are in, which is none of the file's outermost ones.
const listOfTurns = -1

// readTurns reads a list of questions, each a string or an entry of its own.
func (r *reader) readTurns(rec *recording, turns []gjson.Result) error {
	for _, item := range turns {
		f := entryFields(item)
		if len(f) == 0 || f.has(turnsKeys...) {
			return errors.New("a turn is neither a text nor an object with one")
		}
		// A turn belongs to this entry, whatever it is labelled with.
		f.take(conversationKeys...)
		next, err := r.read(f, listOfTurns)
		if errors.Is(err, skipEmpty) {
			continue
		}
		if err != nil {
			return err
		}
		rec.dropRepeatedHistory(next)
		r.extend(rec, next)
	}
	rec.format = turnsFormat
	if len(rec.messages) == 0 {
		return skipEmpty
	}
	return nil
}

// numberedTurns gathers fields such as prompt_0 and prompt_1 into an object for each turn.
func numberedTurns(f fields) (turns []gjson.Result) {
	byNumber := map[int]object{}
	for _, each := range f {
		match := turnSuffix.FindStringSubmatch(each.name)
		if match == nil {
			continue
		}
		key := traffic.Normalize(match[1])
		if !slices.Contains(slices.Concat(textKeys, systemKeys, outputLengthKeys), key) {
			continue
		}
		number, _ := strconv.Atoi(match[2])
		if byNumber[number] == nil {
			byNumber[number] = object{}
		}
		byNumber[number][match[1]] = raw(each.value)
		each.taken = true
	}
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		turns = append(turns, gjson.ParseBytes(encode(byNumber[number])))
	}
	return turns
}

// extend adds a later row to a conversation. A conversation has one system prompt, one model
// and one set of fields, so the first of each stands.
func (r *reader) extend(whole, next *recording) {
	next.keepOutputToItself()
	for _, m := range next.messages {
		if m.role == system && len(whole.messages) > 0 && next.format != rowsFormat {
			if m.text != whole.messages[0].text {
				r.LeftOut.add("a later turn's own system prompt")
			}
			continue
		}
		whole.messages = append(whole.messages, m)
	}
	whole.model = cmp.Or(whole.model, next.model)
	if next.model != "" && next.model != whole.model {
		r.LeftOut.add("a later turn's own model")
	}
	for name, value := range next.body {
		if first, found := whole.body[name]; found && !bytes.Equal(first, value) {
			r.LeftOut.add("a later turn's own " + name)
		}
		whole.set(name, value)
	}
}

// dropRepeatedHistory leaves a turn with only its new messages, if it starts with the whole conversation so far.
func (rec *recording) dropRepeatedHistory(next *recording) {
	if !next.isHistory {
		return
	}
	known := len(rec.messages) - 1
	isSame := func(a, b message) bool { return a.role == b.role && (a.text == b.text || a.isPlaceholder) }
	if known > 0 && len(next.messages) > known+1 &&
		slices.EqualFunc(rec.messages[:known], next.messages[:known], isSame) {
		rec.messages = rec.messages[:known]
		next.messages = next.messages[known:]
	}
}

// keepOutputToItself moves a row's output length to its messages, so that other rows do not get it.
func (rec *recording) keepOutputToItself() {
	for i, m := range rec.messages {
		rec.messages[i].output = cmp.Or(m.output, rec.output)
	}
	rec.output = 0
}

// set adds a field to the request, unless it has one of that name.
func (rec *recording) set(name string, value json.RawMessage) {
	if rec.body == nil {
		rec.body = map[string]json.RawMessage{}
	}
	if rec.body[name] == nil {
		rec.body[strings.Clone(name)] = value
	}
}
