package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/page"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
)

func runPage(f *compare.Findings) *page.Page {
	verdicts := slices.Concat(rankingAnswers(f), comparisonAnswers(f))
	// A few targets are answered by their comparison, and any more set-ups by their ranking.
	if !needsRankingTable(f) {
		verdicts = slices.Concat(comparisonAnswers(f), rankingAnswers(f))
	}
	p := &page.Page{
		Title:    cmp.Or(f.Name, "loadgen run"),
		Subtitle: subtitle(f.Run),
		Banner:   banner(f),
		Alarm:    gateAlarm(f),
		Answers: slices.Concat(cliffAnswers(f.Run), verdicts, runAnswers(f),
			causeAnswers(f), taskAnswers(f.Run), payoffAnswers(f), gateAnswers(f)),
		Causes:      append(causeAnswers(f), withoutBlanks(headroomAnswer(f.Run), storingAnswer(f.Run))...),
		Doubts:      Doubts(f),
		BriefDoubts: BriefDoubts(f),
		Commands:    []string{f.Manifest.Scenario.Command()},
	}
	p.Add(rankingSection(f))
	p.Add(workingSetSection(f.Run))
	p.Add(levelSections(f.Run)...)
	p.Add(frontierSections(f)...)
	p.Add(classSection(f.Run), stageSection(f.Run))
	p.Add(breakdownSection(f.Run), costSection(f.Run))
	p.Add(energySection(f.Run), speculationSection(f.Run), workerSection(f.Run))
	p.Add(comparisonSections(f)...)
	p.Add(gateSection(f), trafficSection(f.Run), turnSection(f.Run), storageSection(f.Run), utilizationSection(f.Run))
	p.Add(taskSection(f.Run), idleSection(f.Run))
	p.Add(integritySection(f.Run), payoffSection(f.Run), breakEvenSection(f), controlSection(f.Run))
	p.Add(causeSection(f.Run), failureSection(f.Run), serverSection(f.Run), clientSection(f.Run))
	return p
}

// comparisonHead returns a comparison's page with its answers, and no section yet.
func comparisonHead(f *compare.Findings) *page.Page {
	p := &page.Page{
		Title:       "Comparison",
		Subtitle:    subtitle(f.Run),
		Banner:      banner(f),
		Answers:     slices.Concat(comparisonAnswers(f), breakEvenAnswers(f), gateAnswers(f)),
		Doubts:      Doubts(f),
		BriefDoubts: BriefDoubts(f),
		Commands:    []string{f.Manifest.Scenario.Command()},
	}
	if f.Base != nil {
		base, candidate := compare.RunNames(f.Base, f.Run)
		p.Subtitle = fmt.Sprintf("Base (%s): %s. Candidate (%s): %s",
			base, subtitle(f.Base), candidate, subtitle(f.Run))
		p.Commands = slices.Insert(p.Commands, 0, f.Base.Manifest.Scenario.Command())
	}
	return p
}

func comparisonPage(f *compare.Findings) *page.Page {
	p := comparisonHead(f)
	p.Alarm = gateAlarm(f)
	p.Causes = causeAnswers(f)
	if f.Base != nil {
		_, candidate := compare.RunNames(f.Base, f.Run)
		for i, cause := range p.Causes {
			p.Causes[i] = "In " + candidate + ", " + lowerFirstWord(cause)
		}
	}
	p.Add(comparisonSections(f)...)
	p.Add(gateSection(f), breakEvenSection(f))
	return p
}

func gateAlarm(f *compare.Findings) string {
	if failed := f.Count(compare.Failed); failed > 0 {
		return units.Plural(failed, "gate check") + " failed"
	}
	return ""
}

func subtitle(run *analysis.Run) string {
	parts := []string{run.Started.UTC().Format("2006-01-02 15:04 UTC"), "loadgen " + run.Version}
	if run.Manifest.Shards > 0 {
		parts = append(parts, fmt.Sprint(run.Manifest.Shards, " shards"))
	}
	return strings.Join(append(parts, labels(run.Labels)...), ", ")
}

func labels(all map[string]string) (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		pairs = append(pairs, safe.Clip(name+"="+all[name], 200))
	}
	return pairs
}

const simulated = "SIMULATED: these figures come from loadgen's built-in model of a server, not from hardware."

// banner says so if any target, of the run or of its base, was simulated.
func banner(f *compare.Findings) string {
	targets := f.Targets
	if f.Base != nil {
		targets = slices.Concat(targets, f.Base.Targets)
	}
	for _, t := range targets {
		scale := t.Found.TimeScale()
		if scale == 1 {
			return simulated
		}
		if scale > 0 {
			return fmt.Sprintf("%s It ran %g times faster than life: multiply times, and divide rates, by %[2]g.",
				simulated, scale)
		}
	}
	return ""
}
