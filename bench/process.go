//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// processTree returns a process and all of its descendants.
func processTree(pid int) []int {
	pids := []int{pid}
	for _, file := range threadFiles(pid, "children") {
		for _, child := range readNumbers(file) {
			pids = append(pids, processTree(child)...)
		}
	}
	return pids
}

// cpuTime returns the time that a process tree's threads have run, to the nanosecond.
func cpuTime(pid int) (total time.Duration) {
	for _, member := range processTree(pid) {
		for _, file := range threadFiles(member, "schedstat") {
			if fields := readNumbers(file); len(fields) > 0 {
				total += time.Duration(fields[0])
			}
		}
	}
	return total
}

// memoryUse returns, in bytes, a process's peak resident size so far. For a tree of processes it
// returns their present size if that is more, with shared pages counted once.
func memoryUse(pid int) int {
	const kibibyte = 1024
	treeSize := 0
	if members := processTree(pid); len(members) > 1 {
		for _, member := range members {
			treeSize += readField(member, "smaps_rollup", "Pss")
		}
	}
	return max(treeSize, readField(pid, "status", "VmHWM")) * kibibyte
}

// bytesWritten returns what a process and its reaped children have written to files, pipes and sockets.
func bytesWritten(pid int) int { return readField(pid, "io", "wchar") }

// waitWithoutReaping returns when a child has exited, and leaves it to be waited for again.
func waitWithoutReaping(pid int) {
	for {
		err := unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// threadFiles returns the path of a /proc file for each of a process's threads.
func threadFiles(pid int, name string) []string {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", pid, name))
	return files
}

// readNumbers returns the numbers in a /proc file, or none if its process has ended.
func readNumbers(path string) (all []int) {
	text, _ := os.ReadFile(path)
	for field := range strings.FieldsSeq(string(text)) {
		n, _ := strconv.Atoi(field)
		all = append(all, n)
	}
	return all
}

// readField returns the number on a line such as "VmHWM: 1024 kB" of a process's /proc file, or 0.
func readField(pid int, file, name string) (value int) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	_, _ = fmt.Sscan(rest, &value)
	return value
}
