// Package storage finds the counters of what --device names, on this machine or on a
// Prometheus page, and reads them. It never sums two layers that see the same bytes.
package storage

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/safe"
)

// A count is the bytes that have passed one counter. Either is NaN if it is not known.
type count struct{ read, written float64 }

// counts holds some counters by their names.
type counts map[string]count

// A tap is one place where bytes are counted.
type tap struct {
	rundir.Counter
	// id is the same for two taps with the same counters.
	id string
	// covers has the ids of the other layers that its bytes pass through.
	covers []string
	// isMember is set for one of the several devices of a file system.
	isMember bool
}

// A Meter reads the counters of some storage.
type Meter struct {
	Counters []rundir.Counter
	// LeftOut names the counters whose bytes are among those of the others.
	LeftOut []string
	// MayCountCopies is set if a byte that is stored may be written several times.
	MayCountCopies bool
	// Interval is the time between readings that is cheap enough, or 0 if they need a scrape.
	Interval time.Duration

	read func(context.Context) (reading, error)
	// flush writes out what the page cache holds for the storage. It is nil if that is out of reach.
	flush func()

	// last has each counter's latest value, and total their growth since the first reading.
	last  counts
	total Totals
}

// A reading is all counters at one moment.
type reading struct {
	counts counts
	// dirty is what the machine's page cache has yet to write, or 0 if that is not known.
	dirty float64
}

// Totals are the bytes since the storage was found.
type Totals struct {
	// Written is NaN if the counters do not say.
	Read, Written float64
	// Dirty is what its machine has yet to write, where that is known and cannot be flushed.
	Dirty float64
	// Restarts counts the times that a counter went back. Bytes were lost at each.
	Restarts int
}

// newMeter keeps one layer of the taps, which it returns too.
func newMeter(all []tap) (m *Meter, kept []tap) {
	m = new(Meter)
	for _, t := range all {
		isCovered := slices.ContainsFunc(all, func(other tap) bool { return slices.Contains(other.covers, t.id) })
		switch {
		case slices.ContainsFunc(kept, func(other tap) bool { return other.id == t.id }):
		case !isCovered:
			kept = append(kept, t)
			m.Counters = append(m.Counters, t.Counter)
			isLink := t.Kind == rundir.NetworkCounter || t.Kind == rundir.RDMACounter
			m.MayCountCopies = m.MayCountCopies || t.isMember || isLink || len(kept) > 1
		case !slices.Contains(m.LeftOut, t.Name):
			m.LeftOut = append(m.LeftOut, t.Name)
		}
	}
	return m, kept
}

// Read takes a reading. A counter that has gone, such as a failed path's, keeps
// what it had counted, and one that is new counts from 0.
func (m *Meter) Read(ctx context.Context) (Totals, error) {
	now, err := m.read(ctx)
	if err != nil {
		return Totals{}, err
	}
	for name, c := range now.counts {
		if math.IsNaN(c.read) {
			return Totals{}, fmt.Errorf("--device: the counter %s has no number", safe.Line(name))
		}
	}
	if m.last == nil {
		m.last = counts{}
		maps.Copy(m.last, now.counts)
	}
	for name, c := range now.counts {
		before := m.last[name]
		if c.read < before.read || c.written < before.written {
			m.total.Restarts++
			before = c
		}
		m.total.Read += c.read - before.read
		m.total.Written += c.written - before.written
		m.last[name] = c
	}
	total := m.total
	total.Dirty = now.dirty
	if len(m.last) == 0 {
		total.Written = math.NaN()
	}
	return total, nil
}

// IsLocal reports whether the counters are this machine's own.
func (m *Meter) IsLocal() bool { return m.flush != nil }

// Flush writes out what this machine's page cache holds for the storage. It reports whether it could.
func (m *Meter) Flush(ctx context.Context) bool {
	if !m.IsLocal() {
		return false
	}
	// The system call cannot be interrupted, and never returns if an NFS server is gone.
	done := make(chan struct{})
	go func() {
		defer close(done)
		m.flush()
	}()
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

// badDevice is an error in what --device says.
func badDevice(d scenario.Device, err error) error {
	return exit.Errorf(exit.BadInput, "--device %s: %w", safe.Line(d.String()), err)
}

// active lists some of the counters that have read anything.
func (c counts) active() string {
	var names []string
	for name, one := range c {
		if one.read > 0 {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return "none"
	}
	slices.Sort(names)
	return safe.Line(strings.Join(names[:min(len(names), 30)], ", "))
}

const otherCounters = "name its traffic with net:INTERFACE or rdma:DEVICE, or its own counter with metric:SERIES"

// uncounted says why a folder's file system has no counters, and what to name instead.
func uncounted(mountPoint, fsType string) error {
	why := "whose reads the kernel does not count; " + otherCounters
	switch kind, _, _ := strings.Cut(fsType, "."); kind {
	case "tmpfs", "ramfs", "devtmpfs", "hugetlbfs":
		why = "which is memory; name a folder on a device, or drop --device and use --expect-cache external"
	case "wekafs":
		why = "which goes around the kernel's counters; name Weka's own count of bytes read with metric:SERIES"
	case "fuse", "virtiofs":
		why = "which a program serves; name the device or folder that the program reads, or else " + otherCounters
	case "zfs":
		why = "which has no device of its own; name the pool's devices, which zpool status lists"
	case "overlay":
		why = "whose upper folder cannot be seen from here; put the cache on a volume, or name the host's device"
	}
	return fmt.Errorf("it is on %s, of type %s, %s", safe.Line(mountPoint), safe.Line(fsType), why)
}

// isWithin reports whether a path is a folder, or lies below it.
func isWithin(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}
