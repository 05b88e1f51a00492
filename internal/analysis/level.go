package analysis

import (
	"fmt"
	"slices"

	"loadgen/internal/analysis/cause"
	"loadgen/internal/analysis/overtime"
	"loadgen/internal/analysis/search"
	"loadgen/internal/load"
	"loadgen/internal/plan/point"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
)

// Incomplete marks a level or a run that has not been measured to its end.
const Incomplete Code = "incomplete"

// A Level is one point of one target's sweep, with its repeats pooled.
type Level struct {
	Target string      `json:"target"`
	Index  int         `json:"level"`
	Mode   rundir.Mode `json:"mode"`
	// Params is its point in the matrix, as written. It is nil without a matrix.
	Params map[string]string `json:"params"`
	// One of Concurrency, Rate, Speed and Schedule is set. The last is the value of --stages.
	Concurrency *int     `json:"concurrency"`
	Rate        *float64 `json:"rate"`
	Speed       *float64 `json:"speed,omitempty"`
	Schedule    string   `json:"schedule,omitempty"`
	Input       string   `json:"input_tokens,omitempty"`
	Output      string   `json:"output_tokens,omitempty"`

	Complete bool `json:"complete"`
	Valid    bool `json:"valid"`
	// Best marks the valid level with the most goodput among those of its
	// lengths, or the step that a search found.
	Best     bool   `json:"best"`
	Invalid  []Note `json:"invalid_reasons"`
	Warnings []Note `json:"warnings"`

	Stats
	Bottleneck cause.Bottleneck `json:"bottleneck"`
	// Outcome and Confirm are set for a step of a search.
	Outcome search.Outcome `json:"search_outcome,omitempty"`
	Confirm bool           `json:"search_confirm,omitempty"`

	// Stages is nil unless the level has them.
	Stages   []Stage          `json:"stages"`
	OverTime *overtime.Series `json:"over_time"`
	// Classes is nil unless the target has them.
	Classes []Class `json:"classes"`

	Turns []Turn  `json:"turns,omitempty"`
	Cells []*Cell `json:"repeats"`

	Load  load.Level `json:"-"`
	Point point.Key  `json:"-"`
	Of    *Target    `json:"-"`
	// Part is set if this is only a part of a level, and parts holds its own.
	Part  Part `json:"-"`
	parts []*Level
	// occurrence counts the target's earlier levels with the same load and lengths.
	occurrence int
	// loneGap is the lighter level's gap that Bottleneck was judged by, in seconds, or 0.
	loneGap float64
	// missedAlone names the limits that Bottleneck says a lone request misses too.
	missedAlone []string
}

// newLevel pools cells, which are in the order of their rounds and repeats.
func newLevel(t *Target, rounds int, cells []*Cell) *Level {
	l := poolCells(t, rounds, cells)
	l.addClasses(rounds)
	l.conclude()
	return l
}

// poolCells returns a level or one of its classes, with its own figures and notes.
func poolCells(t *Target, rounds int, cells []*Cell) *Level {
	finished := 0
	var invalid, warnings [][]Note
	for _, c := range cells {
		c.judge()
		if c.Complete {
			finished++
		}
		invalid = append(invalid, c.notes.invalid)
		warnings = append(warnings, c.notes.warnings)
	}
	asked := cells[0].whole.level
	planned := rounds * asked.Repeats(t.Settings.Repeats, cells[0].confirm)
	l := &Level{
		Target:      t.Name,
		Index:       cells[0].name.Level,
		Mode:        asked.Mode,
		Params:      t.Params,
		Concurrency: unlessZero(asked.Concurrency),
		Rate:        unlessZero(asked.Rate),
		Speed:       unlessZero(asked.Speed),
		Schedule:    asked.Stages,
		Input:       asked.Input,
		Output:      asked.Output,
		Complete:    finished >= planned,
		Stats:       *StatsOf(cells),
		Confirm:     cells[0].confirm,
		OverTime:    poolOverTime(cells),
		Turns:       poolTurns(cells),
		Cells:       cells,
		Load:        asked,
		Point:       KeyOf(asked, t.Settings.Point),
		Of:          t,
	}
	// The lists start empty and not nil, so that JSON never has null for them.
	n := notes{invalid: []Note{}, warnings: []Note{}}
	if !l.Complete {
		n.warn(Incomplete, "it is incomplete (repeats finished: %d of %d); the figures cover what was measured",
			finished, planned)
	}
	for _, a := range analyzers() {
		if judge, judgesLevels := a.(levelJudge); judgesLevels && cells[0].whole.judges(a) {
			judge.judgeLevel(l, &n)
		}
	}
	n.invalid = append(n.invalid, poolNotes(invalid)...)
	n.warnings = append(n.warnings, poolNotes(warnings)...)
	l.Invalid = n.invalid
	l.Warnings = n.warnings
	return l
}

// conclude works out what follows from the level's notes, once it has them all.
func (l *Level) conclude() {
	l.Valid = len(l.Invalid) == 0
	l.addStages()
	l.nameTouched()
}

func unlessZero[T int | float64](v T) *T {
	if v == 0 {
		return nil
	}
	return &v
}

// String names the level among all of its run's: "array, wave 16", or "array var.seqs=64, wave 16".
func (l *Level) String() string {
	if l.Target == scenario.DefaultTarget && l.Params == nil {
		return l.Name(l.Load.Shape().Words.Name)
	}
	return l.Of.String() + ", " + l.Name(l.Load.Shape().Words.Name)
}

// Name names the level among its target's, with the given word for its load: "wave 16".
func (l *Level) Name(word string) string {
	name := word + " " + l.Load.ValueText()
	if len(l.Of.Sweeps) > 1 {
		name += " (" + l.Load.Lengths() + ")"
	}
	if l.occurrence > 0 {
		name += fmt.Sprintf(" #%d", l.occurrence+1)
	}
	return name + l.Part.Suffix()
}

// NameAtPoint is Name with the level's point in the matrix, if there is one: "var.seqs=64, wave 16".
func (l *Level) NameAtPoint(word string) string {
	if l.Params == nil {
		return l.Name(word)
	}
	return l.Of.Settings.Point.String() + ", " + l.Name(word)
}

// Warned reports whether the level has the given warning.
func (l *Level) Warned(code Code) bool { return hasCode(l.Warnings, code) }

// IsServersFault reports whether nothing but failed requests, if anything, has made the level invalid.
func (l *Level) IsServersFault() bool {
	return !slices.ContainsFunc(l.Invalid, func(n Note) bool { return n.Code != TooManyFailures })
}

// MeetsSLO reports whether the wanted share of requests met the SLO. With classes, each has to
// meet its own, so that a small one cannot fail unseen.
func (l *Level) MeetsSLO() bool {
	if len(l.Classes) > 0 {
		return l.Attainment != nil && len(l.MissedClasses()) == 0
	}
	const rounding = 1e-12
	return l.Attainment != nil && *l.Attainment >= l.Of.Settings.Attainment-rounding
}

// Saturated reports whether the server could not keep up with the level.
func (l *Level) Saturated() bool {
	if len(l.Classes) > 0 {
		return l.Backlog == Growing || slices.ContainsFunc(l.ClassLevels(), (*Level).Saturated)
	}
	return l.Backlog == Growing || tooManyFailed(l.Requests, l.Of.Settings)
}
