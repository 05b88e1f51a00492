package sim

import (
	"math/bits"
	"unicode/utf8"

	"github.com/sashabaranov/go-openai"
)

// The GPU caches KV in blocks, and the other tiers in chunks of blocks.
const (
	blockTokens = 16
	chunkBlocks = 16
	chunkTokens = blockTokens * chunkBlocks
)

const (
	maxTokenLetters = 8
	vocabularySize  = 150_000
	fnvPrime        = 1099511628211
)

// A prompt is tokenized text.
type prompt struct {
	tokens int
	// hash covers all of the tokens so far, and blockHashes holds its value at the end of each whole block.
	hash        uint64
	blockHashes []uint64
	// salt keeps its KV apart from that of the same text with another cache_salt.
	salt uint64
	// priority is its request's.
	priority int
	// If keepIDs is set, ids collects the tokens.
	keepIDs bool
	ids     []uint32
}

// cacheKey names the KV of the given number of first blocks.
func (p *prompt) cacheKey(blocks int) uint64 { return p.blockHashes[blocks-1] ^ p.salt }

// addChat adds messages within a chat template, which ends by opening the reply.
func (p *prompt) addChat(messages []openai.ChatCompletionMessage) {
	if len(messages) == 0 {
		return
	}
	for _, m := range messages {
		p.addToken(roleToken(m.Role))
		p.addText(m.Content)
		for _, part := range m.MultiContent {
			p.addText(part.Text)
		}
		p.addToken("<|end|>")
	}
	p.addToken(roleToken(openai.ChatMessageRoleAssistant))
}

func roleToken(role string) string { return "<|" + role + "|>" }

func (p *prompt) addText(text string) {
	for len(text) > 0 {
		length := firstTokenLength(text)
		p.addToken(text[:length])
		text = text[length:]
	}
}

// firstTokenLength returns the bytes in a text's first token. A token is up to
// eight letters or else one character, together with the space before it.
func firstTokenLength(text string) int {
	start := 0
	if text[0] == ' ' && len(text) > 1 {
		start = 1
	}
	end := start + 1
	for end < len(text) {
		continuesWord := isLetter(text[start]) && isLetter(text[end]) && end-start < maxTokenLetters
		continuesCharacter := !utf8.RuneStart(text[end])
		if !continuesWord && !continuesCharacter {
			break
		}
		end++
	}
	return end
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }

// hashOf continues a hash over a text.
func hashOf(hash uint64, text string) uint64 {
	for i := range len(text) {
		hash = (hash ^ uint64(text[i])) * fnvPrime
	}
	return hash
}

func (p *prompt) addToken(text string) {
	id := hashOf(0, text)
	p.hash = (bits.RotateLeft64(p.hash, 27) + id) * fnvPrime
	p.tokens++
	if p.tokens%blockTokens == 0 {
		p.blockHashes = append(p.blockHashes, p.hash)
	}
	if p.keepIDs {
		p.ids = append(p.ids, uint32(id%vocabularySize))
	}
}
