package hook

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const (
	// serverGrace is how long a server has between SIGTERM and SIGKILL.
	serverGrace = 10 * time.Second
	// killLimit allows for a killed process that has much memory to give back.
	killLimit = time.Minute
)

// A family is a server's process and all that descend from it. Where there is
// no /proc, it is only the server's process group.
type family struct {
	// mark is an item in the environment that they inherit.
	mark string
	// group is the server's process group, or 0 if that is not known.
	group int
	// sessions holds those in which a member has been seen. A server starts in a
	// new session, so no stranger can be in one of them.
	sessions map[int]bool
}

func newFamily(mark string, leader int) *family {
	f := &family{mark: mark, group: leader, sessions: map[int]bool{}}
	if leader != 0 {
		f.sessions[leader] = true
	}
	return f
}

// stop returns once every member has ended.
func (f *family) stop() error { return terminate(serverGrace, f.signal) }

// terminate sends SIGTERM, and SIGKILL after the grace, until no process is left.
// The function that it is given signals them and returns their ids. Signal 0 only looks.
func terminate(grace time.Duration, signal func(syscall.Signal) (pids []int)) error {
	signal(syscall.SIGTERM)
	began := time.Now()
	for {
		left := signal(0)
		switch waited := time.Since(began); {
		case len(left) == 0:
			return nil
		case waited > grace+killLimit:
			return fmt.Errorf("processes %v outlive SIGKILL; they may belong to another user, or wait for a device", left)
		case waited > grace:
			signal(syscall.SIGKILL)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// signal sends a signal to each member once, and returns their ids. Signal 0 only looks.
func (f *family) signal(sig syscall.Signal) (pids []int) {
	members, err := f.members()
	if err != nil {
		if f.group != 0 && syscall.Kill(-f.group, sig) == nil {
			return []int{f.group}
		}
		return nil
	}
	// A signal to a whole group also reaches a child that is just being started.
	groups := map[int]bool{}
	for _, member := range members {
		pids = append(pids, member.PID)
		if !groups[member.PGRP] {
			groups[member.PGRP] = true
			_ = syscall.Kill(-member.PGRP, sig)
		}
	}
	return pids
}

// members returns the living processes that have the mark, share a session with
// a member, or are the children of one.
func (f *family) members() ([]procfs.ProcStat, error) {
	processes, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	var living []procfs.ProcStat
	sessionOf := map[int]int{}
	for _, p := range processes {
		stat, err := p.Stat()
		// A zombie has let go of its ports and memory, unless it still has other threads.
		if err != nil || stat.Session <= 0 || stat.State == "Z" && stat.NumThreads <= 1 {
			continue
		}
		living = append(living, stat)
		sessionOf[stat.PID] = stat.Session
		if env, _ := p.Environ(); slices.Contains(env, f.mark) {
			f.sessions[stat.Session] = true
		}
	}
	for grown := true; grown; {
		grown = false
		for _, stat := range living {
			if f.sessions[sessionOf[stat.PPID]] && !f.sessions[stat.Session] {
				f.sessions[stat.Session] = true
				grown = true
			}
		}
	}
	return slices.DeleteFunc(living, func(stat procfs.ProcStat) bool { return !f.sessions[stat.Session] }), nil
}
