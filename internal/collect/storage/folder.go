package storage

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/prometheus/procfs"
)

// memoryDisk matches the block devices that are made of memory.
var memoryDisk = regexp.MustCompile(`^z?ram\d+$`)

// folderTaps returns the counters of the file system that a folder's new files go to.
func (m Machine) folderTaps(folder string, disks counts) ([]tap, error) {
	mount, err := m.mountOf(folder)
	if err != nil {
		return nil, err
	}
	if upper := unescape(mount.SuperOptions["upperdir"]); mount.FSType == "overlay" && filepath.IsAbs(upper) {
		if below, err := m.mountOf(upper); err == nil {
			mount = below
		}
	}
	switch mount.FSType {
	case "nfs", "nfs4":
		return []tap{nfsTap(mount)}, nil
	case "lustre":
		return m.lustreTaps(mount)
	}
	members := []string{m.diskNumbered(mount.MajorMinorVer)}
	if mount.FSType == "btrfs" {
		// Its device number is made up, since it may span several devices.
		members = m.btrfsDevices(m.diskOfSource(unescape(mount.Source), disks))
	}
	var taps []tap
	for _, name := range members {
		switch {
		case name == "" && mount.FSType == "btrfs":
			return nil, errors.New("the devices of its btrfs cannot be seen from here; name them")
		case name == "":
			return nil, uncounted(unescape(mount.MountPoint), mount.FSType)
		case memoryDisk.MatchString(name):
			return nil, fmt.Errorf("it is on %s, which is memory; name a folder on a device", name)
		}
		t := m.diskTap(name, disks)
		t.isMember = len(members) > 1
		taps = append(taps, t)
	}
	return taps, nil
}

// mountOf returns the mount that a path leads to.
func (m Machine) mountOf(path string) (*procfs.MountInfo, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil, err
	}
	fs, err := procfs.NewFS(m.Proc)
	if err != nil {
		return nil, err
	}
	mounts, err := fs.GetMounts()
	if err != nil {
		return nil, err
	}
	if mount := walkMounts(mounts, path); mount != nil {
		return mount, nil
	}
	return nil, errors.New("its mount cannot be seen from here, as in a chroot; name its device")
}

// walkMounts goes down from the root as the kernel does. The longest mount point would
// be wrong, since a later mount on one of its parents hides it.
func walkMounts(mounts []*procfs.MountInfo, path string) (reached *procfs.MountInfo) {
	isListed := map[int]bool{}
	for _, mount := range mounts {
		isListed[mount.MountID] = true
	}
	isChild := func(mount *procfs.MountInfo) bool {
		if reached == nil {
			return !isListed[mount.ParentID] || mount.ParentID == mount.MountID
		}
		return mount != reached && mount.ParentID == reached.MountID
	}
	for {
		var next *procfs.MountInfo
		for _, mount := range mounts {
			isNearer := next == nil || len(mount.MountPoint) <= len(next.MountPoint)
			if isChild(mount) && isNearer && isWithin(path, unescape(mount.MountPoint)) {
				next = mount
			}
		}
		if next == nil {
			return reached
		}
		reached = next
	}
}

var octalEscape = regexp.MustCompile(`\\[0-3][0-7]{2}`)

// unescape undoes the way in which the kernel writes a space or a comma in a mount's names, as \040 or \054.
func unescape(name string) string {
	return octalEscape.ReplaceAllStringFunc(name, func(escape string) string {
		code, _ := strconv.ParseUint(escape[1:], 8, 8) // the pattern allows nothing else
		return string([]byte{byte(code)})
	})
}
