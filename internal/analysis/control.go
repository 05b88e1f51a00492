package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"loadgen/internal/rundir"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// In one pass of the control, each URL gets ControlWarmup requests that do not count and then ControlSamples.
const (
	ControlWarmup  = 2
	ControlSamples = 12
)

// Control is how fast a level's server was at work that touches no cache, before and after the level.
type Control struct {
	// TTFT and TPOT are trimmed geometric means. TPOT is nil if no reply showed its pace.
	TTFT *float64 `json:"ttft_ms"`
	TPOT *float64 `json:"tpot_ms"`

	// brackets has an entry for each start of the server that the level was measured on.
	brackets []bracket
}

// The figures of the control.
var (
	ControlTTFT = controlFigure("ttft_ms", "TTFT", func(c *Control) *float64 { return c.TTFT })
	ControlTPOT = controlFigure("tpot_ms", "TPOT", func(c *Control) *float64 { return c.TPOT })
)

func controlFigure(name, label string, of func(*Control) *float64) *Figure {
	return &Figure{
		Name: "control_" + name, Alias: "control." + name, Label: "control " + label, Unit: Milliseconds,
		In: Exports, basis: onControl,
		value: func(s *Stats) *float64 { return of(cmp.Or(s.Control, new(Control))) },
	}
}

// A task is one of the two things that the control times.
type task int

const (
	prefillTask task = iota
	decodeTask
)

var tasks = []task{prefillTask, decodeTask}

// label names the task's figure.
func (t task) label() string {
	if t == decodeTask {
		return "TPOT"
	}
	return "TTFT"
}

// resolution is the least difference in the task's milliseconds that the client and the network do not make.
func (t task) resolution() float64 {
	if t == decodeTask {
		return 0.25
	}
	return 2
}

// A timing is the natural logarithm of some milliseconds, with the variance of that estimate.
type timing struct{ log, variance float64 }

func (t timing) millis() float64 { return math.Exp(t.log) }

// exceeds reports whether the timing is longer than another by more than so many standard errors.
func (t timing) exceeds(other timing, errors float64, of task) bool {
	isResolved := t.millis()-other.millis() > of.resolution()
	return isResolved && t.log-other.log > errors*math.Sqrt(t.variance+other.variance)
}

// meanTiming takes one or more independent timings.
func meanTiming(timings []timing) (mean timing) {
	n := float64(len(timings))
	for _, t := range timings {
		mean.log += t.log / n
		mean.variance += t.variance / (n * n)
	}
	return mean
}

// trimmedTiming leaves out a sixth of the samples at each end, so that a stall moves nothing.
// Its variance is Yuen's: that of the winsorized samples, over the number that are left.
func trimmedTiming(logs []float64) timing {
	logs = slices.Sorted(slices.Values(logs))
	cut := len(logs) / 6
	kept := logs[cut : len(logs)-cut]
	winsorized := make([]float64, len(logs))
	for i, v := range logs {
		winsorized[i] = min(max(v, kept[0]), kept[len(kept)-1])
	}
	squares := stat.Variance(winsorized, nil) * float64(len(logs)-1)
	return timing{stat.Mean(kept, nil), squares / float64(len(kept)*(len(kept)-1))}
}

// A controlPass is one measurement of the control.
type controlPass struct {
	isBefore     bool
	round        int
	began, ended time.Duration
	// seen counts each endpoint's requests, and logs holds the logarithms of their milliseconds by task.
	seen map[int]int
	logs [2]map[int][]float64
}

func (p *controlPass) add(r *metrics.Record) {
	p.seen[r.Endpoint]++
	if p.seen[r.Endpoint] <= ControlWarmup || r.Status != metrics.OK {
		return
	}
	first, _ := r.TTFT()
	pace, _ := r.TPOT()
	for of, took := range []time.Duration{prefillTask: first, decodeTask: pace} {
		if took > 0 {
			p.logs[of][r.Endpoint] = append(p.logs[of][r.Endpoint], math.Log(units.ToMillis(took)))
		}
	}
}

// timing takes each URL by itself, since their differences are no noise. A nil pass has none.
func (p *controlPass) timing(of task) (timing, bool) {
	if p == nil {
		return timing{}, false
	}
	var each []timing
	for _, endpoint := range slices.Sorted(maps.Keys(p.logs[of])) {
		if logs := p.logs[of][endpoint]; len(logs) >= ControlSamples/2 {
			each = append(each, trimmedTiming(logs))
		}
	}
	return meanTiming(each), len(each) > 0
}

// A controlLog holds a target's finished passes, in the order of their times.
type controlLog struct {
	passes []*controlPass
	// isAsked is set if the run has a control, and failed holds the rounds in which the server failed a pass.
	isAsked bool
	failed  []int
}

