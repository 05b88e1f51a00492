package collect

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
)

// An onePage answers every request with the text of a function, without a network.
type onePage func() string

func (p onePage) RoundTrip(*http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	_, _ = io.WriteString(recorder, p())
	return recorder.Result(), nil
}

func findOn(t *testing.T, page onePage, devices ...string) (*Collectors, error) {
	yaml := "url: host:1\nnode_exporter: host:1\ndevice: ['" + strings.Join(devices, "', '") + "']"
	s, err := scenario.Parse("test", []byte(yaml), scenario.NewFlags()).Resolve()
	if err != nil {
		return nil, err
	}
	return Find(t.Context(), s.Targets[0], server.WebOver(page))
}

// exporterPage has # where a counter's steps go.
const exporterPage = `node_filesystem_device_error{device="/dev/sda2",fstype="ext4",mountpoint="/"} 0
node_filesystem_size_bytes{device="/dev/mapper/vg-kv",fstype="xfs",mountpoint="/mnt/kv cache"} 1
node_filesystem_device_error{device="/dev/nvme0n1p1",fstype="xfs",mountpoint="/mnt/array"} 0
node_filesystem_device_error{device="filer:/kv",fstype="nfs4",mountpoint="/mnt/nfs"} 0
node_filesystem_device_error{device="filer:/home",fstype="nfs",mountpoint="/home"} 0
node_filesystem_device_error{device="10.0.0.1@tcp:/fs",fstype="lustre",mountpoint="/lustre"} 0
node_filesystem_device_error{device="tmpfs",fstype="tmpfs",mountpoint="/run"} 0
node_disk_device_mapper_info{device="dm-3",lv_name="kv",name="vg-kv",vg_name="vg"} 1
node_disk_read_bytes_total{device="sda"} #
node_disk_read_bytes_total{device="dm-3"} #0
node_disk_read_bytes_total{device="md0"} #00
node_disk_read_bytes_total{device="nvme0n1"} 0
node_disk_read_bytes_total{device="nvme0c0n1"} #000
node_disk_read_bytes_total{device="nvme0c1n1"} #000
node_mountstats_nfs_read_bytes_total{export="filer:/kv",mountaddr="",protocol="tcp"} #999
node_mountstats_nfs_total_read_bytes_total{export="filer:/kv",mountaddr="",protocol="tcp"} #0000
node_network_receive_bytes_total{device="eth0"} #00000
node_infiniband_port_data_received_bytes_total{device="mlx5_0",port="1"} #0
node_infiniband_port_data_received_bytes_total{device="mlx5_0",port="2"} #0
fs:read_bytes_total{pool="kv, hot",op="get"} #0
fs:read_bytes_total{pool="kv2",op="get"} #00
fs:read_bytes_total{pool="logs",op="get"} #000
`

func TestFindsTheCountersOnAPage(t *testing.T) {
	for names, want := range map[string]string{
		"/var/kv":                    "[{sda block}] read 1",
		"/mnt/kv cache/a":            "[{dm-3 block}] read 10",
		"/mnt/kv cache2":             "[{sda block}] read 1",
		"/dev/vg/kv":                 "[{dm-3 block}] read 10",
		"/mnt/array;nvme0c0n1":       "[{nvme0n1 block}] read 2000 without nvme0c0n1",
		"sda;md0":                    "[{md0 block}] read 100 without sda",
		"/mnt/nfs/a;/mnt/nfs/b":      "[{filer:/kv nfs}] read 10000",
		"net:eth0":                   "[{eth0 network}] read 100000",
		"rdma:mlx5_0":                "[{mlx5_0/1 rdma} {mlx5_0/2 rdma}] read 20",
		"metric:fs:read_bytes_total": "[{fs:read_bytes_total metric}] read 1110",

		`metric:fs:read_bytes_total{pool="kv, hot", op=get}`:                  "read 10",
		`metric:fs:read_bytes_total{pool!=logs}`:                              "read 110",
		`metric:fs:read_bytes_total{pool=~"kv.*"};metric:fs:read_bytes_total`: "read 1110",
		`metric:fs:read_bytes_total{pool="kv"}`:                               "add its page with --metrics-url",
		`metric:fs:read_bytes_total{pool}`:                                    "is not a series",

		"/home/kv":     "start it with --collector.mountstats",
		"/lustre":      "net:INTERFACE or rdma:DEVICE, or its own counter with metric:SERIES",
		"/run/kv":      "which is memory; name a folder on a device, or drop --device and use --expect-cache external",
		"net:":         `a name has to follow "net:"`,
		"sda;net:eth0": "may count the same bytes twice",

		"$LOADGEN_VAR_FOLDER": "give --var folder=VALUE",
	} {
		var steps atomic.Int64
		page := func() string { return strings.ReplaceAll(exporterPage, "#", fmt.Sprint(1+steps.Load())) }
		found, err := findOn(t, page, strings.Split(names, ";")...)
		if err != nil {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v, want %q", names, err, want)
			}
			continue
		}
		stop := found.Watch(t.Context())
		steps.Add(1)
		d := stop(nil).Device
		got := fmt.Sprintf("%v read %.0f", d.Counters, d.ReadBytes)
		if len(d.LeftOut) > 0 {
			got += " without " + strings.Join(d.LeftOut, " ")
		}
		if !strings.HasSuffix(got, want) || d.NeverMoved || d.WrittenBytes != nil {
			t.Errorf("%s: got %q from %+v, want %q", names, got, d, want)
		}
	}
}

