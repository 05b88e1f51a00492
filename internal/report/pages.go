package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/page"
	"loadgen/internal/support/safe"
)

func runPage(f *compare.Findings, figures bool) *page.Page {
	p := &page.Page{
		Title: cmp.Or(f.Name, "loadgen run"), Subtitle: subtitle(f.Run), Banner: banner(f.Run, f.Base),
		Answers: slices.Concat(comparisonAnswers(f), runAnswers(f), gateAnswers(f)), Doubts: Doubts(f),
		Commands: []string{f.Manifest.Scenario.Command()},
	}
	if figures {
		p.Add(loadFigures(armsOf(f)))
	}
	p.Add(levelSections(f.Run)...)
	p.Add(comparisonSections(f)...)
	p.Add(gateSection(f), trafficSection(f.Run), turnSection(f.Run), storageSection(f.Run), utilizationSection(f.Run))
	if figures {
		p.Add(detailFigures(armsOf(f))...)
	}
	p.Add(failureSection(f.Run), serverSection(f.Run), clientSection(f.Run))
	return p
}

func comparisonPage(f *compare.Findings, figures bool) *page.Page {
	p := &page.Page{
		Title: "Comparison", Subtitle: subtitle(f.Run), Banner: banner(f.Run, f.Base),
		Answers: slices.Concat(comparisonAnswers(f), gateAnswers(f)), Doubts: Doubts(f),
		Commands: []string{f.Manifest.Scenario.Command()},
	}
	if f.Base != nil {
		base, candidate := compare.RunNames(f.Base, f.Run)
		p.Subtitle = fmt.Sprintf("Base (%s): %s. Candidate (%s): %s", base, subtitle(f.Base), candidate, subtitle(f.Run))
		p.Commands = slices.Insert(p.Commands, 0, f.Base.Manifest.Scenario.Command())
	}
	if figures {
		p.Add(loadFigures(armsOf(f)))
	}
	p.Add(comparisonSections(f)...)
	if p.Add(gateSection(f)); figures {
		p.Add(detailFigures(armsOf(f))...)
	}
	return p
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

func banner(runs ...*analysis.Run) string {
	for _, run := range runs {
		if run == nil {
			continue
		}
		for _, t := range run.Targets {
			switch {
			case len(t.Servers) == 0 || t.Servers[0].TimeScale == 0:
			case t.Servers[0].TimeScale == 1:
				return simulated
			default:
				return fmt.Sprintf("%s It ran %g times faster than life: multiply times, and divide rates, by %[2]g.", simulated, t.Servers[0].TimeScale)
			}
		}
	}
	return ""
}

// Doubts lists every reason to mistrust the findings, the grave ones first.
// Notes that differ only in their numbers share an entry.
func Doubts(f *compare.Findings) (doubts []page.Doubt) {
	type kind struct {
		grave bool
		words string
	}
	first, others := map[kind]int{}, map[int][]string{}
	add := func(grave bool, where string, notes []analysis.Note) {
		for _, note := range notes {
			k := kind{grave, quantity.ReplaceAllString(note.Message, "")}
			if i, seen := first[k]; seen {
				others[i] = append(others[i], where)
			} else {
				first[k], doubts = len(doubts), append(doubts, page.Doubt{Grave: grave, Where: where, Text: note.Message})
			}
		}
	}
	runs, prefixes := []*analysis.Run{f.Run}, []string{""}
	if f.Base != nil {
		base, candidate := compare.RunNames(f.Base, f.Run)
		runs, prefixes = append(runs, f.Base), []string{candidate + ", ", base + ", "}
	}
	for i, run := range runs {
		for _, l := range run.Levels {
			add(true, prefixes[i]+l.String(), l.Invalid)
		}
	}
	for i, run := range runs {
		add(false, prefixes[i]+"whole run", run.Warnings)
		for _, l := range run.Levels {
			add(false, prefixes[i]+l.String(), l.Warnings)
		}
	}
	for i, places := range others {
		doubts[i].Text += ". Likewise at: " + strings.Join(places, "; ")
	}
	return doubts
}

// quantity matches a number with its unit or noun, or a request's id, but not an HTTP status.
var quantity = regexp.MustCompile(`request \S+ had|\b(\d\d?|\d{4,}|[0-36-9]\d\d)(\.\d+)?\b( ?([kMGT]?B|times?|requests?)\b)?|[\d.]+m?s\b`)
