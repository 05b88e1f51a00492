package analysis

import (
	"slices"
	"strings"

	"loadgen/internal/load"
	"loadgen/internal/plan/point"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/units"
)

// PointFailed marks a run in which some point's server did not start, was lost, or could not take its settings.
const PointFailed Code = "point_failed"

// KeyOf returns all that a level is at: its load, its lengths and its point in the matrix.
// It is the same for any order and any spelling of the matrix's keys and values.
func KeyOf(level load.Level, at scenario.Point) point.Key {
	key := level.Key()
	byName := func(a, b scenario.Param) int { return strings.Compare(a.Name, b.Name) }
	for _, param := range slices.SortedFunc(slices.Values(at.Params), byName) {
		key = key.With(param.Name, param.Canonical)
	}
	return key
}

// IsMatrix reports whether the run has a matrix.
func (r *Run) IsMatrix() bool { return r.Scenario.IsMatrix() }

// Points returns the target with the given name at each point of the matrix. Without one, that is just the target.
func (r *Run) Points(name string) []*Target { return r.targetsByName[name] }

// String names the target at its point: "array var.seqs=16".
func (t *Target) String() string { return t.Settings.Whole().Label() }

// FailedPoints returns the targets that were given up at their points. The server need not be at fault.
func (r *Run) FailedPoints() []*Target {
	return slices.DeleteFunc(slices.Clone(r.Targets), func(t *Target) bool { return t.Failure == "" })
}

// HasEnded reports whether the run has tried all that it planned, even if some points failed.
func (r *Run) HasEnded() bool { return r.Complete || r.lacksOnlyPoints }

// PointsErr returns the error, with its exit code, of a run that has failed points.
func (r *Run) PointsErr() error {
	failed := r.FailedPoints()
	if len(failed) == 0 {
		return nil
	}
	remedy := "--resume tries again with the same settings"
	if r.Manifest.Shards > 0 {
		remedy = "measure what is missing in a new run"
	}
	return exit.Errorf(exit.CannotRun, "could not measure %d of %s: %s; %s",
		len(failed), units.Plural(len(r.Targets), "point"), ListTargets(failed), remedy)
}

// ListTargets names the first few of some targets at their points, and counts the rest.
func ListTargets(targets []*Target) string {
	names := make([]string, len(targets))
	for i, t := range targets {
		names[i] = t.String()
	}
	return units.FirstFew(names)
}

// noteFailedPoints gives one warning for all the points that failed for the same reason.
func noteFailedPoints(run *Run, n *notes) {
	var reasons []string
	byReason := map[string][]*Target{}
	for _, t := range run.FailedPoints() {
		if byReason[t.Failure] == nil {
			reasons = append(reasons, t.Failure)
		}
		byReason[t.Failure] = append(byReason[t.Failure], t)
	}
	for _, reason := range reasons {
		n.warn(PointFailed, "not measured in full at %s: %s", ListTargets(byReason[reason]), reason).about(reason)
	}
}
