package playback

import (
	"cmp"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/source/agents"
)

// Profile returns what Loop sends in the long run, in which every task is dealt equally often.
func (p *Playback) Profile() *rundir.Agents {
	var requests, prompts, outputs, pauses, lonePauses float64
	isSized := true
	for _, task := range p.Trace.Tasks {
		for _, s := range task.Streams {
			history := 0
			for _, r := range s.Requests {
				requests++
				prompts += float64(history + r.Input)
				outputs += float64(max(cmp.Or(r.Output, scenario.DefaultOutputTokens), p.LeastOutput))
				isSized = isSized && r.Input > 0
				if r.Kind == agents.Appended {
					history += r.Input
				}
			}
		}
		paused := p.timelineWith(task, func(*agents.Request) time.Duration { return 0 }).end
		pauses += float64(paused)
		if len(task.Streams) == 1 {
			lonePauses += float64(paused)
		}
	}
	profile := &rundir.Agents{
		Output:    outputs / requests,
		Pause:     time.Duration(pauses / requests),
		LonePause: time.Duration(lonePauses / requests),
	}
	if isSized {
		profile.Prompt = prompts / requests
	}
	return profile
}
