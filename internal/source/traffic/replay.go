package traffic

import (
	"time"

	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// A Replay is one pass through a trace. Its At and Job are a schedule and a
// source that move through the file together. Asking for an earlier request, as
// the measurement does after a warm-up, reads the file again from its start.
type Replay struct {
	cursor  *cursor
	prompts workload.Prompts
	speed   float64

	index   int // of current
	current request
	err     error
}

// Replay opens the trace for sending. Close it after use.
func (t *Trace) Replay(s Selection, speed float64, prompts workload.Prompts) (*Replay, error) {
	c, err := t.open(s)
	if err != nil {
		return nil, err
	}
	return &Replay{cursor: c, prompts: prompts, speed: speed, index: -1}, nil
}

// Close closes the file, and returns an error if the replay ended early
// because the file changed or could no longer be read.
func (r *Replay) Close() error {
	r.cursor.close()
	if isEOF(r.err) {
		return nil
	}
	return r.err
}

func (r *Replay) seek(index int) bool {
	if index < r.index && (r.err == nil || isEOF(r.err)) {
		var again *cursor
		if again, r.err = r.cursor.trace.open(r.cursor.Selection); r.err == nil {
			r.cursor.close()
			r.cursor, r.index = again, -1
		}
	}
	for ; r.index < index && r.err == nil; r.index++ {
		r.current, r.err = r.cursor.next()
	}
	return r.err == nil
}

// At returns when request index is due.
func (r *Replay) At(index int) (time.Duration, bool) {
	ok := r.seek(index)
	return time.Duration(float64(r.current.at) / r.speed), ok
}

// Job returns request index. Each hash id always stands for the same text, so
// prompts share exactly the prefixes that the trace says they do.
func (r *Replay) Job(index int) workload.Job {
	if !r.seek(index) {
		return nil
	}
	corpus, name, req := r.prompts.Corpus, r.prompts.Name, r.current
	// The chat template takes its tokens from the prompt's end, which leaves
	// every block at the same place in every prompt.
	left := max(req.input-corpus.Overhead(), 1)
	var text stream.Text
	for _, id := range req.blocks {
		if n := min(left, r.cursor.trace.BlockSize); n > 0 {
			text, left = append(text, corpus.Text(name+"/block", int(id), n)...), left-n
		}
	}
	text = append(text, corpus.Text(name, index, left)...)
	first := workload.Step{PromptTokens: max(req.input, corpus.Overhead()+1), ReusableTokens: &req.reusable}
	return r.prompts.Script(first, workload.Turn{Messages: []stream.Message{{Role: "user", Content: text}}, OutputTokens: req.output})
}
