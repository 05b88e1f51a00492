package agents

import (
	"errors"
	"time"
)

// Overlong says what becomes of a request that does not fit the model's context.
type Overlong int

// These are the choices of --overlong.
const (
	Refuse Overlong = iota
	Skip
	Clip
)

// A Selection says which of a trace's requests to use.
type Selection struct {
	// From and To are a window on the recorded times. A To of 0 is the end.
	From, To time.Duration
	// Context is the limit on input plus output, or 0 for none.
	Context  int
	Overlong Overlong
	// Output, if positive, replaces every request's output length.
	Output int
}

// Stats describes a selection.
type Stats struct {
	// Children counts the streams other than roots, and ChildRequests their part of Requests.
	Tasks, Children         int
	Requests, ChildRequests int
	// Unsized counts the requests whose prompt has literal text, which InputTokens leaves out.
	Unsized int
	// InputTokens and MaxInput are of whole prompts, with the history of Appended requests.
	InputTokens, OutputTokens int
	MaxInput, MaxOutput       int
	ReusableTokens            int
	// Span is from the start to the last request, as recorded.
	Span time.Duration
	// Overlong counts the requests beyond the context, whatever was done with them.
	Overlong int
	// ShortenedOutputs counts those of them whose output was clipped, and not just the prompt.
	ShortenedOutputs int
	// Refusal is set if such requests stop the run.
	Refusal error
}

// Select returns the part of the trace that is replayed, with its links, pauses and reusable
// tokens worked out anew. It fails if no request is left.
func (t *Trace) Select(s Selection) (*Trace, Stats, error) {
	return nil, Stats{}, errors.ErrUnsupported
}
