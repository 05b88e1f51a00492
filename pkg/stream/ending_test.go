package stream

import (
	"testing"
	"time"
)

func TestFinishReasonsThatTellOfAFailure(t *testing.T) {
	for reason, want := range map[string]Status{
		"server_error": StreamError, "engine_error": StreamError, "failed": StreamError, "ABORT": StreamError,
		"preempted": StreamError, "content_filter": OK, "eos_token": OK, "tool_calls": OK,
	} {
		if r := replay(t, Request{}, streamOf(token("a"), finish(reason), done)); r.Status != want {
			t.Errorf("%s: the status is %s, want %s", reason, r.Status, want)
		}
	}
}

func TestARequestEndsWithItsLastUsage(t *testing.T) {
	// The stream stays open, so only the usage can end the request before the wait after a finish does.
	s := newServer(t, func(c call) { c.send(streamHead, chunk(token("a")+finish("stop")+usage(4, 1))) })
	client := newTestClient(t, Options{URL: s.url})
	r := client.Send(t.Context(), Request{})
	if r.Status != OK || r.Usage.OutputTokens != 1 || r.End >= lingerAfterFinish-time.Second {
		t.Errorf("got %s with %d tokens after %v", r.Status, r.Usage.OutputTokens, r.End)
	}
}
