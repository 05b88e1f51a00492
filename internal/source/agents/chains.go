package agents

import (
	"cmp"
	"slices"
	"time"
)

// Some recorders do not tag sub-agents, so one list of requests may hold several agents at work side by side.
// This file tells them apart by their prefixes, with the same result as AIPerf.

// These decide whether a request goes on with an agent's work.
const (
	// A context that keeps less than half of the one before, and comes this much later, is another agent's.
	longestGapAtCompaction = time.Hour
	// A first request with no more output than this may be the one that writes the conversation's title.
	longestTitle = 64
)

// A chain is requests of which each extends the prompt of the one before.
type chain struct {
	// members are indexes into the splitter's requests. Tail is the last that has blocks.
	members []int
	tail    int
	// forks are the later chains that start with a part of the tail's prompt.
	forks []*chain
	// isMerged is set once the chain has become the rest of another.
	isMerged bool
}

// A splitter sorts requests, which are in order of time, into chains.
type splitter struct {
	requests []Request
	// lengths holds the number of blocks of each request.
	lengths []int
	chains  []*chain
}

// splitAgents returns the requests of each agent in order of time, the main agent's first. It sorts its argument.
func splitAgents(requests []Request) [][]Request {
	slices.SortStableFunc(requests, func(a, b Request) int { return cmp.Compare(a.At, b.At) })
	s := &splitter{requests: requests, lengths: make([]int, len(requests)), chains: []*chain{{tail: none}}}
	main := s.chains[0]
	for i, r := range requests {
		s.lengths[i] = r.Blocks.Len()
		switch {
		case s.lengths[i] == 0, i == 0 && isPreamble(requests):
			main.members = append(main.members, i)
		case main.tail == none:
			main.extend(i)
		default:
			s.place(i)
		}
	}
	s.mergeCompactions()
	var agents [][]Request
	for _, c := range s.chains {
		if c.isMerged {
			continue
		}
		slices.Sort(c.members)
		own := make([]Request, len(c.members))
		for i, member := range c.members {
			own[i] = requests[member]
		}
		agents = append(agents, own)
	}
	return agents
}

// isPreamble reports whether the first request is an errand that must not be taken for the main agent's start.
func isPreamble(requests []Request) bool {
	first := requests[0]
	for _, other := range requests[1:] {
		if first.Blocks.Shared(other.Blocks) > 0 {
			return false
		}
	}
	if first.Output <= longestTitle {
		return true
	}
	ids := slices.Sorted(first.Blocks.All())
	for _, other := range requests[1:] {
		for _, run := range other.Blocks {
			if at, _ := slices.BinarySearch(ids, run.First); at < len(ids) && ids[at]-run.First < uint64(run.Count) {
				return false
			}
		}
	}
	return true
}

func (c *chain) extend(request int) {
	c.members = append(c.members, request)
	c.tail = request
	// The longer context has gone on, so those that left it are agents of their own.
	c.forks = nil
}

// place adds a request to the longest chain that it extends, or else starts a chain with it.
func (s *splitter) place(i int) {
	r := &s.requests[i]
	var extended, nearest *chain
	var extendedLength, nearestShared int
	for _, c := range s.chains {
		tail := &s.requests[c.tail]
		length := s.lengths[c.tail]
		shared := tail.Blocks.Shared(r.Blocks)
		if shared == length && length > extendedLength && mayFollow(tail, r) {
			extended = c
			extendedLength = length
		}
		if shared > nearestShared || shared > 0 && shared == nearestShared && length > s.lengths[nearest.tail] {
			nearest = c
			nearestShared = shared
		}
	}
	if extended != nil {
		extended.extend(i)
		return
	}
	fork := &chain{members: []int{i}, tail: i}
	s.chains = append(s.chains, fork)
	if nearest != nil {
		nearest.forks = append(nearest.forks, fork)
	}
}

// mayFollow reports whether one agent can have sent both requests, one after the other.
func mayFollow(before, r *Request) bool {
	return before.Model == r.Model && before.end() <= r.At+tolerance
}

// mergeCompactions joins each chain that ends to the fork that carries its work on, with a context that was edited.
func (s *splitter) mergeCompactions() {
	// endingAt holds the chain whose tail each request is. A merge only moves a tail to a later request.
	endingAt := make([]*chain, len(s.requests))
	for _, c := range s.chains {
		if c.tail != none {
			endingAt[c.tail] = c
		}
	}
	for i := range endingAt {
		c := endingAt[i]
		if c == nil {
			continue
		}
		heir := s.heirOf(c)
		if heir == nil {
			continue
		}
		heir.isMerged = true
		c.members = append(c.members, heir.members...)
		c.tail = heir.tail
		c.forks = append(c.forks, heir.forks...)
		endingAt[c.tail] = c
	}
}

// heirOf returns the fork that keeps the most of a chain's last prompt, and of those the earliest, or nil.
func (s *splitter) heirOf(c *chain) (heir *chain) {
	tail := &s.requests[c.tail]
	most := 0
	for _, fork := range c.forks {
		first := &s.requests[fork.members[0]]
		if fork.isMerged || fork.members[0] < c.tail || !mayFollow(tail, first) {
			continue
		}
		shared := tail.Blocks.Shared(first.Blocks)
		if first.At-tail.end() > longestGapAtCompaction && 2*shared < s.lengths[c.tail] {
			continue
		}
		if shared > most || shared > 0 && shared == most && fork.members[0] < heir.members[0] {
			heir = fork
			most = shared
		}
	}
	return heir
}
