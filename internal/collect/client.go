package collect

import (
	"fmt"
	"runtime"

	"loadgen/internal/rundir"
	"loadgen/internal/support/sched"
)

// WatchClient samples how promptly this process runs, until the returned function is called.
func WatchClient() (stop func() rundir.ClientHealth, err error) {
	stopMonitor, err := sched.Monitor()
	if err != nil {
		return nil, fmt.Errorf("%w; raise ulimit -n", err)
	}
	return func() rundir.ClientHealth {
		return rundir.ClientHealth{Health: rundir.Health(stopMonitor()), CPUs: runtime.GOMAXPROCS(0)}
	}, nil
}
