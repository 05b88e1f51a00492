package run

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/cause"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
	"loadgen/internal/testkit/oracle"
	"loadgen/pkg/metrics"
)

// TestEveryStageIsRightOrMarked is TestEveryFigureIsRightOrMarked for staged levels and each of their stages.
func TestEveryStageIsRightOrMarked(t *testing.T) {
	var checked, marked int
	for number := *firstTrial; number < *firstTrial+max(*trials/10, 1); number++ {
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			c := newStagedTrial(number)
			defer func() {
				if t.Failed() {
					t.Logf("run it alone with -first-trial %d -trials 1:\n%s", number, c)
				}
			}()
			synctest.Test(t, func(t *testing.T) {
				a := c.run(t)
				a.checkStaged()
				checked += a.checked
				marked += a.marked
			})
		})
	}
	t.Logf("%d figures were held against the truth, and %d more were marked", checked, marked)
	if *trials >= 300 && 2*checked < 3*marked {
		t.Error("too many figures were marked for the trials to show much")
	}
}

func newStagedTrial(number int) *trial {
	c := newServerTrial(number)
	c.converse()
	pick(c, c.generated, c.generated, c.literal, c.sessions, c.prefixed, c.dataset)()
	c.staged()
	c.finishDrawing(number)
	return c
}

// staged has a healthy server overloaded too, since that is what a spike is for.
func (c *trial) staged() {
	alone := c.pace(1).Latency
	capacity := c.pace(min(2*c.engine.Batch, 16)).RequestsPerSecond
	calm, peak := pick(c, 0.1, 0.3), pick(c, 0.7, 1.6, 4)
	var stages scenario.Stages
	// add takes rates as shares of the capacity.
	add := func(from, to float64, requests int) {
		length := float64(requests) / (max(from+to, calm) / 2 * capacity) * float64(time.Second)
		rate := func(use float64) float64 { return math.Round(use*capacity*1000) / 1000 }
		stages = append(stages, scenario.Stage{
			From: rate(from), To: rate(to), Length: time.Duration(length).Round(time.Millisecond),
		})
	}
	add(calm, calm, 40)
	after := 80
	if !c.isHealthy {
		after = pick(c, 4, 15, 60)
	}
	switch pick(c, "step", "step", "ramps", "pause", "from rest") {
	case "ramps":
		add(calm, peak, 15)
		add(peak, calm, 15)
	case "pause":
		add(peak, peak, 30)
		add(0, 0, 2)
	case "from rest":
		stages[0].From = 0
		add(peak, peak, 30)
	default:
		add(peak, peak, 30)
	}
	add(calm, calm, after)
	if c.oneIn(5) {
		add(pick(c, calm, 0), 0, 3)
	}
	c.span = stages.Length()
	c.isHealthy = c.isHealthy && c.span > 20*c.conversation(alone)
	c.timeout = pick[time.Duration](c, 30, 300) * alone
	arrival := pick(c, "poisson", "constant", "gamma")
	if c.isHealthy {
		c.timeout = 300 * alone
		arrival = pick(c, "poisson", "constant")
	}
	c.set("stages: %s", stages)
	c.set("arrival: %s", arrival)
	c.isSeeded = c.isSeeded || arrival != "constant"
	if arrival == "gamma" {
		c.set("burstiness: %v", pick(c, 0.05, 0.5))
	}
	if !c.isHealthy && c.oneIn(6) {
		c.set("max_concurrency: %d", pick(c, 2, 8))
	}
	// A warm-up of seconds would be most of the work at a high rate.
	if calm*capacity < 30 {
		c.shard(2)
	}
	if stages[0].From > 0 {
		c.warmUp(4, alone)
	}
}

func (a *audit) checkStaged() {
	notes := slices.Concat(a.run.Warnings, a.level.Invalid, a.level.Warnings)
	// A spike begins many conversations at once, so it may rightly have other turns than a steady load.
	hasOtherTurns := a.turns > 1 && len(notes) == 1 && notes[0].Code == analysis.UnevenMix
	if a.isHealthy && len(notes) > 0 && !hasOtherTurns {
		a.t.Errorf("healthy: marked with %s: %s", notes[0].Code, notes[0].Message)
	}
	a.checkOverTime()
	schedule := a.level.Load.Schedule()
	a.checkSpan(a.level, 0, schedule.Length())
	for i, asked := range schedule {
		part := a.level.Find(analysis.Part{Stage: i + 1})
		start := schedule[:i].Length()
		repeats := float64(len(a.level.Cells))
		if due := a.checkSpan(part, start, start+asked.Length); math.Abs(float64(due)/repeats-asked.Requests()) > 1 {
			a.t.Errorf("stage %d: %d requests were due in %.0f repeats of %s", i+1, due, repeats, asked)
		}
	}
}

