package stream

import (
	"time"

	"github.com/tidwall/gjson"
)

// ServerTiming is the server's own account of one request. Few servers give one.
type ServerTiming struct {
	// Queue is the wait until the request was first scheduled, and Prefill the time from
	// then to its first token. Each is nil if the server did not say.
	Queue, Prefill *time.Duration
	// DraftedTokens were proposed by speculative decoding, and AcceptedTokens of them were kept.
	DraftedTokens, AcceptedTokens int
}

// add reads the member of an event in which its server reports timings. The latest value counts.
func (t *ServerTiming) add(name string, member gjson.Result) {
	switch name {
	case "metrics": // vLLM, whose time to the first token begins after the queue
		setMillis(&t.Queue, member.Get("queue_time_ms"))
		setMillis(&t.Prefill, member.Get("time_to_first_token_ms"))
		t.DraftedTokens, _ = count(member.Get("speculative_decoding.num_draft_tokens"))
		t.AcceptedTokens, _ = count(member.Get("speculative_decoding.num_accepted_draft_tokens"))
	case "timings": // llama.cpp
		setMillis(&t.Prefill, member.Get("prompt_ms"))
		t.DraftedTokens, _ = count(member.Get("draft_n"))
		t.AcceptedTokens, _ = count(member.Get("draft_n_accepted"))
	case "nvext": // Dynamo
		setMillis(&t.Queue, member.Get("timing.prefill_wait_time_ms"))
		setMillis(&t.Prefill, member.Get("timing.prefill_time_ms"))
	}
}

// setMillis leaves the field as it is, unless the value is a possible number of milliseconds.
func setMillis(field **time.Duration, value gjson.Result) {
	const aWeek = 7 * 24 * 3600e3
	if value.Type == gjson.Number && value.Num >= 0 && value.Num < aWeek {
		*field = new(time.Duration(value.Num * float64(time.Millisecond)))
	}
}
