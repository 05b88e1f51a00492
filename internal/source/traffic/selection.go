package traffic

import (
	"cmp"
	"io"

	"loadgen/internal/scenario"
)

// A Selection says which of a trace's requests to use.
type Selection struct {
	Window scenario.Span
	// Context is the model's limit on input plus output, or 0 if unknown.
	Context  int
	Overlong scenario.Overlong
	// Output, if positive, replaces every row's output length.
	Output int
}

func (s Selection) contextLimit() int { return cmp.Or(s.Context, scenario.MaxTokens) }

// A request is a row as it will be sent. Its time counts from the start of the window.
type request struct {
	row
	// reusable counts the leading input tokens that earlier requests have sent.
	reusable int
}

// A cursor yields a trace's selected requests in order of time.
type cursor struct {
	trace     *Trace
	selection Selection
	sorted    rowSorter
	// sentTokens says, for each hash id, how many of the block's tokens have been sent.
	sentTokens map[uint64]int32
	// overlong counts the rows beyond the context, and firstOverlong is the first of them.
	overlong      int
	firstOverlong row
}

// open returns a cursor at the start of a selection. Close it after use.
func (t *Trace) open(s Selection) (*cursor, error) {
	rows, err := openRows(t.Path)
	if err != nil {
		return nil, err
	}
	return &cursor{
		trace:      t,
		selection:  s,
		sorted:     rowSorter{trace: t, rows: rows, latest: t.earliest},
		sentTokens: map[uint64]int32{},
	}, nil
}

func (c *cursor) close() { c.sorted.rows.close() }

// next returns the next request, or io.EOF.
func (c *cursor) next() (request, error) {
	for {
		r, err := c.nextInWindow()
		if err != nil {
			return request{}, err
		}
		if c.selection.Output > 0 {
			r.output = c.selection.Output
		}
		if limit := c.selection.contextLimit(); r.input+r.output > limit {
			c.countOverlong(r)
			if c.selection.Overlong == scenario.Skip {
				continue
			}
			if c.selection.Overlong == scenario.Clip {
				r = clipped(r, limit)
			}
		}
		reusable := c.markSent(r)
		return request{row: r, reusable: reusable}, nil
	}
}

// nextInWindow returns the window's next row, with its time counted from the window's start.
func (c *cursor) nextInWindow() (row, error) {
	window := c.selection.Window
	for {
		r, err := c.sorted.next()
		if err != nil {
			return row{}, err
		}
		offset := r.at - c.trace.earliest
		if window.To > 0 && offset >= window.To {
			return row{}, io.EOF
		}
		if offset >= window.From {
			r.at = offset - window.From
			return r, nil
		}
	}
}

func (c *cursor) countOverlong(r row) {
	if c.overlong == 0 {
		c.firstOverlong = r
	}
	c.overlong++
}

// clipped shortens a row to the context limit. The prompt is cut first, but
// not to less than half of the context. Then the output is cut.
func clipped(r row, limit int) row {
	r.input = min(r.input, max(limit-r.output, limit/2))
	r.output = min(r.output, limit-r.input)
	return r
}

// markSent records a row's blocks as sent, and returns how many of its leading tokens had been sent before.
func (c *cursor) markSent(r row) (reusable int) {
	blockSize := c.trace.BlockSize
	inSharedPrefix := true
	for i, id := range r.blocks {
		length := min(r.input-i*blockSize, blockSize)
		if length <= 0 {
			break
		}
		sentBefore := int(c.sentTokens[id])
		if inSharedPrefix {
			reusable += min(sentBefore, length)
		}
		if sentBefore < length {
			inSharedPrefix = false
			c.sentTokens[id] = int32(length)
		}
	}
	return reusable
}
