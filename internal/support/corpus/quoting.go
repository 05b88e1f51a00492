package corpus

import (
	"cmp"
	"errors"
	"math"
	"math/bits"
	"math/rand/v2"
	"strconv"

	"loadgen/pkg/stream"
)

// How many bits of chance the random pieces in a quotation carry.
const (
	// openingBits, and the place at which a text starts, keep its first tokens from being another's.
	openingBits = 32
	// seamBits are between two passages. A short book needs twice as many, since more texts have the same passages.
	seamBits    = 16
	fewPassages = 1024
)

// Quoting returns a Corpus whose texts are made of a priced Book. Each is a few random pieces, and then the book
// from some word on, going round at its end. A few more pieces stand between passages, so that two
// texts with the same passages have no long stretch in common. Others fill up what is less than a word.
//
// Of two texts with the same name and index, the shorter is the start of the longer but for that filling.
func (c *Corpus) Quoting(book *Book) (*Corpus, error) {
	if book.costs == nil {
		return nil, errors.New("the book has not been priced")
	}
	quoting := *c
	quoting.book = book
	return &quoting, nil
}

// Words returns a Corpus of the same salt that quotes no book.
func (c *Corpus) Words() *Corpus {
	words := *c
	words.book = nil
	return &words
}

// quote returns a text that starts so many tokens after the place that its name and index have in the book.
func (c *Corpus) quote(name string, index uint64, skipped, tokens int) stream.Text {
	// Steps of the golden ratio keep the places of neighbouring indices as far apart as they can
	// be, so a prompt that is made of many texts hardly repeats itself until it nears the book's length.
	const goldenRatio = 0x9e3779b97f4a7c15
	whole := uint64(c.book.costs[c.book.Len()]) + 1
	place, _ := bits.Mul64(NewPCG(c.salt+"\x00places\x00"+name, 0).Uint64()+index*goldenRatio, whole)
	q := quotation{
		Corpus:   c,
		random:   NewPCG(c.salt+"\x00quote\x00"+name+"\x00"+strconv.Itoa(skipped), index),
		left:     max(tokens, 0) * oneToken,
		perPiece: int(math.Round(cmp.Or(c.vocabulary.TokensPerPiece, 1) * oneToken)),
	}
	return q.from(c.book.placeAt(int((place + uint64(skipped)*oneToken) % whole)))
}

// piecesFor returns how many random pieces have so many bits of chance.
func (c *Corpus) piecesFor(chance int) (pieces int) {
	for choices := uint64(1); choices < 1<<chance; choices *= uint64(len(c.vocabulary.Pieces)) {
		pieces++
	}
	return pieces
}

// A quotation is a text that is being made.
type quotation struct {
	*Corpus
	random *rand.PCG
	parts  stream.Text
	// left is the cost that is still to be added, and perPiece that of a random piece.
	left, perPiece int
}

// from makes the text, starting at the given word of the book.
func (q *quotation) from(word int) stream.Text {
	book := q.book
	seam := q.piecesFor(seamBits)
	meanPassage := max(int(book.costs[book.Len()])/(len(book.passages)-1), oneToken)
	// Each passage makes two parts. An eighth more spares them from being copied as they grow.
	q.parts = make(stream.Text, 0, 4+9*q.left/(4*meanPassage))
	q.addOwnPieces(q.piecesFor(openingBits))
	for q.fitting(1) > 0 {
		word %= book.Len()
		whole := book.passageEnd(word)
		end := min(whole, book.placeAt(int(book.costs[word])+q.left+oneToken/2))
		q.parts = append(q.parts, book.Span(word, end))
		q.left -= int(book.costs[end] - book.costs[word])
		switch {
		case end < whole:
			q.addOwnPieces(math.MaxInt)
		case len(book.passages) < fewPassages:
			q.addOwnPieces(q.piecesFor(2 * seamBits))
		default:
			q.addSharedPieces(seam)
		}
		word = end
	}
	return q.parts
}

// fitting returns how many of so many pieces there is room for. An empty text has room for one if it has any.
func (q *quotation) fitting(pieces int) int {
	room := max(q.left+q.perPiece/2, 0) / q.perPiece
	if len(q.parts) == 0 && q.left > 0 {
		room = max(room, 1)
	}
	return min(pieces, room)
}

func (q *quotation) addOwnPieces(most int) {
	pieces := q.vocabulary.Pieces
	var own []byte
	for range q.fitting(most) {
		own = append(own, pieces[q.random.Uint64()%uint64(len(pieces))]...)
		q.left -= q.perPiece
	}
	if len(own) > 0 {
		q.parts = append(q.parts, string(own))
	}
}

// addSharedPieces takes no memory, but has only as many choices as the corpus has places.
func (q *quotation) addSharedPieces(most int) {
	n := q.fitting(most)
	start := int(q.random.Uint64() % (corpusPieces - slicePieces))
	q.parts = append(q.parts, q.text[q.starts[start]:q.starts[start+n]])
	q.left -= n * q.perPiece
}
