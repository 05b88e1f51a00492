// Package playback turns the tasks of an agent trace into jobs.
//
// All of a replay's text follows from a name that no other replay has, so nothing that
// was sent before can be in the cache. Within a replay, a block id always gives the same text.
package playback

import (
	"encoding/json"
	"fmt"
	"time"

	"loadgen/internal/source/agents"
	"loadgen/pkg/workload"
)

// A Playback is one cell's use of a trace.
type Playback struct {
	Trace *agents.Trace
	// Prompts has the manner of the requests, their corpus, and the cell's name and seed.
	Prompts workload.Prompts
	// Extra returns the optional members of a body, given those that the trace has for it.
	Extra func(own map[string]json.RawMessage) json.RawMessage
	// Speed divides the pauses. MaxThink, unless it is nil, caps what is left of them.
	Speed    float64
	MaxThink *time.Duration
	// LeastOutput is the fewest tokens that the server can be asked for.
	LeastOutput int
}

// Pause returns how long a recorded pause lasts.
func (p *Playback) Pause(recorded time.Duration) time.Duration {
	return p.capped(p.sped(recorded))
}

func (p *Playback) sped(recorded time.Duration) time.Duration {
	return time.Duration(float64(recorded) / p.Speed)
}

func (p *Playback) capped(pause time.Duration) time.Duration {
	if p.MaxThink == nil {
		return pause
	}
	return min(pause, *p.MaxThink)
}

// Starts returns when each task of Once began in the recording.
func (p *Playback) Starts(index int) (time.Duration, bool) {
	if index >= len(p.Trace.Tasks) {
		return 0, false
	}
	return p.Trace.Tasks[index].Start, true
}

// Once returns each task in turn, whole, with any schedule that its requests have.
func (p *Playback) Once() workload.Source {
	return func(index int) workload.Job {
		if index >= len(p.Trace.Tasks) {
			return nil
		}
		r := p.newReplay(index, 0)
		r.keepsSchedule = true
		return r.job
	}
}

// A replay is one sending of one task.
type replay struct {
	*Playback
	task *agents.Task
	// ownName names the text that is the task's own, and sharedName that which is the same in all
	// tasks that are being sent for as many times. BlockName is the one of them that the ids follow.
	ownName, sharedName, blockName string
	keepsSchedule                  bool
	// start is nil if the task is sent from its beginning.
	start *start
	// reusable, unless it is nil, replaces the trace's figure for each request of each stream.
	reusable [][]int
}

// newReplay returns the replay of a task that the cell has sent so many times before.
func (p *Playback) newReplay(task, before int) *replay {
	r := &replay{Playback: p, task: p.Trace.Tasks[task]}
	r.sharedName = fmt.Sprintf("%s/replay%d", p.Prompts.Name, before)
	r.ownName = fmt.Sprintf("%s/task%d", r.sharedName, task)
	r.blockName = r.ownName
	if r.task.SharesBlocks {
		r.blockName = r.sharedName
	}
	return r
}

func (r *replay) job(string) workload.Step {
	task := new(workload.Task)
	for i, s := range r.task.Streams {
		task.Requests += len(s.Requests)
		task.Skipped += r.skipped(i)
	}
	for _, stream := range r.runningAtStart() {
		task.Branches = append(task.Branches, r.branch(stream, nil))
	}
	return workload.Step{Task: task}
}

// skipped returns how many of a stream's requests lie before the start.
func (r *replay) skipped(stream int) int {
	if r.start == nil {
		return 0
	}
	return r.start.skipped[stream]
}

// runningAtStart returns the streams that have requests left, and that no request is left to start.
func (r *replay) runningAtStart() (running []int) {
	addIfUnfinished := func(stream int) {
		if r.skipped(stream) < len(r.task.Streams[stream].Requests) {
			running = append(running, stream)
		}
	}
	addIfUnfinished(0)
	for i, s := range r.task.Streams {
		for _, request := range s.Requests[:r.skipped(i)] {
			for _, child := range request.Starts {
				addIfUnfinished(child)
			}
		}
	}
	return running
}
