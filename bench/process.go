//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// tree returns a process and all of its descendants.
func tree(pid int) []int {
	pids := []int{pid}
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, file := range files {
		for _, child := range numbers(file) {
			pids = append(pids, tree(child)...)
		}
	}
	return pids
}

func numbers(path string) (all []int) {
	text, _ := os.ReadFile(path) // the process may have ended
	for field := range strings.FieldsSeq(string(text)) {
		n, _ := strconv.Atoi(field)
		all = append(all, n)
	}
	return all
}

// cpuTime returns the time that a process tree's threads have run, to the nanosecond.
func cpuTime(pid int) (total time.Duration) {
	for _, pid := range tree(pid) {
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		for _, file := range files {
			if fields := numbers(file); len(fields) > 0 {
				total += time.Duration(fields[0])
			}
		}
	}
	return total
}

func kilobytes(pid int, file, name string) (bytes int) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	_, _ = fmt.Sscan(rest, &bytes)
	return bytes << 10
}

// memory returns one process's peak resident size so far, or a tree's present
// size with shared pages counted once.
func memory(pid int) int {
	pids, total := tree(pid), 0
	for _, member := range pids {
		if len(pids) > 1 {
			total += kilobytes(member, "smaps_rollup", "Pss")
		}
	}
	return max(total, kilobytes(pid, "status", "VmHWM"))
}
