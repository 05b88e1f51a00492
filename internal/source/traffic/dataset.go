package traffic

import (
	"cmp"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/sashabaranov/go-openai"

	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/textfile"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// maxDatasetBytes bounds the prompt text held in memory. The rest of a larger
// file is not read.
const maxDatasetBytes = 128 << 20

// A Dataset is prompts from a file.
type Dataset struct {
	Path    string
	Format  string
	Skipped Skips
	Digest  textfile.Digest
	// Cut is set if the file goes on past the limit of 128 MiB of prompts.
	Cut bool

	entries []entry
	// bytes estimates the memory that the entries take.
	bytes int
}

// An entry is one prompt or conversation.
type entry struct {
	turns []turn
	// body holds a batch line's other fields, such as tools.
	body map[string]json.RawMessage
}

// A turn is what one request adds to a conversation.
type turn struct {
	messages []stream.Message
	// output is the length that the file asks for, and guess one estimated from
	// the reply that it holds. Either may be 0.
	output, guess int
}

// Len returns the number of prompts or conversations.
func (d *Dataset) Len() int { return len(d.entries) }

// OpenDataset reads a dataset, keeping at most the given turns of each conversation.
func OpenDataset(path string, turns int) (*Dataset, error) {
	file, err := textfile.OpenDigested(path)
	if err != nil {
		return nil, exit.With(exit.BadInput, err)
	}
	defer file.Close()
	d := &Dataset{Path: path, Skipped: Skips{}}
	if looksLikeJSON(file) {
		err = d.readJSON(file, max(turns, 1))
	} else {
		err = d.readText(file)
	}
	if err == nil && d.Len() == 0 {
		err = errors.New("the file holds no prompt")
	}
	if err != nil {
		return nil, inFile(path, err)
	}
	d.Digest = file.Digest()
	return d, nil
}

// readText takes each line for a prompt.
func (d *Dataset) readText(file *textfile.File) error {
	d.Format = string(plainTextFormat)
	lines := file.Lines()
	line := 1
	for ; !d.Cut && lines.Scan(); line++ {
		text := strings.Trim(lines.Text(), " \t\x1a")
		switch {
		case text == "":
			d.Skipped.add(skipEmpty)
		case isJSONEntry(text):
			return errorAt(line, "this is a JSON entry, but the file starts as plain text; "+
				"remove the lines above the JSON, or start them with #")
		case d.Len() == 0 && isTraceHeader(text):
			return errorAt(line, "this is the header of a trace, which holds no prompts; use --trace")
		default:
			only := turn{messages: []stream.Message{userMessage(text)}}
			d.add(entry{turns: []turn{only}})
		}
	}
	if err := lines.Err(); err != nil {
		return lineError{line, textfile.Explain(err)}
	}
	return nil
}

// isJSONEntry reports whether a line is one that a JSON dataset would hold.
func isJSONEntry(line string) bool {
	if !strings.HasPrefix(line, "{") || !gjson.Valid(line) {
		return false
	}
	return member(gjson.Parse(line), "prompt", "messages", "conversations", "customid").Exists()
}

// readJSON takes each object for an entry. The first one names the dataset's format.
func (d *Dataset) readJSON(file *textfile.File, maxTurns int) error {
	objects := newObjectReader(file)
	for !d.Cut {
		object, line, err := objects.next()
		if isEOF(err) {
			break
		}
		if err != nil {
			return err
		}
		e, format, err := parseEntry(object, maxTurns)
		d.Format = cmp.Or(d.Format, string(format))
		reason, skip := errors.AsType[skipError](err)
		switch {
		case skip:
			d.Skipped.add(reason)
		case err != nil:
			return lineError{line, err}
		default:
			d.add(e)
		}
	}
	return nil
}

func (d *Dataset) add(e entry) {
	d.entries = append(d.entries, e)
	d.bytes += e.size()
	d.Cut = d.bytes > maxDatasetBytes
}

// size estimates the bytes that an entry takes in memory.
func (e entry) size() int {
	const overheadPerMessage = 200
	bytes := 0
	for _, t := range e.turns {
		for _, m := range t.messages {
			bytes += overheadPerMessage + len(m.JSON)
			for _, piece := range m.Content {
				bytes += len(piece)
			}
		}
	}
	for _, field := range e.body {
		bytes += len(field)
	}
	return bytes
}

// tagTokens is the length of the words that make a dataset's prompt new.
const tagTokens = 6

// Source returns the prompts in file order, over and over. A prompt's own output
// length comes first, then the target's, then one guessed from a ShareGPT reply.
func (d *Dataset) Source(prompts workload.Prompts, target *scenario.Target) workload.Source {
	return func(index int) workload.Job {
		entry := d.entries[index%len(d.entries)]
		own := prompts
		if entry.body != nil {
			own.Template.Extra = target.Extra(entry.body)
		}
		random := rand.New(rand.NewPCG(prompts.Seed, uint64(index)))
		turns := make([]workload.Turn, len(entry.turns))
		for i, t := range entry.turns {
			output := cmp.Or(t.output, prompts.Output.Draw(random), t.guess, scenario.DefaultOutputTokens)
			turns[i] = workload.Turn{Messages: t.messages, OutputTokens: output}
		}
		if target.Verbatim {
			return own.Script(workload.Step{}, turns...)
		}
		words := prompts.Corpus.Text(prompts.Name, index, tagTokens)
		tag := strings.TrimSpace(strings.Join(words, "")) + "\n"
		turns[0].Messages = tagged(turns[0].Messages, tag)
		return own.Script(workload.Step{ReusableTokens: new(0)}, turns...)
	}
}

// tagged puts a tag before the messages. A message that is sent as it was written
// cannot take one, so the tag gets a message of its own.
func tagged(messages []stream.Message, tag string) []stream.Message {
	if messages[0].JSON != nil {
		own := stream.Message{Role: openai.ChatMessageRoleSystem, Content: stream.Text{tag}}
		return append([]stream.Message{own}, messages...)
	}
	messages = slices.Clone(messages)
	messages[0].Content = append(stream.Text{tag}, messages[0].Content...)
	return messages
}
