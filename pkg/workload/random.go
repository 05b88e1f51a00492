package workload

import (
	"encoding/binary"
	"math/rand/v2"

	"loadgen/internal/support/corpus"
)

// newRand returns a generator that depends only on its arguments, so that any
// shard can make any job without making the ones before it.
func newRand(use string, seed uint64, index int) *rand.Rand {
	return rand.New(corpus.NewPCG(string(binary.BigEndian.AppendUint64([]byte(use), seed)), uint64(index)))
}
