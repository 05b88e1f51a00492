package workload

import (
	"math/rand/v2"
	"sort"
	"time"

	"github.com/sashabaranov/go-openai"

	"loadgen/internal/support/lengths"
	"loadgen/pkg/stream"
)

// A plannedTurn is the lengths of one turn's message and of its reply.
type plannedTurn struct{ input, output int }

// DrawnTurns returns how many turns job index is to have, if they all fit the context.
func (p Prompts) DrawnTurns(index int) int {
	if p.TurnCounts == (Lengths{}) {
		return max(p.Turns, 1)
	}
	return min(p.TurnCounts.Draw(newRand("turns", p.Seed, index)), max(p.Turns, 1))
}

// TurnsOf returns how many turns job index of Source has, unless it reads a session or starts part-way.
func (p Prompts) TurnsOf(index int) int {
	if p.ContextLimit == 0 {
		return p.DrawnTurns(index)
	}
	random := newRand("lengths", p.Seed, index)
	return len(p.plan(index, p.Input.Draw(random), random))
}

// plan draws the lengths of job index, whose first prompt has so many tokens.
func (p Prompts) plan(index, firstTokens int, random *rand.Rand) []plannedTurn {
	// The room is for a chat template, and for replies that come to more tokens when they are read back. It is
	// the same for every tokenizer, so that targets with one limit are sent the same conversations.
	const roomPerTurn = 16
	limit := p.ContextLimit - p.ContextLimit/100
	turns := []plannedTurn{{firstTokens, p.Output.Draw(random)}}
	context := firstTokens + turns[0].output
	for range p.DrawnTurns(index) - 1 {
		next := plannedTurn{input: max(p.TurnInput.Draw(random), 1), output: p.Output.Draw(random)}
		context += roomPerTurn + next.input + next.output
		if p.ContextLimit > 0 && context > limit {
			break
		}
		turns = append(turns, next)
	}
	return turns
}

// WithPauses gives each of job index's turns its Think from p.Pauses, and returns them.
func (p Prompts) WithPauses(index int, turns []Turn) []Turn {
	if p.Pauses == (Pauses{}) {
		return turns
	}
	random := newRand("pauses", p.Seed, index)
	for i := range turns {
		turns[i].Think = p.Pauses.Draw(random)
	}
	return turns
}

// A start is where a job joins a conversation.
type start struct {
	// like is the job whose lengths it has, and skipped the turns that are over.
	like, skipped int
	// wait is what is left of the pause before the next one.
	wait time.Duration
}

// starter returns where each job starts. The first PartWay of them are spread as the slots of a loop are
// after a long time. A slot is then more likely to be in a long conversation than in a short one, and
// in a long pause than in a short one, in proportion to their lengths.
func (p Prompts) starter() func(index int) start {
	if p.PartWay <= 0 {
		return func(index int) start { return start{like: index} }
	}
	// The sample's jobs have indices below zero, which no real job has.
	sizes := make([]int, 1024)
	requests := 0
	for i := range sizes {
		sizes[i] = p.TurnsOf(-1 - i)
		requests += sizes[i]
	}
	// reaching[turn] lists the jobs of the sample that have that turn.
	reaching := make([][]int, max(p.Turns, 1))
	for i, size := range sizes {
		for turn := range size {
			reaching[turn] = append(reaching[turn], -1-i)
		}
	}
	pauses := lengths.Typical(p.Pauses.distribution.Quantile)
	return func(index int) start {
		if index >= p.PartWay {
			return start{like: index}
		}
		random := newRand("start", p.Seed, index)
		// Each slot draws from a band of its own, so that even a few have early and late turns among them.
		place := int((float64(index) + random.Float64()) / float64(p.PartWay) * float64(requests))
		turn := 0
		for place = min(place, requests-1); place >= len(reaching[turn]); turn++ {
			place -= len(reaching[turn])
		}
		return start{like: reaching[turn][place], skipped: turn, wait: restOfPause(pauses, random)}
	}
}

// restOfPause returns what is left, at a random moment, of one of some pauses that follow each other.
func restOfPause(pauses []time.Duration, random *rand.Rand) time.Duration {
	ends := make([]float64, len(pauses))
	sum := 0.0
	for i, pause := range pauses {
		sum += float64(pause)
		ends[i] = sum
	}
	moment := random.Float64() * sum
	return time.Duration(ends[sort.SearchFloat64s(ends, moment)] - moment)
}

// joinAt returns a job that begins with the last of a conversation's skipped turns, as a primer.
// The replies before that are made up.
func (p Prompts) joinAt(s start, index int, first Step, turns []Turn) Job {
	primer := s.skipped - 1
	var past []stream.Message
	for i, turn := range turns[:primer] {
		reply := p.Corpus.Text(p.Name+"/reply", index*p.Turns+i, turn.OutputTokens)
		turns[primer].Tokens += turn.Tokens + turn.OutputTokens
		past = append(past, turn.Messages...)
		past = append(past, stream.Message{Role: openai.ChatMessageRoleAssistant, Content: reply})
	}
	turns[primer].Messages = append(past, turns[primer].Messages...)
	first.Skipped = s.skipped
	if primer > 0 {
		// What a template adds for the earlier turns is not known.
		first.PromptTokens = 0
	}
	turns[primer].Think = s.wait
	job := p.Script(first, turns[primer:]...)
	return func(reply string) Step {
		step := job(reply)
		step.Turns = len(turns)
		return step
	}
}