// checkSpan holds a level or a stage against the requests of its time, and returns how many were due in it.
func (a *audit) checkSpan(l *analysis.Level, from, to time.Duration) (due int) {
	holds := func(r request, at time.Duration) bool {
		return at-r.cell.Window().Start >= from && at-r.cell.Window().Start < to
	}
	isOutside := func(r request) bool { return !holds(r, r.Due) }
	own := *a
	own.level = l
	own.attempts = slices.DeleteFunc(slices.Clone(a.attempts), isOutside)
	own.successes = slices.DeleteFunc(slices.Clone(a.successes), isOutside)
	if l.Requests.OK != len(own.successes) || l.Requests.OK+l.Requests.Failed != len(own.attempts) {
		a.t.Errorf("%s: it has %+v, and %d were due", l, l.Requests, len(own.attempts))
	}
	if !l.Valid || len(own.successes) == 0 {
		return len(own.attempts)
	}
	hasFailed := a.t.Failed()
	own.checkLatencies()
	own.checkShares()
	own.checkDelivered(holds, (to-from).Seconds()*float64(len(a.level.Cells)))
	a.checked = own.checked
	a.marked = own.marked
	if a.t.Failed() && !hasFailed {
		a.t.Logf("that is at %s, with %+v", l, l.Warnings)
	}
	return len(own.attempts)
}

// checkDelivered holds rates against what the server generated in a time.
func (a *audit) checkDelivered(holds func(r request, at time.Duration) bool, seconds float64) {
	ended := *a
	ended.successes = nil
	var tokens, cutTokens, cut float64
	for _, r := range a.all {
		if hasFailed := r.Status != metrics.OK && r.Status != metrics.Cancelled; hasFailed || len(r.truth.Tokens) == 0 {
			continue
		}
		inside := 0
		for _, at := range r.truth.Tokens {
			if holds(r, r.Sent+at-r.truth.Arrived) {
				inside++
			}
		}
		tokens += float64(inside)
		// Tokens that were hidden or held back may show on the other side of an edge.
		if inside > 0 && inside < len(r.truth.Tokens) && a.faults.Stream != "" {
			cutTokens += float64(len(r.truth.Tokens))
			cut++
		}
		if r.Status == metrics.OK && holds(r, r.Sent+r.e2e()) {
			ended.successes = append(ended.successes, r)
		}
	}
	edge := (cut + 1) / seconds
	a.expect("requests_per_s", exactly(float64(len(ended.successes))/seconds).within(tolerance, edge))
	a.expect("output_tokens_per_s", exactly(tokens/seconds).within(tolerance, (cutTokens+1)/seconds))
	if !a.level.Part.IsWhole() && len(ended.successes) > 0 {
		delivered := exactly(float64(len(ended.successes)) / seconds)
		a.expect("goodput_per_s", delivered.times(ended.goodShare(ended.successes)).within(tolerance, edge))
	}
}

// checkOverTime holds the windows to the level that they divide.
func (a *audit) checkOverTime() {
	s := a.level.OverTime
	var due, failed int
	var busy float64
	length := a.level.Load.Schedule().Length().Seconds()
	for i := range s.Due {
		due += s.Due[i]
		failed += s.Failed[i]
		busy += *s.InFlight[i] * min(s.Window, length-float64(i)*s.Window)
	}
	if due != len(a.attempts) || failed != a.level.Requests.Failed {
		a.t.Errorf("the windows have %d requests and %d failures, and the level %+v", due, failed, a.level.Requests)
	}
	if mean := *a.level.MeanConcurrency; math.Abs(busy/length-mean) > 0.001*mean {
		a.t.Errorf("the windows have a mean of %g in flight, and the level %g", busy/length, mean)
	}
}

