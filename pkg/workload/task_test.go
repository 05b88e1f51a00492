package workload

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
)

func ask(model string, pause time.Duration) Step {
	return Step{Request: stream.Request{Model: model}, Pause: pause, Conversation: true}
}

func (s Step) starting(branches ...Branch) Step {
	s.Starts = branches
	return s
}

func (s Step) awaiting(streams ...int) Step {
	s.Awaits = streams
	return s
}

func branchOf(stream int, steps ...Step) Branch {
	next := 0
	return Branch{Stream: stream, Job: func(string) Step {
		step := steps[next]
		next++
		step.More = next < len(steps)
		return step
	}}
}

// tasks returns n tasks, or any number if n is negative. They are named a, b and so on.
func tasks(n int, branches func(name string) []Branch) Source {
	return func(index int) Job {
		if n >= 0 && index >= n {
			return nil
		}
		task := &Task{Branches: branches(string(rune('a' + index))), Requests: 1}
		return func(string) Step { return Step{Task: task} }
	}
}

// delegating starts a child that it waits for, and another that outlasts it.
func delegating(name string) []Branch {
	awaited := branchOf(1, ask(name+"x", 10*ms), ask(name+"y", 0))
	background := branchOf(2, ask(name+"z", 400*ms))
	return []Branch{branchOf(0, ask(name+"0", 0).starting(awaited, background), ask(name+"1", 50*ms).awaiting(1))}
}

// dozing sends twice, and then pauses for an hour.
func dozing(name string) []Branch {
	return []Branch{branchOf(0, ask(name+"0", 0), ask(name+"1", 0), ask(name+"2", time.Hour))}
}

// resuming starts at its second request.
func resuming(name string) []Branch {
	b := branchOf(0, ask(name+"1", 20*ms), ask(name+"2", 0))
	b.Turn = 1
	b.Primer = new(ask(name+"0", 0))
	return []Branch{b}
}

func TestTasks(t *testing.T) {
	const whole = "a0@0 ax@110 ay@210 a1@310 az@500"
	overlapping := func(string) []Branch {
		child := branchOf(1, ask("x", 10*ms))
		child.Overlaps = true
		return []Branch{branchOf(0, ask("p", 30*ms).starting(child), ask("q", 200*ms).awaiting(1, 7))}
	}
	checkTimelines(t, []timelineCase{
		{
			name: "a tree holds its slot until it has drained, and waiting for a child is no lag",
			opts: Options{Pacer: Slots(1), Source: tasks(2, delegating)},
			want: whole + " b0@600 bx@710 by@810 b1@910 bz@1100", took: 1200 * ms,
		},
		{
			name: "in a wave",
			opts: Options{Pacer: Wave(1), Source: tasks(1, delegating)},
			want: whole, took: 600 * ms,
		},
		{
			name:   "a failure ends nothing",
			opts:   Options{Pacer: Slots(1), Source: tasks(1, delegating)},
			server: &fake{fails: map[string]stream.Status{"a0": stream.Timeout, "ax": stream.Timeout}},
			want:   "a0@0!timeout ax@110!timeout ay@210 a1@310 az@500", took: 600 * ms,
		},
		{
			name: "a child may overlap, a pause may outlast it, and a first pause loses no request of a count",
			opts: Options{Pacer: Slots(1), Source: tasks(1, overlapping), Measure: requests(3)},
			want: "p@30 x@40 q@330", took: 430 * ms,
		},
		{
			name: "a count does not wait out a pause",
			opts: Options{Pacer: Schedule{At: every(0)}, Source: tasks(1, dozing), Measure: requests(2)},
			want: "a0@0 a1@100", took: 200 * ms,
		},
		{
			name: "nor does a window",
			opts: Options{
				Pacer:  Schedule{At: func(i int) (time.Duration, bool) { return 0, i == 0 }},
				Source: tasks(1, dozing), Warmup: lasting(50 * ms), Measure: lasting(time.Second),
			},
			want: "warm:a0@0 a1@100", window: span{50 * ms, 1050 * ms}, took: 1100 * ms,
		},
		{
			name: "the limit on requests in flight holds for children",
			opts: Options{Pacer: Schedule{At: every(450 * ms), MaxConcurrency: 1}, Source: tasks(2, delegating)},
			want: "a0@0 ax@110 ay@210 a1@310 b0@450 az@500+50 bx@560+90 by@750 b1@850 bz@950", took: 1050 * ms,
		},
	})
}

