package server

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"loadgen/internal/scenario"
	"loadgen/internal/support/console"
)

// serversOf returns the servers of a scenario in which $URL is the handler's address.
func serversOf(t *testing.T, yaml string, handler http.HandlerFunc) *Servers {
	t.Helper()
	stub := httptest.NewServer(handler)
	t.Cleanup(stub.Close)
	servers, err := New(targetOf(t, strings.ReplaceAll("url: $URL\n"+yaml, "$URL", stub.URL)), console.New(io.Discard))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(servers.Close)
	return servers
}

func TestResetsCheckTheBody(t *testing.T) {
	for _, c := range []struct {
		reset   string
		replies []string // a status and a body; the last one repeats
		calls   string
		problem string
	}{
		{
			reset:   "vllm",
			replies: []string{`200 {"success": false}`, `200 {"success": true}`},
			calls:   "POST /reset_prefix_cache POST /reset_prefix_cache ",
		},
		{"vllm-external", []string{`200 `}, "POST /reset_prefix_cache?reset_external=true ", ""},
		{"vllm\nhook_timeout: 1ms", []string{`200 {"success": false}`}, "", "the cache was not cleared"},
		{"vllm", []string{`404 no`}, "", "VLLM_SERVER_DEV_MODE=1"},
		{"sglang", []string{`400 busy`, "200 Cache flushed."}, "POST /flush_cache POST /flush_cache ", ""},
		{"lmcache=$URL", []string{`404 no`, `200 {"status":"ok"}`}, "POST /cache/clear POST /clear-cache ", ""},
		{"lmcache=$URL\nhook_timeout: 1ms", []string{`200 <html>`}, "", "the cache was not cleared"},
		{
			reset:   "lmcache-inprocess=$URL",
			replies: []string{`200 {"status":"success"}`},
			calls:   "DELETE /cache/clear?locations=LocalCPUBackend ",
		},
	} {
		calls := make(chan string, 100)
		s := serversOf(t, "reset: "+c.reset, func(w http.ResponseWriter, r *http.Request) {
			reply := c.replies[min(len(calls), len(c.replies)-1)]
			calls <- r.Method + " " + r.URL.RequestURI() + " "
			status, _ := strconv.Atoi(reply[:3])
			w.WriteHeader(status)
			_, _ = fmt.Fprint(w, reply[4:])
		})
		err := s.Reset(t.Context())
		got := ""
		for len(calls) > 0 {
			got += <-calls
		}
		asExpected := err == nil && got == c.calls
		if c.problem != "" {
			asExpected = strings.Contains(fmt.Sprint(err), c.problem)
		}
		if !asExpected {
			t.Errorf("%s: %v after %q; want %q after %q", c.reset, err, got, c.problem, c.calls)
		}
	}
}

func TestDroppingThePageCache(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent", "drop_caches")
	if err := dropPageCache(absent); err == nil || !strings.Contains(err.Error(), "needs root") {
		t.Errorf("without the control file: got %v, want to be told of root", err)
	}
	control := filepath.Join(t.TempDir(), "drop_caches")
	err := dropPageCache(control)
	if got, _ := os.ReadFile(control); err != nil || string(got) != "1" {
		t.Errorf("wrote %q (%v), want 1", got, err)
	}
}

// No host is contacted, and none has a name to look up.
func TestThePageCacheOfAnotherMachineIsOutOfReach(t *testing.T) {
	for yaml, want := range map[string]string{
		"url: [127.0.0.1:1, 198.51.100.7:1]\nreset: page-cache": "198.51.100.7",
		"url: 198.51.100.7:1\nreset: vllm":                      "",
	} {
		s, err := scenario.Parse("test", []byte(yaml), scenario.NewFlags()).Resolve()
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(BeyondPageCacheReset(t.Context(), s.Targets[0]), " "); got != want {
			t.Errorf("%q: got %q, want %q", yaml, got, want)
		}
	}
}
