package collect

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/support/safe"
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
		want Sample // among what is found
	}{
		"vLLM":      {capture("vllm.prom"), Sample{Requests: 3, PromptTokens: 67, OutputTokens: 13, TTFTCount: 3, LocalTokens: 0, ExternalTokens: 0, Waiting: 0, KVUsage: 0}},
		"llama.cpp": {capture("llama.prom"), Sample{PromptTokens: 8062, OutputTokens: 285, PrefillSeconds: 2.353, Running: 0}},
		"two engines": {
			"vllm:prompt_tokens_by_source_total{engine=\"0\",source=\"local_cache_hit\"} 5\r\nvllm:prompt_tokens_by_source_total{engine=\"1\",source=\"local_cache_hit\"} 6\n" +
				"vllm:prompt_tokens_by_source_total{source=\"local_compute\"} 99\nvllm:prefix_cache_hits_total 99\nbroken{ line\n" +
				"vllm:kv_cache_usage_perc{engine=\"0\"} 0.5\nvllm:kv_cache_usage_perc{engine=\"1\"} 0.25\nvllm:num_requests_running NaN\nvllm:num_requests_running{a=\"b\"} 2",
			Sample{LocalTokens: 11, KVUsage: 0.5, Running: 2},
		},
		"older vLLM": {"vllm:prefix_cache_hits_total 3\nvllm:external_prefix_cache_hits_total 4\n", Sample{LocalTokens: 3, ExternalTokens: 4}},
		"SGLang": {
			"sglang:cached_tokens_total{cache_source=\"device\"} 1\nsglang:cached_tokens_total{cache_source=\"host\"} 2\n" +
				"sglang:cached_tokens_total{cache_source=\"storage_file\"} 4\nsglang:num_requests_total 7\n",
			Sample{LocalTokens: 1, ExternalTokens: 6, Requests: 7},
		},
		"LMCache": {
			"lmcache_mp_lookup_hit_tokens_total{cache_salt=\"\"} 512.0\nlmcache_mp_lookup_hit_l2_tokens_total 256\nlmcache:num_hit_tokens_total 9\n" +
				"lmcache_mp_num_submitted_stores_total{device=\"cpu\"} 2.0\nlmcache_mp_l2_store_submitted_requests_total 1.0\n",
			Sample{LMCacheHit: 512, LMCacheStorage: 256, InProcessHit: 9, storesBegun: 3},
		},
	} {
		p, err := parsePage(c.page)
		must(t, err)
		got := p.sample()
		if maps.DeleteFunc(got, func(m Metric, _ float64) bool { _, wanted := c.want[m]; return !wanted }); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// sourcesOf finds the sources of a scenario in which $URL is the handler's address.
func sourcesOf(t *testing.T, yaml string, handler http.HandlerFunc) (*Sources, error) {
	stub := httptest.NewServer(handler)
	t.Cleanup(stub.Close)
	s, err := scenario.Parse("test", []byte(strings.ReplaceAll("url: $URL\n"+yaml, "$URL", stub.URL)), scenario.NewFlags()).Resolve()
	must(t, err)
	client, err := server.New(s.Targets[0], new(safe.Secrets))
	must(t, err)
	return Find(t.Context(), s.Targets[0], client)
}

func TestWatchSumsPagesAndNoticesARestart(t *testing.T) {
	var count atomic.Int64
	count.Store(10)
	s, err := sourcesOf(t, "metrics_url: [$URL, $URL/other]\ndevice: /dev/sda\nnode_exporter: $URL", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, "vllm:request_success_total %d\nnode_disk_read_bytes_total{device=\"sda\"} %[1]d000\nnode_disk_read_bytes_total{device=\"sdb\"} %[1]d\n", count.Load())
	})
	must(t, err)
	stop := s.Watch(t.Context())
	count.Add(3)
	if e := stop(); e.Server[Requests] != 6 || e.Device.ReadBytes != 3000 || len(e.Problems) > 0 {
		t.Errorf("evidence = %+v with %+v; want 3 requests on each of two pages, and 3,000 bytes", e, e.Device)
	}
	stop = s.Watch(t.Context())
	count.Store(1)
	if e := stop(); e.Server != nil || len(e.Problems) != 1 || !strings.Contains(e.Problems[0], "restarted") {
		t.Errorf("after a restart, evidence = %+v", e)
	}
}

