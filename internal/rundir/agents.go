package rundir

import "time"

// Agents describes the mean request of a loop of agents that runs for long enough to replay all of its trace.
type Agents struct {
	// Prompt is measured as a record's asked_prompt_tokens or least_prompt_tokens is.
	// It is 0 if the trace spells out any prompt.
	Prompt float64 `json:"prompt_tokens"`
	// Output is 0 if the level decides it.
	Output float64 `json:"output_tokens"`
	// Pause is the time that tasks would take on a server that answers at once, for each request.
	Pause time.Duration `json:"pause_ns"`
	// LonePause is the part of that in tasks without sub-agents, where no request can overlap a pause.
	LonePause time.Duration `json:"lone_pause_ns"`
}
