package analysis

import (
	"slices"
	"strings"

	"loadgen/internal/rundir"
	"loadgen/internal/support/lengths"
	"loadgen/pkg/metrics"
)

// A sampleAnalyzer asks whether a level's random draws were a fair sample: its lengths of their distributions,
// or its agents' requests of their trace. Each agent starts at a fair draw, but then stays in its task.
type sampleAnalyzer struct {
	noFigures
	noNotes
	prompt, output rundir.Lengths
}

func (a *sampleAnalyzer) add(_ *Group, r *metrics.Record) {
	if !isAttempt(r) {
		return
	}
	// A stored session's length was not drawn by the level.
	if r.Session == nil {
		a.prompt.Add(max(r.AskedPromptTokens, r.LeastPromptTokens))
	}
	a.output.Add(r.AskedOutputTokens)
}

// judgeLevel pools the repeats, since each has a draw of its own.
func (*sampleAnalyzer) judgeLevel(l *Level, n *notes) {
	if !l.Complete || l.Requests.OK == 0 {
		return
	}
	var prompt, output rundir.Lengths
	for _, c := range l.Cells {
		own := analyzerOf[*sampleAnalyzer](c.whole)
		prompt.Merge(own.prompt)
		output.Merge(own.output)
	}
	var s skews
	if whole := l.Of.Found.Agents; whole != nil {
		s.check("mean prompt length", prompt.Mean(), whole.Prompt, noticeablePrompt)
		s.check("mean output length", output.Mean(), whole.Output, noticeableOutput)
		own, usual := ratesOfAnAgent(l, whole)
		s.check("pauses that make an agent's requests/s", own, usual, 0)
		s.warn(n, "the requests of its agents are unlike the whole trace (%s), so each level may have other work; "+
			"raise --repeats, since each starts the agents elsewhere, or --duration")
		return
	}
	asked := l.Sent()
	if asked.Input == "" {
		return // a file's entries may have lengths of their own
	}
	if l.Of.Settings.Turns == 1 {
		s.check("mean prompt length", prompt.Mean(), drawnMean(asked.Input), noticeablePrompt)
	}
	s.check("mean output length", output.Mean(), drawnMean(asked.Output), noticeableOutput)
	s.warn(n, "the lengths that it drew are by chance unlike the asked ones (%s), so each level may have other "+
		"work; raise --requests, --duration or --repeats")
}

// drawnMean returns 0 for a length that is not drawn.
func drawnMean(text string) float64 {
	if drawn, err := lengths.Parse(text); err == nil && drawn.Varies() {
		return drawn.Mean()
	}
	return 0
}

// skews gathers the means in which a sample is unlike the whole. For each, more is more load.
type skews struct {
	found []string
	flaws []flaw
}

// check passes over a mean of 0, which is not known.
func (s *skews) check(what string, own, usual, noticeable float64) {
	if !areFarApart(own, usual, noticeable) {
		return
	}
	direction := flatters
	if own > usual {
		direction = harms
	}
	s.found = append(s.found, Unlikeness{What: what, Own: own, Other: usual}.String())
	s.flaws = append(s.flaws, flaw{basis: onLoad, bias: direction, brief: "its requests were not a fair sample"})
}

// warn gives a warning if any mean was unlike. The format takes a list of those.
func (s *skews) warn(n *notes, format string) {
	if len(s.found) == 0 {
		return
	}
	note := n.warn(SkewedSample, format, strings.Join(s.found, "; "))
	note.touching(s.flaws...)
	note.showsAsNoise = true
}

// AsCompared returns the level without the doubts about its draws and its repeats, for holding it against another
// measurement of the same point. With one seed both draw alike, and otherwise their noise shows the difference.
func (l *Level) AsCompared() *Level {
	compared := *l
	compared.Warnings = slices.DeleteFunc(slices.Clone(l.Warnings), func(n Note) bool { return n.showsAsNoise })
	return &compared
}

func areFarApart(a, b, noticeable float64) bool {
	low, high := min(a, b), max(a, b)
	return low > 0 && high-low >= noticeable && high >= clearRatio*low
}

// ratesOfAnAgent returns the requests a second that one agent sent, and the nearest that the whole trace's pauses
// would allow on the same server. That is a range, since sub-agents work during pauses. Both are 0 without pauses.
func ratesOfAnAgent(l *Level, whole *rundir.Agents) (own, usual float64) {
	if l.Tasks == nil || l.Tasks.underWay == 0 || whole.Pause == 0 {
		return 0, 0
	}
	requests := float64(attempts(l))
	served := l.Tasks.served.Seconds() / requests
	cycle := l.Tasks.underWay.Seconds() / requests
	shortest := max(whole.Pause.Seconds(), served+whole.LonePause.Seconds())
	longest := served + whole.Pause.Seconds()
	return 1 / cycle, 1 / min(max(cycle, shortest), longest)
}
