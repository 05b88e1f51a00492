package playback

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"loadgen/internal/source/agents"
	"loadgen/pkg/workload"
)

// golden is the step that spreads any number of points most evenly round a circle.
const golden = math.Phi - 1

// A loop deals out tasks without end. Every shard deals all of them, so all agree on what each job is.
type loop struct {
	*Playback
	agents int
	// bySize lists the tasks by their mean prompt, so that an even choice from it is a fair sample.
	bySize []int
	// ends says when each of those would end, in seconds, if one agent did them in turn.
	ends []float64
	// offset is the seed's part in every choice, from 0 to 1. Stride leads through all of bySize.
	offset float64
	stride int

	dealt int
	// replays counts how often each task has been dealt.
	replays []int
	// passes holds what the n-th replays of tasks with shared ids have sent, until every task has had one.
	passes map[int]*pass
}

type pass struct {
	sent  sentPrefixes
	tasks int
}

// Loop returns tasks without end, for so many agents. Each agent's first task starts part-way.
func (p *Playback) Loop(agentCount int) workload.Source {
	l := newLoop(p, agentCount)
	return func(index int) workload.Job {
		r := l.deal()
		for l.dealt <= index {
			r = l.deal()
		}
		return r.job
	}
}

func newLoop(p *Playback, agentCount int) *loop {
	tasks := p.Trace.Tasks
	l := &loop{
		Playback: p,
		agents:   agentCount,
		offset:   rand.New(rand.NewPCG(p.Prompts.Seed, 0)).Float64(),
		stride:   strideThrough(len(tasks)),
		replays:  make([]int, len(tasks)),
		passes:   map[int]*pass{},
	}
	sizes := make([]int, len(tasks))
	for i, task := range tasks {
		l.bySize = append(l.bySize, i)
		sizes[i] = meanInput(task)
	}
	slices.SortStableFunc(l.bySize, func(a, b int) int { return cmp.Compare(sizes[a], sizes[b]) })
	total := 0.0
	for _, i := range l.bySize {
		total += p.timelineOf(tasks[i]).end.Seconds()
		l.ends = append(l.ends, total)
	}
	return l
}

func meanInput(task *agents.Task) int {
	tokens, requests := 0, 0
	for _, s := range task.Streams {
		for _, r := range s.Requests {
			tokens += r.Input
			requests++
		}
	}
	return tokens / requests
}

// strideThrough returns a step near the golden one that visits each of n places before any comes again.
func strideThrough(n int) int {
	stride := max(int(golden*float64(n)), 1)
	for greatestDivisor(stride, n) > 1 {
		stride++
	}
	return stride
}

func greatestDivisor(a, b int) int {
	for b > 0 {
		a, b = b, a%b
	}
	return a
}

// deal returns the next job's replay.
func (l *loop) deal() *replay {
	index := l.dealt
	l.dealt++
	if index < l.agents {
		return l.dealPartWay(index)
	}
	n := len(l.bySize)
	// The series goes on from the agents' starts, or the first agent's task would be followed by its like.
	first := int(l.shareOf(l.agents) * float64(n))
	task := l.bySize[(first+(index-l.agents)%n*l.stride)%n]
	return l.replayOf(task, nil)
}

// shareOf returns one of a series of shares that are spread evenly from 0 to 1.
func (l *loop) shareOf(index int) float64 {
	_, share := math.Modf(l.offset + golden*float64(index))
	return share
}

// dealPartWay picks a moment in all of the tasks' time together. A long task is so picked more
// often than a short one, just as more agents are in long tasks once a level has run for a while.
func (l *loop) dealPartWay(agent int) *replay {
	moment := l.shareOf(agent) * l.ends[len(l.ends)-1]
	place := sort.SearchFloat64s(l.ends, moment)
	if place > 0 {
		moment -= l.ends[place-1]
	}
	task := l.bySize[place]
	return l.replayOf(task, l.timelineOf(l.Trace.Tasks[task]).startAt(time.Duration(moment*float64(time.Second))))
}

// replayOf works out the reusable tokens anew wherever the order or the requests are not the recorded ones.
func (l *loop) replayOf(task int, from *start) *replay {
	before := l.replays[task]
	l.replays[task]++
	r := l.newReplay(task, before)
	r.start = from
	shared := l.joinPass(before)
	switch {
	case r.task.SharesBlocks:
		r.reusable = r.countReusable(shared)
	case from != nil:
		r.reusable = r.countReusable(sentPrefixes{})
	}
	return r
}

func (l *loop) joinPass(n int) sentPrefixes {
	p := l.passes[n]
	if p == nil {
		p = &pass{sent: sentPrefixes{}}
		l.passes[n] = p
	}
	p.tasks++
	if p.tasks == len(l.bySize) {
		delete(l.passes, n)
	}
	return p.sent
}
