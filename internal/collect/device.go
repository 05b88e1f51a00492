package collect

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs/blockdevice"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/support/exit"
)

const (
	// localDeviceInterval is the time between readings of this machine's devices.
	localDeviceInterval = 50 * time.Millisecond
	// diskSeries is node_exporter's count of the bytes that each device has read.
	diskSeries = "node_disk_read_bytes_total"
)

// devices collects what the target's block devices read.
type devices struct {
	settings *scenario.Target
	web      *server.Web
	// proc is where procfs is mounted.
	proc string
}

func findDevices(ctx context.Context, from surroundings) (collector, error) {
	if len(from.settings.Devices) == 0 {
		return nil, nil
	}
	d := &devices{settings: from.settings, web: from.web, proc: "/proc"}
	_, err := d.readBytes(ctx)
	return d, err
}

func (d *devices) isLocal() bool { return d.settings.NodeExporter == "" }

func (d *devices) watch(ctx context.Context, began time.Time) finish {
	interval := d.settings.ScrapeInterval
	if d.isLocal() {
		interval = min(interval, localDeviceInterval)
	}
	readings, stop := startSampler(ctx, began, interval, d.readBytes)
	return func(e *rundir.Evidence, _ rundir.Sample) {
		if stop() && readings.take(ctx) {
			e.Device = counter{readings.times, readings.values}.summarize(d.settings.Devices)
		}
		e.Problems = append(e.Problems, readings.problems(ctx)...)
	}
}

// readBytes returns how much the devices have read since they came up.
func (d *devices) readBytes(ctx context.Context) (total float64, err error) {
	counters, where, err := d.allCounters(ctx)
	if err != nil {
		return 0, err
	}
	for _, device := range d.settings.Devices {
		if d.isLocal() && filepath.IsAbs(device) {
			// A path such as /dev/mapper/data is a link to dm-0.
			if resolved, err := filepath.EvalSymlinks(device); err == nil {
				device = resolved
			}
		}
		bytes, known := counters[strings.TrimPrefix(device, "/dev/")]
		if !known {
			return 0, exit.Errorf(exit.BadInput,
				"--device: %s has no device %q; those that have read anything are: %s", where, device, active(counters))
		}
		total += bytes
	}
	return total, nil
}

// allCounters returns the bytes read by every device of the machine, and that machine's name.
func (d *devices) allCounters(ctx context.Context) (counters map[string]float64, where string, err error) {
	if d.isLocal() {
		counters, err = diskStats(d.proc)
		if err != nil {
			return nil, "", fmt.Errorf("--device needs Linux's /proc/diskstats, or --node-exporter: %w", err)
		}
		return counters, "this machine", nil
	}
	scraped, err := scrape(ctx, d.web, d.settings.NodeExporter)
	if err != nil {
		return nil, "", fmt.Errorf("--node-exporter: %w", err)
	}
	counters = map[string]float64{}
	for _, s := range scraped.find(diskSeries) {
		if !math.IsNaN(s.value) {
			counters[s.label("device")] = s.value
		}
	}
	return counters, server.SafeAddress(d.settings.NodeExporter), nil
}

func diskStats(proc string) (map[string]float64, error) {
	fs, err := blockdevice.NewFS(proc, proc) // sysfs is not read
	if err != nil {
		return nil, err
	}
	stats, err := fs.ProcDiskstats()
	counters := map[string]float64{}
	for _, device := range stats {
		const sectorBytes = 512 // whatever the device's own sector size
		counters[device.DeviceName] = float64(device.ReadSectors) * sectorBytes
	}
	return counters, err
}

// active lists some of the devices that have read anything.
func active(counters map[string]float64) string {
	var names []string
	for name, bytes := range counters {
		if bytes > 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names[:min(len(names), 30)], ", ")
}