// TestRecoveryIsTheDrainOfAQueue sends spikes to a server that takes 100 ms for each request, one at a time.
// A spike of 30/s for 5 s leaves 100 waiting, and 2/s after it drains them in 100/(10 − 2) s.
func TestRecoveryIsTheDrainOfAQueue(t *testing.T) {
	for _, c := range []struct {
		stages, keys string
		// low and high are in seconds, and are both 0 if there is no figure.
		low, high float64
		atLeast   bool
	}{
		{stages: "2@20s,30@5s,2@40s", low: 12, high: 13},
		{stages: "2@20s,30@5s,2@40s", keys: "max_concurrency: 4\nrepeats: 2", low: 12, high: 13},
		// A wait of under 2 s comes 2/0.8 s sooner.
		{stages: "2@20s,30@5s,2@40s", keys: "slo: ttft=2s", low: 9.5, high: 10.5},
		{stages: "30@5s,2@40s", keys: "slo: ttft=2s\nwarmup: 0", low: 9.5, high: 10.5},
		{stages: "2@20s,30@5s,0@30s,2@10s", low: 9.5, high: 10.5},
		// The ramp overloads the server again, long after it has recovered.
		{stages: "2@20s,30@5s,2@20s,2-15@30s", low: 12, high: 13},
		{stages: "2@20s,20@2s,2@20s,30@5s,2@40s", low: 12, high: 13},
		{stages: "2@20s,8@5s,2@20s", high: 0.01},
		{stages: "2@20s,30@5s,2@6s", low: 5, high: 6, atLeast: true},
		{stages: "30@5s,2@40s", keys: "warmup: 0"},
		{stages: "15@20s,30@5s,2@60s"},
		{stages: "2@20s,30@5s,0@30s"},
	} {
		t.Run(c.stages, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := queueTrial(fmt.Sprintf("stages: %s\narrival: constant\n%s", c.stages, c.keys)).run(t).level
				ms, exists := analysis.RecoveryTime.Of(&l.Stats)
				spike := l.Spikes[len(l.Spikes)-1]
				if exists != (c.high > 0) || exists == (spike.Unknown != "") || ms < 1000*c.low || ms > 1000*c.high {
					t.Errorf("got %s (%+v), want %g to %g s", units.Millis(ms), spike, c.low, c.high)
				}
				if spike.AtLeast != c.atLeast || l.Warned(analysis.NotRecovered) != c.atLeast {
					t.Errorf("got %+v with %+v, want a lower bound: %v", spike, l.Warnings, c.atLeast)
				}
			})
		})
	}
}

func queueTrial(keys string) *trial {
	return &trial{
		engine: oracle.Engine{Batch: 1, Budget: 4096, Step: 25 * time.Millisecond},
		keys:   []string{"input_tokens: 16", "output_tokens: 4", keys},
		shards: 1, turns: 1, timeout: time.Hour,
	}
}

// TestRecoveryUnderRandomArrivals takes the truth from the server: the first request after the spike that did not wait.
func TestRecoveryUnderRandomArrivals(t *testing.T) {
	for seed := range max(*trials/50, 1) {
		inBubble(t, seed, func(t *testing.T) {
			rate := 2 + 2*(seed%3)
			a := queueTrial(fmt.Sprintf("stages: %d@20s,30@5s,%[1]d@50s\nseed: %d", rate, seed)).run(t)
			end := a.level.Cells[0].Window().Start + 25*time.Second
			// The records are in the order in which they ended.
			var drained time.Duration
			for i, r := range a.successes[1:] {
				if before := a.successes[i]; drained == 0 && r.Due > end && r.Sent >= before.Sent+before.e2e() {
					drained = r.Due - end
				}
			}
			// Random arrivals often wait a little, so the server is back to that before it is ever idle.
			got, truth := *a.level.RecoveryTime, units.ToMillis(drained)
			if got < 0.7*truth || got > 1.2*truth || len(a.level.Warnings) > 0 {
				t.Errorf("got %.0f ms with %+v, and the queue drained in %.0f", got, a.level.Warnings, truth)
			}
		})
	}
}

// TestTheLimitOfASpikeIsNamed has a long calm, over which means would show no limit.
func TestTheLimitOfASpikeIsNamed(t *testing.T) {
	ran, right := 0, 0
	for number := *firstTrial; ran < max(*plantings/7, 1); number++ {
		p := newPlanting(number)
		i := slices.IndexFunc(p.keys, func(key string) bool { return scanRate(key) > 0 })
		if i < 0 || p.limit == cause.None {
			continue
		}
		ran++
		rate := scanRate(p.keys[i])
		seconds := max(40, 5*rate*float64(p.output)*p.step()) / rate
		p.keys[i] = fmt.Sprintf("stages: %.3f@%.3fs,%.3f@%.3fs,%.3[1]f@%.3[2]fs", rate/30, 10*seconds, rate, seconds)
		inBubble(t, number, func(t *testing.T) {
			switch found := p.run(t).Bottleneck; found.Code {
			case p.limit:
				right++
			case cause.Unknown:
			default:
				t.Errorf("%d: got %s, want %s: %s\n%s", number, found.Code, p.limit, found.Message, p)
			}
		})
	}
	t.Logf("the cause was right in %d of %d set-ups", right, ran)
	if 10*right < 8*ran {
		t.Error("want it right in 80%")
	}
}

func inBubble(t *testing.T, number int, test func(*testing.T)) {
	t.Run(fmt.Sprint(number), func(t *testing.T) { synctest.Test(t, test) })
}

// scanRate returns the rate that some lines of a scenario begin with, or 0.
func scanRate(lines string) (rate float64) {
	_, _ = fmt.Sscanf(lines, "rate: %g", &rate)
	return rate
}
