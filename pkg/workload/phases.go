package workload

import (
	"sync"
	"time"

	"loadgen/pkg/metrics"
)

// A sorter gives a load's requests their phases. The methods of phases say what each one does.
type sorter interface {
	warmupOver(index int, due time.Time) bool
	handOver(at time.Time) time.Time
	openBy(t time.Time) bool
	admit(due time.Time) (metrics.Phase, bool)
	ended(phase metrics.Phase)
	jobEnded(took time.Duration, steps int)
	retract(phase metrics.Phase)
	restart(start time.Time)
	coolAtWindowEnd()
	window(origin, now time.Time) metrics.Window
}

// phases sorts a level's requests into warm-up, measure and cooldown by when
// they are due, and knows when the level is over.
type phases struct {
	warmup, measure Limit // with this shard's share of each count
	bounded         bool  // measure.Requests applies, even if the share is 0
	untilReply      bool
	warmupTurns     int
	warmupTotal     int // over all shards
	start           time.Time
	// over is called once a timed window has passed and its requests have ended.
	over func()
	// full is called once a count has been admitted, unless cooldown follows.
	full func()
	// alwaysCools gives a measurement by count a cooldown and a window.
	alwaysCools bool

	mu      sync.Mutex
	warmed  int
	replied bool
	// conversation is how long one of warmupTurns takes, by the first job that ended.
	conversation time.Duration
	opened       time.Time // when warm-up handed over; zero until then
	admitted     int
	inFlight     int  // measured requests
	cooling      bool // the window has passed, and no more measured requests can come
	timer        *time.Timer
	// lastEnd is when the latest measured request ended.
	lastEnd time.Time
	// closedLoop lets the clock alone say that the window has passed. An open
	// loop may still have requests from the window waiting to be made.
	closedLoop bool
}

// warmupOver reports whether a warm-up with its own schedule is over at job index.
func (p *phases) warmupOver(index int, due time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return index >= p.warmupTotal && p.warmedBy(due)
}

// warmedBy reports whether the warm-up has had its time and, if it needs one, its reply.
func (p *phases) warmedBy(due time.Time) bool {
	length := max(p.warmup.Duration, p.conversation)
	return !due.Before(p.start.Add(length)) && (p.replied || !p.untilReply)
}

// handOver ends the warm-up at the given time, unless it has ended already, and
// returns the earliest moment from then on at which a request is not warm-up.
func (p *phases) handOver(at time.Time) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.opened.IsZero() {
		p.open(at)
	}
	if at.Before(p.opened) {
		return p.opened
	}
	return at
}

func (p *phases) open(at time.Time) {
	p.opened = at
	p.startTimer()
}

func (p *phases) startTimer() {
	if p.measure.Duration > 0 && p.closedLoop && p.timer == nil {
		// The margin lets a slot that became free just inside the window claim its request.
		const margin = 50 * time.Millisecond
		p.timer = time.AfterFunc(time.Until(p.opened.Add(p.measure.Duration))+margin, p.cool)
	}
}

// restart counts the warm-up from the given time, and lets the clock alone open
// and close a timed window, since every stream may be in a pause just then.
func (p *phases) restart(start time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.start = start
	p.closedLoop = true
	switch {
	case !p.opened.IsZero():
		p.startTimer()
	case p.measure.Duration > 0 && p.warmup.Requests == 0 && !p.untilReply:
		p.open(start.Add(p.warmup.Duration))
	}
}

// admit returns the phase of a request due at the given time, or false if the
// level needs no more. Each admitted request must be followed by ended.
func (p *phases) admit(due time.Time) (metrics.Phase, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.opened.IsZero() {
		switch {
		case p.warmed < p.warmup.Requests || !p.warmedBy(due):
			p.warmed++
			return metrics.Warmup, true
		case p.warmup.Requests == 0 && !p.untilReply:
			p.open(p.start.Add(p.warmup.Duration))
		default:
			p.open(due)
		}
	}
	timed := p.measure.Duration > 0
	switch {
	case timed && due.Before(p.opened):
		return metrics.Warmup, true
	case timed && !due.Before(p.opened.Add(p.measure.Duration)):
		return metrics.Cooldown, true
	case p.isFull() && p.alwaysCools && p.inFlight > 0:
		return metrics.Cooldown, true
	case p.isFull():
		p.full()
		return "", false
	}
	p.admitted++
	p.inFlight++
	return metrics.Measure, true
}

func (p *phases) isFull() bool { return p.bounded && p.admitted >= p.measure.Requests }

// retract takes back an admission that no request has used.
func (p *phases) retract(phase metrics.Phase) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch phase {
	case metrics.Warmup:
		p.warmed--
	case metrics.Measure:
		p.admitted--
		p.inFlight--
	}
	p.endIfDone()
}

// endIfDone ends a level whose measured requests have all been sent, and have ended.
func (p *phases) endIfDone() {
	switch {
	case p.inFlight > 0:
	case p.cooling, p.isFull() && p.alwaysCools && !p.opened.IsZero():
		p.over()
	case p.isFull() && !p.opened.IsZero():
		p.full()
	}
}

func (p *phases) ended(phase metrics.Phase) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.warmupTurns <= 1 {
		p.replied = true
	}
	if phase == metrics.Measure {
		p.inFlight--
		p.lastEnd = time.Now()
	}
	p.endIfDone()
}

// jobEnded notes a job that took so long for so many steps.
func (p *phases) jobEnded(took time.Duration, steps int) {
	if !p.untilReply || p.warmupTurns <= 1 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.replied {
		p.replied = true
		p.conversation = took / time.Duration(steps) * time.Duration(p.warmupTurns)
	}
}

// cool notes that the window has passed.
func (p *phases) cool() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cooling = true
	if p.inFlight == 0 {
		p.over()
	}
}

// coolAtWindowEnd arranges for cool to run when the window ends. An open loop
// calls it once it has made its last measured request.
func (p *phases) coolAtWindowEnd() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer == nil {
		p.timer = time.AfterFunc(time.Until(p.opened.Add(p.measure.Duration)), p.cool)
	}
}

// window returns the timed window, cut short at now. For a count it is zero, unless cooldown followed.
func (p *phases) window(origin, now time.Time) metrics.Window {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		p.timer.Stop()
	}
	isCounted := p.measure.Duration == 0
	if isCounted && (!p.alwaysCools || p.lastEnd.IsZero()) || p.opened.IsZero() || !now.After(p.opened) {
		return metrics.Window{}
	}
	start := p.opened.Sub(origin)
	if isCounted {
		// A window leaves out its end, and this one has to hold the last chunk.
		return metrics.Window{Start: start, End: p.lastEnd.Sub(origin) + time.Nanosecond}
	}
	return metrics.Window{Start: start, End: min(start+p.measure.Duration, now.Sub(origin))}
}

// openBy reports whether warm-up had handed over by the given time.
func (p *phases) openBy(t time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.opened.IsZero() && !t.Before(p.opened)
}
