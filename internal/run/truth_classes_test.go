package run

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/internal/analysis"
	"loadgen/pkg/metrics"
)

// TestEveryFigureOfAClassIsRightOrMarked is TestEveryFigureIsRightOrMarked for levels with classes.
func TestEveryFigureOfAClassIsRightOrMarked(t *testing.T) {
	auditTrials(t, (*trials+3)/4, newMixTrial, (*audit).checkMix)
}

func TestAFlawOfFewRequestsIsMarkedWhereItWeighs(t *testing.T) {
	for name, number := range map[string]int{
		"a stall in a small class":            28072,
		"cut prompts in the heaviest class":   36346,
		"silent last tokens of short replies": 22098,
		"hidden tokens that one class shows":  44380,
		"two rounds of unlike requests":       24222,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { newMixTrial(number).run(t).checkMix() })
		})
	}
}

func newMixTrial(number int) *trial {
	c := newServerTrial(number)
	c.varies = true
	shares := pick(c, []int{1, 1}, []int{3, 1}, []int{5, 3, 2}, []int{1})
	hasBackground := len(shares) == 1 || c.oneIn(3)
	if c.oneIn(4) {
		c.turns = pick(c, 2, 3)
	}
	pick(c, c.closedLoop, c.closedLoop, c.openLoop, c.openLoop, c.wave)()
	hasKey := func(prefix string) bool {
		return slices.ContainsFunc(c.keys, func(line string) bool { return strings.HasPrefix(line, prefix) })
	}
	// A wave of two cannot hold every class, and a default count may be short beside the longest class.
	c.isHealthy = c.isHealthy && (hasKey("requests") || hasKey("duration")) && (hasKey("rate") || !hasBackground)
	if hasBackground && (!hasKey("duration") || hasKey("warmup")) {
		c.shards = 1
	}
	if hasBackground && hasKey("requests") && c.turns > 1 {
		c.isHealthy = false
	}
	c.set("seed: %d", number)
	c.set("output_tokens: uniform(%d,%d)", c.output*3/4, c.output*5/4)
	c.score()
	c.set("classes:")
	for i, share := range shares {
		c.addClass(i, fmt.Sprint("share: ", share))
	}
	if hasBackground {
		c.addBackground(len(shares))
	}
	if !c.isHealthy {
		c.addFaults()
	}
	return c
}

// addClass gives the first class the trial's own lengths and turns, and the others less work or a little more.
func (c *trial) addClass(index int, load string) {
	keys := []string{fmt.Sprint("name: c", index), load}
	input := c.input
	if index == 0 && c.turns > 1 {
		keys = append(keys, fmt.Sprint("turns: ", c.turns))
	}
	if index > 0 {
		input = c.input * pick(c, 1, 3, 5) / 4
		keys = append(keys, fmt.Sprint("output_tokens: ", c.output*pick(c, 2, 4, 5)/4))
		keys = append(keys, fmt.Sprint("slo: ttft=", pick[time.Duration](c, 1, 4, 40)*c.pace(1).Latency/2))
	}
	keys = append(keys, fmt.Sprint("input_tokens: ", input))
	switch {
	case input < c.input:
	case c.oneIn(5):
		keys = append(keys, fmt.Sprint("prefix_tokens: ", input/2))
	case c.oneIn(6):
		// Sessions get no warm-up unless it is asked for, so the run is not ample.
		c.isHealthy = false
		c.startsCold = true
		keys = append(keys, "sessions: 16", "settle: 0s")
	}
	c.set("  - {%s}", strings.Join(keys, ", "))
}

func (c *trial) addBackground(index int) {
	alone := c.pace(1)
	if c.isHealthy || c.oneIn(2) {
		use := 0.15
		if !c.isHealthy {
			use = pick(c, 0.05, 0.3, 1.5)
		}
		// A healthy class needs enough requests for its rate to be steady.
		c.isHealthy = c.isHealthy && use*alone.RequestsPerSecond*c.span.Seconds() > 50
		c.addClass(index, fmt.Sprintf("rate: %.4f", use*alone.RequestsPerSecond))
	} else {
		c.addClass(index, fmt.Sprint("concurrency: ", pick(c, 1, 2, 4)))
	}
}