func TestAgents(t *testing.T) {
	checkTimelines(t, []timelineCase{
		{
			name:   "nobody starts until all are primed, and the window counts from then",
			opts:   Options{Pacer: Agents{Count: 2}, Source: tasks(2, resuming), Measure: lasting(time.Second)},
			server: &fake{takes: times{"b0": 500 * ms}},
			want:   "warm:a0@0 warm:b0@0 a1@520 b1@520 a2@620 b2@620", window: span{500 * ms, 720 * ms}, took: 720 * ms,
		},
		{
			name: "a count has a cooldown and a window, and primers are no part of the warm-up's count",
			opts: Options{
				Pacer: Agents{Count: 2}, Source: tasks(-1, resuming), Warmup: requests(2), Measure: requests(2),
			},
			server: &fake{takes: times{"b1": 110 * ms, "b2": 150 * ms}},
			want:   "warm:a0@0 warm:b0@0 warm:a1@120 warm:b1@120 a2@220 b2@230 cool:c1@340!cancelled",
			window: span{220 * ms, 380*ms + 1}, took: 380 * ms,
		},
		{
			name: "a window opens and closes while all agents pause",
			opts: Options{
				Pacer: Agents{Count: 1}, Source: tasks(-1, dozing),
				Warmup: lasting(time.Second), Measure: lasting(time.Second),
			},
			want: "warm:a0@0 warm:a1@100", window: span{time.Second, 2 * time.Second}, took: 2050 * ms,
		},
		{
			name: "a shard with no agent has no window",
			opts: Options{
				Pacer:  Agents{Count: 1, Primed: func() time.Time { return time.Now().Add(-ms) }},
				Source: tasks(-1, resuming), Measure: lasting(time.Second), Shard: Shard{1, 2},
			},
		},
		{
			name: "a shard takes the tasks of its own lanes, and starts when it is told to",
			opts: Options{
				Pacer:  Agents{Count: 2, Primed: func() time.Time { return time.Now().Add(time.Second) }},
				Source: tasks(-1, resuming), Measure: requests(6), Shard: Shard{1, 2},
			},
			want: "warm:b0@0 b1@1120 b2@1220 d1@1340", window: span{1100 * ms, 1440*ms + 1}, took: 1440 * ms,
		},
	})
}

func TestAnInterruptEndsEveryStream(t *testing.T) {
	for limit, want := range map[time.Duration]string{
		150 * ms: "a0@0 ax@110!cancelled",
		450 * ms: "a0@0 ax@110 ay@210 a1@310",
	} {
		got := play(t, Options{Pacer: Agents{Count: 1}, Source: tasks(-1, delegating)}, limit)
		if got.timeline() != want || got.took != limit || got.err == nil {
			t.Errorf("after %v: got %s in %v, error %v; want %s", limit, got.timeline(), got.took, got.err, want)
		}
	}
}

func TestRecordsSayWhereInATaskTheyAre(t *testing.T) {
	describe := func(records []*metrics.Record) (all []string) {
		for _, r := range records {
			idle := "-"
			if r.Idle != nil {
				idle = r.Idle.String()
			}
			all = append(all, fmt.Sprint(r.Reply, " ", r.Stream, *r.Turn, r.Primer, r.Pause, " ", idle))
		}
		return all
	}
	got := describe(play(t, Options{Pacer: Agents{Count: 1}, Source: tasks(1, delegating)}, 0).records)
	got = append(got, describe(play(t, Options{Pacer: Agents{Count: 1}, Source: tasks(1, resuming)}, 0).records)...)
	want := []string{
		"a0 0 0 false 0s -", "ax 1 0 false 10ms -", "ay 1 1 false 0s 0s",
		"a1 0 1 false 50ms 210ms", "az 2 0 false 400ms -",
		"a0 0 0 true 0s -", "a1 0 1 false 20ms 20ms", "a2 0 2 false 0s 0s",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestEachStreamHasAnIDOfItsOwn(t *testing.T) {
	server := new(fake)
	opts := Options{Pacer: Slots(1), Source: tasks(2, delegating), Senders: []Sender{server}}
	opts.Affinity.Header = "X-Session-ID"
	play(t, opts, 0)
	byID := map[string]string{}
	for _, req := range server.seen {
		byID[req.Header.Get("X-Session-ID")] += req.Model
	}
	var got []string
	for _, models := range byID {
		got = append(got, models)
	}
	slices.Sort(got)
	if want := "a0a1 axay az b0b1 bxby bz"; strings.Join(got, " ") != want {
		t.Errorf("the ids had %q, want %s", got, want)
	}
}