func TestNamedSourcesMustAnswer(t *testing.T) {
	for yaml, want := range map[string]string{
		"metrics_url: $URL/absent":              "--metrics-url: cannot read",
		"device: nvme9\nnode_exporter: $URL/ok": `no device "nvme9"; those that have read anything are: sda`,
	} {
		_, err := sourcesOf(t, yaml, func(w http.ResponseWriter, r *http.Request) {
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

func TestThisMachinesDevicesAndPageCache(t *testing.T) {
	s := &Sources{proc: t.TempDir(), target: &scenario.Target{Cache: scenario.Cache{Devices: []string{"nvme0n1"}, Resets: []scenario.Reset{{Kind: scenario.ResetPageCache}}}}}
	must(t, os.WriteFile(filepath.Join(s.proc, "diskstats"), []byte("259 0 nvme0n1 1 0 2000 0 0 0 77 0 0 0 0\n259 1 nvme0n1p1 1 0 5 0 0 0 0 0 0 0 0\n"), 0o666))
	if got, err := s.readBytes(t.Context()); got != 2000*512 || err != nil {
		t.Errorf("read %g bytes, %v", got, err)
	}
	if err := s.Reset(t.Context()); err == nil || !strings.Contains(err.Error(), "needs root") {
		t.Errorf("without the control file: %v", err)
	}
	control := filepath.Join(s.proc, "sys", "vm", "drop_caches")
	must(t, os.MkdirAll(filepath.Dir(control), 0o777))
	must(t, os.WriteFile(control, nil, 0o666))
	must(t, s.Reset(t.Context()))
	if got, _ := os.ReadFile(control); string(got) != "1" {
		t.Errorf("wrote %q", got)
	}
}

func TestBandwidth(t *testing.T) {
	var times []time.Duration
	// Idle, a second at 100 B/s, a second at 300 B/s, then a trickle.
	counts := []float64{1000, 1000, 1000, 1050, 1100, 1250, 1400, 1401, 1402}
	for i := range counts {
		times = append(times, time.Duration(i)*time.Second/2)
	}
	if d := newDevice(nil, times, counts); d.ReadBytes != 402 || d.Peak != 300 || d.Busy != 2*time.Second || d.BusyBytes != 400 {
		t.Errorf("got %+v", d)
	}
}

func TestResetsCheckTheBody(t *testing.T) {
	for _, c := range []struct {
		reset   string
		replies []string // a status and a body; the last one repeats
		calls   string
		problem string
	}{
		{"vllm", []string{`200 {"success": false}`, `200 {"success": true}`}, "POST /reset_prefix_cache POST /reset_prefix_cache ", ""},
		{"vllm-external", []string{`200 `}, "POST /reset_prefix_cache?reset_external=true ", ""},
		{"vllm\nhook_timeout: 1ms", []string{`200 {"success": false}`}, "", "the cache was not cleared"},
		{"vllm", []string{`404 no`}, "", "VLLM_SERVER_DEV_MODE=1"},
		{"sglang", []string{`400 busy`, "200 Cache flushed."}, "POST /flush_cache POST /flush_cache ", ""},
		{"lmcache=$URL", []string{`404 no`, `200 {"status":"ok"}`}, "POST /cache/clear POST /clear-cache ", ""},
		{"lmcache=$URL\nhook_timeout: 1ms", []string{`200 <html>`}, "", "the cache was not cleared"},
		{"lmcache-inprocess=$URL", []string{`200 {"status":"success"}`}, "DELETE /cache/clear?locations=LocalCPUBackend ", ""},
	} {
		calls := make(chan string, 100)
		s, err := sourcesOf(t, "metrics_url: off\nreset: "+c.reset, func(w http.ResponseWriter, r *http.Request) {
			reply := c.replies[min(len(calls), len(c.replies)-1)]
			calls <- r.Method + " " + r.URL.RequestURI() + " "
			status, _ := strconv.Atoi(reply[:3])
			w.WriteHeader(status)
			_, _ = fmt.Fprint(w, reply[4:])
		})
		must(t, err)
		err, got := s.Reset(t.Context()), ""
		for len(calls) > 0 {
			got += <-calls
		}
		if c.problem == "" && (err != nil || got != c.calls) || c.problem != "" && !strings.Contains(fmt.Sprint(err), c.problem) {
			t.Errorf("%s: %v after %q; want %q after %q", c.reset, err, got, c.problem, c.calls)
		}
	}
}

func TestSettleWaitsForTheStores(t *testing.T) {
	var scrapes, begun atomic.Int64
	s, err := sourcesOf(t, "settle: 1h", func(w http.ResponseWriter, _ *http.Request) {
		// One store was lost before the run.
		_, _ = fmt.Fprintf(w, "lmcache_mp_num_submitted_stores_total %d\nlmcache_mp_num_finished_stores_total %d\n", 1+begun.Load(), min(scrapes.Add(1), begun.Load()))
	})
	must(t, err)
	begun.Store(8)
	byMetrics, err := s.Settle(t.Context())
	must(t, err)
	if !byMetrics || scrapes.Load() <= 8 {
		t.Errorf("it went on after %d samples, with stores unfinished or only just done", scrapes.Load())
	}
}
