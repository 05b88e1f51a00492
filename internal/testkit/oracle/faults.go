package oracle

import "time"

// Faults are the ways in which a Server misbehaves. The zero Faults are none.
type Faults struct {
	// Keeps, if set, is how long the cache keeps a block that is not used.
	Keeps  time.Duration
	Stream StreamFault
	Usage  UsageFault
	Cache  CacheFault
	Life   LifeFault
	// Share is the part of each reply that a StreamFault affects.
	Share float64
	// At is when a LifeFault begins, counted from the first request that is load, and For is how long a pause lasts.
	At, For time.Duration
	// Every is how many requests there are for each one that a LifeFault picks.
	Every int
}

// A StreamFault is a way in which the stream differs from the tokens as they were generated.
type StreamFault string

// The faults of a stream.
const (
	HidesReasoning       StreamFault = "hides reasoning and counts it"
	HidesWithoutAWord    StreamFault = "hides tokens and does not say so"
	ReasonsAfterAToken   StreamFault = "hides reasoning after its first token, and counts it"
	BlankStart           StreamFault = "begins with tokens that have no text"
	BlankMiddle          StreamFault = "has tokens without text in between"
	BlankEnd             StreamFault = "ends with tokens that have no text"
	SilentEnd            StreamFault = "sends nothing for its last tokens"
	EndOfTextInFinish    StreamFault = "sends its last token as the finish"
	HoldsStartBack       StreamFault = "holds its first tokens back"
	OneChunk             StreamFault = "sends the reply as one chunk"
	SeveralTokensAChunk  StreamFault = "sends three tokens at a time"
	BufferedByAGateway   StreamFault = "sends all chunks at the end"
	KeepsAliveWithBlanks StreamFault = "sends empty events as keep-alives"
	EvenChunks           StreamFault = "sends three tokens at a time from the start"
	EndsLate             StreamFault = "keeps the stream open long after the last token"
)

// A UsageFault is a way in which lengths or their counts are wrong.
type UsageFault string

// The faults of usage.
const (
	NoUsage     UsageFault = "reports no usage"
	CountsTwice UsageFault = "counts each token twice"
	CountsHalf  UsageFault = "counts half of the tokens"
	StopsEarly  UsageFault = "ends replies at half of the asked length"
	CutsPrompts UsageFault = "keeps half of each prompt"
)

// A CacheFault is a way in which the cache or its reports are not as they should be.
type CacheFault string

// The faults of a cache.
const (
	NoCache      CacheFault = "has no cache"
	DecodeNode   CacheFault = "has no cache and reports every prompt as cached"
	AddsHits     CacheFault = "reports each hit twice"
	SilentMisses CacheFault = "leaves cached_tokens out for a miss"
)

// A LifeFault is a way in which requests fail or wait.
type LifeFault string

// The faults of a server's life. The last is the client's.
const (
	Pauses       LifeFault = "pauses"
	Dies         LifeFault = "refuses everything from some moment on"
	FallsSilent  LifeFault = "answers nothing from some moment on"
	HangsOnSome  LifeFault = "never answers some requests"
	RefusesSome  LifeFault = "refuses some requests"
	DropsSome    LifeFault = "drops some requests at once, which are resent"
	NeverAborts  LifeFault = "finishes the requests that its client has given up on"
	ClientStalls LifeFault = "has a client that stalls"
)

// Every fault of each kind.
var (
	StreamFaults = []StreamFault{
		HidesReasoning, HidesWithoutAWord, BlankStart, BlankMiddle, BlankEnd, SilentEnd, EndOfTextInFinish,
		HoldsStartBack, OneChunk, SeveralTokensAChunk, BufferedByAGateway, KeepsAliveWithBlanks,
		ReasonsAfterAToken, EvenChunks, EndsLate,
	}
	UsageFaults = []UsageFault{NoUsage, CountsTwice, CountsHalf, StopsEarly, CutsPrompts}
	CacheFaults = []CacheFault{NoCache, DecodeNode, AddsHits, SilentMisses}
	LifeFaults  = []LifeFault{Pauses, Dies, FallsSilent, HangsOnSome, RefusesSome, DropsSome, NeverAborts, ClientStalls}
)
