package corpus

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

// NewPCG returns the generator for one named use and index. Saved session sets
// depend on its output, so this derivation must never change.
func NewPCG(name string, index uint64) *rand.PCG {
	sum := sha256.Sum256(binary.BigEndian.AppendUint64([]byte(name), index))
	return rand.NewPCG(binary.BigEndian.Uint64(sum[:8]), binary.BigEndian.Uint64(sum[8:16]))
}

// SessionID returns the id that follows from a key, in this and every later version. It has
// the form of a UUID, and is a hash, so that even a router's poor hash spreads the ids evenly.
func SessionID(key string) string {
	id := sha256.Sum256([]byte("session id\x00" + key))
	id[6] = id[6]&0x0f | 0x40
	id[8] = id[8]&0x3f | 0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
}