func TestASeriesMayAppearWithItsFirstCount(t *testing.T) {
	var sample atomic.Value
	sample.Store("")
	found, err := findOn(t, func() string { return fmt.Sprint("# TYPE got counter\n", sample.Load()) }, "metric:got_total")
	must(t, err)
	if d := found.Watch(t.Context())(nil).Device; !d.NeverMoved {
		t.Errorf("before its first count: %+v", d)
	}
	stop := found.Watch(t.Context())
	sample.Store("got_total 70\n")
	if d := stop(nil).Device; d.NeverMoved || d.ReadBytes != 70 {
		t.Errorf("after it: %+v", d)
	}
}

func TestWatchesTheWritesOfPopulating(t *testing.T) {
	const (
		size       = 1e9
		populating = 10.0
	)
	// ramp rises from 0 to size between two times.
	ramp := func(now, from, to float64) float64 { return size * min(max((now-from)/(to-from), 0), 1) }
	for _, c := range []struct {
		name string
		// counters gives the bytes written and those in the page cache, so many seconds after the start.
		counters func(now float64) (written, dirty float64)
		want     rundir.Stored
	}{
		{"direct", func(now float64) (float64, float64) { return ramp(now, 3, 9), 0 }, rundir.Stored{WrittenBytes: size}},
		{"late", func(now float64) (float64, float64) { return ramp(now, 3, 20), 0 }, rundir.Stored{WrittenBytes: size}},
		{
			"in bursts half a second apart",
			func(now float64) (float64, float64) { return ramp(math.Floor(2*now)/2, 0.5, 20.5), 0 },
			rundir.Stored{WrittenBytes: size},
		},
		{
			"in bursts four seconds apart",
			func(now float64) (float64, float64) { return ramp(math.Floor(now/4)*4, 0, 20), 0 },
			rundir.Stored{WrittenBytes: size},
		},
		{
			"after earlier stores",
			func(now float64) (float64, float64) { return ramp(now, 0, 1) + ramp(now, 3, 9), 0 },
			rundir.Stored{WrittenBytes: size},
		},
		{
			"buffered",
			func(now float64) (float64, float64) { return ramp(now, 33, 35), ramp(now, 3, 9) - ramp(now, 33, 35) },
			rundir.Stored{WrittenBytes: size},
		},
		{
			"never flushed",
			func(now float64) (float64, float64) { return 0, ramp(now, 3, 9) },
			rundir.Stored{Unfinished: true},
		},
		{
			"beside another writer",
			func(now float64) (float64, float64) { return ramp(now, 3, 9) + now*size/10, 0 },
			rundir.Stored{WrittenBytes: 2.06 * size, StrayBytes: 1.06 * size},
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			found, err := findOn(t, func() string {
				written, dirty := c.counters(time.Since(began).Seconds())
				return fmt.Sprintf("node_disk_read_bytes_total{device=\"sda\"} 0\n"+
					"node_disk_written_bytes_total{device=\"sda\"} %.0f\nnode_memory_Dirty_bytes %.0f\n", written, dirty)
			}, "sda")
			must(t, err)
			stop := found.WatchWrites(t.Context())
			time.Sleep(populating * time.Second)
			got := *stop()
			got.StrayBytes = math.Round(got.StrayBytes)
			if got != c.want {
				t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
			}
		})
	}
}

func TestAThrottlesPausesCountAsBusy(t *testing.T) {
	for _, c := range []struct {
		name string
		// A lump of so many bytes is read at one in so many readings.
		lump  float64
		every int
		want  float64
	}{
		{"a slow disk", 1.2e6, 3, 8e6},
		{"a faster throttle", 20e6, 2, 200e6},
		{"a fast disk that is mostly idle", 100e6, 6, 2e9},
	} {
		reads := counter{mayBeThrottled: true}
		for i := range 300 {
			reads.times = append(reads.times, time.Duration(i)*50*time.Millisecond)
			reads.bytes = append(reads.bytes, float64(i/c.every)*c.lump)
		}
		span, bytes, _ := reads.busy()
		if got := bytes / span.Seconds(); math.Abs(got/c.want-1) > 0.02 {
			t.Errorf("%s: got %.0f B/s, want %.0f", c.name, got, c.want)
		}
	}
}

func TestReadsEachServersTiers(t *testing.T) {
	const bySource = "vllm:prompt_tokens_cached_by_source_total"
	for page, want := range map[string]rundir.Sample{
		bySource + `{source="host"} 1|` + bySource + `{source="p2p"} 2|` + bySource + `{source="disk"} 4|` +
			bySource + `{source="external_unspecified"} 8`: {rundir.MemoryTokens: 3, rundir.StorageTokens: 4},
		`vllm:kv_offload_tiering_chunk_hits_total{tier="0:primary"} 1|` +
			`vllm:kv_offload_tiering_chunk_hits_total{tier="1:fs"} 2`: {rundir.MemoryChunks: 1, rundir.StorageChunks: 2},
		`sglang:cached_tokens_total{cache_source="host"} 1|sglang:cached_tokens_total{cache_source="storage_File"} 2`: {
			rundir.MemoryTokens: 1, rundir.StorageTokens: 2, rundir.ExternalTokens: 3,
		},
	} {
		parts := parsePage(strings.ReplaceAll(page, "|", "\n")).parts(0)
		if len(parts) != 1 {
			t.Errorf("%s: the tiers pass for %d servers", page, len(parts))
		}
		wantSample(t, round{parts: parts}.roughSum(), want)
	}
}
