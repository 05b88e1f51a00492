// Package agents reads traces whose requests depend on one another into one model: WEKA's
// conversations, Mooncake's sessions and Bailian's linked chats. It sends nothing.
//
// A Trace is a list of tasks. A Task is a tree of streams, and a Stream is requests that go one
// after another. Where tools replay a format differently, the model follows AIPerf.
package agents

import (
	"encoding/json"
	"fmt"
	"time"

	"loadgen/internal/support/textfile"
)

// A Format is a kind of agent trace. Its value is the name that users see.
type Format string

// These are the formats that Load reads.
const (
	WEKA     Format = "WEKA"
	Mooncake Format = "Mooncake sessions"
	Bailian  Format = "Bailian"
)

// A Trace is the tasks of a file or a folder. Nothing in it may be changed, since selections share its parts.
type Trace struct {
	Path   string
	Format Format
	// Files are those that were read, in order.
	Files []string
	// Digest identifies their content. That of a folder does not depend on the files' names.
	Digest textfile.Digest
	// Tasks are in the order of their Start, and then of the files. There is at least one.
	Tasks []*Task
	// IsScheduled is set if the tasks were recorded on one clock, so that each has a Start.
	IsScheduled bool
	// Notes say how the trace was read, and what in it is doubtful or left out.
	Notes []Note
}

// A Task is one agent's whole job, with that of its sub-agents.
type Task struct {
	// ID is the trace's name for the task. No other task has it.
	ID string
	// File and Line say where it starts.
	File string
	Line int
	// Start is when its first request is due, counted from the trace's first. It is 0 unless the trace IsScheduled.
	Start time.Duration
	// BlockSize is the tokens behind each block id, or 0 if there are none.
	BlockSize int
	// SharesBlocks is set if an id means the same text in every such task. Otherwise the ids are the task's own.
	SharesBlocks bool
	// Streams starts with the root. Each other stream comes after its parent, and one request starts it.
	Streams []Stream
}

// A Stream is the requests of one agent. Each goes after the reply to the one before.
type Stream struct {
	// ID is unique in the task. The root's is empty.
	ID string
	// Parent is an index into the task's Streams, or -1 for the root.
	Parent int
	// Overlaps is set if the stream began while the request that starts it was still running.
	// Its first Pause then counts from when that request is sent, and not from its end.
	Overlaps bool
	// Requests is never empty.
	Requests []Request
}

// A Kind says how a request's prompt is made.
type Kind uint8

const (
	// Whole is a prompt of Input tokens that stands alone: the text of its Blocks, and then text of its own.
	Whole Kind = iota
	// Appended adds a user's message to the stream's earlier messages and live replies. The message is
	// Literal.Text if there is one, and otherwise Input tokens that are made as for Whole.
	Appended
	// Verbatim sends Literal.Messages or Literal.Prompt, and stands alone.
	Verbatim
)

// A Request is one recorded call.
type Request struct {
	Kind Kind
	// IsScheduled is set if the request is due at the task's Start plus At, or as soon after that as the
	// request before it has ended. A replay that keeps no schedule uses Pause, which is set as well.
	IsScheduled bool
	// Input is 0 if the prompt is literal. For Appended, it is the new part alone.
	Input int
	// Output is 0 only if the trace leaves it open.
	Output int
	// Blocks cover the prompt from its start. They may end before it does, and the last may reach past its end.
	Blocks Blocks
	// Reusable is how many leading tokens of the whole prompt an unlimited cache would hold, if all requests went
	// once and in recorded order. For Appended, that is the prompt before, without its reply. It is 0 if not known.
	Reusable int
	// At is the recorded start, counted from the task's. Took is the recorded duration, or 0.
	At, Took time.Duration
	// Pause counts from the end of the stream's request before. For the first of a
	// child stream, it counts from the end of the request that starts the stream.
	Pause time.Duration
	// Starts lists the streams that begin after this request. WaitsFor lists those that must have ended before it
	// is sent, which an earlier request of this stream has started. The Pause runs during that wait.
	// Both hold indexes into the task's Streams.
	Starts, WaitsFor []int
	// Model is the recorded name, or empty.
	Model string
	// Literal is nil if the trace gives only lengths.
	Literal *Literal
	// Entry is the request's line in the file, or for WEKA its place among the conversation's requests, from 1.
	Entry int
}

// A Literal is what a trace spells out of a request.
type Literal struct {
	// Text is the new message of an Appended request.
	Text string
	// A Verbatim request has either Messages or a Prompt.
	Messages []json.RawMessage
	Prompt   string
	// Body holds the members to add to the request's body, such as tools. It may be set for any Kind.
	// It never has the model, the prompt, the output length or the members that ask for a stream.
	Body map[string]json.RawMessage
}

// A Concern is what kind of thing a Note tells.
type Concern int

const (
	// Information needs no warning.
	Information Concern = iota
	// IgnoredInput is a part of the file that is not replayed as it was recorded.
	IgnoredInput
	// AmbiguousInput is a part that may have been misread.
	AmbiguousInput
	// IgnoredSetting is an option that has no effect on this trace.
	IgnoredSetting
)

// A Note is a whole message for the user, which names the file.
type Note struct {
	Concern Concern
	Text    string
}

func (t *Trace) notef(concern Concern, format string, args ...any) {
	t.Notes = append(t.Notes, Note{concern, t.Path + ": " + fmt.Sprintf(format, args...)})
}

func (r *Request) hasLiteralPrompt() bool {
	return r.Kind == Verbatim || r.Literal != nil && r.Literal.Text != ""
}

// end returns when the request ended, as recorded.
func (r *Request) end() time.Duration { return r.At + r.Took }
