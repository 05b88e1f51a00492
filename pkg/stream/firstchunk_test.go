package stream

import (
	"testing"
	"time"

	"loadgen/internal/support/firstchunk"
)

func TestTheFirstChunkIsMarkedWhileTheReplyStreams(t *testing.T) {
	var mark firstchunk.Mark
	s := newServer(t, func(c call) {
		c.send(streamHead, chunk(token("a")))
		// The reply ends only once the mark has been set.
		for _, isSet := mark.TTFT(); !isSet && t.Context().Err() == nil; _, isSet = mark.TTFT() {
			time.Sleep(time.Millisecond)
		}
		c.send(chunk(token("b") + finish("stop") + usage(4, 2)))
	})
	client := newTestClient(t, Options{URL: s.url, Timeout: time.Minute})
	r := client.Send(firstchunk.With(t.Context(), &mark), Request{})
	if ttft, _ := mark.TTFT(); r.Status != OK || ttft != max(r.Chunks[0], 1) {
		t.Errorf("the mark is %v, for a reply that ended as %s with chunks at %v", ttft, r.Status, r.Chunks)
	}
	if mark.Chunks() != 2 {
		t.Errorf("the mark counted %d of 2 chunks", mark.Chunks())
	}
}
