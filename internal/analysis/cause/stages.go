package cause

import (
	"slices"
	"time"

	"loadgen/internal/rundir"
	"loadgen/pkg/metrics"
)

// Means over a level whose rate changes would water a short spike down to no limit at all.
// So such a level is diagnosed by its slowest stage.

// ObserveSlowest is Observe for the stage whose requests took longest, which it also returns, counted from 0.
func (l *Log) ObserveSlowest(server Server, stages []metrics.Window) (Signs, int) {
	byStage := make([][]*request, len(stages))
	most := 0
	for _, r := range l.where(isMeasured) {
		if i := stageOf(r, stages); i >= 0 {
			byStage[i] = append(byStage[i], r)
			most = max(most, len(byStage[i]))
		}
	}
	if most == 0 {
		return Signs{}, 0
	}
	const enough = 5
	took := func(i int) float64 {
		return mean(byStage[i], func(r *request) float64 { return (r.last - r.due()).Seconds() })
	}
	var candidates []int
	for i, requests := range byStage {
		if len(requests) >= min(enough, most) {
			candidates = append(candidates, i)
		}
	}
	slowest, quickest := candidates[0], candidates[0]
	for _, i := range candidates {
		if took(i) > took(slowest) {
			slowest = i
		}
		if took(i) < took(quickest) {
			quickest = i
		}
	}
	signs := l.focusedOn(slowest, stages).Observe(server)
	// A far lighter stage shows how fast a step can be.
	if light := occupancyOf(byStage[quickest], streaming); 2*share(light.sum, light.covered) <= signs.Streams {
		signs.drainGap = typicalGap(byStage[quickest])
	}
	return signs, slowest
}

func (r *request) due() time.Duration {
	return r.sent - time.Duration(float64(r.lag)*float64(time.Second))
}

// stageOf returns −1 for a request that was due after the last stage.
func stageOf(r *request, stages []metrics.Window) int {
	return slices.IndexFunc(stages, func(w metrics.Window) bool { return r.due() < w.End })
}

// focusedOn returns a log in which only one stage's requests are measured.
func (l *Log) focusedOn(stage int, stages []metrics.Window) *Log {
	focused := &Log{requests: slices.Clone(l.requests), focus: stages[stage]}
	for i, r := range l.requests {
		switch {
		case !r.measured:
		case stageOf(r, stages) == stage:
			focused.focus.End = max(focused.focus.End, r.last)
		default:
			unmeasured := *r
			unmeasured.measured = false
			focused.requests[i] = &unmeasured
		}
	}
	return focused
}

// inFocus returns the requests that shared the server with the measured ones. Without a focus, that is all.
func (l *Log) inFocus() *Log {
	if l.focus == (metrics.Window{}) {
		return l
	}
	return &Log{requests: l.where(func(r *request) bool { return r.last >= l.focus.Start && r.sent < l.focus.End })}
}

// sampledInFocus returns the server with only the samples of that time.
func (l *Log) sampledInFocus(server Server) Server {
	if l.focus == (metrics.Window{}) || server.Evidence == nil {
		return server
	}
	evidence := *server.Evidence
	evidence.Series = slices.DeleteFunc(slices.Clone(evidence.Series), func(s rundir.TimedSample) bool {
		return evidence.Began+s.At < l.focus.Start || evidence.Began+s.At > l.focus.End
	})
	server.Evidence = &evidence
	return server
}
