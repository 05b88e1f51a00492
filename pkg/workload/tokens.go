package workload

import (
	"slices"
	"time"

	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
)

// A ledger gives each of a reply's tokens its place in time. A server counts more
// tokens than it sends chunks if it hides reasoning, if some tokens have no text, if
// it holds tokens back, or if it just sends several at a time. All of them took time.
type ledger struct {
	record *metrics.Record
	result *stream.Result
	// unplaced counts the tokens beyond one a chunk that have no place yet.
	unplaced int
	// blanks holds the times of the tokens without text that came after the first chunk.
	blanks []time.Duration
}

const (
	// fewestHeldBack is the fewest tokens that are taken for held back, and not for a long word.
	fewestHeldBack = 2
	// textSlack is how far, as a share, the count of tokens may exceed what their text is likely to hold.
	textSlack = 0.15
)

// placeTokens corrects the record of a reply that has more tokens than chunks.
func placeTokens(r *metrics.Record, result *stream.Result) {
	l := ledger{record: r, result: result, unplaced: r.OutputTokens - len(r.Chunks)}
	if l.unplaced <= 0 || len(r.Chunks) == 0 {
		return
	}
	l.placeReasoning()
	l.placeBlanks()
	l.placeTextless()
	l.placeHeldBack()
	l.mergeBlanks()
}

func (l *ledger) placeEarly(tokens int) {
	placed := max(min(tokens, l.unplaced), 0)
	l.record.EarlyTokens += placed
	l.unplaced -= placed
}

// placeReasoning puts reasoning that was counted and never streamed before the first chunk.
func (l *ledger) placeReasoning() {
	reasoning := l.result.Usage.ReasoningTokens
	// If there are too many chunks for the answer alone, the reasoning came as its text.
	if l.result.ReasoningChunks == 0 && reasoning <= l.unplaced+1 {
		l.placeEarly(reasoning)
	}
}

// shown counts the tokens that the chunks' text has to hold.
func (l *ledger) shown() int { return len(l.record.Chunks) + l.unplaced }

// textless returns how many of those the text is too short for, or 0 if it is long enough.
func (l *ledger) textless() int {
	text := l.result.TextTokens
	if text == 0 || float64(l.shown()) <= (1+textSlack)*float64(text)+3 {
		return 0
	}
	return l.shown() - text
}

// placeBlanks takes events without text for tokens, where the counts call for that.
// Otherwise they are keep-alives, which must not hide a stall.
func (l *ledger) placeBlanks() {
	chunks, blanks := l.record.Chunks, l.result.Blanks
	leading, _ := slices.BinarySearch(blanks, chunks[0]+1)
	trailing, _ := slices.BinarySearch(blanks, chunks[len(chunks)-1]+1)
	fillTheCount := l.unplaced <= len(blanks)+1+l.record.OutputTokens/10
	if !fillTheCount && l.textless() == 0 {
		// The chunks hold several tokens each. But nothing needs keeping alive after the last.
		l.takeBlanks(blanks[trailing:])
		return
	}
	l.takeBlanks(blanks[leading:])
	// Hidden reasoning may have come as the leading ones.
	l.placeEarly(leading - l.record.EarlyTokens)
	// The last token, such as the end of text, often comes as the finish.
	if l.unplaced == 1 && l.finishedAfter(0) {
		l.takeBlanks([]time.Duration{l.result.Finished})
	}
}

func (l *ledger) takeBlanks(times []time.Duration) {
	times = times[:min(len(times), l.unplaced)]
	l.blanks = append(l.blanks, times...)
	l.unplaced -= len(times)
}

// finishedAfter reports whether the finish came by itself, and over so long after the last token.
func (l *ledger) finishedAfter(wait time.Duration) bool {
	last := l.record.Chunks[len(l.record.Chunks)-1]
	if len(l.blanks) > 0 {
		last = max(last, l.blanks[len(l.blanks)-1])
	}
	return l.result.Finished > last+wait
}

// placeTextless guesses where tokens went that the stream shows nothing of: after the
// last chunk if the finish was long in coming, or else before the first.
func (l *ledger) placeTextless() {
	textless := l.textless()
	if textless == 0 {
		return
	}
	l.record.GuessedTokens += textless
	chunks := l.record.Chunks
	meanGap := (chunks[len(chunks)-1] - chunks[0]) / time.Duration(max(len(chunks)-1, 1))
	cameLast := l.finishedAfter(max(2*meanGap, time.Millisecond))
	// Either way the server was at work until it finished.
	if l.finishedAfter(time.Millisecond) {
		l.takeBlanks([]time.Duration{l.result.Finished})
		textless--
	}
	if cameLast {
		l.unplaced -= textless
	} else {
		l.placeEarly(textless)
	}
}

// placeHeldBack sees whether the first chunk held much of the reply, as when a
// parser waits for a whole tool call.
func (l *ledger) placeHeldBack() {
	r := l.record
	isCounted := len(r.ChunkTokens) > 0 && r.EarlyTokens == 0
	inFirst := l.shown() * l.result.FirstTextTokens / max(l.result.TextTokens, 1)
	if isCounted {
		inFirst = r.ChunkTokens[0]
	}
	held := min(inFirst-1, l.unplaced)
	if held < fewestHeldBack || 10*inFirst < l.shown() {
		return
	}
	l.placeEarly(held)
	if !isCounted && len(r.Chunks) > 1 {
		r.GuessedTokens += held
	}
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
