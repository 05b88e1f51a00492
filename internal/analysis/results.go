// Package analysis rebuilds a run's figures from its saved files, and says which
// of them to doubt. The end of a run, a later report and a merge all come here.
package analysis

import (
	"fmt"
	"slices"
	"time"

	"loadgen/internal/analysis/hardware"
	"loadgen/internal/analysis/search"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/pkg/metrics"
)

// A Run is the results of one run directory.
type Run struct {
	Format  int               `json:"format"`
	Name    string            `json:"name"`
	Version string            `json:"version"`
	Started time.Time         `json:"started"`
	Labels  map[string]string `json:"labels,omitempty"`
	// Simulated is set if any target was the built-in simulator.
	Simulated bool `json:"simulated"`
	// Complete is set once the run has measured all that it planned.
	Complete bool `json:"complete"`
	// Search is the first target's.
	Search   *Search   `json:"search"`
	Warnings []Note    `json:"warnings"`
	Targets  []*Target `json:"targets"`
	Levels   []*Level  `json:"levels"`

	Dir      string             `json:"-"`
	Manifest *rundir.Manifest   `json:"-"`
	Scenario *scenario.Scenario `json:"-"`
}

// A Target is one arm of a run, with the levels that it has begun.
type Target struct {
	Name    string          `json:"name"`
	Servers []server.Server `json:"servers"`
	SLO     string          `json:"slo"`
	Search  *Search         `json:"search"`
	// Skipped lists the levels left out after the server was saturated.
	Skipped []scenario.Level `json:"skipped,omitempty"`

	Settings *scenario.Target `json:"-"`
	Found    rundir.Target    `json:"-"`
	Levels   []*Level         `json:"-"`
}

// Model returns the name of the target's model, if it was reached.
func (t *Target) Model() string {
	if len(t.Servers) == 0 {
		return t.Settings.Model
	}
	return t.Servers[0].Model
}

// A Note is a reason for doubt: what was seen, its likely cause, and what to try.
type Note struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// A Level is one point of one target's sweep, with its repeats pooled.
type Level struct {
	Target string        `json:"target"`
	Index  int           `json:"level"`
	Mode   scenario.Mode `json:"mode"`
	// One of Concurrency, Rate and Speed is set.
	Concurrency *int     `json:"concurrency"`
	Rate        *float64 `json:"rate"`
	Speed       *float64 `json:"speed,omitempty"`
	Input       string   `json:"input_tokens,omitempty"`
	Output      string   `json:"output_tokens,omitempty"`

	Complete bool `json:"complete"`
	Valid    bool `json:"valid"`
	// Best marks the valid level with the most goodput among those of its
	// lengths, or the step that a search found.
	Best     bool   `json:"best"`
	Invalid  []Note `json:"invalid_reasons"`
	Warnings []Note `json:"warnings"`

	metrics.Summary
	// TailRatio is TTFT's p99 over its p50.
	TailRatio *float64  `json:"ttft_p99_over_p50"`
	Failures  []Failure `json:"failures,omitempty"`
	// OfferedRate is the measured requests over the time in which they were due.
	OfferedRate *float64 `json:"offered_per_s,omitempty"`
	// Backlog is empty if the level is no open loop, or has too few requests to tell.
	Backlog Backlog `json:"backlog,omitempty"`
	// StartSkew is the longest that a wave took to send, in milliseconds.
	StartSkew *float64 `json:"start_skew_ms,omitempty"`
	// Outcome and Confirm are set for a step of a search.
	Outcome search.Outcome `json:"search_outcome,omitempty"`
	Confirm bool           `json:"search_confirm,omitempty"`

	Turns       []Turn                `json:"turns,omitempty"`
	Cache       Cache                 `json:"cache"`
	Client      Client                `json:"client"`
	Utilization *hardware.Utilization `json:"utilization_estimate,omitempty"`
	Cells       []*Cell               `json:"repeats"`

	Load scenario.Level `json:"-"`
	Of   *Target        `json:"-"`
}

// A Backlog is how the waits of an open loop went.
type Backlog string

// The backlogs.
const (
	Steady  Backlog = "steady"
	Growing Backlog = "growing"
)

// A Failure is one class of failed requests, with the words of the first.
type Failure struct {
	Status  metrics.Status `json:"status"`
	Count   int            `json:"count"`
	Example string         `json:"example"`
}

// A Turn is the figures of all the n-th requests of conversations, from 0.
type Turn struct {
	Turn          int                   `json:"turn"`
	Requests      metrics.Counts        `json:"requests"`
	TTFT          *metrics.Distribution `json:"ttft_ms"`
	PromptTokens  *float64              `json:"mean_prompt_tokens"`
	CacheHitRatio *float64              `json:"cache_hit_ratio"`
}

// String names the level among all of its run's: "array, wave 16".
func (l *Level) String() string {
	name := l.Load.String()
	if slices.ContainsFunc(l.Of.Levels, func(o *Level) bool { return o.Load.Lengths() != l.Load.Lengths() }) {
		name += " (" + l.Load.Lengths() + ")"
	}
	if n := l.Occurrence(); n > 0 {
		name += fmt.Sprintf(" #%d", n+1)
	}
	if l.Target != scenario.DefaultTarget {
		name = l.Target + ", " + name
	}
	return name
}

// Occurrence counts the target's earlier levels with the same load and lengths.
func (l *Level) Occurrence() (n int) {
	for _, other := range l.Of.Levels {
		if other.Index < l.Index && other.Load == l.Load {
			n++
		}
	}
	return n
}

// Warned reports whether the level has the given warning.
func (l *Level) Warned(code Code) bool {
	return slices.ContainsFunc(l.Warnings, func(n Note) bool { return n.Code == code })
}

// MeetsSLO reports whether the wanted share of requests met the SLO.
func (l *Level) MeetsSLO() bool {
	const rounding = 1e-12
	return l.Attainment != nil && *l.Attainment >= l.Of.Settings.Attainment-rounding
}

// Saturated reports whether the server could not keep up with the level.
func (l *Level) Saturated() bool { return l.Backlog == Growing || l.tooManyFailed() }

// Match returns the target's level with the same load and lengths as other, or
// nil. A load that a sweep repeats pairs first with first.
func (t *Target) Match(other *Level) *Level {
	for _, l := range t.Levels {
		if l.Load == other.Load && l.Occurrence() == other.Occurrence() {
			return l
		}
	}
	return nil
}

// Target returns the target with the given name, or nil.
func (r *Run) Target(name string) *Target {
	for _, t := range r.Targets {
		if t.Name == name {
			return t
		}
	}
	return nil
}

// Invalid returns the levels that are not valid.
func (r *Run) Invalid() []*Level {
	return slices.DeleteFunc(slices.Clone(r.Levels), func(l *Level) bool { return l.Valid })
}

// Tallies returns the tallies of some cells.
func Tallies(cells []*Cell) []*metrics.Tally {
	tallies := make([]*metrics.Tally, len(cells))
	for i, c := range cells {
		tallies[i] = c.tally
	}
	return tallies
}

func ratio[T, U int | float64 | time.Duration](a T, b U) *float64 {
	if b <= 0 {
		return nil
	}
	return new(float64(a) / float64(b))
}
