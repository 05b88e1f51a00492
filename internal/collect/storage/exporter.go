package storage

import (
	"context"
	"fmt"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/safe"
)

// A family is node_exporter's pair of series for one kind of counter.
type family struct {
	read, written string
	// labels name a counter, when they are joined with slashes.
	labels []string
}

// DiskSeries is node_exporter's count of the bytes that each device has read.
const DiskSeries = "node_disk_read_bytes_total"

var families = map[rundir.CounterKind]family{
	rundir.BlockCounter: {DiskSeries, "node_disk_written_bytes_total", []string{"device"}},
	rundir.NFSCounter: {
		"node_mountstats_nfs_total_read_bytes_total", "node_mountstats_nfs_total_write_bytes_total", []string{"export"},
	},
	rundir.NetworkCounter: {"node_network_receive_bytes_total", "node_network_transmit_bytes_total", []string{"device"}},
	rundir.RDMACounter: {
		"node_infiniband_port_data_received_bytes_total", "node_infiniband_port_data_transmitted_bytes_total",
		[]string{"device", "port"},
	},
}

const (
	// mountSeries is there even for a mount whose size cannot be read.
	mountSeries     = "node_filesystem_device_error"
	mountSizeSeries = "node_filesystem_size_bytes"
	mapperSeries    = "node_disk_device_mapper_info"
	dirtySeries     = "node_memory_Dirty_bytes"
	writebackSeries = "node_memory_Writeback_bytes"
)

// counts returns every counter of the family on a page. A name that is there twice has the same bytes twice.
func (f family) counts(page Scraped) counts {
	nameOf := func(s Series) string {
		var parts []string
		for _, label := range f.labels {
			parts = append(parts, s.Labels[label])
		}
		return strings.Join(parts, "/")
	}
	all := counts{}
	for _, s := range page.Series[f.read] {
		all[nameOf(s)] = count{max(all[nameOf(s)].read, s.Value), math.NaN()}
	}
	for _, s := range page.Series[f.written] {
		if c, exists := all[nameOf(s)]; exists && !(c.written > s.Value) {
			all[nameOf(s)] = count{c.read, s.Value}
		}
	}
	return all
}

// An exporter is one scrape of another machine's node_exporter.
type exporter struct {
	name string
	page Scraped
}

// FindOnExporter returns a meter for some devices of the machine that a node_exporter shows.
func FindOnExporter(ctx context.Context, page Page, devices []scenario.Device) (*Meter, error) {
	names := []string{mountSeries, mountSizeSeries, mapperSeries}
	for _, f := range families {
		names = append(names, f.read)
	}
	scraped, err := page.Scrape(ctx, names)
	if err != nil {
		return nil, fmt.Errorf("--node-exporter: %w", err)
	}
	var all []tap
	for _, d := range devices {
		taps, err := exporter{page.Name, scraped}.tapsOf(d)
		if err != nil {
			return nil, badDevice(d, err)
		}
		all = append(all, taps...)
	}
	assumeStacks(all)
	meter, kept := newMeter(all)
	meter.read = func(ctx context.Context) (reading, error) { return readExporter(ctx, page, kept) }
	return meter, nil
}

func readExporter(ctx context.Context, page Page, taps []tap) (reading, error) {
	names := []string{dirtySeries, writebackSeries}
	for _, t := range taps {
		names = append(names, families[t.Kind].read, families[t.Kind].written)
	}
	scraped, err := page.Scrape(ctx, names)
	if err != nil {
		return reading{}, fmt.Errorf("--node-exporter: %w", err)
	}
	now := reading{counts: counts{}}
	for _, t := range taps {
		own := families[t.Kind].counts(scraped).ofDisk(t.Name)
		if len(own) == 0 {
			return reading{}, fmt.Errorf("--device: %s no longer shows %s", page.Name, t.Name)
		}
		maps.Copy(now.counts, own)
	}
	for _, s := range slices.Concat(scraped.Series[dirtySeries], scraped.Series[writebackSeries]) {
		if s.Value > 0 {
			now.dirty += s.Value
		}
	}
	return now, nil
}

