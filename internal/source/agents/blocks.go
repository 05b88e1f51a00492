package agents

import "iter"

// Blocks is a list of block ids. Equal ids stand for equal text. Traces number new
// blocks in order, so a prompt of thousands of blocks is held as a few runs.
type Blocks []Run

// A Run is Count ids in a row, from First.
type Run struct {
	First uint64
	Count int
}

// Len returns the number of ids.
func (b Blocks) Len() (n int) {
	for _, run := range b {
		n += run.Count
	}
	return n
}

// All yields the ids in order.
func (b Blocks) All() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, run := range b {
			for i := range uint64(run.Count) {
				if !yield(run.First + i) {
					return
				}
			}
		}
	}
}

// Shared returns how many leading ids two lists have in common.
func (b Blocks) Shared(other Blocks) (n int) {
	// Runs are as long as they can be, so two lists part at the first runs that differ.
	for i := range min(len(b), len(other)) {
		if b[i].First != other[i].First {
			break
		}
		n += min(b[i].Count, other[i].Count)
		if b[i].Count != other[i].Count {
			break
		}
	}
	return n
}

// with adds an id, as append does.
func (b Blocks) with(id uint64) Blocks {
	if last := len(b) - 1; last >= 0 && b[last].First+uint64(b[last].Count) == id {
		b[last].Count++
		return b
	}
	return append(b, Run{id, 1})
}

// first returns a copy of the first n ids.
func (b Blocks) first(n int) (head Blocks) {
	for _, run := range b {
		if n <= 0 {
			break
		}
		head = append(head, Run{run.First, min(run.Count, n)})
		n -= run.Count
	}
	return head
}
