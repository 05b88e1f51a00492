package collect

import (
	"fmt"
	"runtime"

	"loadgen/internal/rundir"
	"loadgen/internal/support/sched"
)

// WatchClient samples how promptly this process runs, and keeps garbage collection out of its bursts,
// until the returned function is called.
func WatchClient() (stop func() rundir.ClientHealth, err error) {
	stopMonitor, err := sched.Monitor()
	if err != nil {
		return nil, fmt.Errorf("%w; raise ulimit -n", err)
	}
	stopCollecting := sched.CollectInLulls()
	return func() rundir.ClientHealth {
		defer stopCollecting()
		return rundir.ClientHealth{Health: rundir.Health(stopMonitor()), CPUs: runtime.GOMAXPROCS(0)}
	}, nil
}
