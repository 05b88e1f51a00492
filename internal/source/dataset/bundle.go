package dataset

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/source/traffic"
)

// A bundle is an object that holds many entries: as a list under a name such as "data", or as a list for each column.
type bundle struct {
	list  *field
	items []gjson.Result
	// header names the cells of items that are rows, as pandas' "split" has them.
	header []gjson.Result
	// columns have a cell for each item, and shared fields hold for all of them.
	columns []column
	shared  fields
}

type column struct {
	*field
	cells []gjson.Result
}

// bundleOf returns nil for an object that is one entry. It names the fields that reach no entry.
func (r *reader) bundleOf(f fields) *bundle {
	list := f.bundledList()
	if list == nil {
		return nil
	}
	b := &bundle{list: list, items: cellsOf(list.value)}
	if !slices.Contains(wrapperKeys, list.key) && !b.hasOnlyColumns(f) {
		return nil
	}
	list.taken = true
	if isText(f.peek(headerKeys...).Get("0")) && list.value.Get("0").IsArray() {
		b.header = f.take(headerKeys...).Array()
	}
	for _, other := range f.rest() {
		switch cells := cellsOf(other.value); {
		case slices.Contains(fileLabelKeys, other.key):
			r.Labels.add(other.name)
		case len(cells) == len(b.items) && !other.isOneValue():
			b.columns = append(b.columns, column{other, cells})
		case other.shapesRequests() && !b.shared.has(other.key):
			b.shared = append(b.shared, other)
		case other.key == "task" && strings.Contains(other.value.Str, " "):
			// A sentence is no label, and may be what is asked of each item.
			r.LeftOut.add(other.name)
		default:
			r.nameUnsent(other)
		}
	}
	return b
}

// headerKeys hold the names of a table's columns.
var headerKeys = strings.Fields("columns header headers")

// bundledList returns the field that has an item for each entry, or nil.
func (all fields) bundledList() *field {
	list := all.find(gjson.Result.IsArray, wrapperKeys...)
	givesPrompt := func(f *field) bool { return f != list && slices.Contains(promptKeys, f.key) }
	switch {
	case list == nil || slices.ContainsFunc(all, givesPrompt):
	case all.sessionRequests() != nil, all.alternatingTexts() != nil:
		return nil
	default:
		return list
	}
	for _, f := range all {
		if f.isColumnOfPrompts() {
			return f
		}
	}
	return nil
}

// isColumnOfPrompts tells a list with a prompt for each entry from a list that is one prompt.
func (f *field) isColumnOfPrompts() bool {
	if f.value.Type != gjson.JSON || !slices.Contains(promptKeys, f.key) {
		return false
	}
	first := firstCell(f.value)
	switch {
	case f.key == "texts", f.key == "content", f.key == "context":
		return false
	case slices.Contains(inputLengthKeys, f.key):
		return first.Type == gjson.Number
	case slices.Contains(turnsKeys, f.key):
		return first.IsArray()
	}
	return isMessageList(first) || isText(first) && slices.Contains(textKeys, f.key)
}

// hasOnlyColumns is false for one entry, such as a list of passages beside a single question, id or answer.
func (b *bundle) hasOnlyColumns(f fields) bool {
	return !slices.ContainsFunc(f, func(other *field) bool {
		isOfAnEntry := slices.Contains(promptKeys, other.key) || slices.Contains(answerKeys, other.key) ||
			other.key == "id" || other.key == "answer"
		return isOfAnEntry && len(cellsOf(other.value)) != len(b.items)
	})
}

// cellsOf returns the items of a list, or of an object whose names are row numbers, as pandas writes a column.
func cellsOf(value gjson.Result) (cells []gjson.Result) {
	if value.IsArray() {
		return value.Array()
	}
	if !value.IsObject() {
		return nil
	}
	for name, cell := range value.ForEach {
		if !isRowNumber(name.Str) {
			return nil
		}
		cells = append(cells, cell)
	}
	return cells
}

func firstCell(value gjson.Result) gjson.Result {
	for name, cell := range value.ForEach {
		if value.IsArray() || isRowNumber(name.Str) {
			return cell
		}
		break
	}
	return gjson.Result{}
}

func isRowNumber(name string) bool { return name != "" && strings.Trim(name, "0123456789") == "" }

// isOneValue reports whether a list is what one request takes, as its tools or its stop words are.
func (f *field) isOneValue() bool {
	known, isKnown := requestFieldsByKey[f.key]
	takesList := slices.Contains(toolsKeys, f.key) || isKnown && (known.kind == structure || known.kind == anything)
	first := firstCell(f.value)
	return f.value.IsArray() && (takesList && !first.IsArray() && first.Type != gjson.Null || isPart(first))
}

func (f *field) shapesRequests() bool {
	_, isRequestField := requestFieldsByKey[f.key]
	return isRequestField || slices.Contains(sharedKeys, f.key)
}

// sharedKeys are the others that hold for every entry of a bundle.
var sharedKeys = slices.Concat(systemKeys, toolsKeys, extraKeys, outputLengthKeys,
	strings.Fields("model n toolchoice url endpoint"))

// entry returns the fields of an item, and then those from around it that it does not have itself.
func (b *bundle) entry(index int) (f fields) {
	item := b.items[index]
	switch {
	case b.header != nil && item.IsArray():
		for i, cell := range item.Array() {
			name := "an unnamed column"
			if i < len(b.header) {
				name = b.header[i].String()
			}
			f = f.with(field{name: name, key: traffic.Normalize(name), value: cell})
		}
	case slices.Contains(wrapperKeys, b.list.key):
		f = entryFields(item)
	default:
		f = f.with(field{name: b.list.name, key: b.list.key, value: item})
	}
	own := slices.Clone(f)
	hasOwnLength := own.has(outputLengthKeys...)
	inherit := func(outer *field, value gjson.Result) {
		if !own.has(outer.key) && (!hasOwnLength || !slices.Contains(outputLengthKeys, outer.key)) {
			f = f.with(field{name: outer.name, key: outer.key, value: value})
		}
	}
	for _, c := range b.columns {
		inherit(c.field, c.cells[index])
	}
	for _, shared := range b.shared {
		inherit(shared, shared.value)
	}
	return f
}

// with adds a field, unless it is null.
func (all fields) with(f field) fields {
	if f.value.Type == gjson.Null {
		return all
	}
	return append(all, &f)
}

// peek is take without marking the field as read.
func (all fields) peek(keys ...string) gjson.Result {
	if f := all.find(isFilled, keys...); f != nil {
		return f.value
	}
	return gjson.Result{}
}

// sessionRequests returns the list of an object that names a session and holds its turns, or nil.
func (all fields) sessionRequests() *field {
	if !all.has(conversationKeys...) || all.has(textKeys...) {
		return nil
	}
	return all.find(gjson.Result.IsArray, wrapperKeys...)
}

// alternatingTexts returns the questions and answers of a conversation in UltraChat's form, or nil.
func (all fields) alternatingTexts() *field {
	if !all.has("id") || all.has(promptKeys...) {
		return nil
	}
	return all.find(func(value gjson.Result) bool { return value.IsArray() && isText(value.Get("1")) }, "data")
}

// readAlternating reads texts that a user and an assistant say in turn.
func (r *reader) readAlternating(rec *recording, texts []gjson.Result) {
	rec.format = ultraChatFormat
	for i, text := range texts {
		m := message{role: user, text: text.String()}
		if i%2 == 1 {
			m.role = assistant
			r.answerBytes += len(m.text)
		} else {
			r.questionBytes += len(m.text)
		}
		rec.messages = append(rec.messages, m)
	}
}
