package run

import (
	"fmt"
	"syscall"

	"loadgen/internal/scenario"
)

// spareFiles is how many descriptors are needed beside those of the load's connections.
const spareFiles = 64

// mostConnections returns how many a target is known to need, or 0 if that depends on the server.
func mostConnections(t *scenario.Target) int {
	most := 0
	for _, class := range t.Classes {
		// Each class has connections of its own.
		most += mostConnections(class)
	}
	if len(t.Classes) > 0 {
		return most
	}
	most = t.MaxConcurrency
	for _, concurrency := range t.Concurrency {
		most = max(most, concurrency)
	}
	return most
}

// allowFiles makes sure of a descriptor for each connection. Go has already
// raised the soft limit to the hard one, which only root may raise further.
func allowFiles(connections int) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return fmt.Errorf("reading the open-file limit: %w", err)
	}
	needed := uint64(connections + spareFiles)
	if connections == 0 || limit.Cur >= needed {
		return nil
	}
	raised := syscall.Rlimit{Cur: needed, Max: max(needed, limit.Max)}
	if syscall.Setrlimit(syscall.RLIMIT_NOFILE, &raised) == nil {
		return nil
	}
	return fmt.Errorf("%d connections need %d open files, but the limit is %d and cannot be raised; "+
		"raise the hard limit (ulimit -Hn %[2]d as root, or LimitNOFILE), or spread the load with --shard",
		connections, needed, limit.Cur)
}
