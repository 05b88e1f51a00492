package analysis

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"loadgen/pkg/metrics"
)

// Tasks is what became of a level's tasks. A task is a conversation, or an agent with its sub-agents.
type Tasks struct {
	// Begun counts the tasks that began at their beginning, in the measured load. Each of them was
	// Finished, Failed, or CutOff by the end of the level.
	Begun    int `json:"begun"`
	Finished int `json:"finished"`
	Failed   int `json:"failed"`
	CutOff   int `json:"cut_off"`
	// Joined counts the other tasks with measured requests, which began part-way or in the warm-up.
	Joined int `json:"joined"`
	// Time is from when a whole task was due to its last reply.
	Time TaskTime `json:"time_ms"`
	// PerSecond counts each measured request as its part of a task, unless that task failed.
	PerSecond *float64 `json:"per_s"`
	// ServerShare is the part of the tasks' time in the window in which the server had a request of theirs.
	ServerShare *float64 `json:"server_share"`

	observed []observation
	// done is the tasks' worth of requests that succeeded.
	done float64
	// smallest and largest are the least and the most requests that a task has.
	smallest, largest int
	// mayDiffer is set if a trace or a draw decides those, so that a few tasks can be alike by chance.
	mayDiffer bool
	// served and underWay sum the tasks' time in the window.
	served, underWay time.Duration
}

// The figures of tasks.
var (
	TaskTimeMedian = taskTimeFigure("p50", Comparisons|Trends, func(t TaskTime) *float64 { return t.P50 })
	TaskTimeP90    = taskTimeFigure("p90", 0, func(t TaskTime) *float64 { return t.P90 })
	TaskTimeP99    = taskTimeFigure("p99", 0, func(t TaskTime) *float64 { return t.P99 })
	TaskTimeMean   = taskTimeFigure("mean", 0, func(t TaskTime) *float64 { return t.Mean })
	TaskRate       = &Figure{
		Name: "tasks_per_s", Alias: "tasks.per_s", Label: "task rate", Unit: TasksPerSecond, HigherIsBetter: true,
		In: Comparisons | Trends | Exports, Echoes: Throughput, basis: onWindow | onRequestSize | onOutcomes,
		value: func(s *Stats) *float64 { return valueOr(s.Tasks, Tasks{}).PerSecond },
	}
	TaskServerShare = &Figure{
		Name: "task_server_share", Alias: "tasks.server_share", Label: "server's share of a task", Unit: Share,
		In: Comparisons | Trends | Exports, basis: onTaskTimes,
		value: func(s *Stats) *float64 { return valueOr(s.Tasks, Tasks{}).ServerShare },
	}
)

// onTaskTimes is all that the time of a task rests on.
const onTaskTimes = onLastChunk | onLag | onTasks

func taskTimeFigure(statistic string, in Place, of func(TaskTime) *float64) *Figure {
	return &Figure{
		Name: "task_time_" + statistic + "_ms", Alias: "task_time." + statistic, Label: "task time " + statistic,
		Unit: Milliseconds, In: in | Exports, basis: onTaskTimes,
		value: func(s *Stats) *float64 { return of(valueOr(s.Tasks, Tasks{}).Time) },
	}
}

// A taskAnalyzer puts each task together from its requests.
type taskAnalyzer struct {
	noNotes
	tasks map[int]*taskLog
	// lastDue holds when each shard's last request was due.
	lastDue map[int]time.Duration
}

// A taskLog is what the records show of one task.
type taskLog struct {
	shard int
	// size is the requests of the whole task, and left those of them that have not succeeded or been skipped.
	size, left int
	// measured counts the measured requests, and succeeded those of them that did.
	measured, succeeded int
	// hasOpening is set if its first request was measured, and beganEarlier if any part came before the measured load.
	hasOpening, beganEarlier bool
	hasFailed                bool
	// life runs from when the first request was due to the end of the last.
	life span
	// requests holds when each was with the server.
	requests []metrics.Window
}

func (a *taskAnalyzer) add(g *Group, r *metrics.Record) {
	size := cmp.Or(r.TaskRequests, r.Turns)
	// A turn or a stage has only pieces of tasks. Classes each have their own, and number them apart.
	if r.Conversation == nil || size == 0 || g.isTurn || g.stage != nil || len(g.settings.Classes) > 0 {
		return
	}
	if a.tasks == nil {
		a.tasks = map[int]*taskLog{}
		a.lastDue = map[int]time.Duration{}
	}
	a.lastDue[r.Shard] = max(a.lastDue[r.Shard], r.Due)
	if a.tasks[*r.Conversation] == nil {
		a.tasks[*r.Conversation] = &taskLog{shard: r.Shard, size: size, left: size - r.Skipped}
	}
	a.tasks[*r.Conversation].add(r)
}

