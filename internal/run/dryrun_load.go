package run

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"loadgen/internal/load"
	"loadgen/internal/plan"
	"loadgen/internal/scenario"
	"loadgen/internal/support/lengths"
	"loadgen/internal/support/units"
)

// describeRequests returns the lines that say what a target's requests carry. Headers show only by name.
func describeRequests(t *target) []string {
	settings := t.Settings
	route := t.Settings.Route
	lines := []string{fmt.Sprintf("route: %s, POST %s", route.Name, route.Path)}
	if settings.Model != "" {
		lines = append(lines, "model asked for: "+settings.Model)
	}
	if names := headerNames(settings); len(names) > 0 {
		lines = append(lines, "headers: "+strings.Join(names, ", "))
	}
	if name := settings.SessionHeader; settings.EchoesSessionHeader() {
		lines = append(lines, "session header: "+name+", echoed from the router on a conversation's later turns")
	} else if name != "" {
		lines = append(lines, "session header: "+name+", an id for each conversation, session or lone request")
	}
	lengthField := "max_tokens"
	if settings.MaxCompletionTokens {
		lengthField = "max_completion_tokens"
	}
	outputs := cmp.Or(strings.Join(lengths.Names(settings.Output), ", "), "the file's")
	return append(lines,
		fmt.Sprintf("output length: %s, sent as %s", outputs, cmp.Or(route.LengthField, lengthField)),
		"other body fields: "+settings.ExtraWithoutSecrets(),
		fmt.Sprintf("timeouts: %s for a request, %s for a silence after its first token",
			describeTimeout(settings.Timeout), describeTimeout(settings.IdleTimeout)))
}

func headerNames(t *scenario.Target) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(t.Headers)), maps.Keys(t.HeaderEnv))
	if t.HasCredentials() {
		names = append(names, "Authorization")
		if t.SendsKeyHeader() {
			names = append(names, t.Route.KeyHeader)
		}
	}
	names = slices.AppendSeq(names, maps.Keys(t.Route.Headers))
	if t.Priority != 0 && t.Route.PriorityHeader != "" {
		names = append(names, fmt.Sprintf("%s (%d)", t.Route.PriorityHeader, t.Priority))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func describeTimeout(d time.Duration) string {
	if d == 0 {
		return "none"
	}
	return d.String()
}

// describeLoad returns the lines that say when a target's requests are sent.
func describeLoad(t *target) (lines []string) {
	settings := t.Settings
	if settings.Turns > 1 {
		lines = append(lines, fmt.Sprintf("conversations: %s, with %v to think before each later one",
			describeTurns(settings), settings.ThinkTime))
	}
	for i, stage := range settings.Stages {
		lines = append(lines, fmt.Sprintf("stage %d: %s from %v, %s",
			i+1, stage, settings.Stages[:i].Length(), units.Plural(settings.Stages.Count(i), "request")))
	}
	if t.Shape.EvenRate || t.Shape.Staged {
		lines = append(lines, "arrivals: "+describeArrivals(settings))
	}
	if t.Shape.Scheduled {
		lines = append(lines, fmt.Sprintf("in flight: at most %d; the rest wait", mostInFlight(settings)))
	}
	if t.Search != nil {
		lines = append(lines, fmt.Sprintf("search: %s from %s to %s",
			settings.Search, load.FormatValue(t.Search.Lowest), load.FormatValue(t.Search.Highest)))
	}
	if settings.SearchesSessions() {
		lines = append(lines, "  each step populates its sessions, then reads all at "+t.Points[0].Level.String())
	}
	if settings.StopSaturated {
		lines = append(lines, "higher rates are skipped once the server is saturated")
	}
	return append(lines, fmt.Sprintf("each level: %s, valid with up to %s of failures",
		units.Plural(settings.Repeats, "repeat"), units.Percent(settings.MaxErrorRate)))
}

func describeTurns(t *scenario.Target) string {
	if !t.TurnCounts.Varies() {
		return fmt.Sprintf("up to %d turns", t.Turns)
	}
	return fmt.Sprintf("%s turns (a mean of %s, up to %d)", t.TurnCounts, units.Round(t.TurnCounts.Mean()), t.Turns)
}

func describeArrivals(t *scenario.Target) string {
	if t.Arrival == scenario.Gamma {
		return fmt.Sprintf("%s, burstiness %g", t.Arrival, t.Burstiness)
	}
	return string(t.Arrival)
}

// describeWarmup returns "" for none.
func describeWarmup(c plan.Cell) string {
	least := describeLimit(c.Warmup.Limit)
	if c.Warmup.PartWay > 0 {
		return least + ", joining conversations part-way"
	}
	if !c.Warmup.UntilReply {
		return least
	}
	length := "one request's length"
	if c.Warmup.Turns > 1 {
		length = "one conversation's length"
	}
	if least == "" {
		return length
	}
	return length + ", at least " + least
}
