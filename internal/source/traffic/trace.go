package traffic

import (
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"os"
	"time"

	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
)

// A Trace is a trace file that has been checked from end to end. It is read
// again, as a stream, each time it is described or replayed.
type Trace struct {
	Path   string
	Format string
	// BlockSize is the tokens behind each hash id, or 0 if the trace has none.
	BlockSize int
	Skipped   Skips

	first time.Duration // the earliest time
	// disorder is how far any row is behind the latest one above it. Holding
	// back that much of the trace is enough to sort it.
	disorder time.Duration
}

// OpenTrace reads a trace through once.
func OpenTrace(path string) (*Trace, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, exit.Errorf(exit.BadInput, "%s is not a regular file; a trace is read several times, so save it first (gzip is fine)", path)
	}
	rows, err := openRows(path)
	if err != nil {
		return nil, err
	}
	defer rows.file.Close()
	t := &Trace{Path: path, Format: rows.format(), Skipped: rows.skipped, first: math.MaxInt64}
	latest, sizes := time.Duration(math.MinInt64), blockSizes{least: 1, most: math.MaxInt}
	for {
		r, err := rows.read()
		if isEOF(err) {
			break
		}
		if err == nil {
			err = sizes.narrow(r)
		}
		if err != nil {
			return nil, inFile(path, err)
		}
		t.first, latest = min(t.first, r.at), max(latest, r.at)
		t.disorder = max(t.disorder, latest-r.at)
	}
	if latest < t.first {
		return nil, inFile(path, errors.New("the trace has no request with both input and output tokens"))
	}
	t.BlockSize = sizes.choose()
	return t, nil
}

// blockSizes is the range of block sizes that fits every row so far.
type blockSizes struct {
	least, most int
	// covering is the least size at which the ids cover every token.
	covering int
}

// narrow uses that n ids cover more than n−1 blocks, and less than n+1: some
// publishers give the last, partial block no id.
func (b *blockSizes) narrow(r row) error {
	n := len(r.blocks)
	if n == 0 {
		return nil
	}
	b.least, b.covering = max(b.least, r.input/(n+1)+1), max(b.covering, (r.input+n-1)/n)
	if n > 1 {
		b.most = min(b.most, (r.input-1)/(n-1))
	}
	if b.least > b.most {
		return errorAt(r.line, "%d hash_ids for %d tokens fit no block size that the rows above have", n, r.input)
	}
	return nil
}

// choose prefers a size that gives the last block an id. Of those that fit, it
// takes Mooncake's own, then the largest power of two.
func (b *blockSizes) choose() int {
	const mooncake = 512
	if b.covering <= b.most {
		b.least = max(b.least, b.covering)
	}
	switch {
	case b.covering == 0:
		return 0
	case b.least <= mooncake && mooncake <= b.most:
		return mooncake
	case b.most == math.MaxInt: // one id for each prompt
		return b.least
	}
	if size := 1 << (bits.Len(uint(b.most)) - 1); size >= b.least {
		return size
	}
	return b.most
}

// A Selection says which of a trace's requests to use.
type Selection struct {
	Window scenario.Span
	// Context is the model's limit on input plus output, or 0 if unknown.
	Context  int
	Overlong scenario.Overlong
	// Output, if positive, replaces every row's output length.
	Output int
}

func (s Selection) limit() int { return cmp.Or(s.Context, scenario.MaxTokens) }

// A request is a row as it will be sent.
type request struct {
	row
	reusable int // input tokens that earlier requests have sent
}

// maxHeldRows bounds the memory that sorting a trace may take.
const maxHeldRows = 2_000_000

// A cursor yields a trace's selected requests in order of time.
type cursor struct {
	trace *Trace
	Selection
	rows    *rowFile
	held    rowHeap
	latest  time.Duration
	drained bool
	seen    map[uint64]int32 // the tokens of each block that have been sent
	// overlong counts the rows beyond the context, and firstOverlong is the first.
	overlong      int
	firstOverlong row
}

func (t *Trace) open(s Selection) (*cursor, error) {
	rows, err := openRows(t.Path)
	return &cursor{trace: t, Selection: s, rows: rows, latest: t.first, seen: map[uint64]int32{}}, err
}

func (c *cursor) close() { c.rows.file.Close() }

