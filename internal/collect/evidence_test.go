package collect

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/support/console"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachServersNames(t *testing.T) {
	capture := func(name string) string {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		must(t, err)
		return string(text)
	}
	for name, c := range map[string]struct {
		page string
		want rundir.Sample // among what is found
	}{
		"vLLM": {
			page: capture("vllm.prom"),
			want: rundir.Sample{
				rundir.Requests:        3,
				rundir.PromptTokens:    67,
				rundir.OutputTokens:    13,
				rundir.TTFTCount:       3,
				rundir.QueueCount:      3,
				rundir.PrefillCount:    3,
				rundir.DecodeSeconds:   0.3952839109992965,
				rundir.WaitingDeferred: 0,
				rundir.LocalTokens:     0,
				rundir.ExternalTokens:  0,
				rundir.Waiting:         0,
				rundir.KVUsage:         0,
			},
		},
		"llama.cpp": {
			page: capture("llama.prom"),
			want: rundir.Sample{
				rundir.PromptTokens:   8062,
				rundir.OutputTokens:   285,
				rundir.PrefillSeconds: 2.353,
				rundir.Running:        0,
			},
		},
		"two engines": {
			"vllm:prompt_tokens_by_source_total{engine=\"0\",source=\"local_cache_hit\"} 5\r\n" +
				"vllm:prompt_tokens_by_source_total{engine=\"1\",source=\"local_cache_hit\"} 6\n" +
				"vllm:prompt_tokens_by_source_total{source=\"local_compute\"} 99\n" +
				"vllm:prefix_cache_hits_total 99\n" +
				"broken{ line\n" +
				"vllm:num_requests_running NaN\n" +
				"vllm:num_requests_running{a=\"b\"} 2",
			rundir.Sample{rundir.LocalTokens: 11, rundir.Running: 2},
		},
		"older vLLM": {
			page: "vllm:prefix_cache_hits_total 3\nvllm:external_prefix_cache_hits_total 4\n",
			want: rundir.Sample{rundir.LocalTokens: 3, rundir.ExternalTokens: 4},
		},
		"SGLang": {
			"sglang:cached_tokens_total{cache_source=\"device\"} 1\n" +
				"sglang:cached_tokens_total{cache_source=\"host\"} 2\n" +
				"sglang:cached_tokens_total{cache_source=\"storage_file\"} 4\nsglang:num_requests_total 7\n",
			rundir.Sample{rundir.LocalTokens: 1, rundir.ExternalTokens: 6, rundir.Requests: 7},
		},
		"LMCache": {
			"lmcache_mp_lookup_hit_tokens_total{cache_salt=\"\"} 512.0\n" +
				"lmcache_mp_lookup_hit_l2_tokens_total 256\n" +
				"lmcache:num_hit_tokens_total 9\n" +
				"lmcache_mp_num_submitted_stores_total{device=\"cpu\"} 2.0\n" +
				"lmcache_mp_l2_store_submitted_requests_total 1.0\n",
			rundir.Sample{rundir.LMCacheHit: 512, rundir.LMCacheStorage: 256, rundir.InProcessHit: 9, storesBegun: 3},
		},
	} {
		got := round{parts: parsePage(c.page).parts(0)}.roughSum()
		maps.DeleteFunc(got, func(m rundir.Metric, _ float64) bool {
			_, wanted := c.want[m]
			return !wanted
		})
		if !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// collectorsOf finds the collectors of a scenario in which $URL is the handler's address.
func collectorsOf(t *testing.T, yaml string, handler http.HandlerFunc) (*Collectors, error) {
	stub := httptest.NewServer(handler)
	t.Cleanup(stub.Close)
	file := strings.ReplaceAll("url: $URL\n"+yaml, "$URL", stub.URL)
	s, err := scenario.Parse("test", []byte(file), scenario.NewFlags()).Resolve()
	must(t, err)
	servers, err := server.New(s.Targets[0], console.New(io.Discard))
	must(t, err)
	return Find(t.Context(), s.Targets[0], servers.Web)
}

func TestWatchSumsPagesAndNoticesARestart(t *testing.T) {
	var count atomic.Int64
	count.Store(10)
	const yaml = "metrics_url: [$URL, $URL/other]\ndevice: /dev/sda\nnode_exporter: $URL"
	const page = "vllm:request_success_total %d\n" +
		"node_disk_read_bytes_total{device=\"sda\"} %[1]d000\n" +
		"node_disk_read_bytes_total{device=\"sdb\"} %[1]d\n"
	s, err := collectorsOf(t, yaml, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, page, count.Load())
	})
	must(t, err)
	stop := s.Watch(t.Context())
	count.Add(3)
	sent := rundir.Sample{rundir.Requests: 6}
	if e := stop(sent); e.Server[rundir.Requests] != 6 || e.Device.ReadBytes != 3000 || len(e.Problems) > 0 {
		t.Errorf("evidence = %+v with %+v; want 3 requests on each of two pages, and 3,000 bytes", e, e.Device)
	}
	stop = s.Watch(t.Context())
	count.Store(1)
	e := stop(sent)
	if e.Server != nil || e.Device != nil || len(e.Problems) != 3 || !strings.Contains(e.Problems[1], "restarted") {
		t.Errorf("after a restart, evidence = %+v", e)
	}
}

