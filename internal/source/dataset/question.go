package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/route"
	"loadgen/internal/source/traffic"
	"loadgen/internal/support/safe"
)

// readQuestion reads an entry whose prompt is text.
func (r *reader) readQuestion(rec *recording, f fields) error {
	rec.format = promptsFormat
	if f.has("instruction") {
		rec.format = alpacaFormat
	}
	role := user
	if speaker := f.find(isSpeaker, "role"); speaker != nil && f.has(aiperfKeys...) {
		role = roleOf(r.use(speaker))
	}
	var texts []string
	for _, piece := range questionFields(f) {
		isAlternative := func(other *field) bool { return other != piece && other.key == piece.key && !other.taken }
		if r.layout == traffic.Table && slices.ContainsFunc(f, isAlternative) {
			return fmt.Errorf("two columns are named %q; rename the one that is not the prompt", piece.name)
		}
		if isFilled(piece.value) {
			texts = append(texts, r.textsOf(piece)...)
		}
	}
	text := strings.Join(texts, paragraphBreak)
	if strings.TrimSpace(text) == "" {
		return skipEmpty
	}
	if strings.Trim(text, "0123456789., \n") == "" {
		r.numbers++
	}
	if history := f.find(isList, "history"); history != nil {
		rec.messages = r.readShareGPT(rec, decoded(r.use(history)))
		rec.isHistory = rec.partOf == conversationID{}
	}
	rec.messages = append(rec.messages, message{role: role, text: text})
	return nil
}

// questionFields returns the fields that make up the prompt.
func questionFields(f fields) (found fields) {
	if whole := f.find(isTextOrTexts, wholeTextKeys...); whole != nil {
		return fields{whole}
	}
	for _, key := range pieceKeys {
		if piece := f.find(isTextOrTexts, key); piece != nil {
			found = append(found, piece)
		}
	}
	loose := f.find(isTextOrTexts, looseTextKeys...)
	// A context is no question by itself.
	isQuestion := func(piece *field) bool { return piece.key != "context" && isFilled(piece.value) }
	if loose != nil && !slices.ContainsFunc(found, isQuestion) {
		found = append(found, loose)
	}
	return found
}

// isTextOrTexts accepts a string, a list of them, and AIPerf's list of named lists.
func isTextOrTexts(value gjson.Result) bool {
	return isText(value) || value.IsArray() && (isText(value.Get("0")) || value.Get("0.contents").IsArray())
}

func (r *reader) textsOf(f *field) (texts []string) {
	for _, item := range r.use(f).Array() {
		if item.IsObject() {
			item = item.Get("contents")
		}
		for _, text := range item.Array() {
			texts = append(texts, text.String())
		}
	}
	// In a completions request, a list is several prompts and not the pieces of one.
	if f.key == "prompt" && len(texts) > 1 {
		r.LeftOut.add("all but the first of a list of prompts")
		return texts[:1]
	}
	return texts
}

// readLengths reads an entry that gives its prompt's length alone.
func (r *reader) readLengths(rec *recording, f fields) error {
	if f.has("timestamp") {
		return errors.New("this is a trace, with times and no prompts; use --trace, " +
			"or remove the times to send its lengths at another load")
	}
	length := r.use(f.find(isAny, inputLengthKeys...))
	tokens, err := traffic.ParseTokens(length.String())
	if err != nil {
		return fmt.Errorf("the input length %s %w", safe.Clip(length.Raw, maxNameBytes), err)
	}
	if tokens == 0 {
		return skipNoTokens
	}
	rec.format = lengthsFormat
	rec.messages = []message{{role: user, generated: tokens}}
	return nil
}

// readOutputLength takes the first length that the entry gives. Others that agree with it are no news.
func (r *reader) readOutputLength(rec *recording, f fields) error {
	for _, keys := range [][]string{askedLengthKeys, outputLengthKeys} {
		for _, length := range f.rest() {
			if !slices.Contains(keys, length.key) {
				continue
			}
			tokens, err := traffic.ParseTokens(length.value.String())
			switch {
			case tokens > 0 && (rec.output == 0 || rec.output == tokens):
				rec.output = tokens
				r.use(length)
			case rec.output > 0:
			case rec.format == lengthsFormat && err == nil:
				return skipNoTokens
			case rec.format == lengthsFormat, slices.Contains(askedLengthKeys, length.key):
				return fmt.Errorf("the output length %s is not a whole number of at least 1",
					safe.Clip(length.value.Raw, maxNameBytes))
			}
		}
	}
	return nil
}

// readSystem puts the entry's system prompt first. Many templates refuse a second system
// message, so it joins one that is there already.
func (r *reader) readSystem(rec *recording, f fields) {
	isPrompt := func(value gjson.Result) bool { return isFilled(value) && (isText(value) || value.IsArray()) }
	found := f.find(isPrompt, systemKeys...)
	if found == nil {
		return
	}
	own := message{role: system}
	r.readContent(&own, r.use(found))
	// Only the Messages route has a use for its blocks, which may have cache_control.
	blocks := own.parts
	own = message{role: system, text: own.text}
	if r.Route == route.Messages {
		own.parts = blocks
	}
	switch {
	case own.isEmpty():
	case len(rec.messages) == 0 || !rec.messages[0].isSystem():
		rec.messages = slices.Insert(rec.messages, 0, own)
	case rec.messages[0].text != own.text:
		own.join(rec.messages[0])
		rec.messages[0] = own
	}
}

// readImages adds the entry's images to its one question.
func (r *reader) readImages(rec *recording, f fields) {
	if rec.format == promptsFormat {
		r.attachImages(&rec.messages[len(rec.messages)-1], f)
	}
}

// attachImages adds the images that are given by URL. Files are not read.
func (r *reader) attachImages(m *message, f fields) {
	images := f.find(isFilled, imageKeys...)
	if images == nil || r.Flat {
		return
	}
	urls := images.value.Array()
	if slices.ContainsFunc(urls, func(url gjson.Result) bool { return !isURL(url.Str) }) {
		return
	}
	r.use(images)
	for _, url := range urls {
		m.addPart(imagePart(url.Str))
	}
}
