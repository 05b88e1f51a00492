package server

import (
	"strings"

	"loadgen/internal/rundir"
)

// PriorityRemedy says how to make a server act on the priority of a request.
const PriorityRemedy = "start vLLM with --scheduling-policy priority, or SGLang with --enable-priority-scheduling"

// ReadsPriorityHeader reports whether a server is known to take a priority from a route's PriorityHeader.
func ReadsPriorityHeader(s rundir.Server) bool {
	return s.Software == "vllm" || s.Software == rundir.Simulator
}

// UsesPriority reports whether a server's configuration says that it schedules by priority.
// No reply can tell, since vLLM accepts the field under any policy.
func UsesPriority(s rundir.Server) (isUsed, isKnown bool) {
	for key, value := range s.Config {
		switch {
		case strings.HasSuffix(key, "scheduler_config.policy"):
			return value == "priority", true
		case strings.HasSuffix(key, ".enable_priority_scheduling"):
			return value == "true", true
		}
	}
	return false, false
}