func (a *audit) checkMix() {
	notes := slices.Concat(a.run.Warnings, a.level.Invalid, a.level.Warnings)
	notes = slices.DeleteFunc(notes, func(n analysis.Note) bool { return n.Code == analysis.IgnoredSetting })
	if a.isHealthy && len(notes) > 0 && !a.endsInABurst() && !a.hasFewConversations() {
		a.t.Errorf("healthy: marked with %s: %s", notes[0].Code, notes[0].Message)
	}
	if !a.level.Valid || len(a.successes) == 0 {
		return
	}
	a.checkLatencies()
	a.checkSharesUnlessCut()
	a.checkLengths()
	if !a.level.Of.Settings.HasOwnLoads() {
		a.checkRates()
	}
	a.checkSums()
	for _, class := range a.level.ClassLevels() {
		own := a.ofClass(class)
		own.checkClass(a)
		a.checked += own.checked
		a.marked += own.marked
	}
	if a.t.Failed() {
		for _, note := range notes {
			a.t.Logf("%s: %s; it touches %v", note.Code, note.Message, note.Touches)
		}
	}
}

// checkSharesUnlessCut leaves out a level that cut requests off. The overdue ones are misses, and not in the audit.
func (a *audit) checkSharesUnlessCut() {
	if a.level.Requests.Cancelled == 0 {
		a.checkShares()
	}
}

// ofClass returns the audit of one class.
func (a *audit) ofClass(class *analysis.Level) *audit {
	own := func(all []request) []request {
		return slices.DeleteFunc(slices.Clone(all), func(r request) bool { return r.Class != class.Part.Class })
	}
	return &audit{
		t: a.t, trial: a.trial, run: a.run, level: class,
		all: own(a.all), attempts: own(a.attempts), successes: own(a.successes),
	}
}

// checkSums holds the classes' counts and rates against the level's.
func (a *audit) checkSums() {
	var requests int
	var rate float64
	for _, class := range a.level.Classes {
		requests += class.Requests.OK
		if class.RequestsPerSecond != nil {
			rate += *class.RequestsPerSecond
		}
	}
	if requests != len(a.successes) {
		a.t.Errorf("the classes have %d successes, and the level %d", requests, len(a.successes))
	}
	// A wave's own span is not quite the window of the classes beside it.
	if whole := a.level.RequestsPerSecond; whole != nil && math.Abs(rate-*whole) > 0.05**whole {
		a.t.Errorf("the classes' rates add up to %.4g, and the level's is %.4g", rate, *whole)
	}
}

func (a *audit) checkClass(whole *audit) {
	if len(a.successes) == 0 {
		return
	}
	a.checkLatencies()
	a.checkSharesUnlessCut()
	if a.level.Of.Settings.HasOwnLoad() {
		a.checkOwnLoad(whole)
		return
	}
	sharing := 0
	for _, r := range whole.attempts {
		if !whole.level.Of.Class(r.Class).Settings.HasOwnLoad() {
			sharing++
		}
	}
	asked := a.level.Of.Settings.Class.Share * float64(sharing)
	edges := float64((a.turns + a.shards) * len(a.level.Cells))
	if math.Abs(float64(len(a.attempts))-asked) > max(edges, 0.05*float64(sharing)) {
		a.expectMark("ttft.p50", fmt.Sprintf("%d requests are not its share of %.1f", len(a.attempts), asked))
	}
}

// checkOwnLoad asks whether the class kept its load from before the level's window until after it.
func (a *audit) checkOwnLoad(whole *audit) {
	sent := a.level.Sent()
	if rate, _ := a.inWindows(); a.level.WindowSeconds > 0 {
		a.expect("requests_per_s", exactly(rate).within(tolerance, float64(sent.Concurrency+1)/a.level.WindowSeconds))
	}
	if sent.Rate > 0 {
		asked := sent.Rate * a.level.WindowSeconds
		if due := float64(len(a.attempts) + a.level.Requests.Cancelled); due < 0.85*asked-3 {
			whole.expectMark("ttft.p50", fmt.Sprintf("a class had %.0f of its %.1f requests", due, asked))
		}
		return
	}
	for _, measured := range whole.attempts {
		moments := []time.Duration{measured.Due}
		// A shard ends a class's own load with its own last reply, and cannot wait for another shard's.
		if a.shards == 1 {
			moments = append(moments, measured.Sent+measured.End)
		}
		for _, moment := range moments {
			isUnderWay := func(r request) bool { return r.Due <= moment && moment <= r.Sent+r.End }
			if measured.Status == metrics.OK && !slices.ContainsFunc(a.all, isUnderWay) {
				a.t.Errorf("class %s was idle at %v, when request %s was measured",
					a.level.Part.Class, moment, measured.ID)
				return
			}
		}
	}
}
