package traffic

import (
	"errors"
	"hash/fnv"
	"hash/maphash"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

var errBadHashIDs = errors.New("hash_ids must be a list of numbers or names, like [0, 1, 2]")

// parseBlocks reads a row's hash ids. Each stands for one block of the prompt.
func parseBlocks(ids gjson.Result, line int) ([]uint64, error) {
	if !ids.IsArray() {
		return nil, lineError{line, errBadHashIDs}
	}
	var blocks []uint64
	for _, id := range ids.ForEach {
		if id.Type != gjson.Number && id.Str == "" {
			return nil, lineError{line, errBadHashIDs}
		}
		blocks = append(blocks, blockID(id.String()))
	}
	return blocks, nil
}

// blockID returns a whole number as it is, and a hash of any other id.
func blockID(text string) uint64 {
	if id, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64); err == nil {
		return id
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text))
	return hash.Sum64()
}

var prefixSeed = maphash.MakeSeed()

// joinBlock returns a hash for a prefix with one more block. The empty prefix is 0.
func joinBlock(prefix, id uint64) uint64 {
	return maphash.Comparable(prefixSeed, [2]uint64{prefix, id})
}

const (
	mooncakeBlockSize = 512
	unbounded         = math.MaxInt
)

// blockSizes is the range of block sizes that fits every row so far. A trace
// does not state its block size, so that has to be inferred.
type blockSizes struct {
	least, most int
	// covering is the least size at which the ids cover every token, or 0 until a row has ids.
	covering int
}

// narrow rules out the sizes that do not fit a row. A prompt with n ids is longer
// than n−1 blocks and shorter than n+1, since some publishers give the last, partial block no id.
func (b *blockSizes) narrow(input, n, line int) error {
	if n == 0 {
		return nil
	}
	b.least = max(b.least, input/(n+1)+1)
	b.covering = max(b.covering, (input+n-1)/n)
	if n > 1 {
		b.most = min(b.most, (input-1)/(n-1))
	}
	if b.least > b.most {
		return errorAt(line, "%d hash_ids for %d tokens fit no block size that the rows above have", n, input)
	}
	return nil
}

// choose returns a block size, or 0 if no row had ids. It prefers sizes that give the
// last block an id. Of those that fit, it takes Mooncake's own, then the largest power of two.
func (b *blockSizes) choose() int {
	if b.covering == 0 {
		return 0
	}
	least := b.least
	if b.covering <= b.most {
		least = max(least, b.covering)
	}
	if least <= mooncakeBlockSize && mooncakeBlockSize <= b.most {
		return mooncakeBlockSize
	}
	if b.most == unbounded {
		return least // No prompt has more than one id.
	}
	powerOfTwo := 1 << (bits.Len(uint(b.most)) - 1)
	if powerOfTwo >= least {
		return powerOfTwo
	}
	return b.most
}
