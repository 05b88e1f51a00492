package workload

import (
	"slices"
	"time"
)

// placeBlanks takes events without text for tokens, where the counts call for that.
// Otherwise they are keep-alives, which must not hide a stall.
func (l *ledger) placeBlanks() {
	chunks, blanks := l.record.Chunks, l.result.Blanks
	leading, _ := slices.BinarySearch(blanks, chunks[0]+1)
	trailing, _ := slices.BinarySearch(blanks, chunks[len(chunks)-1]+1)
	fillTheCount := l.unplaced <= len(blanks)+1+l.record.OutputTokens/10
	switch {
	case l.isCounted():
		l.takeBlanks(blanks[leading:])
	case fillTheCount || l.textless() > 0:
		l.takeBlanks(slices.Concat(l.withoutKeepAlives(blanks[leading:trailing]), blanks[trailing:]))
		// Hidden reasoning may have come as the leading ones.
		l.placeEarly(leading - l.record.EarlyTokens)
	default:
		// The chunks hold several tokens each. But nothing needs keeping alive after the last.
		l.takeBlanks(blanks[trailing:])
		return
	}
	// The last token, such as the end of text, often comes as the finish.
	if l.unplaced == 1 && l.finishedAfter(0) {
		l.takeBlanks([]time.Duration{l.result.Finished})
	}
}

// withoutKeepAlives is given the blanks between the first chunk and the last. Tokens come at the pace of
// the chunks, so those that came much more slowly count only if the tokens can be nowhere else.
func (l *ledger) withoutKeepAlives(blanks []time.Duration) []time.Duration {
	const slower, fewestInARow = 3, 3
	var prompt []time.Duration
	var previous time.Duration
	inARow, mostInARow := 0, 0
	for _, at := range blanks {
		next, _ := slices.BinarySearch(l.record.Chunks, at)
		if chunk := l.record.Chunks[next-1]; chunk > previous {
			previous = chunk
			inARow = 0
		}
		if at-previous > slower*l.usualGap {
			inARow++
		} else {
			prompt = append(prompt, at)
			inARow = 0
		}
		mostInARow = max(mostInARow, inARow)
		previous = at
	}
	slow := len(blanks) - len(prompt)
	beyondText := l.shown() - l.likelyText() - len(prompt)
	if len(blanks) > l.unplaced || 2*beyondText < slow {
		return prompt
	}
	if mostInARow >= fewestInARow {
		l.record.SlowBlanks = mostInARow
	}
	return blanks
}

func (l *ledger) takeBlanks(times []time.Duration) {
	times = times[:min(len(times), l.unplaced)]
	l.blanks = append(l.blanks, times...)
	l.unplaced -= len(times)
}

// mergeBlanks makes a chunk of each token without text.
func (l *ledger) mergeBlanks() {
	r := l.record
	if len(l.blanks) == 0 {
		return
	}
	if r.ReasoningChunks > 0 {
		amidReasoning, _ := slices.BinarySearch(l.blanks, r.Chunks[r.ReasoningChunks-1])
		r.ReasoningChunks += amidReasoning
	}
	if len(r.ChunkTokens) > 0 {
		r.ChunkTokens = l.mergedCounts()
	}
	r.BlankChunks = len(l.blanks)
	r.Chunks = slices.Concat(r.Chunks, l.blanks)
	slices.Sort(r.Chunks)
}

// mergedCounts gives each blank a token, which the running count gave to the next chunk with text.
func (l *ledger) mergedCounts() (counts []int) {
	r, blanks := l.record, l.blanks
	left := r.OutputTokens
	for i, tokens := range r.ChunkTokens {
		left -= tokens
		for len(blanks) > 0 && blanks[0] < r.Chunks[i] {
			own := min(tokens, 1)
			counts = append(counts, own)
			tokens -= own
			blanks = blanks[1:]
		}
		counts = append(counts, tokens)
	}
	for i := range blanks {
		own := max(left, 0) / (len(blanks) - i)
		counts = append(counts, own)
		left -= own
	}
	return counts
}