func (e exporter) tapsOf(d scenario.Device) ([]tap, error) {
	switch {
	case d.Kind == scenario.NetDevice:
		return e.named(rundir.NetworkCounter, d.Name)
	case d.Kind == scenario.RDMADevice:
		return e.named(rundir.RDMACounter, d.Name)
	case path.IsAbs(d.Name) && !isWithin(d.Name, "/dev"):
		return e.folderTaps(path.Clean(d.Name))
	}
	return e.diskTaps(d.Name)
}

// named returns the counter with a name, or all ports of a card.
func (e exporter) named(kind rundir.CounterKind, name string) (taps []tap, err error) {
	all := families[kind].counts(e.page)
	for _, counter := range slices.Sorted(maps.Keys(all)) {
		if counter == name || kind == rundir.RDMACounter && path.Dir(counter) == name {
			taps = append(taps, tap{Counter: rundir.Counter{Name: safe.Line(counter), Kind: kind}, id: counter})
		}
	}
	if len(taps) == 0 {
		return nil, fmt.Errorf("%s has no device %q; those that have read anything are: %s", e.name, name, all.active())
	}
	return taps, nil
}

// partition matches a partition's name, and has its disk's in one of its groups.
var partition = regexp.MustCompile(`^(?:(.*\d)p|((?:s|h|v|xv)d[a-z]+))\d+$`)

// diskOf returns the disk that a partition is on, or "".
func diskOf(name string) string {
	if parts := partition.FindStringSubmatch(name); parts != nil {
		return parts[1] + parts[2]
	}
	return ""
}

func (e exporter) diskTaps(device string) ([]tap, error) {
	disks := families[rundir.BlockCounter].counts(e.page)
	name := strings.TrimPrefix(device, "/dev/")
	for _, s := range e.page.Series[mapperSeries] {
		if name == "mapper/"+s.Labels["name"] || name == s.Labels["vg_name"]+"/"+s.Labels["lv_name"] {
			name = s.Labels["device"]
		}
	}
	name = disks.countedAs(name)
	// By default the exporter leaves partitions out.
	if !disks.has(name) && disks.has(diskOf(name)) {
		name = diskOf(name)
	}
	if len(disks.ofDisk(name)) == 0 {
		return e.named(rundir.BlockCounter, device)
	}
	t := tap{Counter: rundir.Counter{Name: safe.Line(name), Kind: rundir.BlockCounter}, id: name}
	t.covers = disks.pathsOf(name)
	for other := range disks {
		if diskOf(other) == name {
			t.covers = append(t.covers, other)
		}
	}
	return []tap{t}, nil
}

// folderTaps has only the mount points to go by, so it cannot follow a link.
func (e exporter) folderTaps(folder string) ([]tap, error) {
	var mount map[string]string
	for _, s := range slices.Concat(e.page.Series[mountSeries], e.page.Series[mountSizeSeries]) {
		point := s.Labels["mountpoint"]
		if point != "" && isWithin(folder, point) && len(point) >= len(mount["mountpoint"]) {
			mount = s.Labels
		}
	}
	switch fsType := mount["fstype"]; {
	case mount == nil:
		return nil, fmt.Errorf("%s shows no mount that holds it; name its device", e.name)
	case fsType == "nfs" || fsType == "nfs4":
		taps, err := e.named(rundir.NFSCounter, mount["device"])
		if err != nil {
			err = fmt.Errorf("it is on NFS, whose bytes %s does not show; start it with --collector.mountstats", e.name)
		}
		return taps, err
	case fsType == "lustre":
		return nil, fmt.Errorf("it is on Lustre, whose bytes node_exporter does not show; %s", otherCounters)
	case !strings.HasPrefix(mount["device"], "/dev/") || strings.HasPrefix(fsType, "fuse."):
		return nil, uncounted(mount["mountpoint"], fsType)
	}
	return e.diskTaps(mount["device"])
}

// assumeStacks takes device-mapper to be built on RAID, and both on the disks, since the exporter does not say.
func assumeStacks(taps []tap) {
	height := func(t tap) int {
		return slices.IndexFunc([]string{"md", "dm-"}, func(prefix string) bool { return strings.HasPrefix(t.id, prefix) })
	}
	for i, upper := range taps {
		for _, lower := range taps {
			if upper.Kind == rundir.BlockCounter && lower.Kind == upper.Kind && height(lower) < height(upper) {
				taps[i].covers = append(taps[i].covers, lower.id)
			}
		}
	}
}
