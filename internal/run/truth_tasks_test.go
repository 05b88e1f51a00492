package run

import (
	"cmp"
	"math"
	"slices"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/support/units"
	"loadgen/internal/testkit/oracle"
	"loadgen/pkg/metrics"
)

// tasks returns the requests of each conversation that reached the server, in the order in which they did.
func (a *audit) tasks() (all [][]request) {
	type name struct {
		metrics.Cell
		conversation int
	}
	byName := map[name][]request{}
	for _, r := range a.all {
		if r.Conversation != nil {
			key := name{r.Cell, *r.Conversation}
			byName[key] = append(byName[key], r)
		}
	}
	for _, requests := range byName {
		slices.SortFunc(requests, func(a, b request) int { return cmp.Compare(a.Sent, b.Sent) })
		all = append(all, requests)
	}
	return all
}

// ended returns when the server gave a request its last token, or else when it arrived.
func (r request) ended() time.Duration {
	if len(r.truth.Tokens) == 0 {
		return r.truth.Arrived
	}
	return r.truth.Arrived + r.e2e()
}

// checkTasks holds the times of tasks against the ledger. One that did not finish took at least as long as it ran.
func (a *audit) checkTasks() {
	var least, most []float64
	var total float64
	for _, requests := range a.tasks() {
		first := requests[0]
		if first.Phase != metrics.Measure || first.Skipped > 0 {
			continue
		}
		var end time.Duration
		succeeded := 0
		for _, r := range requests {
			end = max(end, r.ended())
			if r.Status == metrics.OK {
				succeeded++
			}
		}
		took := units.ToMillis(max(end-first.truth.Arrived, 0) + first.Queue)
		least = append(least, took)
		if succeeded < cmp.Or(first.TaskRequests, first.Turns) {
			took = math.Inf(1)
		}
		most = append(most, took)
		total += took
	}
	// The client cannot go on before a stream has ended, so a late ending is rightly in a task's time.
	if len(least) == 0 || a.faults.Stream == oracle.EndsLate {
		return
	}
	slices.Sort(least)
	slices.Sort(most)
	for name, p := range map[string]float64{"task_time.p50": 0.5, "task_time.p90": 0.9} {
		rank := int(math.Ceil(p*float64(len(least))-1e-9)) - 1
		a.expect(name, span{least[rank], most[rank]}.within(tolerance, 0))
	}
	if !math.IsInf(total, 1) {
		a.expect("task_time.mean", exactly(total/float64(len(most))).within(tolerance, 0))
	}
	if a.level.Load.Shape().KeepsSlotsFull && a.drawn != nil && len(a.successes) == len(a.attempts) {
		a.checkTasksOfLoop(len(least))
	}
}

// checkTasksOfLoop holds the figures against a long loop, in which no task is cut off. So many were begun.
func (a *audit) checkTasksOfLoop(begun int) {
	chance := 3 / math.Sqrt(float64(begun))
	requests := a.drawnLoopRate()
	tasks := requests.times(exactly(1/float64(a.turns)).within(chance, 0))
	a.expect("tasks_per_s", tasks)
	// Each slot always has one task.
	slots := float64(*a.level.Concurrency)
	a.expect("task_time.mean", span{1000 * slots / tasks.high, 1000 * slots / tasks.low})
	if a.level.Warned(analysis.RampDrain) {
		// Slots stood empty, so their time was not all that of tasks.
		return
	}
	var served, windows float64
	for _, r := range a.all {
		window := r.cell.Window()
		served += max(min(r.Sent+r.ended()-r.truth.Arrived, window.End)-max(r.Sent, window.Start), 0).Seconds()
	}
	for _, cell := range a.level.Cells {
		windows += (cell.Window().End - cell.Window().Start).Seconds()
	}
	a.expect("task_server_share", exactly(served/windows/slots).within(tolerance, 0.02))
}

// checkIdleHits holds the hits after each idle time against the ledger, for conversations that only grow.
func (a *audit) checkIdleHits() {
	bounds := []time.Duration{time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute}
	var cached, sent, count [6]float64
	// A request that is near a bound may rightly be in either bin.
	var unsure float64
	for _, requests := range a.tasks() {
		for i, r := range requests[1:] {
			if r.Phase != metrics.Measure || r.Status != metrics.OK || r.TaskRequests > 0 {
				continue
			}
			idle := r.truth.Arrived - requests[i].ended()
			bin, _ := slices.BinarySearch(bounds, idle)
			if early, _ := slices.BinarySearch(bounds, idle*9/10); early != bin {
				unsure++
			}
			count[bin]++
			sent[bin] += float64(requests[i].truth.Kept)
			cached[bin] += float64(min(r.truth.Cached, requests[i].truth.Kept))
		}
	}
	for bin, figure := range analysis.IdleHits {
		if count[bin] == 0 || a.repeatsItself {
			continue
		}
		// loadgen counts whole chunks, so short and long contexts weigh a little differently.
		slack := 0.15
		if a.faults.Keeps > 0 {
			slack += unsure / count[bin]
		}
		a.expect(figure.Name, exactly(cached[bin]/sent[bin]).within(0, slack))
	}
}
