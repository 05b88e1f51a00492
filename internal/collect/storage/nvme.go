package storage

import "regexp"

// With native multipath, a namespace nvmeSnN has a hidden device nvmeScCnN for each controller C. Only those
// count on every kernel: the namespace stays at 0 before Linux 6.2, and its partitions do after that too.
var (
	nvmeNamespace = regexp.MustCompile(`^(nvme\d+n\d+)(?:p\d+)?$`)
	nvmePath      = regexp.MustCompile(`^(nvme\d+)c\d+(n\d+)$`)
)

// pathsOf returns the paths of a namespace.
func (c counts) pathsOf(namespace string) (paths []string) {
	for name := range c {
		if parts := nvmePath.FindStringSubmatch(name); parts != nil && parts[1]+parts[2] == namespace {
			paths = append(paths, name)
		}
	}
	return paths
}

// countedAs returns the device under whose name another is counted. Only a multipath partition is not its own.
func (c counts) countedAs(device string) string {
	if parts := nvmeNamespace.FindStringSubmatch(device); parts != nil && len(c.pathsOf(parts[1])) > 0 {
		return parts[1]
	}
	return device
}

// ofDisk picks a block device's counters from all of a machine's.
func (c counts) ofDisk(device string) counts {
	picked := counts{}
	if nvmeNamespace.MatchString(device) {
		for _, path := range c.pathsOf(device) {
			picked[path] = c[path]
		}
	}
	if own, exists := c[device]; exists && len(picked) == 0 {
		picked[device] = own
	}
	return picked
}
