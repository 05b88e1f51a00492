package rundir

import (
	"time"

	"loadgen/pkg/metrics"
)

// A Kind says what an event tells.
type Kind string

// The kinds of event. A reader skips one that it does not know.
const (
	// A cell has these, in this order.
	Start            Kind = "start"
	Window           Kind = "window"
	HealthSampled    Kind = "health"
	EvidenceGathered Kind = "evidence"
	End              Kind = "end"

	// Reached holds what was found out about a target, each time that has changed.
	Reached   Kind = "reached"
	Populated Kind = "populated"
	// ControlBefore and ControlAfter end a pass of the control, whose requests were sent since Began.
	ControlBefore Kind = "control_before"
	ControlAfter  Kind = "control_after"
	// NoiseTested comes before populating, under --verify-cache.
	NoiseTested Kind = "noise_test"
	// PointFailed is a point of a matrix that was given up in one round. It has an Error.
	PointFailed Kind = "point_failed"
	// Skip is a level left out because a lower one saturated the server.
	Skip   Kind = "skip"
	Resume Kind = "resume"
	// Enter comes before a Scope's first command, and Leave after its clean-up has succeeded.
	Enter Kind = "enter"
	Leave Kind = "leave"
	// Warning is a doubt about the run that its other lines do not show.
	Warning Kind = "warning"
	// Finish ends one invocation. Without an Error, the run is complete.
	Finish Kind = "finish"
)

// An Event is one line of events.jsonl.
type Event struct {
	Kind Kind      `json:"event"`
	Wall time.Time `json:"wall"`
	// At counts from the run's start.
	At time.Duration `json:"at_ns"`
	*metrics.Cell
	Shard int `json:"shard,omitempty"`

	// Load is the resolved level, on Start and Skip. Confirm marks a search's longer step.
	Load    *Load `json:"load,omitempty"`
	Confirm bool  `json:"confirm,omitempty"`
	// StartsBusy is set on Start if the server may still have been at work on requests that the last cell gave up on.
	StartsBusy bool `json:"starts_busy,omitempty"`
	// Began is when the load was to begin, and Window is set if it was timed.
	Began  time.Duration   `json:"began_ns,omitempty"`
	Window *metrics.Window `json:"window,omitempty"`

	Health   *ClientHealth `json:"health,omitempty"`
	Evidence *Evidence     `json:"evidence,omitempty"`
	// Stored is set on Populated, if the storage counts its writes.
	Stored *Stored    `json:"stored,omitempty"`
	Noise  *NoiseTest `json:"noise,omitempty"`
	// Records is how many lines of requests.jsonl an ended cell has.
	Records int `json:"records,omitempty"`

	// Found is what Reached found, by the target's ID.
	Found map[string]*Target `json:"found,omitempty"`
	Scope *Scope             `json:"scope,omitempty"`
	// Code and Message are a Warning's.
	Code    string `json:"code,omitempty"`
	Message string `json:"message,omitempty"`

	// Salt is added to the prompts' names after a Resume.
	Salt  string `json:"salt,omitempty"`
	Error string `json:"error,omitempty"`
}

// A Scope is a part of a run that ends with a clean-up.
type Scope struct {
	Kind ScopeKind `json:"kind"`
	// Cell has the target and the round, unless the scope is the run. A level has
	// all of it, and its Load.
	Cell metrics.Cell `json:"cell,omitzero"`
	Load Load         `json:"load,omitzero"`
}

// A ScopeKind says which clean-up a Scope ends with.
type ScopeKind string

// The kinds of scope, from the outside in. Servers end by being stopped, and the
// others with their after_ hook.
const (
	RunScope     ScopeKind = "run"
	TargetScope  ScopeKind = "target"
	ServersScope ScopeKind = "servers"
	LevelScope   ScopeKind = "level"
)

// ClientHealth is how one process fared during a cell.
type ClientHealth struct {
	Health
	// CPUs is how many the process could use.
	CPUs int `json:"cpus"`
	// Late is how long after the agreed moment a shard learned of it, and Skew
	// how far its clock is ahead of the first shard's, where that shows.
	Late time.Duration `json:"late_ns,omitempty"`
	Skew time.Duration `json:"skew_ns,omitempty"`
}

// Health is how promptly a process ran over a span of time.
type Health struct {
	Elapsed time.Duration `json:"elapsed_ns"`
	// CPU is the user and system time that the process used.
	CPU time.Duration `json:"cpu_ns"`
	// The delays are how long after a set moment a socket reader would have run.
	DelayP50 time.Duration `json:"delay_p50_ns"`
	DelayP99 time.Duration `json:"delay_p99_ns"`
	DelayMax time.Duration `json:"delay_max_ns"`
	// Stalls counts the delays above sched.StallLimit, and Stalled sums them.
	Stalls  int           `json:"stalls"`
	Stalled time.Duration `json:"stalled_ns"`
}

// A Mode names a load shape. Package load defines them.
type Mode string

// A Load is how much a level sends, and at what lengths.
type Load struct {
	Mode Mode `json:"mode"`
	// The shape sets one of Concurrency, Rate, Speed and Stages.
	Concurrency int     `json:"concurrency,omitempty"`
	Rate        float64 `json:"rate,omitempty"`
	Speed       float64 `json:"speed,omitempty"`
	Stages      string  `json:"stages,omitempty"`
	// Classes takes their place if every class has its own load, and counts them.
	Classes int `json:"classes,omitempty"`
	// Sessions is the working set of a step in a search of it.
	Sessions int `json:"sessions,omitempty"`
	// Waves is set if it takes several to read a whole working set. Each is saved as a repeat.
	Waves int `json:"waves,omitempty"`
	// Together is set for a replay whose tasks all start at once, and counts them.
	Together int `json:"together,omitempty"`
	// Input and Output are lengths as --input-tokens takes them, or "" where a
	// prompt or a file decides.
	Input  string `json:"input_tokens,omitempty"`
	Output string `json:"output_tokens,omitempty"`
}
