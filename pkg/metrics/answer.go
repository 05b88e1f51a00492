package metrics

// An Answer is how a reply began, in a form that serves only to be held against another
// reply to the same prompt. It has hashes in place of the server's text.
type Answer struct {
	// Prompt is a digest of all that was sent, but for the length of the reply.
	Prompt string `json:"prompt"`
	// Tokens holds the first that came with log-probabilities.
	Tokens []TokenOdds `json:"tokens,omitempty"`
	// Broken is set if one of them had odds that are no numbers, such as NaN.
	Broken bool `json:"broken,omitempty"`
	// Text has a hash for each four bytes at the start of a reply without log-probabilities.
	Text []uint16 `json:"text,omitempty"`
}

// TokenOdds are one generated token, and the likeliest candidates for its place.
type TokenOdds struct {
	Token TokenID `json:"token"`
	// Candidates and Logprobs run in parallel.
	Candidates []TokenID `json:"candidates"`
	Logprobs   []float32 `json:"logprobs"`
}

// A TokenID is a hash of a token's text.
type TokenID uint32

// NoTokenID stands for a token whose text is empty or part of a character, and so does not tell it from others.
const NoTokenID TokenID = 0
