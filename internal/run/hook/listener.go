package hook

import (
	"fmt"
	"slices"

	"github.com/prometheus/procfs"
)

// listening is the state of such a socket in /proc/net/tcp.
const listening = 0x0A

// Stranger describes a process that listens on a local port and is older than the
// servers, and so is not one of them. It sees only the processes whose open files
// /proc shows to this user.
func (all *Servers) Stranger(port int) (description string, found bool) {
	proc, err := procfs.NewDefaultFS()
	if err != nil || len(all.started) == 0 {
		return "", false
	}
	sockets := listeningSockets(proc, port)
	processes, _ := proc.AllProcs()
	for _, p := range processes {
		stat, err := p.Stat()
		if err != nil || stat.Starttime >= all.startTicks {
			continue
		}
		files, _ := p.FileDescriptorTargets()
		if slices.ContainsFunc(files, func(file string) bool { return sockets[file] }) {
			return fmt.Sprintf("process %d (%s)", stat.PID, stat.Comm), true
		}
	}
	return "", false
}

// listeningSockets returns the sockets that listen on a port, as links in /proc/PID/fd name them.
func listeningSockets(proc procfs.FS, port int) map[string]bool {
	v4, _ := proc.NetTCP()  //nolint:staticcheck // Netlink is faster, but this is read once a round.
	v6, _ := proc.NetTCP6() //nolint:staticcheck // As above.
	sockets := map[string]bool{}
	for _, socket := range slices.Concat(v4, v6) {
		if socket.St == listening && socket.LocalPort == uint64(port) {
			sockets[fmt.Sprintf("socket:[%d]", socket.Inode)] = true
		}
	}
	return sockets
}

// startTicks returns when a process began, on the clock of /proc, or 0 if that is not known.
func startTicks(pid int) uint64 {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	stat, _ := p.Stat()
	return stat.Starttime
}
