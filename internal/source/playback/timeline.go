package playback

import (
	"cmp"
	"slices"
	"time"

	"loadgen/internal/source/agents"
)

// unrecordedLength stands in for the duration of a request that the trace does not give.
const unrecordedLength = time.Second

// A timeline is how a task would go with the replay's pauses, on a server as fast as the recorded one.
type timeline struct {
	// due holds the time of each request of each stream.
	due [][]time.Duration
	// lastDue is that of the last request, and end is when all have ended.
	lastDue, end time.Duration
}

func (p *Playback) timelineOf(task *agents.Task) timeline {
	return p.timelineWith(task, func(r *agents.Request) time.Duration { return cmp.Or(r.Took, unrecordedLength) })
}

// timelineWith is timelineOf on a server that takes the given time for each request.
func (p *Playback) timelineWith(task *agents.Task, took func(*agents.Request) time.Duration) timeline {
	t := timeline{due: make([][]time.Duration, len(task.Streams))}
	ends := make([]time.Duration, len(task.Streams))
	var play func(stream int, free time.Duration)
	play = func(stream int, free time.Duration) {
		for _, r := range task.Streams[stream].Requests {
			due := free + p.Pause(r.Pause)
			for _, child := range r.WaitsFor {
				due = max(due, ends[child])
			}
			t.due[stream] = append(t.due[stream], due)
			t.lastDue = max(t.lastDue, due)
			free = due + took(&r)
			for _, child := range r.Starts {
				if task.Streams[child].Overlaps {
					play(child, due)
				} else {
					play(child, free)
				}
			}
		}
		ends[stream] = free
		t.end = max(t.end, free)
	}
	play(0, 0)
	return t
}

// A start is a point part-way through a task.
type start struct {
	// skipped counts each stream's requests before it, and left is the time from it until the stream's next one.
	skipped []int
	left    []time.Duration
}

// startAt leaves at least one request to send.
func (t timeline) startAt(moment time.Duration) *start {
	moment = min(moment, t.lastDue)
	s := &start{skipped: make([]int, len(t.due)), left: make([]time.Duration, len(t.due))}
	for stream, due := range t.due {
		next, _ := slices.BinarySearch(due, moment)
		s.skipped[stream] = next
		if next < len(due) {
			s.left[stream] = due[next] - moment
		}
	}
	return s
}
