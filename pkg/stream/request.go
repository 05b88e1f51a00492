package stream

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"
	"unsafe"
)

// Text is a string in parts, which are sent one after another. Long prompts can
// share their parts, so a thousand of them in flight take the memory of one.
// Each part must be valid UTF-8 by itself.
type Text []string

// A Message is one turn of a chat.
type Message struct {
	// Role is one of go-openai's ChatMessageRole constants, or any other that the server knows.
	Role    string
	Content Text
	// JSON, if set, is sent as the whole message in place of Role and Content.
	JSON json.RawMessage
}

// A Request is one generation request. The body always asks for a stream.
type Request struct {
	// ID is sent as X-Request-Id.
	ID    string
	Model string
	// Protocol is chat's unless it is set.
	Protocol Protocol
	// Messages makes it a chat request. With none, Prompt is sent instead.
	Messages []Message
	Prompt   Text
	// Escaped may map parts of the text that many requests have to what stands for them between
	// JSON's quotes. It is only read. Without it, each request makes and holds its own copy of
	// every part that has a line feed, a quote or more than ASCII.
	Escaped map[string]string
	// MaxTokens is sent as max_tokens if it is positive. Protocols other than
	// chat send the larger of it and MaxCompletionTokens, under their own name.
	MaxTokens int
	// MaxCompletionTokens is sent as max_completion_tokens if it is positive.
	MaxCompletionTokens int
	// Extra is a JSON object whose members are added to the body, such as
	// {"stream_options":{"include_usage":true},"ignore_eos":true}.
	Extra json.RawMessage
	// Header is sent with this request alone, and is not changed, so requests may share one.
	// A name in it replaces the Client's header of that name, or removes it if it has no
	// values. The names that are left out of [Options.Header] are left out here too. A
	// character that HTTP does not allow makes the request a [ClientError].
	Header http.Header
	// KeepHeader asks for the value of the response's header of this name in [Result.KeptHeader].
	KeepHeader string
	// KeepText asks for the reply's text in [Result.Text].
	KeepText bool
	// KeepOpening asks for so many of the reply's first tokens in [Result.Opening].
	KeepOpening int
	// Ready, if set, is called once the connection is open and the body is
	// built. The request is written when it returns.
	Ready func()

	// encoded is nil unless Encode has built the body.
	encoded *message
}

// cost guesses, on the high side, the processor time that sending takes.
func (r *Request) cost() time.Duration {
	if r.encoded != nil {
		const fixed, bytesPerNanosecond = 30 * time.Microsecond, 2
		return fixed + time.Duration(r.encoded.size/bytesPerNanosecond)
	}
	const fixed, perByte = 150 * time.Microsecond, 2 * time.Nanosecond
	size := r.Prompt.size()
	for _, m := range r.Messages {
		size += m.Content.size() + len(m.JSON)
	}
	return fixed + time.Duration(size)*perByte
}

// askedTokens returns the output length, or 0 if there is none.
func (r *Request) askedTokens() int { return max(r.MaxTokens, r.MaxCompletionTokens, 0) }

func (t Text) size() (bytes int) {
	for _, part := range t {
		bytes += len(part)
	}
	return bytes
}

// A message is a request on the wire, as slices for one vectored write. Prompt
// text is pointed at, not copied.
type message struct {
	parts   net.Buffers
	size    int
	pending []byte // short pieces not yet in parts

	escaped map[string]string
}

// usualFields is room for all of a usual body but its long text.
const usualFields = 320

// copyBelow is the length under which copying beats another entry in the vector.
const copyBelow = 256

func (r *Request) encodeBody() (*message, error) {
	d, err := r.Protocol.dialect()
	if err != nil {
		return nil, err
	}
	m := message{escaped: r.Escaped, pending: make([]byte, 0, usualFields)}
	m.add(`{"model":`)
	m.addText(Text{r.Model})
	m.add(`,"stream":true`)
	if d == nil {
		err = m.addChat(r)
	} else {
		m, err = converted(m, d, r)
	}
	if err != nil {
		return nil, err
	}
	m.add("}")
	m.flush()
	return &m, nil
}

// addChat writes the rest of a chat's or a completion's body.
func (m *message) addChat(r *Request) error {
	if r.MaxTokens > 0 {
		m.add(`,"max_tokens":` + strconv.Itoa(r.MaxTokens))
	}
	if r.MaxCompletionTokens > 0 {
		m.add(`,"max_completion_tokens":` + strconv.Itoa(r.MaxCompletionTokens))
	}
	if err := m.addExtra(r.Extra); err != nil {
		return err
	}
	if len(r.Messages) == 0 {
		m.add(`,"prompt":`)
		m.addText(r.Prompt)
	} else {
		m.addMessages(r.Messages)
	}
	return nil
}

func (m *message) addExtra(extra json.RawMessage) error {
	extra = bytes.TrimSpace(extra)
	if len(extra) == 0 {
		return nil
	}
	if extra[0] != '{' || !json.Valid(extra) {
		return errors.New("the extra body is not a JSON object")
	}
	if members := bytes.TrimSpace(extra[1 : len(extra)-1]); len(members) > 0 {
		m.add(",")
		m.add(asString(members))
	}
	return nil
}

func (m *message) addMessages(messages []Message) {
	m.add(`,"messages":[`)
	for i, turn := range messages {
		if i > 0 {
			m.add(",")
		}
		if len(turn.JSON) > 0 {
			m.add(asString(turn.JSON))
			continue
		}
		m.add(`{"role":`)
		m.addText(Text{turn.Role})
		m.add(`,"content":`)
		m.addText(turn.Content)
		m.add("}")
	}
	m.add("]")
}

func (m *message) addText(text Text) {
	m.add(`"`)
	m.parts = slices.Grow(m.parts, len(text))
	for _, part := range text {
		m.add(m.formOf(part))
	}
	m.add(`"`)
}

func (m *message) add(s string) {
	m.size += len(s)
	if len(s) < copyBelow {
		m.pending = append(m.pending, s...)
		return
	}
	m.flush()
	m.parts = append(m.parts, asBytes(s))
}

func (m *message) flush() {
	if len(m.pending) > 0 {
		m.parts = append(m.parts, m.pending)
		m.pending = m.pending[len(m.pending):]
	}
}

// needsEscape reports whether s cannot stand between JSON quotes as it is. It
// looks at eight bytes at a time, since it sees every byte of every prompt.
func needsEscape(s string) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	b := asBytes(s)
	var suspect uint64
	for ; len(b) >= 8; b = b[8:] {
		// Subtracting from a byte sets its high bit if the byte was smaller.
		w := binary.LittleEndian.Uint64(b)
		suspect |= w | (w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)
	}
	for _, c := range b {
		if c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf {
			return true
		}
	}
	return suspect&highs != 0
}

// asBytes views s as bytes that must not be written to.
func asBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// asString views b as a string that is valid only until b changes.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
