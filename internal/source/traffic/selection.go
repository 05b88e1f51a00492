package traffic

import (
	"cmp"
	"io"
	"time"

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

// A request is a row as it will be sent.
type request struct {
	row
	// at counts from the start of the window.
	at time.Duration
	// reusable counts the leading input tokens that earlier requests have sent.
	reusable int
}

// A cursor yields a trace's selected requests in order of time.
type cursor struct {
	trace     *Trace
	selection Selection
	sorted    rowSorter
	// sentTokens says, for each prefix that ends with a block, how many of that block's tokens have been sent.
	sentTokens map[uint64]int32
	// overlong counts the rows beyond the context, and firstOverlong is the first of them.
	overlong      int
	firstOverlong row
	// shortenedOutputs counts those of them whose output was clipped.
	shortenedOutputs int
}

// open returns a cursor at the start of a selection. Close it after use.
func (t *Trace) open(s Selection) (*cursor, error) {
	rows, err := t.openRows()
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
				r = c.clip(r, limit)
			}
		}
		at := c.trace.timeOf(r) - c.selection.Window.From
		reusable := c.markSent(r)
		return request{row: r, at: at, reusable: reusable}, nil
	}
}

// nextInWindow returns the window's next row.
func (c *cursor) nextInWindow() (row, error) {
	window := c.selection.Window
	for {
		r, err := c.sorted.next()
		if err != nil {
			return row{}, err
		}
		offset := c.trace.timeOf(r)
		if window.To > 0 && offset >= window.To {
			return row{}, io.EOF
		}
		if offset >= window.From {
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

// clip shortens a row to the context limit. The prompt is cut first, but
// not to less than half of the context. Then the output is cut.
func (c *cursor) clip(r row, limit int) row {
	r.input = min(r.input, max(limit-r.output, limit/2))
	if r.input+r.output > limit {
		r.output = limit - r.input
		c.shortenedOutputs++
	}
	return r
}

// markSent records a row's blocks as sent, and returns how many of its leading tokens had been sent before.
func (c *cursor) markSent(r row) (reusable int) {
	blockSize := c.trace.BlockSize
	// A cache holds a block only after the very same prefix. Mooncake's ids stand for
	// whole prefixes, but Bailian's for single blocks, so each is joined to those before it.
	var prefix uint64
	for i, id := range r.blocks {
		length := min(r.input-i*blockSize, blockSize)
		if length <= 0 {
			break
		}
		prefix = joinBlock(prefix, id)
		sentBefore := int(c.sentTokens[prefix])
		reusable += min(sentBefore, length)
		if sentBefore < length {
			c.sentTokens[prefix] = int32(length)
		}
	}
	return reusable
}
