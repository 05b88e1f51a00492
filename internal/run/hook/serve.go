package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
)

// markVariable is in the environment of a server and of all that it starts. It
// finds those that have left its process group, and those of a killed run.
const markVariable = "LOADGEN_SERVER"

// Servers are the processes that serve one target for one round.
type Servers struct {
	runner   *Runner
	started  []*server
	stopping atomic.Bool
	// startTicks is when the first of them began.
	startTicks uint64
}

type server struct {
	Command
	family *family
	out    *output
	// ended is closed once the command's own process has.
	ended chan struct{}

	guard *exec.Cmd
}

// Serve starts commands in order, without waiting for any of them. If one ends
// before Stop, exited is told why. The owner names them to StopOrphans. Stop
// must be called even after an error.
func (r *Runner) Serve(owner string, commands []Command, exited func(error)) (*Servers, error) {
	all := &Servers{runner: r}
	for i, c := range commands {
		if err := all.start(c, markOf(owner, i), exited); err != nil {
			return all, fmt.Errorf("--serve could not start %s: %w", r.quote(c), err)
		}
	}
	return all, nil
}

func markOf(owner string, index int) string {
	return fmt.Sprintf("%s=%s.%d", markVariable, owner, index)
}

func (all *Servers) start(c Command, mark string, exited func(error)) error {
	cmd := shell(context.Background(), c.Text, append(slices.Clone(c.Env), mark))
	out, err := all.runner.start(cmd, c)
	if err != nil {
		return err
	}
	s := &server{Command: c, family: newFamily(mark, cmd.Process.Pid), out: out, ended: make(chan struct{})}
	all.started = append(all.started, s)
	all.startTicks = cmp.Or(all.startTicks, startTicks(cmd.Process.Pid))
	go func() {
		defer close(s.ended)
		_ = cmd.Wait() // the state says it
		if !all.stopping.Load() {
			exited(all.explainExit(s, cmd))
		}
	}()
	return s.startGuard(mark, cmd.Process.Pid)
}

func (all *Servers) explainExit(s *server, cmd *exec.Cmd) error {
	lastLines := s.out.lastLines()
	all.runner.announce(s.Command, "ended by itself ("+cmd.ProcessState.String()+")")
	remedy := "all of its output is in " + all.runner.Log
	if cmd.ProcessState.Success() {
		remedy = "a --serve command must stay in the foreground, without & or a daemon flag, " +
			"and a pipe hides the status of all but its last command; " + remedy
	}
	return fmt.Errorf("a server ended (%s): %s%s\n%s", cmd.ProcessState, all.runner.quote(s.Command), lastLines, remedy)
}

// guardScript stops a server once its standard input ends, which happens however
// loadgen does, kill -9 included. Its arguments are the server's process group,
// its mark and the seconds of grace.
const guardScript = `
read -r _
marked() { grep -lszxF "$2" /proc/[0-9]*/environ | cut -d/ -f3; }
kill -s TERM -- "-$1"
for pid in $(marked "$@"); do [ "$(cut -d' ' -f5 "/proc/$pid/stat")" = "$1" ] || kill -s TERM "$pid"; done
waited=0
while kill -s 0 -- "-$1" || [ -n "$(marked "$@")" ]; do
  [ $waited -lt "$3" ] || { kill -s KILL -- "-$1"; kill -s KILL $(marked "$@"); break; }
  sleep 1
  waited=$((waited + 1))
done`

func (s *server) startGuard(mark string, group int) error {
	guard := shell(context.Background(), guardScript, nil)
	guard.Args = append(guard.Args, "guard", strconv.Itoa(group), mark, strconv.Itoa(int(serverGrace.Seconds())))
	// The command holds the pipe open until it is waited for.
	_, err := guard.StdinPipe()
	if err != nil {
		return err
	}
	if err := guard.Start(); err != nil {
		return err
	}
	s.guard = guard
	return nil
}

// Stop ends the servers and all that they started, the last one first, and
// returns when they have gone.
func (all *Servers) Stop() error {
	all.stopping.Store(true)
	var failures []error
	for _, s := range slices.Backward(all.started) {
		began := time.Now()
		if err := s.family.stop(); err != nil {
			failures = append(failures, fmt.Errorf("cannot stop the server %s: %w", all.runner.quote(s.Command), err))
			continue
		}
		<-s.ended
		if s.guard != nil {
			_ = s.guard.Process.Kill()
			_ = s.guard.Wait()
		}
		s.out.close()
		all.runner.announce(s.Command, fmt.Sprint("stopped after ", time.Since(began).Round(time.Millisecond)))
	}
	return errors.Join(failures...)
}
