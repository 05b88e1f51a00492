package workload

import (
	"cmp"
	"math"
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
	// usualGap and longestGap are between chunks, and 0 for one chunk.
	usualGap, longestGap time.Duration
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
	l.measureGaps()
	l.placeReasoning()
	if l.isCounted() {
		l.placeEarly(r.ChunkTokens[0] - 1 - r.EarlyTokens)
	}
	l.placeBlanks()
	l.placeTextless()
	l.placeLateFinish()
	l.placeHeldBack()
	l.mergeBlanks()
}

// isCounted reports whether the server said how many tokens each chunk had.
func (l *ledger) isCounted() bool { return len(l.record.ChunkTokens) > 0 }

func (l *ledger) measureGaps() {
	chunks := l.record.Chunks
	if len(chunks) < 2 {
		return
	}
	gaps := make([]time.Duration, len(chunks)-1)
	for i := range gaps {
		gaps[i] = chunks[i+1] - chunks[i]
	}
	slices.Sort(gaps)
	// Chunks that come in bursts have no gap between most of them.
	l.usualGap = cmp.Or(gaps[(len(gaps)-1)/2], l.streamed()/time.Duration(len(gaps)))
	l.longestGap = gaps[len(gaps)-1]
}

// streamed is the time from the first chunk to the last.
func (l *ledger) streamed() time.Duration {
	chunks := l.record.Chunks
	return chunks[len(chunks)-1] - chunks[0]
}

// fit returns how many tokens a time has room for, at the pace of the chunks if those hold so many.
func (l *ledger) fit(room time.Duration, inChunks int) int {
	if l.usualGap == 0 {
		return math.MaxInt32
	}
	perChunk := max(float64(inChunks)/float64(len(l.record.Chunks)), 1)
	return int(min(perChunk*float64(room)/float64(l.usualGap), math.MaxInt32))
}

func (l *ledger) placeEarly(tokens int) {
	placed := max(min(tokens, l.unplaced), 0)
	l.record.EarlyTokens += placed
	l.unplaced -= placed
}

// beyond returns how many of some tokens their text is too short for, or 0 if it is about long enough.
func beyond(tokens, text int) int {
	if text == 0 || float64(tokens) <= (1+textSlack)*float64(text)+3 {
		return 0
	}
	return tokens - text
}

// hiddenReasoning returns the tokens of reasoning that were counted and never streamed.
func (l *ledger) hiddenReasoning() int {
	reasoning := l.result.Usage.ReasoningTokens
	switch {
	case l.result.ReasoningChunks > 0 && beyond(reasoning, l.result.ReasoningTextTokens) > 0:
		// Only a summary of it was streamed.
		return min(reasoning-l.result.ReasoningChunks, l.unplaced)
	case l.result.ReasoningChunks > 0, reasoning > l.unplaced+1:
		// If there are too many chunks for the answer alone, the reasoning came as its text.
		return 0
	}
	return min(reasoning, l.unplaced)
}

// placeReasoning puts hidden reasoning where there was time for it: as a rule before the first chunk.
func (l *ledger) placeReasoning() {
	hidden := l.hiddenReasoning()
	if hidden == 0 {
		return
	}
	chunks := l.record.Chunks
	shown := l.shown() - hidden
	before := l.fit(chunks[0], shown)
	// The opening is what may come before the reasoning ends: its summary, or a first scrap of text.
	opening := min(max(l.result.ReasoningChunks, 1), len(chunks)-1)
	inOpening, inAnyGap := 0, 0
	if l.usualGap > 0 {
		inOpening = l.fit(chunks[opening]-chunks[0], shown) - opening*shown/len(chunks)
		inAnyGap = l.fit(l.streamed(), shown) - shown
	}
	// Among so few gaps, the one that holds the reasoning would pass for the usual one.
	hasNoPace := len(chunks) == 2 || len(chunks) == 3 && chunks[1]-chunks[0] > 2*(chunks[2]-chunks[1])
	switch fitsBefore := 4*before >= hidden; {
	case fitsBefore && !hasNoPace && inOpening <= max(2, shown/10):
		l.placeEarly(hidden)
	case !fitsBefore && 2*inAnyGap >= hidden:
		l.unplaced -= hidden
	default:
		later := min(max(inOpening, 0), hidden)
		l.unplaced -= later
		l.placeEarly(hidden - later)
		l.record.GuessedTokens += hidden
	}
}

// shown counts the tokens that the chunks' text has to hold.
func (l *ledger) shown() int { return len(l.record.Chunks) + l.unplaced }

func (l *ledger) likelyText() int { return cmp.Or(l.result.LikelyTextTokens, l.result.TextTokens) }

// textless returns how many of those the text is too short for, or 0 if it is long enough. The closer
// guess at the text counts only if there was time for the rest before the first chunk or after the last.
func (l *ledger) textless() int {
	text := l.likelyText()
	surplus := beyond(l.shown(), text)
	room := max(l.record.Chunks[0], l.result.Finished-l.lastToken())
	hadTime := !l.isCounted() && 2*l.fit(room, text) >= surplus
	if hadTime || beyond(l.shown(), l.result.TextTokens) > 0 {
		return surplus
	}
	return 0
}

// lastToken returns when the last token that has a place came.
func (l *ledger) lastToken() time.Duration {
	last := l.record.Chunks[len(l.record.Chunks)-1]
	if len(l.blanks) > 0 {
		return max(last, l.blanks[len(l.blanks)-1])
	}
	return last
}

// finishedAfter reports whether the finish came by itself, and over so long after the last token.
func (l *ledger) finishedAfter(wait time.Duration) bool {
	return l.result.Finished > l.lastToken()+wait
}

// placeTextless guesses where tokens went that the stream shows nothing of: after the
// last chunk if the finish was long in coming, or else before the first.
func (l *ledger) placeTextless() {
	textless := l.textless()
	if textless == 0 {
		return
	}
	l.record.GuessedTokens += textless
	meanGap := l.streamed() / time.Duration(max(len(l.record.Chunks)-1, 1))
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

// placeLateFinish sees whether the server was at work long after its last chunk. The text could hold
// the tokens that are left, but so could that time.
func (l *ledger) placeLateFinish() {
	const jitter = 20 * time.Millisecond
	if l.unplaced == 0 || !l.finishedAfter(max(2*l.longestGap, l.streamed()/10, jitter)) {
		return
	}
	tokens := min(l.unplaced, l.fit(l.result.Finished-l.lastToken(), len(l.record.Chunks)))
	l.record.GuessedTokens += tokens
	l.takeBlanks([]time.Duration{l.result.Finished})
	l.unplaced -= max(tokens-1, 0)
}

// placeHeldBack sees whether the first chunk held several tokens: as many as every chunk does, or
// much of the reply, as when a parser waits for a whole tool call.
func (l *ledger) placeHeldBack() {
	if l.isCounted() {
		return
	}
	r := l.record
	inFirst := l.shown() * l.result.FirstTextTokens / max(l.likelyText(), 1)
	inEach := int(math.Round(float64(l.shown()) / float64(len(r.Chunks))))
	isLikeTheRest := l.result.FirstTextTokens > 1 && 2*inFirst >= inEach && 2*inFirst <= 3*inEach
	held := min(inFirst-1, l.unplaced)
	switch {
	case isLikeTheRest && len(r.Chunks) > 3:
		l.placeEarly(inEach - 1)
	case held >= fewestHeldBack && 10*inFirst >= l.shown():
		l.placeEarly(held)
		if len(r.Chunks) > 1 {
			r.GuessedTokens += held
		}
	}
}
