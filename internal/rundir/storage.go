package rundir

// A CounterKind says where the bytes of some storage are counted.
type CounterKind string

// The kinds of counter.
const (
	BlockCounter CounterKind = "block"
	// BufferedLoopCounter is a loop device that reads its file through the page cache.
	BufferedLoopCounter CounterKind = "buffered_loop"
	NFSCounter          CounterKind = "nfs"
	LustreCounter       CounterKind = "lustre"
	MetricCounter       CounterKind = "metric"
	NetworkCounter      CounterKind = "network"
	RDMACounter         CounterKind = "rdma"
)

// A Counter is one count of bytes that --device led to.
type Counter struct {
	Name string      `json:"name"`
	Kind CounterKind `json:"kind"`
}

// Stored is what the storage wrote while a target was populated, up to when its stores had settled.
type Stored struct {
	WrittenBytes float64 `json:"written_bytes"`
	// StrayBytes is what others would have written meanwhile, at their rate just before.
	StrayBytes float64 `json:"stray_bytes,omitempty"`
	// IsNoise is set if it is no more than a file system writes for its own sake.
	IsNoise bool `json:"noise,omitempty"`
	// Unfinished is set if the writing had not ended when loadgen stopped waiting.
	Unfinished bool `json:"unfinished,omitempty"`
	// MayHaveCopies is set if one byte of KV may have been counted several times, as on the members of a mirror.
	MayHaveCopies bool `json:"may_have_copies,omitempty"`

	// Tokens counts the prompt tokens that no cache had, and ChunkTokens those of them in whole chunks.
	Tokens      int `json:"tokens"`
	ChunkTokens int `json:"chunk_tokens"`
	// MaybeFewer is set if some may have been stored already, and the server did not say.
	MaybeFewer bool `json:"maybe_fewer,omitempty"`
}
