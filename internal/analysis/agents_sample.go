package analysis

import (
	"strings"

	"loadgen/internal/rundir"
	"loadgen/pkg/metrics"
)

// A sampleAnalyzer asks whether a loop of agents replayed a fair part of its trace. Each agent starts at a fair
// draw, but then stays in its task, so a few agents in a short level can meet little but long or short contexts.
type sampleAnalyzer struct {
	noFigures
	noNotes
	prompt, output rundir.Lengths
}

func (a *sampleAnalyzer) add(g *Group, r *metrics.Record) {
	if g.traits.KeepsAgentsAtWork && isAttempt(r) {
		a.prompt.Add(max(r.AskedPromptTokens, r.LeastPromptTokens))
		a.output.Add(r.AskedOutputTokens)
	}
}

// judgeLevel pools the repeats, since each has a draw of its own.
func (*sampleAnalyzer) judgeLevel(l *Level, n *notes) {
	whole := l.Of.Found.Agents
	if whole == nil || !l.Complete || l.Requests.OK == 0 {
		return
	}
	var prompt, output rundir.Lengths
	for _, c := range l.Cells {
		own := analyzerOf[*sampleAnalyzer](c.whole)
		prompt.Merge(own.prompt)
		output.Merge(own.output)
	}
	var found []string
	var flaws []flaw
	add := func(what string, own, usual float64) {
		direction := flatters
		if own > usual {
			direction = harms
		}
		found = append(found, Unlikeness{What: what, Own: own, Other: usual}.String())
		flaws = append(flaws, flaw{basis: onLoad, bias: direction, brief: "its agents met no fair part of the trace"})
	}
	if areFarApart(prompt.Mean(), whole.Prompt, noticeablePrompt) {
		add("mean prompt length", prompt.Mean(), whole.Prompt)
	}
	if areFarApart(output.Mean(), whole.Output, noticeableOutput) {
		add("mean output length", output.Mean(), whole.Output)
	}
	if own, usual := ratesOfAnAgent(l, whole); areFarApart(own, usual, 0) {
		add("pauses that make an agent's requests/s", own, usual)
	}
	if len(found) == 0 {
		return
	}
	n.warn(SkewedSample, "the requests of its agents are unlike the whole trace (%s), so each level may have other "+
		"work; raise --repeats, since each starts the agents elsewhere, or --duration", strings.Join(found, "; ")).
		touching(flaws...)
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
