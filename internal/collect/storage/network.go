package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"loadgen/internal/rundir"
)

// This file reads the storage that is reached over a network.

// nfsTap is known by its device number, since the mounts of one file system share their counters.
func nfsTap(mount *procfs.MountInfo) tap {
	return tap{
		Counter: rundir.Counter{Name: unescape(mount.MountPoint), Kind: rundir.NFSCounter},
		id:      "nfs " + mount.MajorMinorVer,
	}
}

// nfsMount returns the bytes that came from the server. The mount's other counts take in the page cache's hits.
func (m Machine) nfsMount(t tap) (counts, error) {
	proc, err := procfs.NewFS(m.Proc)
	if err != nil {
		return nil, err
	}
	self, err := proc.Self()
	if err != nil {
		return nil, err
	}
	mounts, err := self.MountStats()
	found := counts{}
	for _, mount := range mounts {
		// Of several at one place, the last is on top.
		if stats, isNFS := mount.Stats.(*procfs.MountStatsNFS); isNFS && unescape(mount.Mount) == t.Name {
			found[t.id] = count{float64(stats.Bytes.ReadTotal), float64(stats.Bytes.WriteTotal)}
		}
	}
	return found, err
}

// lustreTaps takes the file system's name from a source such as 10.0.0.1@o2ib:/scratch/folder.
func (m Machine) lustreTaps(mount *procfs.MountInfo) ([]tap, error) {
	_, path, _ := strings.Cut(mount.Source, ":/")
	name, _, _ := strings.Cut(path, "/")
	targets, err := m.lustreTargets(name)
	if err != nil || len(targets) == 0 {
		return nil, errors.Join(fmt.Errorf("it is on Lustre, whose osc.%s-OST*.stats cannot be read; "+
			"run as root with debugfs mounted, or %s", name, otherCounters), err)
	}
	return []tap{{Counter: rundir.Counter{Name: name, Kind: rundir.LustreCounter}, id: "lustre " + name}}, nil
}

// lustreTargets returns the bytes of the calls to each object server. The counts of llite would take in cache hits.
func (m Machine) lustreTargets(fileSystem string) (counts, error) {
	found := counts{}
	// The release decides which of these has the files.
	for _, root := range []string{filepath.Join(m.Proc, "fs"), filepath.Join(m.Sys, "kernel/debug")} {
		folder := filepath.Join(root, "lustre/osc")
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			name := entry.Name()
			// A metadata server's own connections end in the name of its target.
			if !strings.HasPrefix(name, fileSystem+"-OST") || strings.Contains(name, "-osc-MDT") {
				continue
			}
			text, err := os.ReadFile(filepath.Join(folder, name, "stats"))
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err == nil {
				found[name], err = parseLustreStats(string(text))
			}
			if err != nil {
				return nil, fmt.Errorf("osc.%s.stats: %w", name, err)
			}
		}
	}
	return found, nil
}

// parseLustreStats reads lines of the form "NAME COUNT samples [UNIT] MIN MAX SUM". One with no samples is absent.
func parseLustreStats(text string) (c count, err error) {
	const sumField = 6
	sums := map[string]*float64{"read_bytes": &c.read, "write_bytes": &c.written}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) == 0 || sums[fields[0]] == nil {
			continue
		}
		if len(fields) <= sumField {
			return c, fmt.Errorf("%s has no sum", fields[0])
		}
		*sums[fields[0]], err = strconv.ParseFloat(fields[sumField], 64)
		if err != nil {
			return c, err
		}
	}
	return c, nil
}

func (m Machine) interfaces() (counts, error) {
	proc, err := procfs.NewFS(m.Proc)
	if err != nil {
		return nil, err
	}
	lines, err := proc.NetDev()
	all := counts{}
	for name, line := range lines {
		all[name] = count{float64(line.RxBytes), float64(line.TxBytes)}
	}
	return all, err
}

func (m Machine) oneInterface(name string) (counts, error) {
	all, err := m.interfaces()
	if !all.has(name) {
		return nil, err
	}
	return counts{name: all[name]}, err
}

func (m Machine) interfaceTaps(name string) ([]tap, error) {
	all, err := m.interfaces()
	if err != nil {
		return nil, err
	}
	if !all.has(name) {
		return nil, fmt.Errorf("this machine has no such interface; those with traffic are: %s", all.active())
	}
	t := tap{Counter: rundir.Counter{Name: name, Kind: rundir.NetworkCounter}, id: name}
	t.covers = m.lowerInterfaces(name)
	return []tap{t}, nil
}

// lowerInterfaces returns those that a bond, a bridge or a VLAN is built on.
func (m Machine) lowerInterfaces(name string) (all []string) {
	for _, entry := range m.namesIn("class/net", name) {
		if lower, isLink := strings.CutPrefix(entry, "lower_"); isLink {
			all = slices.Concat(all, []string{lower}, m.lowerInterfaces(lower))
		}
	}
	return all
}

const rdmaClass = "class/infiniband"

// portTaps takes a card's name, for all of its ports, or one port's, as in mlx5_0/1.
func (m Machine) portTaps(name string) (taps []tap, err error) {
	card, _, _ := strings.Cut(name, "/")
	for _, number := range m.namesIn(rdmaClass, card, "ports") {
		if port := card + "/" + number; name == card || name == port {
			taps = append(taps, tap{Counter: rundir.Counter{Name: port, Kind: rundir.RDMACounter}, id: port})
		}
	}
	if len(taps) == 0 {
		return nil, fmt.Errorf("this machine has no such RDMA device; it has %q", m.namesIn(rdmaClass))
	}
	_, err = m.port(taps[0].Name)
	return taps, err
}

// port reads just two files. The sysfs package would read all of a card's, each with a call to its firmware.
func (m Machine) port(name string) (counts, error) {
	const wordBytes = 4
	card, number, _ := strings.Cut(name, "/")
	words := func(file string) (float64, error) {
		return strconv.ParseFloat(m.attribute(rdmaClass, card, "ports", number, "counters", file), 64)
	}
	received, receivedErr := words("port_rcv_data")
	sent, sentErr := words("port_xmit_data")
	if receivedErr != nil || sentErr != nil {
		return nil, fmt.Errorf("the port %s does not count its data; name a series that does with metric:SERIES", name)
	}
	return counts{name: {wordBytes * received, wordBytes * sent}}, nil
}
