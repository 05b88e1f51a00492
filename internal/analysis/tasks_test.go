package analysis_test

import (
	"slices"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// conversation returns turns of 1 s with pauses of 1 s, as far as they are due before the end.
func conversation(number, turns int, began, end time.Duration) (records []metrics.Record) {
	for turn := 0; turn < turns && began+time.Duration(turn)*2*time.Second < end; turn++ {
		r := testkit.Success(began+time.Duration(turn)*2*time.Second, time.Second, 0, 1)
		r.Conversation = &number
		r.Turn = new(turn)
		r.Turns = turns
		records = append(records, r)
	}
	return records
}

func levelOfTasks(t *testing.T, records []metrics.Record, events ...rundir.Event) *analysis.Level {
	b := testkit.NewRunBuilder(t, "rate: 1\nturns: uniform(1,200)\nmax_error_rate: 100%")
	b.Cell(metrics.Cell{}, records, events...)
	return b.Results().Levels[0]
}

// shortAndLong begins a task each second. Of every five, two take 3 s and three take 59 s.
func shortAndLong(t *testing.T, end time.Duration) *analysis.Tasks {
	var records []metrics.Record
	for i := range int(end.Seconds()) {
		turns := []int{2, 30, 2, 30, 30}[i%5]
		records = append(records, conversation(i, turns, time.Duration(i)*time.Second, end)...)
	}
	return levelOfTasks(t, records, rundir.Event{Kind: rundir.Window, Window: &metrics.Window{End: end}}).Tasks
}

func TestTasksThatWereCutOffDoNotFlatterTheirTime(t *testing.T) {
	// Most of those that finish in 100 s are short ones.
	tasks := shortAndLong(t, 100*time.Second)
	if tasks.Begun != 100 || tasks.Finished != 65 || tasks.CutOff != 35 {
		t.Errorf("the tasks are %+v, want 65 finished and 35 cut off", tasks)
	}
	near(t, "the median", tasks.Time.P50, 59_000)
	if mean := tasks.Time.Mean; mean == nil || *mean < 36_000 || *mean > 37_000 {
		t.Errorf("the mean is %v, want about 36,600", mean)
	}
	if short := shortAndLong(t, 50*time.Second); short.Finished == 0 || short.Time != (analysis.TaskTime{}) {
		t.Errorf("no long task fits in 50 s, and yet the tasks are %+v", short)
	}
}

func TestOnlyWholeTasksAreTimed(t *testing.T) {
	whole := conversation(0, 3, 0, time.Hour)
	// A sub-agent overlaps the second turn by half, and ends in the pause after it.
	sub := conversation(0, 1, 2500*time.Millisecond, time.Hour)
	sub[0].Stream = 1
	whole = append(whole, sub...)
	for i := range whole {
		whole[i].TaskRequests = 4
	}
	alone := levelOfTasks(t, whole).Tasks
	near(t, "the server's share", alone.ServerShare, 3.5/5)
	near(t, "the rate", alone.PerSecond, 1.0/5)

	joined := conversation(1, 2, 0, time.Hour)[1:]
	joined[0].Skipped = 1
	failed := conversation(2, 2, 0, time.Hour)
	failed[1].Status = "timeout"
	l := levelOfTasks(t, slices.Concat(whole, joined, failed))
	if got := l.Tasks; got.Finished != 1 || got.Failed != 1 || got.Joined != 1 || got.CutOff != 0 {
		t.Errorf("the tasks are %+v, want one finished, one failed and one joined", got)
	}
	near(t, "the median", l.Tasks.Time.P50, 5000)
	failures := slices.IndexFunc(l.Warnings, func(n analysis.Note) bool { return n.Code == analysis.SomeFailures })
	if !slices.Contains(l.Warnings[failures].Touches, analysis.TaskTimeMedian.Name) {
		t.Errorf("half of the tasks failed, and the warning touches only %v", l.Warnings[failures].Touches)
	}
}

func TestHitsGoByIdleTime(t *testing.T) {
	records := conversation(0, 5, 0, time.Hour)
	for i, idle := range []time.Duration{0, time.Second, 4 * time.Second, time.Hour} {
		r := &records[i+1]
		r.Idle = &idle
		r.ReusableTokens = new(600)
		// Whole chunks are 512 tokens. More than that makes up for no miss.
		r.CachedTokens = new([]int{512, 700, 0, 128}[i])
	}
	reuse := levelOfTasks(t, records).Reuse
	near(t, "under 1 s", reuse.ByIdle[0].OfIdeal, 1)
	near(t, "1 to 5 s", reuse.ByIdle[1].OfIdeal, 0.5)
	near(t, "over 5 minutes", reuse.ByIdle[5].OfIdeal, 0.25)
	near(t, "all", reuse.OfIdeal, 2.25/4)
	if empty := reuse.ByIdle[2]; empty.OfIdeal != nil || empty.Requests != 0 {
		t.Errorf("no request was idle for 5 to 15 s, and yet that bin is %+v", empty)
	}
}

func TestHundredsOfTurnsMakeFewRows(t *testing.T) {
	l := levelOfTasks(t, conversation(0, 200, 0, time.Hour))
	var requests []int
	for _, turn := range l.TurnRanges() {
		requests = append(requests, turn.Requests.OK)
	}
	if want := []int{1, 1, 2, 4, 8, 16, 32, 64, 72}; !slices.Equal(requests, want) {
		t.Errorf("the ranges have %v requests, want %v", requests, want)
	}
	if last := l.Turns[len(l.Turns)-1]; len(l.Turns) != 20 || last.Turn != 128 || last.Last != 199 {
		t.Errorf("the last of %d entries is of turns %d to %d", len(l.Turns), last.Turn, last.Last)
	}
}

func TestAnUnfairSampleOfDrawsIsMarked(t *testing.T) {
	change := func(records []metrics.Record, edit func(r *metrics.Record)) []metrics.Record {
		for i := range records {
			edit(&records[i])
		}
		return records
	}
	paused := func(r *metrics.Record) {
		if *r.Turn > 0 {
			r.Pause = time.Second
			r.Idle = new(time.Second)
		}
	}
	primer := testkit.Success(0, 9*time.Second, 0, 1)
	primer.Phase = metrics.Warmup
	primer.Primer = true
	primer.Turn = new(3)
	const drawn = "concurrency: 1\nturns: uniform(2,38)\nthink_time: "
	for _, j := range []judgement{
		{name: "fair", scenario: drawn + "uniform(0s,2s)", records: change(conversation(0, 20, 0, time.Hour), paused)},
		{
			name: "short pauses", scenario: drawn + "uniform(0s,4s)",
			records:  change(conversation(0, 20, 0, time.Hour), paused),
			warnings: codes(analysis.UnevenMix), says: "a mean of 1.00s, not the 2.00s",
		},
		{
			name: "early turns", scenario: drawn + "1s", records: change(conversation(0, 38, 0, 40*time.Second), paused),
			warnings: codes(analysis.UnevenMix), says: "do not cover whole conversations",
		},
		{
			name: "a short conversation", scenario: drawn + "1s", records: change(conversation(0, 6, 0, time.Hour), paused),
			warnings: codes(analysis.UnevenMix), says: "a mean turn of 3.50",
		},
		{
			name: "behind a primer", scenario: drawn + "1s",
			records:  append(change(conversation(0, 20, 0, time.Hour), paused), primer),
			warnings: codes(analysis.ShortWarmup), says: "5 of 20 measured requests",
		},
	} {
		j.check(t)
	}
}
