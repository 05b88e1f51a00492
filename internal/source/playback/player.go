package playback

import (
	"cmp"
	"time"

	"loadgen/internal/scenario"
	"loadgen/internal/source/agents"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// A player makes the steps of one stream.
type player struct {
	*replay
	stream   int
	requests []agents.Request
	// parent is nil for a stream that runs from the start.
	parent *player
	// turn is that of the next step.
	turn int
	// origin is when the task's recorded times count from. It is zero until a request has been sent.
	origin time.Time
	// free is when the request ended that the next pause counts from.
	free time.Time

	// history holds the messages that Appended requests add to, and leastTokens a low guess at their length.
	history     []stream.Message
	leastTokens int
	// answered is the latest request that succeeded, or nil, and answeredTokens the server's count of its prompt.
	answered       *agents.Request
	answeredTokens int
}

// branch returns a stream from its first request that is not skipped.
func (r *replay) branch(index int, parent *player) workload.Branch {
	s := &r.task.Streams[index]
	p := &player{replay: r, stream: index, requests: s.Requests, parent: parent, turn: r.skipped(index)}
	b := workload.Branch{Stream: index, Job: p.next, Turn: p.turn, Overlaps: s.Overlaps}
	if p.turn > 0 {
		b.Primer = new(p.primer())
	}
	return b
}

// primer returns the last of the skipped requests. The replies before it are made up.
func (p *player) primer() workload.Step {
	last := p.turn - 1
	for turn := range last {
		if p.requests[turn].Kind == agents.Appended {
			p.addMessage(turn)
			p.addMadeUpReply(turn)
		}
	}
	step := p.step(last, p.LeastOutput)
	if p.requests[last].Kind == agents.Appended {
		p.addMadeUpReply(last)
	}
	return step
}

// next is the stream's workload.Job.
func (p *player) next(reply string) workload.Step {
	turn := p.turn
	p.turn++
	r := &p.requests[turn]
	if turn > p.skipped(p.stream) && p.requests[turn-1].Kind == agents.Appended {
		p.addReply(turn-1, reply)
	}
	step := p.step(turn, p.outputOf(turn))
	step.More = p.turn < len(p.requests)
	step.Pause = p.pauseBefore(turn)
	step.Awaits = r.WaitsFor
	for _, child := range r.Starts {
		step.Starts = append(step.Starts, p.branch(child, p))
	}
	return step
}

func (p *player) outputOf(turn int) int {
	return max(cmp.Or(p.requests[turn].Output, scenario.DefaultOutputTokens), p.LeastOutput)
}

// step returns a request with its labels.
func (p *player) step(turn, outputTokens int) workload.Step {
	r := &p.requests[turn]
	step := workload.Step{Conversation: true, Turns: len(p.requests)}
	var messages []stream.Message
	switch r.Kind {
	case agents.Whole:
		messages = p.whole(turn, &step)
	case agents.Appended:
		messages = p.appended(turn, &step)
	case agents.Verbatim:
		messages = p.verbatim(turn, &step)
	}
	step.Request = p.Prompts.Request(messages, outputTokens)
	if r.Literal != nil && len(r.Literal.Body) > 0 {
		step.Request.Extra = p.Extra(r.Literal.Body)
	}
	step.OnReply = func(reply stream.Result) { p.noteReply(r, reply) }
	return step
}

func (p *player) noteReply(r *agents.Request, reply stream.Result) {
	if p.origin.IsZero() {
		p.origin = reply.Sent.Add(-p.sped(r.At))
	}
	p.free = reply.Sent.Add(reply.End)
	if reply.Status == stream.OK {
		p.answered = r
		p.answeredTokens = reply.Usage.PromptTokens
	}
}

func (p *player) pauseBefore(turn int) time.Duration {
	r := &p.requests[turn]
	// A stream that overlaps its parent's request starts before that has an end to count from.
	if turn == 0 && p.parent != nil && !p.task.Streams[p.stream].Overlaps {
		p.origin = p.parent.origin
		p.free = p.parent.free
	}
	switch {
	case p.start != nil && p.parent == nil && turn == p.skipped(p.stream):
		return min(p.Pause(r.Pause), p.start.left[p.stream])
	case p.keepsSchedule && r.IsScheduled && !p.origin.IsZero():
		left := max(p.origin.Add(p.sped(r.At)).Sub(p.free), 0)
		// What the cap takes from a pause brings the rest of the schedule forward.
		p.origin = p.origin.Add(p.capped(left) - left)
		return p.capped(left)
	}
	return p.Pause(r.Pause)
}