func (l *controlLog) addPass(e *rundir.Event) {
	l.passes = append(l.passes, &controlPass{
		isBefore: e.Kind == rundir.ControlBefore,
		round:    e.Round,
		began:    e.Began,
		ended:    e.At,
		seen:     map[int]int{},
		logs:     [2]map[int][]float64{{}, {}},
	})
}

// endingFrom returns the index of the first pass that had not ended before a moment.
func (l *controlLog) endingFrom(at time.Duration) int {
	i, _ := slices.BinarySearchFunc(l.passes, at, func(p *controlPass, at time.Duration) int {
		return cmp.Compare(p.ended, at)
	})
	return i
}

// addControl drops the records of a pass that was cut short.
func (r *Reader) addControl(record *metrics.Record) {
	target := r.targetOf(record.Cell)
	if target == nil {
		return
	}
	log := &target.control
	if record.Status != metrics.OK && record.Status != "empty" && record.Status != metrics.Cancelled {
		log.failed = append(log.failed, record.Round)
	}
	if i := log.endingFrom(record.Sent + 1); i < len(log.passes) && log.passes[i].began <= record.Sent {
		log.passes[i].add(record)
	}
	for _, level := range target.levels {
		level.built = nil
	}
}

// A bracket is the passes on either side of a measurement. One is nil if it failed, or the run was killed.
type bracket struct{ before, after *controlPass }

// around returns the bracket of a cell that began at a moment in a round.
func (l *controlLog) around(at time.Duration, round int) (b bracket) {
	i := l.endingFrom(at + 1)
	if i > 0 && l.passes[i-1].isBefore && l.passes[i-1].round == round {
		b.before = l.passes[i-1]
	}
	if i < len(l.passes) && !l.passes[i].isBefore && l.passes[i].round == round {
		b.after = l.passes[i]
	}
	return b
}

// lacks reports whether a bracket is without what was asked for. If the run was only interrupted, one pass will do.
func (l *controlLog) lacks(b bracket, round int) bool {
	_, hasBefore := b.before.timing(prefillTask)
	_, hasAfter := b.after.timing(prefillTask)
	if slices.Contains(l.failed, round) {
		return !hasBefore || !hasAfter
	}
	return l.isAsked && !hasBefore && !hasAfter
}

// clearErrors is how many standard errors make a difference in the control count.
const clearErrors = 3

// A speed is how long a task took a machine: as a rule, and at its slowest and its fastest.
type speed struct{ usual, slowest, fastest timing }

// speed tells the two passes apart only if they clearly differ, or noise alone would look like drift.
func (b bracket) speed(of task) (speed, bool) {
	var timings []timing
	for _, pass := range []*controlPass{b.before, b.after} {
		if t, exists := pass.timing(of); exists {
			timings = append(timings, t)
		}
	}
	if len(timings) == 0 {
		return speed{}, false
	}
	slices.SortFunc(timings, func(a, b timing) int { return cmp.Compare(a.log, b.log) })
	usual := meanTiming(timings)
	fastest := timings[0]
	slowest := timings[len(timings)-1]
	if slowest.exceeds(fastest, clearErrors, of) {
		return speed{usual, slowest, fastest}, true
	}
	return speed{usual, usual, usual}, true
}

// speed averages over the starts of the server, as a comparison does. A nil Control has none.
func (c *Control) speed(of task) (speed, bool) {
	if c == nil {
		return speed{}, false
	}
	var usual, slowest, fastest []timing
	for _, b := range c.brackets {
		if s, exists := b.speed(of); exists {
			usual = append(usual, s.usual)
			slowest = append(slowest, s.slowest)
			fastest = append(fastest, s.fastest)
		}
	}
	return speed{meanTiming(usual), meanTiming(slowest), meanTiming(fastest)}, len(usual) > 0
}

func (c *Control) millis(of task) *float64 {
	if s, exists := c.speed(of); exists {
		return new(s.usual.millis())
	}
	return nil
}

// with returns the control with one more bracket. The receiver may be nil.
func (c *Control) with(b bracket) *Control {
	if b == (bracket{}) || c != nil && slices.Contains(c.brackets, b) {
		return c
	}
	c = cmp.Or(c, new(Control))
	c.brackets = append(c.brackets, b)
	return c
}

// finish works out the figures, once every group has contributed.
func (c *Control) finish() {
	if c != nil {
		c.TTFT = c.millis(prefillTask)
		c.TPOT = c.millis(decodeTask)
	}
}

// A controlAnalyzer gives each group the passes around it.
type controlAnalyzer struct{ noNotes }

func (controlAnalyzer) add(*Group, *metrics.Record) {}

func (controlAnalyzer) contribute(g *Group, s *Stats) {
	if !g.isPart {
		b := g.control.around(g.began, g.round)
		s.Control = s.Control.with(b)
		s.lacksControl = s.lacksControl || g.control.lacks(b, g.round)
	}
}
