package storage

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs/blockdevice"

	"loadgen/internal/rundir"
)

// blockClass is the folder of sysfs that has a link to every disk and partition.
const blockClass = "class/block"

func (m Machine) diskStats() ([]blockdevice.Diskstats, error) {
	fs, err := blockdevice.NewFS(m.Proc, m.Proc) // sysfs is not read
	if err != nil {
		return nil, err
	}
	return fs.ProcDiskstats()
}

// disks returns the counters of every block device.
func (m Machine) disks() (counts, error) {
	const sectorBytes = 512 // whatever the device's own sector size
	stats, err := m.diskStats()
	all := counts{}
	for _, s := range stats {
		all[s.DeviceName] = count{float64(s.ReadSectors) * sectorBytes, float64(s.WriteSectors) * sectorBytes}
	}
	return all, err
}

// diskName returns the kernel's name for a device. A path such as /dev/mapper/data is a link to dm-0.
func diskName(device string) string {
	if resolved, err := filepath.EvalSymlinks(device); err == nil && filepath.IsAbs(device) {
		device = resolved
	}
	return strings.TrimPrefix(device, "/dev/")
}

// diskNumbered returns the name of the device with a number such as 259:1, or "".
func (m Machine) diskNumbered(number string) string {
	stats, _ := m.diskStats() // they have been read before
	for _, s := range stats {
		// Every hidden device shows as 0:0.
		if s.MajorNumber > 0 && fmt.Sprintf("%d:%d", s.MajorNumber, s.MinorNumber) == number {
			return s.DeviceName
		}
	}
	return ""
}

// diskOfSource returns the device that a mount names as its source, or "". A container may lack its file.
func (m Machine) diskOfSource(source string, disks counts) string {
	if name := diskName(source); strings.HasPrefix(source, "/") && disks.has(name) {
		return name
	}
	for name := range disks {
		if mapped := m.attribute(blockClass, name, "dm/name"); mapped != "" && source == "/dev/mapper/"+mapped {
			return name
		}
	}
	return ""
}

func (m Machine) diskTap(name string, disks counts) tap {
	name = disks.countedAs(name)
	t := tap{Counter: rundir.Counter{Name: name, Kind: rundir.BlockCounter}, id: name}
	if m.attribute(blockClass, m.wholeDisk(name), "loop/dio") == "0" {
		t.Kind = rundir.BufferedLoopCounter
	}
	// A disk counts all that its partitions do.
	for _, entry := range m.namesIn(blockClass, name) {
		if m.attribute(blockClass, name, entry, "partition") != "" {
			t.covers = append(t.covers, entry)
		}
	}
	t.covers = m.addLowerLayers(t.covers, name, disks)
	return t
}

// wholeDisk returns the disk that a partition is on, and any other device as it is.
func (m Machine) wholeDisk(name string) string {
	if m.attribute(blockClass, name, "partition") == "" {
		return name
	}
	folder, err := filepath.EvalSymlinks(filepath.Join(m.Sys, blockClass, name))
	if err != nil {
		return name
	}
	return filepath.Base(filepath.Dir(folder))
}

// addLowerLayers adds the devices that one is built on, all the way down.
func (m Machine) addLowerLayers(known []string, name string, disks counts) []string {
	whole := m.wholeDisk(name)
	below := append(m.namesIn(blockClass, whole, "slaves"), disks.pathsOf(whole)...)
	if file := m.attribute(blockClass, whole, "loop/backing_file"); file != "" {
		if mount, err := m.mountOf(file); err == nil {
			below = append(below, m.diskNumbered(mount.MajorMinorVer))
		}
	}
	for _, lower := range below {
		// A file's path may be that of another mount namespace, and so lead back to its own loop device.
		if lower != "" && m.wholeDisk(lower) != whole && !slices.Contains(known, lower) {
			known = m.addLowerLayers(append(known, lower, m.wholeDisk(lower)), lower, disks)
		}
	}
	return known
}

// btrfsDevices returns all devices of the btrfs that has the given one.
func (m Machine) btrfsDevices(member string) []string {
	for _, id := range m.namesIn("fs/btrfs") {
		if members := m.namesIn("fs/btrfs", id, "devices"); slices.Contains(members, member) {
			return members
		}
	}
	return []string{member}
}
