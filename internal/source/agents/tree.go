package agents

import (
	"slices"
	"time"
)

// none stands for no stream, or no request.
const none = -1

// A draft is a stream that says where it hangs in the tree. It may have no request.
type draft struct {
	id       string
	requests []Request
	// parent is an earlier draft. After is its request that starts this one, and awaitedBy
	// the one that waits for it. Each may be none.
	parent, after, awaitedBy int
}

// assemble makes the streams of a task from drafts, of which the first is the root. It takes over their requests.
func assemble(drafts []draft) []Stream {
	root := bypassEmpty(drafts)
	if root == none {
		return nil
	}
	streams := []Stream{{Parent: none, Requests: drafts[root].requests}}
	streams[0].Requests[0].Pause = 0
	streamOf := make([]int, len(drafts))
	for i, d := range drafts {
		if i == root || len(d.requests) == 0 {
			continue
		}
		streamOf[i] = len(streams)
		child := Stream{ID: d.id, Parent: streamOf[d.parent], Requests: d.requests}
		siblings := streams[child.Parent].Requests
		// A stream that no request precedes hangs on its parent's first.
		after := max(d.after, 0)
		starter := &siblings[after]
		starter.Starts = append(starter.Starts, streamOf[i])
		if d.awaitedBy > after {
			siblings[d.awaitedBy].WaitsFor = append(siblings[d.awaitedBy].WaitsFor, streamOf[i])
		}
		first := &child.Requests[0]
		child.Overlaps = first.At+tolerance < starter.end()
		first.Pause = pauseBetween(starter, first)
		if child.Overlaps {
			first.Pause = max(first.At-starter.At, 0)
		}
		streams = append(streams, child)
	}
	return streams
}

// bypassEmpty gives the children of each empty draft its place in the tree, and returns the
// root. If the first draft is empty, that is the earliest of its heirs, or none.
func bypassEmpty(drafts []draft) (root int) {
	for i := range drafts[1:] {
		d := &drafts[i+1]
		if parent := drafts[d.parent]; d.parent > 0 && len(parent.requests) == 0 {
			d.parent, d.after, d.awaitedBy = parent.parent, parent.after, parent.awaitedBy
		}
	}
	if len(drafts[0].requests) > 0 {
		return 0
	}
	root = none
	for i, d := range drafts {
		isHeir := d.parent == 0 && len(d.requests) > 0
		if isHeir && (root == none || d.requests[0].At < drafts[root].requests[0].At) {
			root = i
		}
	}
	for i := range drafts {
		if d := &drafts[i]; d.parent == 0 && len(d.requests) > 0 {
			d.parent, d.after, d.awaitedBy = root, none, none
		}
	}
	return root
}

// tolerance absorbs the rounding of recorded times.
const tolerance = time.Microsecond

// pauseBetween returns the recorded time from the end of one request to the start of another.
func pauseBetween(before, r *Request) time.Duration { return max(r.At-before.end(), 0) }

// newTask completes a task from its drafts, and counts its times from its first request. It is nil if it has none.
func newTask(task Task, drafts []draft) *Task {
	task.Streams = assemble(drafts)
	if task.Streams == nil {
		return nil
	}
	origin := task.Streams[0].Requests[0].At
	for r := range task.requests {
		origin = min(origin, r.At)
	}
	for r := range task.requests {
		r.At -= origin
	}
	task.Start += origin
	return &task
}

// requests yields those of every stream.
func (t *Task) requests(yield func(*Request) bool) {
	for _, stream := range t.Streams {
		for i := range stream.Requests {
			if !yield(&stream.Requests[i]) {
				return
			}
		}
	}
}

// rewritten returns a copy of a task with the requests that edit keeps, or nil if there are none. Edit
// gets a copy of each, in the order of its stream, and may change it. The links of a request that is left out
// pass to its neighbours: the one before starts its streams, and the one after does its waiting.
func (t *Task) rewritten(edit func(stream int, r *Request) (keep bool)) *Task {
	drafts := make([]draft, len(t.Streams))
	for i, stream := range t.Streams {
		drafts[i] = draft{id: stream.ID, parent: stream.Parent, after: none, awaitedBy: none}
	}
	for i, stream := range t.Streams {
		kept := make([]Request, 0, len(stream.Requests))
		var awaited []int
		followsGap := false
		for _, r := range stream.Requests {
			starts := r.Starts
			awaited = append(awaited, r.WaitsFor...)
			r.Starts, r.WaitsFor = nil, nil
			isKept := edit(i, &r)
			if isKept {
				if followsGap && len(kept) > 0 {
					r.Pause = pauseBetween(&kept[len(kept)-1], &r)
				}
				for _, child := range awaited {
					drafts[child].awaitedBy = len(kept)
				}
				awaited = nil
				kept = append(kept, r)
			}
			followsGap = !isKept
			for _, child := range starts {
				drafts[child].after = len(kept) - 1
			}
		}
		drafts[i].requests = kept
	}
	return newTask(*t, drafts)
}

// keep leaves out the requests that fail a test, and returns how many that were.
func (t *Trace) keep(test func(*Request) bool) (leftOut int) {
	for i, task := range t.Tasks {
		before := leftOut
		for r := range task.requests {
			if !test(r) {
				leftOut++
			}
		}
		if leftOut > before {
			t.Tasks[i] = task.rewritten(func(_ int, r *Request) bool { return test(r) })
		}
	}
	t.Tasks = slices.DeleteFunc(t.Tasks, func(task *Task) bool { return task == nil })
	return leftOut
}

// startAt counts the tasks' starts from a recorded time. Without a schedule, all start at once.
func (t *Trace) startAt(origin time.Duration) {
	for _, task := range t.Tasks {
		task.Start -= origin
		if !t.IsScheduled {
			task.Start = 0
		}
	}
}
