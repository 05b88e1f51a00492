package traffic

import (
	"container/heap"
	"io"
)

// maxHeldRows bounds the memory that sorting a trace may take.
const maxHeldRows = 2_000_000

// A rowSorter yields a trace's rows in order of time. No row is further than
// the trace's disorder behind one above it, so only that much is held in memory.
type rowSorter struct {
	trace *Trace
	rows  *rowFile
	held  rowHeap
	// latest is the latest time that has been read.
	latest float64
	atEnd  bool
}

// next returns the earliest row that is left, or io.EOF.
func (s *rowSorter) next() (row, error) {
	for !s.atEnd && !s.holdsEarliest() {
		if err := s.readRow(); err != nil {
			return row{}, inFile(s.trace.Path, err)
		}
	}
	if len(s.held) == 0 {
		return row{}, io.EOF
	}
	r, _ := heap.Pop(&s.held).(row)
	return r, nil
}

// holdsEarliest reports whether no unread row can come before the first that is held.
func (s *rowSorter) holdsEarliest() bool {
	return len(s.held) > 0 && s.held[0].ticks <= s.latest-s.trace.disorder
}

func (s *rowSorter) readRow() error {
	r, err := s.rows.next()
	if isEOF(err) {
		s.atEnd = true
		return nil
	}
	if err != nil {
		return err
	}
	if len(s.held) >= maxHeldRows {
		return errorAt(r.line, "the times are out of order across more than the limit of %d rows; sort the file",
			maxHeldRows)
	}
	s.latest = max(s.latest, r.ticks)
	heap.Push(&s.held, r)
	return nil
}

// rowHeap orders rows by time, and ties as the file has them.
type rowHeap []row

func (h rowHeap) Len() int      { return len(h) }
func (h rowHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h rowHeap) Less(i, j int) bool {
	if h[i].ticks == h[j].ticks {
		return h[i].order < h[j].order
	}
	return h[i].ticks < h[j].ticks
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