func (c *cursor) next() (request, error) {
	for {
		r, err := c.nextInTime()
		if err != nil {
			return request{}, err
		}
		r.at -= c.trace.first
		if c.Window.To > 0 && r.at >= c.Window.To {
			return request{}, io.EOF
		}
		if r.at -= c.Window.From; r.at >= 0 && c.fit(&r) {
			return request{row: r, reusable: c.reuse(r)}, nil
		}
	}
}

func (c *cursor) nextInTime() (row, error) {
	for !c.drained && (len(c.held) == 0 || c.held[0].at > c.latest-c.trace.disorder) {
		r, err := c.rows.read()
		switch {
		case isEOF(err):
			c.drained = true
		case err != nil:
			return row{}, inFile(c.trace.Path, err)
		case len(c.held) >= maxHeldRows:
			return row{}, inFile(c.trace.Path, errorAt(r.line, "the times are out of order across more than the limit of %d rows; sort the file", maxHeldRows))
		default:
			c.latest = max(c.latest, r.at)
			heap.Push(&c.held, r)
		}
	}
	if len(c.held) == 0 {
		return row{}, io.EOF
	}
	r, _ := heap.Pop(&c.held).(row)
	return r, nil
}

// fit applies the context limit, and reports whether the row stays.
func (c *cursor) fit(r *row) bool {
	if c.Output > 0 {
		r.output = c.Output
	}
	limit := c.limit()
	if r.input+r.output <= limit {
		return true
	}
	if c.overlong++; c.overlong == 1 {
		c.firstOverlong = *r
	}
	if c.Overlong == scenario.Clip {
		// The prompt gives way, unless that would leave it under half the context.
		r.input = min(r.input, max(limit-r.output, limit/2))
		r.output = min(r.output, limit-r.input)
	}
	return c.Overlong != scenario.Skip
}

// reuse returns how many of a row's leading tokens have been sent before.
func (c *cursor) reuse(r row) (tokens int) {
	size, shared := c.trace.BlockSize, true
	for i, id := range r.blocks {
		length := min(r.input-i*size, size)
		if length <= 0 {
			break
		}
		known := int(c.seen[id])
		if shared {
			tokens += min(known, length)
		}
		shared, c.seen[id] = shared && known >= length, int32(max(known, length))
	}
	return tokens
}

// rowHeap orders rows by time, and ties as the file has them.
type rowHeap []row

func (h rowHeap) Len() int      { return len(h) }
func (h rowHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h rowHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].order < h[j].order
}

func (h *rowHeap) Push(x any) {
	r, _ := x.(row)
	*h = append(*h, r)
}

func (h *rowHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// TraceStats describes the selected part of a trace.
type TraceStats struct {
	Requests int
	// Span is from the window's start to the last request.
	Span                      time.Duration
	InputTokens, OutputTokens int
	MaxInput, MaxOutput       int
	// ReusableTokens is the input that an unlimited cache would hold.
	ReusableTokens int
	// Overlong counts the rows beyond the context, whatever was done with them.
	Overlong int
	// Refusal is set if such rows stop the run.
	Refusal error
}

// Describe reads the selected part of the trace.
func (t *Trace) Describe(s Selection) (stats TraceStats, err error) {
	c, err := t.open(s)
	if err != nil {
		return stats, err
	}
	defer c.close()
	for {
		r, err := c.next()
		if isEOF(err) {
			break
		} else if err != nil {
			return stats, err
		}
		stats.Requests++
		stats.Span = r.at
		stats.InputTokens, stats.MaxInput = stats.InputTokens+r.input, max(stats.MaxInput, r.input)
		stats.OutputTokens, stats.MaxOutput = stats.OutputTokens+r.output, max(stats.MaxOutput, r.output)
		stats.ReusableTokens += r.reusable
	}
	if stats.Overlong = c.overlong; c.overlong > 0 && s.Overlong == scenario.Refuse {
		first := c.firstOverlong
		stats.Refusal = inFile(t.Path, errorAt(first.line,
			"%d input and %d output tokens exceed the model's context of %d (%d rows in all do); use --overlong skip or --overlong clip",
			first.input, first.output, s.limit(), c.overlong))
	}
	if stats.Requests == 0 {
		return stats, inFile(t.Path, fmt.Errorf("no request is left to replay (%d exceed the context); check --trace-window", c.overlong))
	}
	return stats, nil
}
