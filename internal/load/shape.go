// Package load defines the shapes that load can have, a file for each. A shape
// owns its checks, its default length and warm-up, its words and its pacing.
// Other packages read a Shape's fields, and never ask which shape it is.
//
// The package sends nothing itself, so that a saved run can be read without
// anything that talks to a server.
package load

import (
	"cmp"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
)

// shapes lists every shape. The first whose keys have values applies.
var shapes = []*Shape{agentLoop, replay, staged, openLoop, wave, closedLoop}

// A Shape is one way to pace requests.
type Shape struct {
	// Mode is the shape's name in saved runs.
	Mode rundir.Mode
	scenario.Usage
	// AlsoNeeds, if set, is a second key that must have a value.
	AlsoNeeds scenario.Key
	Dial      *Dial
	Words     Words
	Traits

	// Check, if set, states what the shape needs of the settings, beyond its Usage.
	Check func(r scenario.Rules)
	// CheckTraffic, if set, refuses a level that the prompts cannot fill.
	CheckTraffic func(level Level, traffic Traffic) error
	// Measure returns how much of a level is measured. The zero Limit is all that the source has.
	Measure func(t *scenario.Target, level Level, traffic Traffic) scenario.Limit
	// Warmup returns the load that comes before that.
	Warmup func(t *scenario.Target, level Level, traffic Traffic) Warmup
	// Connections returns how many to open before a level begins.
	Connections func(level Level) int
	// Pace tells the driver when a level's jobs are due.
	Pace func(t *scenario.Target, level Level, driver Driver)
}

// Words are what a shape's load is called.
type Words struct {
	// Name goes before a level's load, as in "wave 8". Short stands for it in a table.
	Name, Short string
	// Axis labels a chart.
	Axis string
}

// Traits say what should hold for a shape's requests. Analyzers choose their checks by them.
type Traits struct {
	// KeepsSlotsFull means that a request is due as soon as another has ended.
	KeepsSlotsFull bool
	// Simultaneous means that all requests are due at one moment.
	Simultaneous bool
	// Scheduled means that requests are due at set times, whatever the server does.
	Scheduled bool
	// EvenRate means that the schedule's rate does not change, so waits should not grow.
	EvenRate bool
	// Staged means that the rate changes as the level's stages say, so waits may grow by design.
	Staged bool
	// Recorded means that the requests are a trace's, in which one can overtake
	// the one whose prefix it shares.
	Recorded bool
	// KeepsAgentsAtWork means that a task is due as soon as another has drained.
	KeepsAgentsAtWork bool
}

// Traffic is what a shape needs to know of the prompts and of who sends them.
type Traffic struct {
	// Sessions is how many stored prompts there are to read.
	Sessions int
	// Pass is how many jobs read each stored prompt once, or 0 if they are not read in order.
	Pass int
	// ReadWhole is set if a level has to make a whole Pass, since the size of the set is what it measures.
	ReadWhole bool
	// Distinct is how many jobs can go before one repeats a stored prompt, or 0 if that is no concern.
	Distinct int
	// Turns is the most requests that a job has, or 0 if each has --turns.
	Turns int
	// StartsPartWay is set if the warm-up's jobs can join conversations that are under way.
	StartsPartWay bool
	// Fragile is set if a warm-up's prompts would disturb the cache that is being measured.
	Fragile bool
	// Together is how many agents' tasks a replay starts at once, or 0 if its jobs have their own times.
	Together int
	// Sharded is set if several processes send the load.
	Sharded bool
}

func (traffic Traffic) mostTurns(t *scenario.Target) int { return cmp.Or(traffic.Turns, t.Turns) }

// A Warmup is load that is sent before a level's measured part.
type Warmup struct {
	scenario.Limit
	// UntilReply makes it last until one of its requests has ended, too.
	UntilReply bool
	// Turns, if above 1, makes that a conversation of so many requests.
	Turns int
	// Think, if set, is the mean pause in that conversation.
	Think time.Duration
	// PartWay is how many of its jobs, from the first, join a conversation that is under way.
	PartWay int
}

// Times returns when job index is due, counted from the start, or false if there is no such job.
type Times func(index int) (time.Duration, bool)

// A Driver sends one level. A shape calls one of Slots, Agents, Wave, Schedule and Timetable.
type Driver interface {
	// Slots keeps that many jobs in flight.
	Slots(n int)
	// Agents keeps that many tasks under way.
	Agents(n int)
	// Wave starts that many jobs at once.
	Wave(n int)
	// Schedule starts each job at its time.
	Schedule(at Times)
	// Timetable sends each request at its time, whether it starts a job or goes on with one.
	Timetable(at, warmupAt Times)
	// Arrivals returns times for a job a second, with gaps from a gamma distribution.
	Arrivals(gapShape float64) Times
	// Measured returns how much of the level is measured.
	Measured() scenario.Limit
	// Turns returns how many requests a job has.
	Turns(index int) int
	// Recorded returns the times that the source's jobs come with.
	Recorded() Times
}

// Of returns the shape that a target's settings ask for.
func Of(t *scenario.Target) *Shape {
	switch sharing := t.Sharing(); {
	case len(sharing) > 0:
		// They all have the target's load, but a class may turn its concurrency into agents.
		return Of(sharing[0])
	case len(t.Classes) > 0:
		return ownLoads
	}
	for _, s := range shapes {
		if t.Has(s.ChosenBy) && (s.AlsoNeeds == "" || t.Has(s.AlsoNeeds)) {
			return s
		}
	}
	return closedLoop
}

// Check notes the settings that do not suit the target's shape.
func Check(r scenario.Rules) {
	chosen := Of(r.Target)
	usages := make([]scenario.Usage, len(shapes))
	for i, s := range shapes {
		usages[i] = s.Usage
	}
	r.CheckUsage(chosen.Usage, usages)
	if chosen.Check != nil {
		chosen.Check(r)
	}
}

// askedLimit returns the limit that --requests or --duration gives, if either does.
func askedLimit(t *scenario.Target, level Level) (scenario.Limit, bool) {
	limit := scenario.Limit{Requests: t.Requests, Duration: t.Duration}
	if t.Requests > 0 && t.Search != "" {
		// A search picks its own levels, and fewer requests could not fill them.
		limit.Requests = max(t.Requests, 2*level.Concurrency)
	}
	return limit, limit != scenario.Limit{}
}

// askedWarmup returns the warm-up that --warmup gives, if it does.
func askedWarmup(t *scenario.Target) (Warmup, bool) {
	// Its new prompts would evict sessions, and so make the working set that is found too small.
	if t.Warmup == nil || t.SearchesSessions() {
		return Warmup{}, false
	}
	return Warmup{Limit: *t.Warmup}, true
}