func TestNamedSourcesMustAnswer(t *testing.T) {
	for yaml, want := range map[string]string{
		"metrics_url: $URL/absent":              "--metrics-url: cannot read",
		"device: nvme9\nnode_exporter: $URL/ok": `no device "nvme9"; those that have read anything are: sda`,
	} {
		_, err := collectorsOf(t, yaml, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/ok" {
				w.WriteHeader(http.StatusNotFound)
			}
			_, _ = fmt.Fprintln(w, `node_disk_read_bytes_total{device="sda"} 1`)
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", yaml, err, want)
		}
	}
}

func TestBandwidth(t *testing.T) {
	var times []time.Duration
	// Idle, a second at 100 B/s, a second at 300 B/s, then a trickle.
	counts := []float64{1000, 1000, 1000, 1050, 1100, 1250, 1400, 1401, 1402}
	for i := range counts {
		times = append(times, time.Duration(i)*time.Second/2)
	}
	d := (counter{times: times, bytes: counts}).summarize(nil)
	if d.ReadBytes != 402 || d.Peak != 300 || d.Busy != 2*time.Second || d.BusyBytes != 400 {
		t.Errorf("got %+v", d)
	}
}

func TestSettleWaitsForTheStores(t *testing.T) {
	var scrapes, begun atomic.Int64
	s, err := collectorsOf(t, "settle: 1h", func(w http.ResponseWriter, _ *http.Request) {
		// One store was lost before the run.
		submitted := 1 + begun.Load()
		scrape := scrapes.Add(1)
		finished := min(scrape, begun.Load())
		_, _ = fmt.Fprintf(w,
			"lmcache_mp_num_submitted_stores_total %d\nlmcache_mp_num_finished_stores_total %d\n",
			submitted, finished)
	})
	must(t, err)
	begun.Store(8)
	byMetrics, err := s.Settle(t.Context())
	must(t, err)
	if !byMetrics || scrapes.Load() <= 8 {
		t.Errorf("it went on after %d samples, with stores unfinished or only just done", scrapes.Load())
	}
}

func TestPagesThatShowNothingKnown(t *testing.T) {
	var hasServed atomic.Bool
	pages := map[string]string{
		"/node":    `node_disk_read_bytes_total{device="sda"} 1`,
		"/lmcache": "lmcache_mp_l1_memory_usage_bytes 0",
		"/idle":    "# TYPE trtllm_request_success_total counter",
		"/gpu":     `amd_gpu_power_usage{gpu_id="0"} 100`,
		"/json":    `[{"numActiveRequests": 0}]`,
		"/cool":    `DCGM_FI_DEV_GPU_TEMP{gpu="0"} 30`,
	}
	for yaml, isUnknown := range map[string]bool{
		"metrics_url: $URL/node\ndevice: sda\nnode_exporter: $URL/node": false,
		"metrics_url: [$URL/lmcache, $URL/idle, $URL/gpu, $URL/late]":   false,
		"metrics_url: $URL/node":            true,
		"metrics_url: $URL/json":            true,
		"metrics_url: $URL/cool?token=hush": true,
	} {
		hasServed.Store(false)
		s, err := collectorsOf(t, yaml, func(w http.ResponseWriter, r *http.Request) {
			_, _ = fmt.Fprintln(w, pages[r.URL.Path])
			if r.URL.Path == "/late" && hasServed.Load() {
				_, _ = fmt.Fprintln(w, "sglang:num_requests_total 1")
			}
		})
		must(t, err)
		stop := s.Watch(t.Context())
		hasServed.Store(true)
		stop(nil)
		said := strings.Join(s.Unknown(), "\n")
		if strings.Contains(said, "has no series") != isUnknown || strings.Contains(said, "hush") {
			t.Errorf("%q: said %q", yaml, said)
		}
	}
}

func TestAFailingPageLosesOnlyItsOwnMetrics(t *testing.T) {
	var count atomic.Int64
	const yaml = "metrics_url: [$URL/gpu, $URL/lmcache]"
	s, err := collectorsOf(t, yaml, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/metrics":
			_, _ = fmt.Fprintln(w, "vllm:request_success_total", count.Load())
		case count.Load() > 0:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/gpu":
			_, _ = fmt.Fprintln(w, `DCGM_FI_DEV_POWER_USAGE{gpu="0"} 100`)
		default:
			_, _ = fmt.Fprintln(w, "lmcache_mp_lookup_hit_tokens_total 5")
		}
	})
	must(t, err)
	// The pages fail during the first cell, and before the second.
	for range 2 {
		stop := s.Watch(t.Context())
		count.Add(3)
		e := stop(nil)
		if !maps.Equal(e.Server, rundir.Sample{rundir.Requests: 3}) || len(e.Problems) != 2 ||
			!slices.Equal(e.Lost, []rundir.Metric{rundir.LMCacheHit}) || len(e.Energy.Series) > 0 {
			t.Errorf("evidence = %+v with %+v", e, e.Energy)
		}
	}
}