func (t *taskLog) add(r *metrics.Record) {
	t.life.include(r.Sent + r.End)
	if r.Primer {
		return
	}
	t.life.include(r.Due)
	t.requests = append(t.requests, metrics.Window{Start: r.Sent, End: r.Sent + r.End})
	t.beganEarlier = t.beganEarlier || r.Skipped > 0 || r.Phase == metrics.Warmup
	t.hasFailed = t.hasFailed || hasFailed(r)
	if r.Status == metrics.OK {
		t.left--
	}
	if r.Phase != metrics.Measure {
		return
	}
	t.measured++
	t.hasOpening = t.hasOpening || r.Stream == 0 && valueOr(r.Turn, 0) == 0
	if r.Status == metrics.OK {
		t.succeeded++
	}
}

func (t *taskLog) isCutOff() bool { return t.left > 0 && !t.hasFailed }

// served returns how long the server had any of the task's requests, within a window.
func (t *taskLog) served(window metrics.Window) (total time.Duration) {
	slices.SortFunc(t.requests, func(a, b metrics.Window) int { return cmp.Compare(a.Start, b.Start) })
	counted := window.Start
	for _, r := range t.requests {
		if end := min(r.End, window.End); end > max(r.Start, counted) {
			total += end - max(r.Start, counted)
			counted = end
		}
	}
	return total
}

func (a *taskAnalyzer) contribute(g *Group, s *Stats) {
	window := g.tally.Window()
	// A fixed order keeps the last digits of the sums the same in every report.
	for _, conversation := range slices.Sorted(maps.Keys(a.tasks)) {
		t := a.tasks[conversation]
		if s.Tasks == nil {
			s.Tasks = new(Tasks)
		}
		s.Tasks.mayDiffer = g.traits.Recorded || g.settings.TurnCounts.Varies()
		life := metrics.Window{Start: t.life.first, End: t.life.last}
		if t.isCutOff() {
			// It was still under way, if only in a pause, for as long as the load went on.
			life.End = max(life.End, a.lastDue[t.shard], g.window.End)
		}
		s.Tasks.served += t.served(window)
		s.Tasks.underWay += max(min(life.End, window.End)-max(life.Start, window.Start), 0)
		if t.measured > 0 {
			s.Tasks.add(t, life.End-life.Start)
		}
	}
}

func (all *Tasks) add(t *taskLog, took time.Duration) {
	all.smallest = min(cmp.Or(all.smallest, t.size), t.size)
	all.largest = max(all.largest, t.size)
	if !t.hasFailed {
		all.done += shareOf(t.succeeded, t.size)
	}
	if t.beganEarlier || !t.hasOpening {
		all.Joined++
		return
	}
	all.Begun++
	switch {
	case t.hasFailed:
		all.Failed++
	case t.isCutOff():
		all.CutOff++
	default:
		all.Finished++
	}
	all.observed = append(all.observed, observation{took: took, size: t.size, isWhole: t.left <= 0 && !t.hasFailed})
}

// finish works out the figures once every group has contributed.
func (all *Tasks) finish(s *Stats) {
	if all == nil {
		return
	}
	all.Time = estimateTaskTime(all.observed)
	all.ServerShare = ratio(all.served, all.underWay)
	// Pieces of a few tasks that differ in size say little of how many would finish.
	const fewest = 10
	areAlike := all.smallest == all.largest && (!all.mayDiffer || all.Begun+all.Joined >= fewest)
	isTelling := areAlike || all.done >= fewest || all.CutOff+all.Joined == 0
	if isTelling && s.RequestsPerSecond != nil && s.Requests.OK > 0 {
		all.PerSecond = new(*s.RequestsPerSecond * all.done / float64(s.Requests.OK))
	}
}

// judgeLevel lets the note about failed requests reach the tasks' times, since one failure ends a whole task.
// It must come after the failureAnalyzer.
func (*taskAnalyzer) judgeLevel(l *Level, n *notes) {
	const tolerated = 0.1
	if note := n.first(SomeFailures); note != nil && l.Tasks != nil && shareOf(l.Tasks.Failed, l.Tasks.Begun) > tolerated {
		note.touching(flaw{basis: onTasks, brief: "many tasks failed before their end"})
	}
}
