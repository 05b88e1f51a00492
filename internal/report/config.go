package report

import (
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/trend"
	"loadgen/internal/report/page"
)

// mostConfigRows bounds a table of changed settings. JSON has them all.
const mostConfigRows = 40

// configNotes says how the servers of a comparison differ. It is silent if neither side knows.
func configNotes(c *compare.Comparison) (notes []string) {
	const unknown = "The server's configuration is unknown for %s, so it is not compared."
	inBase := compare.AnyHasConfig(c.BaseSide.Points())
	inCandidate := compare.AnyHasConfig(c.CandidateSide.Points())
	switch diff := c.ServerConfig; {
	case !inBase && !inCandidate:
		return nil
	case !inBase:
		return []string{fmt.Sprintf(unknown, c.Base)}
	case !inCandidate:
		return []string{fmt.Sprintf(unknown, c.Candidate)}
	case diff == nil:
		return nil // they have no point in common
	case len(diff.Changes) > 0:
		notes = append(notes, fmt.Sprintf("The servers' configurations differ in: %s.", diff.Changes))
	case len(diff.NotCompared) == 0:
		notes = append(notes, "The servers report the same configuration.")
	}
	return append(notes, withoutBlanks(notCompared(c.ServerConfig.NotCompared))...)
}

func notCompared(parts []string) string {
	return sentence("Unknown on one side, and so not compared: ", firstOf(parts, compare.NamedChanges), ", ")
}

// configSection lists the changes of a comparison, if they are too many for its sentence.
func configSection(c *compare.Comparison) page.Section {
	if c.ServerConfig == nil || len(c.ServerConfig.Changes) <= compare.NamedChanges {
		return page.Section{}
	}
	table := page.Table{Header: []string{"setting", c.Base, c.Candidate}, Left: []int{0, 1, 2}}
	for _, change := range c.ServerConfig.Changes {
		base, candidate := change.Shown()
		table.Add("", change.Key, base, candidate)
	}
	return changesSection("Server configuration: "+c.Candidate+" against "+c.Base, table)
}

func changesSection(title string, table page.Table) page.Section {
	section := page.Section{Title: title}
	if more := len(table.Rows) - mostConfigRows; more > 0 {
		table.Rows = table.Rows[:mostConfigRows]
		section.Notes = []string{fmt.Sprintf("%d more are in the JSON report.", more)}
	}
	section.Table = table
	return section
}

// newestConfig says what changed in the servers on the newest night. If that night
// regressed, it also says so when nothing did, or when that is not known.
func newestConfig(h *trend.History) []string {
	if h.Outcome == trend.Invalid || len(h.Nights) < 2 {
		return nil
	}
	newest := h.Nights[len(h.Nights)-1]
	var text string
	switch changed := newest.Changed(); {
	case len(changed) > 0:
		text = fmt.Sprintf("changed between %s and %s: %s.", newest.ServerChanges[0].Since, newest.Run, changed)
	case h.Outcome != trend.Regressed || !slices.ContainsFunc(h.Nights, trend.Night.HasConfig):
		return nil
	case !newest.HasConfig():
		text = fmt.Sprintf("is unknown for %s.", newest.Run)
	case len(newest.ServerChanges) == 0:
		text = fmt.Sprintf("is unknown for the nights before %s.", newest.Run)
	default:
		text = fmt.Sprintf("is the same as in %s.%s", newest.ServerChanges[0].Since, lastChange(h.Nights))
	}
	if len(newest.ServerChanges) > 0 {
		text += " " + notCompared(newest.ServerChanges[0].NotCompared)
	}
	return []string{h.Name + ": the server's configuration " + strings.TrimSpace(text)}
}

// lastChange names the latest night on which the servers changed, since a regression may be a few nights old.
func lastChange(nights []trend.Night) string {
	for _, night := range slices.Backward(nights) {
		if changed := night.Changed(); len(changed) > 0 {
			return fmt.Sprintf(" It last changed with %s: %s.", night.Run, changed)
		}
	}
	return ""
}

func changedThatNight(night trend.Night) string {
	if changed := night.Changed(); len(changed) > 0 {
		return fmt.Sprintf(" That night the server changed in: %s.", changed)
	}
	return ""
}

// configHistory lists the changes of all nights, the newest first.
func configHistory(h *trend.History) page.Section {
	table := page.Table{Header: []string{"run", "target", "setting", "before", "after"}, Left: []int{0, 1, 2, 3, 4}}
	for _, night := range slices.Backward(h.Nights) {
		for _, target := range night.ServerChanges {
			for _, change := range target.Changes {
				before, after := change.Shown()
				table.Add("", night.Run, target.Target, change.Key, before, after)
			}
		}
	}
	return changesSection(h.Name+": changes in the server's configuration", table)
}
