package sim

// blockTokens is the GPU cache's block, and chunkBlocks how many make a chunk of the other tiers.
const (
	blockTokens = 16
	chunkBlocks = 16
	chunkTokens = blockTokens * chunkBlocks
)

// A prompt is tokenized text: its length, and for each whole block a hash of
// everything up to that block's end.
type prompt struct {
	tokens int
	blocks []uint64
	hash   uint64
	// ids, if not nil, collects the tokens.
	ids []uint32
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// write adds text. A token is up to eight letters or else one character, with
// the space before it.
func (p *prompt) write(text string) {
	for len(text) > 0 {
		start := 0
		if text[0] == ' ' && len(text) > 1 {
			start = 1
		}
		end := start + 1
		for end < len(text) && (isLetter(text[start]) && isLetter(text[end]) && end-start < 8 || text[end]&0xc0 == 0x80) {
			end++
		}
		p.token(text[:end])
		text = text[end:]
	}
}

func (p *prompt) token(text string) {
	const prime = 1099511628211 // FNV's
	var id uint64
	for i := range len(text) {
		id = (id ^ uint64(text[i])) * prime
	}
	p.hash = (p.hash<<27 | p.hash>>37 + id) * prime
	if p.tokens++; p.tokens%blockTokens == 0 {
		p.blocks = append(p.blocks, p.hash)
	}
	if p.ids != nil {
		p.ids = append(p.ids, uint32(id%150_000))
	}
}
