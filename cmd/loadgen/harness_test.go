package main

import (
	"bytes"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"loadgen/internal/sim"
	"loadgen/internal/testkit"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "loadgen" {
		// Neither the user's key nor a scheduler may reach the tests.
		for _, name := range []string{"OPENAI_API_KEY", "JOB_COMPLETION_INDEX", "SLURM_STEP_NUM_TASKS"} {
			_ = os.Unsetenv(name)
		}
		_ = flag.Set("test.parallel", "1") // a starved client makes its level invalid
	}
	testscript.Main(m, map[string]func(){"loadgen": main})
}

// loadgen runs a command in this process.
func loadgen(t *testing.T, args ...string) testkit.Result {
	var stdout, stderr bytes.Buffer
	code := execute(t.Context(), args, &stdout, &stderr)
	return testkit.Result{T: t, Code: int(code), Stdout: stdout.String(), Stderr: stderr.String()}
}

// marked is the output length that the tests ask for. It tells their load apart from probes and populating requests.
const marked = 7

// short is a small workload.
const short = "--input-tokens 300 --output-tokens 7 --warmup 0 "

func runArgs(dir, url, flags string, more ...string) []string {
	args := []string{"run", "--out", dir}
	if url != "" {
		args = append(args, "--url", url)
	}
	return slices.Concat(args, strings.Fields(flags), more)
}

// measure runs against a URL, or against the scenario's own if that is "".
func measure(t *testing.T, url, flags string, more ...string) testkit.Result {
	dir := filepath.Join(t.TempDir(), "run")
	result := loadgen(t, runArgs(dir, url, flags, more...)...)
	result.Dir = dir
	return result
}

// spawn runs a command in a process of its own, for signals.
func spawn(t *testing.T, dir string, args ...string) (*os.Process, func() testkit.Result) {
	cmd := exec.CommandContext(t.Context(), "loadgen", args...)
	wait := testkit.Start(t, cmd)
	return cmd.Process, func() testkit.Result {
		result := wait()
		result.Dir = dir
		return result
	}
}

// A server is the simulator behind a front that notes, and may answer, each request.
type server struct {
	*httptest.Server
	sim http.Handler

	mu       sync.Mutex
	front    front
	load     []seen
	inFlight int
}

// A front answers a request in the simulator's place, and reports whether it did.
type front func(w http.ResponseWriter, r seen) bool

// A seen is a request as the server received it.
type seen struct {
	*http.Request
	body gjson.Result
	// n counts the marked requests from 1, and is 0 for any other.
	n, inFlight int
}

// quick is a simulator with steps of about 2 ms.
func quick(change ...func(*sim.Config)) sim.Config {
	c := sim.Default()
	c.TimeScale = 4
	for _, apply := range change {
		apply(&c)
	}
	return c
}

func unstarted(t *testing.T, c sim.Config, f front) *server {
	s := &server{sim: sim.NewHandler(t.Context(), c), front: f}
	s.Server = httptest.NewUnstartedServer(s)
	t.Cleanup(s.Close)
	return s
}

func serve(t *testing.T, c sim.Config, f front) *server {
	s := unstarted(t, c, f)
	s.Start()
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	req.Body = io.NopCloser(bytes.NewReader(body))
	r := seen{Request: req, body: gjson.ParseBytes(body)}
	s.mu.Lock()
	if r.body.Get("max_tokens").Int() == marked {
		s.inFlight++
		r.n = len(s.load) + 1
		r.inFlight = s.inFlight
		s.load = append(s.load, r)
		// The reply is not over until this handler has returned.
		defer s.change(func() { s.inFlight-- })
	}
	f := s.front
	s.mu.Unlock()
	if f == nil || !f(w, r) {
		s.sim.ServeHTTP(w, req)
	}
}

func (s *server) change(apply func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply()
}

func (s *server) seen() (load []seen) {
	s.change(func() { load = slices.Clone(s.load) })
	return load
}

func reply(w http.ResponseWriter, status int, body string) bool {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
	return true
}

// holdAt holds the n-th marked request until its client has gone. The channel closes when that request arrives.
func holdAt(n int) (front, <-chan struct{}) {
	reached := make(chan struct{})
	return func(_ http.ResponseWriter, r seen) bool {
		if r.n == n {
			close(reached)
			<-r.Context().Done()
		}
		return r.n == n
	}, reached
}

func equal[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func each[T, U any](items []T, of func(T) U) (values []U) {
	for _, item := range items {
		values = append(values, of(item))
	}
	return values
}
