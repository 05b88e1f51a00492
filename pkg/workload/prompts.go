package workload

import (
	"math"
	"sort"
	"strconv"
	"time"

	"loadgen/internal/support/corpus"
	"loadgen/pkg/stream"
)

// Prompts is a workload of generated prompts. Unless Sessions or Prefix asks for
// sharing, each one is new and misses any prefix cache.
type Prompts struct {
	// Template is the request that each step starts from: its model and extras.
	Template stream.Request
	// Completions sends a prompt, not chat messages.
	Completions bool
	// MaxCompletionTokens sends the output length under that name.
	MaxCompletionTokens bool

	Corpus *Corpus
	// Name keeps these prompts apart from others of the same Corpus.
	Name string
	// Seed fixes the lengths and the choice of sessions, but not the text.
	Seed uint64
	// Input is the whole first prompt as the server counts it.
	Input, Output Lengths

	// Turns above 1 makes each job a conversation. Each later turn adds the
	// server's reply and a message of TurnInput tokens, Think after that reply.
	Turns     int
	TurnInput Lengths
	Think     time.Duration
	// TurnCounts, if set, gives each job's turns, up to Turns. Pauses adds a time of its own to each Think.
	TurnCounts Lengths
	Pauses     Pauses
	// ContextLimit, if positive, ends a conversation with its last turn that fits so many tokens.
	ContextLimit int
	// PartWay is how many jobs, from the first, join a conversation that is under way, as the slots of a
	// closed loop need to have a steady mix of turns at once. They must be warm-up.
	PartWay int

	Sessions Sessions
	Prefix   Prefix
}

// Sessions is a set of long contexts that jobs read again and again. A session
// depends only on Corpus, Seed, the prompts' Input and its own index.
type Sessions struct {
	// Name, if set, makes their texts differ from those of other sessions from the same corpus.
	Name   string
	Count  int
	Corpus *Corpus
	Seed   uint64
	// Random picks sessions at random, not in order from 0. Session i is picked
	// in proportion to 1/(i+1)^Zipf, so a Zipf of 0 is uniform.
	Random bool
	Zipf   float64
	// MissRatio is the share of jobs, spread evenly, that get a new prompt instead.
	MissRatio float64
}

// Prefix makes job i start with the same Tokens tokens as every other job of
// group i mod Groups. Prefixes depend on Name, not on the prompts' own name.
type Prefix struct {
	Tokens, Groups int
	Name           string
}

// Source returns the jobs, without end.
func (p Prompts) Source() Source {
	pickSession := p.Sessions.picker(p.Seed)
	startOf := p.starter()
	return func(index int) Job {
		start := startOf(index)
		random := newRand("lengths", p.Seed, start.like)
		tokens := p.Input.Draw(random)
		overhead := p.Corpus.Overhead()
		first := Step{ReusableTokens: new(0)}
		var text stream.Text
		session, hasSession := pickSession(index)
		switch {
		case hasSession:
			tokens = p.Input.Draw(newRand("sessions", p.Sessions.Seed, session))
			texts := (*corpus.Corpus)(p.Sessions.Corpus)
			name := "session/" + p.Sessions.Name + p.Input.String()
			text = texts.Text(name, session, max(tokens-texts.Overhead(), 1))
			first.Session = &session
			first.SessionKey = texts.Salt() + "\x00" + name + "\x00" + strconv.Itoa(session)
			first.ReusableTokens = new(tokens)
		case p.Prefix.Tokens > 0:
			// Only some of the overhead comes before the text, so none of it counts as shared.
			shared := max(min(p.Prefix.Tokens, tokens-overhead-1), 0)
			text = p.Corpus.Text("prefix/"+p.Prefix.Name, index%max(p.Prefix.Groups, 1), shared)
			text = append(text, p.Corpus.Text(p.Name, index, max(tokens-overhead-shared, 1))...)
			first.ReusableTokens = &shared
		default:
			text = p.Corpus.Text(p.Name, index, max(tokens-overhead, 1))
		}
		first.PromptTokens = tokens
		var turns []Turn
		for turn, planned := range p.plan(start.like, tokens, random) {
			if turn > 0 {
				text = p.Corpus.Text(p.Name+"/turn", index*p.Turns+turn, planned.input)
			}
			turns = append(turns, userTurn(text, planned.output))
			turns[turn].Tokens = planned.input
		}
		turns = p.WithPauses(index, turns)
		if start.skipped > 0 {
			return p.joinAt(start, index, first, turns)
		}
		return p.script(first, turns)
	}
}

// picker returns a function from a job's index to its session, if it has one.
func (s Sessions) picker(seed uint64) func(index int) (int, bool) {
	var cumulative []float64
	if s.Random {
		sum := 0.0
		for i := range s.Count {
			sum += math.Pow(float64(i+1), -s.Zipf)
			cumulative = append(cumulative, sum)
		}
	}
	misses := func(jobs int) int { return int(float64(jobs)*s.MissRatio + 1e-9) }
	return func(index int) (int, bool) {
		switch {
		case s.Count <= 0 || misses(index+1) > misses(index):
			return 0, false
		case s.Random:
			point := newRand("access", seed, index).Float64() * cumulative[s.Count-1]
			return min(sort.SearchFloat64s(cumulative, point), s.Count-1), true
		}
		return (index - misses(index)) % s.Count, true
	}
}
