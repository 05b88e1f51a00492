package collect

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs/blockdevice"

	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/sched"
)

const scrapeTimeout = 5 * time.Second

// Sources are the pages and devices that have answered for one target.
type Sources struct {
	target *scenario.Target
	web    *server.Client
	pages  []string
	proc   string // where procfs is mounted
	// lostStores were begun before this run, and may never end.
	lostStores float64
}

// Find checks the pages and devices that the target names, and looks for its
// servers' own pages, which need not exist.
func Find(ctx context.Context, t *scenario.Target, client *server.Client) (*Sources, error) {
	s := &Sources{target: t, web: client, proc: "/proc"}
	if !slices.Contains(t.MetricsURLs, scenario.MetricsOff) {
		for _, e := range t.URLs {
			for _, address := range []string{e.At("/metrics"), e.At("/prometheus/metrics")} {
				if p, err := s.scrape(ctx, address); err == nil && len(p) > 0 {
					s.addPage(address)
					break
				}
			}
		}
	}
	for _, address := range t.MetricsURLs {
		if address == scenario.MetricsOff {
			continue
		}
		if err := s.awaitPage(ctx, address); err != nil {
			return nil, fmt.Errorf("--metrics-url: %w", err)
		}
		s.addPage(address)
	}
	if before, err := s.sample(ctx); err == nil {
		s.lostStores = before.unfinishedStores()
	}
	if len(t.Devices) > 0 {
		if _, err := s.readBytes(ctx); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// awaitPage gives a process that was started beside the server some time to come up too.
func (s *Sources) awaitPage(ctx context.Context, address string) error {
	var patience time.Duration
	if len(s.target.Serve) > 0 {
		patience = min(s.target.Wait, 30*time.Second)
	}
	for began := time.Now(); ; {
		_, err := s.scrape(ctx, address)
		if err == nil || time.Since(began) >= patience || !sched.Sleep(ctx, 250*time.Millisecond) {
			return err
		}
	}
}

// addPage keeps one server from being counted twice under two spellings.
func (s *Sources) addPage(address string) {
	same := strings.NewReplacer("//localhost:", "//127.0.0.1:")
	if !slices.ContainsFunc(s.pages, func(known string) bool { return same.Replace(known) == same.Replace(address) }) {
		s.pages = append(s.pages, address)
	}
}

func (s *Sources) scrape(ctx context.Context, address string) (page, error) {
	reply, err := s.web.Get(ctx, scrapeTimeout, address)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", server.Name(address), err)
	}
	if !reply.OK() {
		return nil, fmt.Errorf("cannot read %s: %s", server.Name(address), reply.Summary)
	}
	p, err := parsePage(reply.Body)
	if err != nil {
		return nil, fmt.Errorf("%s is not a Prometheus page: %w", server.Name(address), err)
	}
	return p, nil
}

// sample sums all pages. One page missing would make the sum wrong, so it fails.
func (s *Sources) sample(ctx context.Context) (Sample, error) {
	total := Sample{}
	for _, address := range s.pages {
		p, err := s.scrape(ctx, address)
		if err != nil {
			return nil, err
		}
		for m, v := range p.sample() {
			total.add(m, v)
		}
	}
	return total, nil
}

// readBytes returns how much the target's devices have read since they came up.
func (s *Sources) readBytes(ctx context.Context) (total float64, err error) {
	counters, where := map[string]float64{}, "this machine"
	if address := s.target.NodeExporter; address != "" {
		p, err := s.scrape(ctx, address)
		if err != nil {
			return 0, fmt.Errorf("--node-exporter: %w", err)
		}
		where = server.Name(address)
		for _, sample := range p[diskSeries].GetMetric() {
			for _, label := range sample.GetLabel() {
				if label.GetName() == "device" {
					counters[label.GetValue()] = sample.GetUntyped().GetValue()
				}
			}
		}
	} else if counters, err = diskStats(s.proc); err != nil {
		return 0, fmt.Errorf("--device needs Linux's /proc/diskstats, or --node-exporter: %w", err)
	}
	for _, device := range s.target.Devices {
		if resolved, err := filepath.EvalSymlinks(device); err == nil && s.target.NodeExporter == "" && filepath.IsAbs(device) {
			device = resolved // such as /dev/mapper/data, which is dm-0
		}
		bytes, known := counters[strings.TrimPrefix(device, "/dev/")]
		if !known {
			return 0, exit.Errorf(exit.BadInput, "--device: %s has no device %q; those that have read anything are: %s", where, device, active(counters))
		}
		total += bytes
	}
	return total, nil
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
