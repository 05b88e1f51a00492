package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/report/page"
)

// mostStageRows bounds the table of a matrix's stages.
const mostStageRows = 1000

// stagesOfLevel returns a level's stages as parts, in order.
func stagesOfLevel(l *analysis.Level) (parts []*analysis.Level) {
	for _, stage := range l.Stages {
		parts = append(parts, l.Find(analysis.Part{Class: l.Part.Class, Stage: stage.Stage}))
	}
	return parts
}

// loadCell returns a level's load for the main table. A staged level's is in the rows of its stages.
func loadCell(l *analysis.Level) string {
	if l.Stages != nil {
		return "all"
	}
	return l.Load.ValueText()
}

func stageName(part *analysis.Level) string {
	return fmt.Sprint(part.Part.Stage, ": ", part.Load.Schedule()[part.Part.Stage-1])
}

// addStageRows puts a row for each of a level's stages in the main table.
func addStageRows(table *page.Table, l *analysis.Level, columns []*analysis.Figure, used map[mark]bool) {
	for _, part := range stagesOfLevel(l) {
		table.Add("", append([]string{"  " + stageName(part)}, figureCells(part, columns, used)...)...)
	}
}

// stageSection is for a matrix, whose main table has no room for stages.
func stageSection(run *analysis.Run) page.Section {
	if !run.IsMatrix() {
		return page.Section{}
	}
	columns := []*analysis.Figure{analysis.TTFTMedian, analysis.TPOTMedian, analysis.Throughput, analysis.Attainment}
	table := page.Table{Header: []string{"point", "stage", "ok", "fail"}, Left: []int{0, 1}}
	for _, figure := range columns {
		table.Header = append(table.Header, figure.Column.Header)
	}
	table.Header = append(table.Header, "recovery")
	for _, l := range run.Levels {
		name := sweepName(run, &analysis.Sweep{Target: l.Of, Lengths: l.Load.Lengths()})
		for _, part := range stagesOfLevel(l) {
			cells := append([]string{name, stageName(part)}, figureCells(part, columns, map[mark]bool{})...)
			table.Add("", append(cells, knownCell(analysis.RecoveryTime, part))...)
			name = "" // only its first row names it
		}
	}
	if len(table.Rows) == 0 {
		return page.Section{}
	}
	section := page.Section{Title: "Stages", Table: table.Trimmed()}
	if more := len(table.Rows) - mostStageRows; more > 0 {
		section.Table.Rows = section.Table.Rows[:mostStageRows]
		section.Notes = []string{fmt.Sprintf("%d more rows are in summary.json, and in --format csv.", more)}
	}
	return section
}

// stagedAnswer stands in for the best level of a sweep, since stages make only one.
func stagedAnswer(l *analysis.Level) string {
	sentences := []string{fmt.Sprintf("Over all stages: %s.", headline(l))}
	if l.Of.HasSLO() {
		sentences = append(sentences, stagesAgainstSLO(l))
	}
	const mostSpikes = 3
	for _, spike := range firstOf(l.Spikes, mostSpikes) {
		sentences = append(sentences, spikeAnswer(l, spike))
	}
	if len(l.Spikes) > mostSpikes {
		sentences = append(sentences, fmt.Sprintf("The longest recovery of all %d: %s.",
			len(l.Spikes), knownCell(analysis.RecoveryTime, l)))
	}
	return strings.Join(sentences, " ")
}

func stagesAgainstSLO(l *analysis.Level) string {
	var missed, doubted []string
	for _, stage := range l.Stages {
		worst, isInDoubt := judgeStage(l, stage.Stage)
		switch {
		case worst != nil && worst.Part.Class != "":
			attained := share(worst.Attainment) + " of " + worst.Part.Class
			missed = append(missed, fmt.Sprintf("%d (%s)", stage.Stage, attained))
		case worst != nil:
			missed = append(missed, fmt.Sprintf("%d (%s)", stage.Stage, share(worst.Attainment)))
		case isInDoubt:
			doubted = append(doubted, strconv.Itoa(stage.Stage))
		}
	}
	var verdicts []string
	if len(missed) > 0 {
		verdicts = append(verdicts, "was missed in "+listStages(missed))
	}
	if len(doubted) > 0 {
		verdicts = append(verdicts, "is in doubt in "+listStages(doubted))
	}
	met := "was met in every stage"
	if !l.Complete {
		met = "was met as far as the level was measured"
	}
	return fmt.Sprintf("The SLO (%s) %s.", l.Of.Goal(), cmp.Or(strings.Join(verdicts, ", and "), met))
}

// judgeStage returns the stage, or its worst class, if that missed the SLO beyond doubt.
func judgeStage(l *analysis.Level, stage int) (worst *analysis.Level, isInDoubt bool) {
	traffic := l.ClassLevels()
	if len(traffic) == 0 {
		traffic = []*analysis.Level{l}
	}
	for _, whole := range traffic {
		switch part := whole.Find(analysis.Part{Class: whole.Part.Class, Stage: stage}); {
		case part.Attainment == nil:
		case part.DoubtOfSLO() != "":
			isInDoubt = true
		case !part.MeetsSLO() && (worst == nil || *part.Attainment < *worst.Attainment):
			worst = part
		}
	}
	return worst, isInDoubt
}

func listStages(names []string) string {
	const most = 4
	switch {
	case len(names) == 1:
		return "stage " + names[0]
	case len(names) > most:
		return fmt.Sprintf("stages %s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return "stages " + strings.Join(names, ", ")
}

func spikeAnswer(l *analysis.Level, spike *analysis.Spike) string {
	name := fmt.Sprint("the spike in stage ", spike.Last)
	if spike.First < spike.Last {
		name = fmt.Sprintf("the spike in stages %d to %d", spike.First, spike.Last)
	}
	switch doubt := l.Find(analysis.Part{Stage: spike.Last}).Doubt(analysis.RecoveryTime); {
	case spike.Time == nil:
		return fmt.Sprintf("The time to recover from %s is not known, since %s.", name, spike.Unknown)
	case spike.AtLeast:
		return fmt.Sprintf("Recovery from %s takes at least %s; its end was not seen.", name, millis(spike.Time))
	case doubt != "":
		return fmt.Sprintf("Recovery from %s seems to take %s, but %s.", name, millis(spike.Time), doubt)
	case *spike.Time == 0:
		return fmt.Sprintf("Nothing was left of %s when it ended.", name)
	}
	return fmt.Sprintf("Recovery from %s took %s.", name, millis(spike.Time))
}
