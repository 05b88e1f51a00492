package playback

import (
	"cmp"
	"hash/maphash"
	"slices"

	"loadgen/internal/source/agents"
)

// sentPrefixes says how many tokens have been sent of each run of ids, after each prefix. Runs are
// as long as they can be, so two prompts share a run's start only if all runs before it are equal.
type sentPrefixes map[runStart]int

type runStart struct{ prefix, first uint64 }

var prefixSeed = maphash.MakeSeed()

// add notes a prompt as sent, and returns how many of its leading tokens had been sent before.
func (sent sentPrefixes) add(r *agents.Request, blockSize int) (reusable int) {
	var prefix uint64
	left := r.Input
	for _, run := range r.Blocks {
		tokens := min(run.Count*blockSize, left)
		key := runStart{prefix, run.First}
		reusable += min(sent[key], tokens)
		sent[key] = max(sent[key], tokens)
		left -= tokens
		prefix = maphash.Comparable(prefixSeed, [3]uint64{prefix, run.First, uint64(run.Count)})
	}
	return reusable
}

// A place is one request of one stream.
type place struct{ stream, turn int }

// countReusable returns what each request can reuse, of which it adds those that are sent.
func (r *replay) countReusable(sent sentPrefixes) [][]int {
	streams := r.task.Streams
	reusable := make([][]int, len(streams))
	var primers, others []place
	for i, s := range streams {
		reusable[i] = make([]int, len(s.Requests))
		skipped := r.skipped(i)
		if skipped > 0 && skipped < len(s.Requests) {
			primers = append(primers, place{i, skipped - 1})
		}
		for turn := skipped; turn < len(s.Requests); turn++ {
			others = append(others, place{i, turn})
		}
	}
	request := func(p place) *agents.Request { return &streams[p.stream].Requests[p.turn] }
	slices.SortStableFunc(others, func(a, b place) int { return cmp.Compare(request(a).At, request(b).At) })
	for _, p := range slices.Concat(primers, others) {
		leading := request(p)
		if leading.Kind == agents.Appended {
			// Such a prompt begins with the stream's first message.
			leading = request(place{p.stream, 0})
		}
		reusable[p.stream][p.turn] = sent.add(leading, r.task.BlockSize)
	}
	return reusable
}
