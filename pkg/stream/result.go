package stream

import (
	"encoding/json"
	"time"
)

// Status is how a request ended.
type Status string

// The ways in which a request can end.
const (
	OK           Status = "ok"            // it had output, then a normal finish reason or [DONE], and no error
	HTTPError    Status = "http_error"    // the status was not 2xx
	StreamError  Status = "stream_error"  // the server reported an error inside a 2xx, or sent no stream
	Truncated    Status = "truncated"     // the stream ended or broke with no finish
	Empty        Status = "empty"         // the stream finished with no output
	Timeout      Status = "timeout"       // the whole request, or a silence, took too long
	ConnectError Status = "connect_error" // no connection could be made
	ClientError  Status = "client_error"  // a limit of this process was reached
	Cancelled    Status = "cancelled"     // the caller's context ended
)

// Usage is the server's own count of a request's tokens.
type Usage struct {
	// PromptTokens and OutputTokens are zero if the server left them out.
	PromptTokens int
	OutputTokens int
	// ReasoningTokens are the part of OutputTokens that was reasoning, or zero if the
	// server did not say. OutputTokens includes them even if the server's count does not.
	ReasoningTokens int
	// CachedTokens is nil if the server did not say, which is not the same as 0.
	CachedTokens *int
}

// A Result is what became of one request.
type Result struct {
	Status Status
	// Error is the cause of a failure, in the server's words where it gave any.
	// It is untrusted text of at most 4 KiB.
	Error string
	// HTTPStatus is zero if no response arrived.
	HTTPStatus   int
	FinishReason string

	// Sent is the moment before the first byte was written, or the moment of
	// failure if none was.
	Sent time.Time
	// Connect is the time spent connecting, before Sent.
	Connect time.Duration
	// Resent is set if an idle connection turned out closed as soon as the request
	// was written. Sent then belongs to the second attempt.
	Resent bool

	// Chunks holds, counted from Sent, when each output chunk was complete. An
	// output chunk is an event with generated text, reasoning or a tool call.
	Chunks []time.Duration
	// ChunkTokens holds the tokens in each chunk. It is nil unless the server
	// sent a running count.
	ChunkTokens []int
	// ReasoningChunks is how many chunks came before the first one with
	// anything but reasoning.
	ReasoningChunks int
	// Blanks holds when each event came that had a choice but no output, other than
	// the opening and the finish. Such an event is a token without text, or a keep-alive.
	// Those that a running count shows to be keep-alives are left out.
	Blanks []time.Duration
	// Finished is when the finish reason came, if that event had no output, or else zero.
	Finished time.Duration
	// TextTokens is the most tokens that the chunks' text is likely to hold, and
	// ReasoningTextTokens is the ReasoningChunks' part of that.
	TextTokens, ReasoningTextTokens int
	// LikelyTextTokens is a closer guess, in which a chunk that reads as one token is one.
	// FirstTextTokens is the first chunk's part of that.
	LikelyTextTokens, FirstTextTokens int
	// End is when the request ended, counted from Sent.
	End time.Duration

	// KernelStamps is set if every chunk's time is the kernel's receive stamp.
	// Otherwise some are the time at which a read returned.
	KernelStamps bool
	// SharedStamps counts chunks that came in the same read as the one before.
	SharedStamps int

	// Usage is the last usage that the server sent.
	Usage Usage
	// ServerTiming is the last account that it gave of where the request's time went.
	ServerTiming ServerTiming
	// Text is the reply without reasoning, if [Request.KeepText] asked for it.
	Text string
	// Message is the whole reply as an assistant's chat message, if [Request.KeepText]
	// asked for it and the reply has reasoning or tool calls. Reasoning that the server has
	// signed or encrypted is in a member that only the same [Protocol] sends back.
	Message json.RawMessage
	// KeptHeader is the value of the response's header that [Request.KeepHeader] named, if it had one.
	KeptHeader string
	// Opening is how the reply began, if [Request.KeepOpening] asked for it.
	Opening Opening
}
