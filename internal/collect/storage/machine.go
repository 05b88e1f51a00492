package storage

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
)

// The times between readings. The slow counters take a file for each server, or a command to a card's firmware.
const (
	fastInterval = 50 * time.Millisecond
	slowInterval = 250 * time.Millisecond
)

// A Machine is the one that loadgen runs on, as its procfs and sysfs show it.
type Machine struct{ Proc, Sys string }

// ThisMachine has them where Linux does.
var ThisMachine = Machine{Proc: "/proc", Sys: "/sys"}

// Find returns a meter for some devices.
func (m Machine) Find(devices []scenario.Device) (*Meter, error) {
	disks, err := m.disks()
	if err != nil {
		return nil, fmt.Errorf("--device needs Linux's /proc/diskstats, --node-exporter or metric:SERIES: %w", err)
	}
	var all []tap
	var folders []string
	for _, d := range devices {
		taps, folder, err := m.tapsOf(d, disks)
		if err != nil {
			return nil, badDevice(d, err)
		}
		all = append(all, taps...)
		if folder != "" {
			folders = append(folders, folder)
		}
	}
	meter, kept := newMeter(all)
	meter.read = func(context.Context) (reading, error) { return m.read(kept) }
	meter.Interval = fastInterval
	if slices.ContainsFunc(kept, isSlowToRead) {
		meter.Interval = slowInterval
	}
	meter.flush = func() { syscall.Sync() }
	if len(folders) == len(devices) {
		meter.flush = func() { syncFileSystems(folders) }
	}
	return meter, nil
}

func isSlowToRead(t tap) bool { return t.Kind == rundir.LustreCounter || t.Kind == rundir.RDMACounter }

// tapsOf returns the folder too, if the device is one.
func (m Machine) tapsOf(d scenario.Device, disks counts) (taps []tap, folder string, err error) {
	switch d.Kind {
	case scenario.NetDevice:
		taps, err = m.interfaceTaps(d.Name)
		return taps, "", err
	case scenario.RDMADevice:
		taps, err = m.portTaps(d.Name)
		return taps, "", err
	}
	if name := diskName(d.Name); disks.has(name) {
		return []tap{m.diskTap(name, disks)}, "", nil
	}
	// The dot makes an automounter mount the folder.
	_, err = os.Stat(d.Name + "/.")
	isDevice := strings.HasPrefix(d.Name, "/dev/") || !strings.Contains(d.Name, "/")
	switch {
	case err != nil && isDevice:
		return nil, "", fmt.Errorf("this machine has no device %q; those that have read anything are: %s",
			d.Name, disks.active())
	case err != nil:
		return nil, "", fmt.Errorf("%w; the folder has to exist once the server is up, so create it in "+
			"--before-target or name its parent. For another machine's, add --node-exporter", err)
	}
	taps, err = m.folderTaps(d.Name, disks)
	return taps, d.Name, err
}

func (c counts) has(name string) bool {
	_, exists := c[name]
	return exists
}

// read reads each of the kernel's files once, however many taps it has.
func (m Machine) read(taps []tap) (reading, error) {
	all := counts{}
	var disks counts
	for _, t := range taps {
		var own counts
		var err error
		switch t.Kind {
		case rundir.NFSCounter:
			own, err = m.nfsMount(t)
		case rundir.LustreCounter:
			own, err = m.lustreTargets(t.Name)
		case rundir.NetworkCounter:
			own, err = m.oneInterface(t.Name)
		case rundir.RDMACounter:
			own, err = m.port(t.Name)
		default:
			if disks == nil {
				disks, err = m.disks()
			}
			own = disks.ofDisk(t.Name)
		}
		if err != nil {
			return reading{}, fmt.Errorf("--device: %w", err)
		}
		if len(own) == 0 {
			return reading{}, exit.Errorf(exit.BadInput, "--device: this machine shows no counters of %s", t.Name)
		}
		maps.Copy(all, own)
	}
	return reading{counts: all}, nil
}

// namesIn returns the entries of a folder of sysfs. One that is absent has none.
func (m Machine) namesIn(path ...string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(m.Sys, filepath.Join(path...)))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// attribute returns the text of a file of sysfs, or "" if it is absent.
func (m Machine) attribute(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(m.Sys, filepath.Join(path...)))
	return strings.TrimSpace(string(text))
}
