package source

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"loadgen/internal/source/agents"
	"loadgen/internal/support/units"
)

// longPause is one that a person who waits for a run should be told of.
const longPause = time.Minute

// tellOfReplay says what the trace holds, and what may come as a surprise.
func (a *agentTrace) tellOfReplay() {
	selected, _ := a.selection(a.outputs()[0], 0) // opening has made it
	a.opener.Printf("%s: %s", a.whole.Path, describeTasks(selected.Stats))
	if models := a.describeModels(); models != "" {
		a.opener.Printf("%s: %s", a.whole.Path, models)
	}
	if _, longest := a.pauses(selected.trace); longest > longPause && a.settings.MaxThink == nil {
		a.opener.Printf("%s: agents pause for up to %s, as recorded; --max-think caps that",
			a.whole.Path, units.Time(longest))
	}
	if a.whole.IsScheduled {
		a.opener.tellOfWindow(a.whole.Path, a.recorded(), a.settings.TraceWindow)
	}
}

// recorded returns the extent of the whole trace.
func (a *agentTrace) recorded() (e extent) {
	for _, task := range a.whole.Tasks {
		for _, s := range task.Streams {
			e.requests += len(s.Requests)
			e.span = max(e.span, task.Start+s.Requests[len(s.Requests)-1].At)
		}
	}
	return e
}

func describeTasks(stats agents.Stats) string {
	text := fmt.Sprintf("%s with %s", units.Plural(stats.Tasks, "task"), units.Plural(stats.Requests, "request"))
	if stats.Children > 0 {
		text += fmt.Sprintf(", %d of them by %s", stats.ChildRequests, units.Plural(stats.Children, "sub-agent"))
	}
	return text
}

// describeModels returns "" if the trace names none.
func (a *agentTrace) describeModels() string {
	names := map[string]bool{}
	anyRequest(a.whole, func(r *agents.Request) bool {
		names[r.Model] = true
		return false
	})
	delete(names, "")
	if len(names) == 0 {
		return ""
	}
	return "recorded with " + listTraceFields(slices.Sorted(maps.Keys(names))) + "; all go to the target's model"
}

// pauses returns the mean and the longest, as they are replayed.
func (a *agentTrace) pauses(trace *agents.Trace) (mean, longest time.Duration) {
	p := a.playback(trace)
	var seconds, requests float64
	anyRequest(trace, func(r *agents.Request) bool {
		pause := p.Pause(r.Pause)
		seconds += pause.Seconds()
		requests++
		longest = max(longest, pause)
		return false
	})
	return time.Duration(seconds / requests * float64(time.Second)), longest
}

func (a *agentTrace) Describe(contextLimit int) ([]string, error) {
	lines := []string{fmt.Sprintf("trace: %s, %s format, %s",
		a.whole.Path, a.whole.Format, units.Plural(len(a.whole.Files), "file"))}
	if models := a.describeModels(); models != "" {
		lines = append(lines, "  "+models)
	}
	for _, output := range a.outputs() {
		selected, err := a.selection(output, contextLimit)
		if err != nil {
			return nil, err
		}
		if output != "" {
			lines = append(lines, fmt.Sprintf("with %s output tokens in place of the trace's:", output))
		}
		lines = append(lines, a.describeSelection(selected, contextLimit)...)
	}
	return append(lines, "agents: "+a.describeStarts()), nil
}

func (a *agentTrace) describeSelection(s agentSelection, contextLimit int) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	add("  %s, over %s as recorded", describeTasks(s.Stats), units.Time(s.Span))
	mean, longest := a.pauses(s.trace)
	limits := fmt.Sprintf("at speed %gx", a.settings.Speed)
	if most := a.settings.MaxThink; most != nil {
		limits += fmt.Sprintf(", capped at %v", *most)
	}
	add("  pauses: mean %s, longest %s (%s)", units.Time(mean), units.Time(longest), limits)
	if sized := s.Requests - s.Unsized; sized > 0 {
		add("  input tokens: mean %.0f, longest %d", float64(s.InputTokens)/float64(sized), s.MaxInput)
	}
	add("  output tokens: mean %.0f, longest %d", float64(s.OutputTokens)/float64(s.Requests), s.MaxOutput)
	if s.Unsized > 0 {
		add("  literal prompts, whose length and sharing are not known: %d", s.Unsized)
	} else {
		add("  ideal cache hit ratio: %s", units.Percent(float64(s.ReusableTokens)/float64(s.InputTokens)))
	}
	if contextLimit > 0 {
		add("  requests above the context: %d; %s", s.Overlong, a.fateOfOverlong(s.Overlong))
	}
	return lines
}

func (a *agentTrace) describeStarts() string {
	switch {
	case len(a.settings.Concurrency) > 0:
		return "each starts part-way through a task, primed with its context, and then takes one task after another"
	case a.whole.IsScheduled:
		return "each task is sent once, and starts at its recorded time"
	}
	return "each task is sent once, and all start together"
}
