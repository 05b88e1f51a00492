package traffic

import (
	"time"

	"github.com/sashabaranov/go-openai"

	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// A Replay is one pass through a trace. Its At and Job are a schedule and a
// source that move through the file together. Asking for an earlier request, as
// the measurement does after a warm-up, reads the file again from its start.
type Replay struct {
	cursor  *cursor
	prompts workload.Prompts

	// current is the request that was read last, and index is its position, or -1 before the first.
	current request
	index   int
	// err is why reading stopped. It is io.EOF at the end of the selection.
	err error
}

// Replay opens the trace for sending. Close it after use.
func (t *Trace) Replay(s Selection, prompts workload.Prompts) (*Replay, error) {
	c, err := t.open(s)
	if err != nil {
		return nil, err
	}
	return &Replay{cursor: c, prompts: prompts, index: -1}, nil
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

// seek makes the request at an index the current one, and reports whether there is such a request.
func (r *Replay) seek(index int) bool {
	failed := r.err != nil && !isEOF(r.err)
	if index < r.index && !failed {
		r.err = r.rewind()
	}
	for r.index < index && r.err == nil {
		r.current, r.err = r.cursor.next()
		r.index++
	}
	return r.err == nil
}

// rewind opens the file again, at its start.
func (r *Replay) rewind() error {
	reopened, err := r.cursor.trace.open(r.cursor.selection)
	if err != nil {
		return err
	}
	r.cursor.close()
	r.cursor = reopened
	r.index = -1
	return nil
}

// At returns when request index is due.
func (r *Replay) At(index int) (time.Duration, bool) {
	ok := r.seek(index)
	return r.current.at, ok
}

// Job returns request index, or nil if there is none.
func (r *Replay) Job(index int) workload.Job {
	if !r.seek(index) {
		return nil
	}
	req := r.current
	overhead := r.prompts.Corpus.Overhead()
	// The chat template takes its tokens from the prompt's end, which leaves
	// every block at the same place in every prompt.
	textTokens := max(req.input-overhead, 1)
	message := stream.Message{Role: openai.ChatMessageRoleUser, Content: r.promptText(index, req.blocks, textTokens)}
	first := workload.Step{PromptTokens: textTokens + overhead, ReusableTokens: &req.reusable}
	return r.prompts.Script(first, workload.Turn{Messages: []stream.Message{message}, OutputTokens: req.output})
}

// promptText returns the given number of tokens for request index. Each hash id always
// stands for the same text, so prompts share exactly the prefixes that the trace says
// they do. The tokens that no id covers are the request's own.
func (r *Replay) promptText(index int, blocks []uint64, tokens int) stream.Text {
	corpus := r.prompts.Corpus
	var text stream.Text
	left := tokens
	for _, id := range blocks {
		length := min(left, r.cursor.trace.BlockSize)
		if length == 0 {
			break
		}
		text = append(text, corpus.Text(r.prompts.Name+"/block", int(id), length)...)
		left -= length
	}
	return append(text, corpus.Text(r.prompts.Name, index, left)...)
}
