package run

import (
	"context"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"loadgen/internal/analysis/compare"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/sim"
	"loadgen/internal/support/console"
	"loadgen/internal/support/sched"
	"loadgen/internal/testkit"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// A machine is a simulated server whose replies can be stretched, as other work on it would stretch them.
type machine struct {
	config sim.Config
	// drift stretches every reply once the first long prompt has come. Zero is none.
	drift float64
	// noise is the standard deviation of the logarithm of each reply's own stretch.
	noise float64
	seed  uint64
	// storing is how much longer than its prefill a long prompt that misses takes, as a share.
	storing float64
	// lookup is added to the TTFT of every hit.
	lookup time.Duration
	// failsControl holds the passes of the control that it answers with an error.
	failsControl []rundir.Kind

	handler    http.Handler
	mu         sync.Mutex
	random     *rand.Rand
	hasDrifted bool
}

func (m *machine) stretch(result stream.Result) float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	isLong := result.Usage.PromptTokens > 256
	m.hasDrifted = m.hasDrifted || isLong
	// The offset keeps a stretch above 1, since a reply cannot come before it has.
	stretch := math.Exp(m.noise * max(m.random.NormFloat64()+3, 0))
	if m.hasDrifted && m.drift > 0 {
		stretch *= m.drift
	}
	if isLong && *result.Usage.CachedTokens == 0 {
		stretch *= 1 + m.storing
	}
	return stretch
}

// A stretched server is one target's view of its machine.
type stretched struct {
	*simulated
	machine *machine
}

func (s stretched) Senders() []workload.Sender { return []workload.Sender{inFixedOrder{s}} }

func (s stretched) Send(ctx context.Context, req stream.Request) stream.Result {
	for _, pass := range s.machine.failsControl {
		if strings.Contains(req.ID, string(pass)) {
			return stream.Result{Status: stream.HTTPError}
		}
	}
	result := s.simulated.Send(ctx, req)
	if result.Status != stream.OK {
		return result
	}
	by := s.machine.stretch(result)
	var lookup time.Duration
	if *result.Usage.CachedTokens > 0 {
		lookup = s.machine.lookup
	}
	longer := func(d time.Duration) time.Duration { return time.Duration(float64(d)*by) + lookup }
	sched.Sleep(ctx, longer(result.End)-result.End)
	result.End = longer(result.End)
	for i, at := range result.Chunks {
		result.Chunks[i] = longer(at)
	}
	return result
}

// machines are a world's, by the names of their targets.
type machines map[string]*machine

func (all machines) world(t *testing.T) world {
	fixSalts(t)
	f := &fake{t: t}
	w := f.world()
	for _, m := range all {
		m.handler = sim.NewHandler(t.Context(), m.config)
		m.random = rand.New(rand.NewPCG(m.seed, 2))
	}
	w.servers = func(target *scenario.Target, _ *console.Console) (servers, error) {
		m := all[target.Name]
		return stretched{&simulated{fakeServer: &fakeServer{f, target.Name}, settings: target, handler: m.handler}, m}, nil
	}
	return w
}

// run measures a scenario, which is given a line at a time.
func (all machines) run(t *testing.T, lines ...string) *compare.Findings {
	t.Helper()
	in := testkit.Input(t, strings.Join(lines, "\n"), "--out", filepath.Join(t.TempDir(), "run"))
	setup, err := newSetup(in, console.New(io.Discard), all.world(t))
	testkit.Must(t, err)
	result, err := setup.Run(t.Context(), io.Discard)
	if result.Findings == nil {
		t.Fatal(err)
	}
	return result.Findings
}

// withDisk returns a server that reads every hit from a disk.
func withDisk(bandwidth float64) sim.Config {
	c := sim.Default()
	c.GPUBytes = 0
	c.DiskBytes = 1e12
	c.DiskBandwidth = int64(bandwidth)
	return c
}

// withoutCache returns a server that computes every prompt.
func withoutCache() sim.Config {
	c := sim.Default()
	c.GPUBytes = 0
	return c
}

// slowed returns a server that takes so many times as long for everything.
func slowed(c sim.Config, times float64) sim.Config {
	c.TimeScale /= times
	return c
}

// onDisk has the keys that prove the simulated disk.
const onDisk = "expect_cache: disk\nkv_bytes_per_token: 131072\ndevice: sim0\n" +
	"node_exporter: http://localhost:8000/metrics\nscrape_interval: 100ms"
