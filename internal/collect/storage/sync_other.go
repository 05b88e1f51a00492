//go:build !linux

package storage

import "syscall"

// syncFileSystems flushes every file system, since only Linux can flush one.
func syncFileSystems([]string) { _ = syscall.Sync() }
