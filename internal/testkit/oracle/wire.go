package oracle

import (
	"fmt"
	"strings"
	"time"

	"loadgen/pkg/stream"
)

// A fate is what the stream shows of one token.
type fate int

const (
	sent   fate = iota // it ends a chunk
	held               // its text goes with the next chunk
	blank              // it is an event without text
	unseen             // there is no trace of it
)

// affected returns how many of n tokens a StreamFault affects.
func (s *Server) affected(n int) int { return min(int(s.Share*float64(n)), n-1) }

// fateOf returns the fate of token i of n.
func (s *Server) fateOf(i, n int) fate {
	affected := s.affected(n)
	isEarly, isLate, isLast := i < affected, i >= n-affected, i == n-1
	switch f := s.Stream; {
	case (f == HidesReasoning || f == HidesWithoutAWord) && isEarly,
		f == ReasonsAfterAToken && isEarly && i > 0,
		f == SilentEnd && isLate,
		f == EndOfTextInFinish && isLast && i > 0:
		return unseen
	case f == BlankStart && isEarly, f == BlankEnd && isLate, f == BlankMiddle && i%3 == 1 && !isLast:
		return blank
	case f == HoldsStartBack && isEarly, f == OneChunk && !isLast, f == SeveralTokensAChunk && i%3 != 0 && !isLast,
		f == EvenChunks && i%3 != 2 && !isLast:
		return held
	}
	return sent
}

// describe fills in what a client would have read of a request, and the entry's Early.
func (s *Server) describe(e *Entry, r *stream.Result) {
	text := 0
	for i, at := range e.Tokens {
		at -= e.Arrived
		switch s.fateOf(i, e.Work.Output) {
		case held:
			text++
		case blank:
			r.Blanks = append(r.Blanks, at)
		case sent:
			text++
			if len(r.Chunks) == 0 {
				e.Early = i
				r.FirstTextTokens = text
			}
			r.Chunks = append(r.Chunks, at)
			r.TextTokens = text
		case unseen:
		}
	}
	s.distort(e, r)
	if r.Status != stream.OK {
		return
	}
	r.Text = strings.Repeat(fmt.Sprint(" at", e.Arrived), text)
	r.FinishReason = "length"
	if s.Usage == StopsEarly {
		r.FinishReason = "stop"
	}
	r.Finished = e.Tokens[len(e.Tokens)-1] - e.Arrived
	if s.Usage != NoUsage {
		r.Usage = s.usage(e)
	}
}

// distort does to the chunks what happens to them on the way.
func (s *Server) distort(e *Entry, r *stream.Result) {
	if len(r.Chunks) == 0 {
		return
	}
	last := r.Chunks[len(r.Chunks)-1]
	switch s.Stream {
	case BufferedByAGateway:
		readTogether(r, 0, last)
	case KeepsAliveWithBlanks:
		const every = 70 * time.Millisecond
		for at := every; at < last; at += every {
			r.Blanks = append(r.Blanks, at)
		}
	}
	if from, to := s.Trouble(); s.Life == ClientStalls {
		readTogether(r, from-e.Arrived, to-e.Arrived)
	}
}

// readTogether gives the chunks of a span the time of its newest, as one read does.
func readTogether(r *stream.Result, from, to time.Duration) {
	var newest time.Duration
	for i := len(r.Chunks) - 1; i >= 0; i-- {
		switch {
		case r.Chunks[i] < from || r.Chunks[i] > to:
		case newest == 0:
			newest = r.Chunks[i]
		default:
			r.Chunks[i] = newest
			r.SharedStamps++
		}
	}
}

func (s *Server) usage(e *Entry) stream.Usage {
	u := stream.Usage{PromptTokens: e.Kept, OutputTokens: len(e.Tokens), CachedTokens: new(e.Cached)}
	if s.Stream == HidesReasoning {
		u.ReasoningTokens = e.Early
	}
	if s.Stream == ReasonsAfterAToken {
		u.ReasoningTokens = max(s.affected(len(e.Tokens))-1, 0)
	}
	switch s.Usage {
	case CountsTwice:
		u.OutputTokens *= 2
	case CountsHalf:
		u.OutputTokens = max(u.OutputTokens/2, 1)
	}
	switch {
	case s.Cache == DecodeNode:
		*u.CachedTokens = e.Kept - 1
	case s.Cache == AddsHits:
		*u.CachedTokens *= 2
	case s.Cache == SilentMisses && e.Cached == 0:
		u.CachedTokens = nil
	}
	return u
}
