package oracle

import (
	"context"
	"hash/maphash"
	"strings"
	"sync"
	"time"

	"loadgen/internal/support/sched"
	"loadgen/pkg/stream"
)

// Template is the tokens that a Server adds to a prompt. Each word is one token.
const Template = 4

const blockTokens = 16

// A Server is a workload.Sender. Make it inside a synctest bubble, with New.
type Server struct {
	Faults
	timeout time.Duration
	origin  time.Time
	seed    maphash.Seed

	mu       sync.Mutex
	batch    batch
	done     map[*job]chan struct{}
	isBusy   bool
	blocks   map[uint64]time.Duration // when each was last stored
	requests int
	// trouble is when the LifeFault begins. It is zero until there has been load.
	trouble time.Duration
	ledger  map[string]*Entry
}

// An Entry is the truth about one request. Times count from the Server's start.
type Entry struct {
	Arrived time.Duration
	// Prompt is the whole prompt as it was sent, Kept what the server took of it, and Cached what it reused.
	Prompt, Kept, Cached int
	Work                 Work
	// Tokens holds when each was generated, and Early counts those before the first chunk's last.
	Tokens []time.Duration
	Early  int
	// Found is how many requests the engine had whose client had given up on them.
	Found int
	// SessionID is its X-Session-ID.
	SessionID string
	// WasDropped is set if the server threw the request away, and it was sent again.
	WasDropped bool
}

// New returns a Server whose client gives up on a request after the timeout.
func New(e Engine, f Faults, timeout time.Duration) *Server {
	return &Server{
		Faults:  f,
		timeout: timeout,
		origin:  time.Now(),
		seed:    maphash.MakeSeed(),
		batch:   batch{Engine: e},
		done:    map[*job]chan struct{}{},
		blocks:  map[uint64]time.Duration{},
		ledger:  map[string]*Entry{},
	}
}

// Entry returns the truth about the request with an ID, or nil if it never arrived.
func (s *Server) Entry(id string) *Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ledger[id]
}

// Now returns the Server's own time.
func (s *Server) Now() time.Duration { return time.Since(s.origin) }

// Trouble returns when a pause or a stall begins and ends.
func (s *Server) Trouble() (from, to time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trouble == 0 {
		return 0, 0
	}
	return s.trouble, s.trouble + s.For
}

// waitOut sleeps to the end of the trouble, if it is of the given kind and has begun.
func (s *Server) waitOut(kind LifeFault) {
	if from, to := s.Trouble(); s.Life == kind && s.Now() >= from {
		time.Sleep(to - s.Now())
	}
}

// Send implements workload.Sender.
func (s *Server) Send(ctx context.Context, req stream.Request) stream.Result {
	if req.Ready != nil {
		req.Ready()
	}
	s.waitOut(ClientStalls)
	defer s.waitOut(ClientStalls)
	entry, blocks, fate := s.admit(req)
	result := stream.Result{Sent: time.Now(), HTTPStatus: 200, KernelStamps: true, Resent: entry.WasDropped}
	switch fate {
	case Dies, RefusesSome:
		sched.Sleep(ctx, 20*time.Millisecond)
		result.Status = stream.HTTPError
		result.HTTPStatus = 503
	case FallsSilent, HangsOnSome:
		result.Status = stream.Timeout
		if !sched.Sleep(ctx, s.timeout) {
			result.Status = stream.Cancelled
		}
	default:
		result.Status = s.compute(ctx, entry, blocks)
		s.describe(entry, &result)
		if s.Stream == EndsLate && result.Status == stream.OK {
			sched.Sleep(ctx, time.Duration(s.Share*float64(time.Since(result.Sent))))
		}
	}
	result.End = time.Since(result.Sent)
	return result
}

// admit enters a request in the ledger, and returns its prompt's blocks and the fault that picks it, if any.
func (s *Server) admit(req stream.Request) (e *Entry, blocks []uint64, fate LifeFault) {
	words, blocks := s.read(req)
	e = &Entry{Arrived: s.Now(), Prompt: words + Template, Kept: words + Template}
	e.SessionID = req.Header.Get("X-Session-ID")
	e.Work.Output = req.MaxTokens
	switch s.Usage {
	case CutsPrompts:
		e.Kept = words/2 + Template
		blocks = blocks[:len(blocks)/2]
	case StopsEarly:
		e.Work.Output = max(req.MaxTokens/2, 1)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger[req.ID] = e
	e.Found = len(s.batch.waiting) + len(s.batch.running) - len(s.done)
	for _, block := range blocks {
		// The last token is always computed.
		if !s.holds(block) || e.Cached+blockTokens >= e.Kept {
			break
		}
		e.Cached += blockTokens
	}
	e.Work.Prefill = e.Kept - e.Cached
	// Populating asks for one token, and is spared.
	if req.MaxTokens == 1 {
		return e, blocks, ""
	}
	if s.trouble == 0 {
		s.trouble = e.Arrived + s.At + 1
	}
	s.requests++
	switch s.Life {
	case Dies, FallsSilent:
		if e.Arrived >= s.trouble {
			fate = s.Life
		}
	case HangsOnSome, RefusesSome, DropsSome:
		if s.requests%s.Every == 2 {
			fate = s.Life
		}
	}
	e.WasDropped = fate == DropsSome
	return e, blocks, fate
}

func (s *Server) holds(block uint64) bool {
	stored, isStored := s.blocks[block]
	return isStored && (s.Keeps == 0 || s.Now()-stored <= s.Keeps)
}

// read counts a prompt's words, and hashes each of its whole blocks with all that comes before.
func (s *Server) read(req stream.Request) (words int, blocks []uint64) {
	var hash maphash.Hash
	hash.SetSeed(s.seed)
	for _, m := range req.Messages {
		for word := range strings.FieldsSeq(strings.Join(m.Content, "")) {
			_, _ = hash.WriteString(word)
			words++
			if (Template+words)%blockTokens == 0 {
				blocks = append(blocks, hash.Sum64())
			}
		}
	}
	return words, blocks
}

// compute waits until the engine has generated a request's tokens.
func (s *Server) compute(ctx context.Context, e *Entry, blocks []uint64) stream.Status {
	j := &job{Work: e.Work, arrived: e.Arrived}
	done := make(chan struct{})
	s.mu.Lock()
	s.done[j] = done
	s.batch.submit(j)
	if !s.isBusy {
		s.isBusy = true
		go s.run()
	}
	s.mu.Unlock()

	timeout := time.NewTimer(s.timeout)
	defer timeout.Stop()
	status := stream.OK
	select {
	case <-done:
	case <-timeout.C:
		status = stream.Timeout
	case <-ctx.Done():
		status = stream.Cancelled
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.done, j)
	if status != stream.OK && s.Life != NeverAborts {
		s.batch.remove(j)
	}
	e.Tokens = j.tokens[:len(j.tokens):len(j.tokens)]
	if s.Cache != NoCache && s.Cache != DecodeNode && status == stream.OK {
		for _, block := range blocks {
			s.blocks[block] = s.Now()
		}
	}
	return status
}

// run takes steps until there is no more work.
func (s *Server) run() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.batch.isIdle() {
		served, took := s.batch.plan(s.Now())
		s.mu.Unlock()
		time.Sleep(took)
		s.waitOut(Pauses)
		s.mu.Lock()
		s.batch.finish(served, s.Now())
		for _, j := range served {
			if done := s.done[j]; done != nil && j.isDone() {
				close(done)
			}
		}
	}
	s.isBusy = false
}
