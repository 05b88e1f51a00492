package report

import (
	"cmp"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/support/thin"
)

// A screenRow is a row of a screen's main table: a level, one of its classes or stages, or a point that failed.
type screenRow struct {
	matrixRow
	// part is the class or the stage, or nil for the whole level.
	part *analysis.Level
}

// measured returns what the row's figures are of, or nil for a point that has no level.
func (r screenRow) measured() *analysis.Level { return cmp.Or(r.part, r.level) }

func partsOf(l *analysis.Level) []*analysis.Level {
	if l == nil {
		return nil
	}
	return append(l.ClassLevels(), stagesOfLevel(l)...)
}

// screenRows picks at most mostScreenRows, and counts those that it leaves out.
func screenRows(run *analysis.Run) (rows []screenRow, leftOut int) {
	all := matrixRows(run)
	chosen := pickLevels(run, all)
	parts := pickParts(chosen, mostScreenRows-len(chosen))
	for _, r := range chosen {
		rows = append(rows, screenRow{matrixRow: r})
		for _, part := range parts[r.level] {
			rows = append(rows, screenRow{r, part})
		}
	}
	for _, r := range all {
		leftOut += 1 + len(partsOf(r.level))
	}
	return rows, leftOut - len(rows)
}

// pickLevels keeps each sweep's best level before any other, then the level at which the sweep
// meets its limit, and then others at even steps. It keeps their order.
func pickLevels(run *analysis.Run, all []matrixRow) []matrixRow {
	var best, limiting []matrixRow
	for _, sweep := range sweepsOf(run) {
		best = append(best, matrixRow{sweep.Target, representative(sweep)})
		if l := limitingLevel(sweep); l != nil {
			limiting = append(limiting, matrixRow{sweep.Target, l})
		}
	}
	isKept := map[matrixRow]bool{}
	keep := func(rows []matrixRow) {
		rows = slices.DeleteFunc(slices.Clone(rows), func(r matrixRow) bool { return isKept[r] })
		for _, r := range thin.Evenly(rows, mostScreenRows-len(isKept)) {
			isKept[r] = true
		}
	}
	keep(best)
	// A matrix that is too long has one row a point, since a few more would seem to be special.
	if !run.IsMatrix() || len(all) <= mostScreenRows {
		keep(limiting)
		keep(all)
	}
	return slices.DeleteFunc(slices.Clone(all), func(r matrixRow) bool { return !isKept[r] })
}

// pickParts returns the classes and stages to show under each level. If there is no room for all, those
// that missed the SLO go first. A few are shown even where the levels have left no room.
func pickParts(rows []matrixRow, room int) map[*analysis.Level][]*analysis.Level {
	var missed, met []*analysis.Level
	for _, r := range rows {
		for _, part := range partsOf(r.level) {
			if part.Valid && part.MeetsSLO() {
				met = append(met, part)
			} else {
				missed = append(missed, part)
			}
		}
	}
	const fewest = 4
	kept := firstOf(append(missed, met...), max(room, fewest))
	parts := map[*analysis.Level][]*analysis.Level{}
	for _, r := range rows {
		parts[r.level] = slices.DeleteFunc(partsOf(r.level), func(part *analysis.Level) bool {
			return !slices.Contains(kept, part)
		})
	}
	return parts
}

func partName(part *analysis.Level) string {
	if part.Part.Stage > 0 {
		return stageName(part)
	}
	return part.Part.Class
}
