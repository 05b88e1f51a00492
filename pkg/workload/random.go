package workload

import (
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"
)

// newPCG returns the generator for one named use and index. Saved session sets
// depend on its output, so this derivation must never change.
func newPCG(name string, index uint64) *rand.PCG {
	sum := sha256.Sum256(binary.BigEndian.AppendUint64([]byte(name), index))
	return rand.NewPCG(binary.BigEndian.Uint64(sum[:8]), binary.BigEndian.Uint64(sum[8:16]))
}

// newRand returns a generator that depends only on its arguments, so that any
// shard can make any job without making the ones before it.
func newRand(use string, seed uint64, index int) *rand.Rand {
	return rand.New(newPCG(string(binary.BigEndian.AppendUint64([]byte(use), seed)), uint64(index)))
}
