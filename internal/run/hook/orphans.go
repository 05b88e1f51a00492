package hook

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/prometheus/procfs"
)

// RunVariable is in the environment of every command, and holds the run's salt.
const RunVariable = "LOADGEN_RUN"

// pidVariable holds the id of a hook's own process. What the hook leaves running
// inherits it, and so is told apart by having another id.
const pidVariable = "LOADGEN_HOOK_PID"

// markPID is a script that sets pidVariable, and then becomes a shell that runs its argument.
const markPID = pidVariable + `=$$ exec /bin/sh -c "$1"`

// StopOrphans ends whatever is left of the given number of servers that an
// earlier process started for the owner.
func (r *Runner) StopOrphans(owner string, count int) error {
	var failures []error
	for i := count - 1; i >= 0; i-- {
		failures = append(failures, newFamily(markOf(owner, i), 0).stop())
	}
	return errors.Join(failures...)
}

// StopOrphanHooks ends any hook that was running when an earlier process of the
// run was killed, and still is. It needs /proc, and finds none without it.
func (r *Runner) StopOrphanHooks(run string) error {
	return terminate(hookGrace, func(signal syscall.Signal) []int {
		pids := runningHooks(run)
		for _, pid := range pids {
			_ = syscall.Kill(-pid, signal)
		}
		return pids
	})
}

func runningHooks(run string) (pids []int) {
	processes, _ := procfs.AllProcs()
	for _, p := range processes {
		env, _ := p.Environ()
		if slices.Contains(env, RunVariable+"="+run) && slices.Contains(env, fmt.Sprintf("%s=%d", pidVariable, p.PID)) {
			pids = append(pids, p.PID)
		}
	}
	return pids
}
