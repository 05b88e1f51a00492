package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"loadgen/internal/run/hook"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/console"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/sched"
	"loadgen/internal/testkit"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// A fake is a world in which nothing takes real time. It keeps a diary of what was done to it.
type fake struct {
	t   *testing.T
	dir string

	// latency is how long a request takes with so many in flight. Nil means 100 ms.
	latency func(inFlight int) time.Duration
	// on is called with each entry of the diary, and its error fails that action.
	on func(entry string) error
	// gauge is how many requests the server says that it has. Nil means that it does not say.
	gauge func() float64
	// answers is set if some server answers before any has been started.
	answers bool
	// stranger describes an older process that has the port, if there is one.
	stranger string
	// models are those that the server lists, and context is its limit, or 0.
	models  []string
	context int
	// status is how requests end. The zero value is a success.
	status stream.Status
	// countsWords makes usage follow the first message and the asked length.
	countsWords bool
	// configs are what the server says of itself, each time that it is asked.
	configs []map[string]string

	mu       sync.Mutex
	diary    []string
	inFlight int
	prompts  []string
	// exit ends the servers that were started last.
	exit func(error)
}

func newFake(t *testing.T) *fake { return &fake{t: t, dir: filepath.Join(t.TempDir(), "run")} }

func (f *fake) world() world {
	return world{
		servers: func(t *scenario.Target, _ *console.Console) (servers, error) { return &fakeServer{f, t.Name}, nil },
		shell:   func(string, *safe.Secrets) shell { return fakeShell{f} },
		watchClient: func() (func() rundir.ClientHealth, error) {
			return func() rundir.ClientHealth { return rundir.ClientHealth{CPUs: 1} }, nil
		},
	}
}

// run measures a scenario of small requests.
func (f *fake) run(ctx context.Context, yaml string) (Result, error) {
	return f.start(ctx, testkit.Input(f.t, "input_tokens: 20\noutput_tokens: 1\n"+yaml, "--out", f.dir))
}

// resume continues the run with a new diary, in a world where nothing fails.
func (f *fake) resume() (Result, error) {
	f.diary = nil
	f.on = nil
	f.status = ""
	return f.start(f.t.Context(), testkit.Input(f.t, "", "--resume", f.dir))
}

func (f *fake) start(ctx context.Context, in *scenario.Input) (Result, error) {
	f.t.Helper()
	setup, err := newSetup(in, console.New(io.Discard), f.world())
	testkit.Must(f.t, err)
	return setup.Run(ctx, io.Discard)
}

func (f *fake) note(format string, args ...any) error {
	entry := fmt.Sprintf(format, args...)
	f.mu.Lock()
	f.diary = append(f.diary, entry)
	f.mu.Unlock()
	if f.on == nil {
		return nil
	}
	return f.on(entry)
}

// failAt makes the action with the given entry fail.
func (f *fake) failAt(entry string) {
	f.on = func(now string) error {
		if now == entry {
			return errors.New(entry + " failed")
		}
		return nil
	}
}

// killAt returns a folder that will hold what a kill would leave, just as the given entry is noted.
func (f *fake) killAt(entry string) (dir string) {
	dir = filepath.Join(f.t.TempDir(), "killed")
	f.on = func(now string) error {
		if now == entry {
			testkit.Must(f.t, os.CopyFS(dir, os.DirFS(f.dir)))
		}
		return nil
	}
	return dir
}

func (f *fake) wantDiary(want string) {
	f.t.Helper()
	if got := strings.Join(f.diary, ", "); got != want {
		f.t.Errorf("the diary is\n     %s\nwant %s", got, want)
	}
}

// A fakeShell notes each command's text, with its variables filled in.
type fakeShell struct{ *fake }

func expand(c hook.Command) string {
	text := c.Text
	for _, variable := range c.Env {
		name, value, _ := strings.Cut(variable, "=")
		text = strings.ReplaceAll(text, "$"+strings.TrimPrefix(name, "LOADGEN_"), value)
	}
	return text
}

func (s fakeShell) Run(_ context.Context, c hook.Command) error {
	if c.Text == "" {
		return nil
	}
	return s.note("%s", expand(c))
}

func (s fakeShell) Serve(_ string, commands []hook.Command, exited func(error)) (processes, error) {
	s.exit = exited
	var failures []error
	for _, c := range commands {
		failures = append(failures, s.note("%s", expand(c)))
	}
	return s, errors.Join(failures...)
}

func (s fakeShell) Stranger(int) (string, bool)   { return s.stranger, s.stranger != "" }
func (s fakeShell) Stop() error                   { return s.note("stop") }
func (s fakeShell) StopOrphans(string, int) error { return s.note("stop orphans") }
func (s fakeShell) StopOrphanHooks(string) error  { return nil }
func (s fakeShell) LastLines() string             { return "" }
func (s fakeShell) Close()                        {}

// A fakeServer is one target's only server, and its collectors.
type fakeServer struct {
	*fake
	name string
}

func (s *fakeServer) Answers(context.Context, int) bool                       { return s.answers }
func (s *fakeServer) CountTokens(context.Context, string, string) (int, bool) { return 0, false }
func (s *fakeServer) FindCollectors(context.Context) (collectors, error)      { return s, nil }
func (s *fakeServer) Reset(context.Context) error                             { return nil }
func (s *fakeServer) Connect(context.Context, int, int) error                 { return nil }
func (s *fakeServer) Senders() []workload.Sender                              { return []workload.Sender{s} }
func (s *fakeServer) Prefer([]string)                                         {}
func (s *fakeServer) Close()                                                  {}
func (s *fakeServer) Ready(ctx context.Context, i int) (rundir.Server, error) {
	return s.Describe(ctx, i)
}

func (s *fakeServer) ReadConfig(_ context.Context, servers []rundir.Server) {
	if len(s.configs) > 0 {
		servers[0].Config = s.configs[0]
		s.configs = s.configs[1:]
	}
}

func (s *fakeServer) Describe(context.Context, int) (rundir.Server, error) {
	return rundir.Server{URL: "fake", Model: "m", Models: s.models, ContextLimit: s.context}, nil
}

func (s *fakeServer) LearnVocabulary(context.Context, string) (rundir.Vocabulary, rundir.Calibration, error) {
	return rundir.Vocabulary{Pieces: []string{" red", " green", " blue", " black"}}, rundir.ByTokenizer, nil
}

func (s *fakeServer) Tokenize(context.Context, string, string) []int { return nil }

// CountAdded takes a token for each word between spaces, as the oracle does.
func (s *fakeServer) CountAdded(_ context.Context, _ string, _ rundir.Vocabulary, text string) (int, bool, error) {
	return len(strings.Fields("lead"+text)) - 1, true, nil
}

func (s *fakeServer) Settle(context.Context) (bool, error) { return false, s.note("settle %s", s.name) }

func (s *fakeServer) WatchWrites(context.Context) func() *rundir.Stored {
	return func() *rundir.Stored { return nil }
}

func (s *fakeServer) Busy(context.Context) (float64, bool) {
	if s.gauge == nil {
		return 0, false
	}
	return s.gauge(), true
}

func (s *fakeServer) IsEmpty() bool { return true }

func (s *fakeServer) Unknown() []string { return nil }

// Watch notes each cell, as "load TARGET".
func (s *fakeServer) Watch(context.Context) func(rundir.Sample) *rundir.Evidence {
	_ = s.note("load %s", s.name)
	return func(rundir.Sample) *rundir.Evidence { return new(rundir.Evidence) }
}

func (s *fakeServer) Send(ctx context.Context, req stream.Request) stream.Result {
	if req.Ready != nil {
		req.Ready()
	}
	s.mu.Lock()
	s.inFlight++
	latency := 100 * time.Millisecond
	if s.latency != nil {
		latency = s.latency(s.inFlight)
	}
	s.prompts = append(s.prompts, strings.Join(slices.Clone(req.Messages[0].Content), ""))
	words := strings.Count(s.prompts[len(s.prompts)-1], " ")
	s.mu.Unlock()

	result := stream.Result{Status: stream.Cancelled, Sent: time.Now()}
	if sched.Sleep(ctx, latency) {
		result.Status = stream.OK
		result.Chunks = []time.Duration{latency}
		result.Usage = stream.Usage{PromptTokens: 20, OutputTokens: 1}
		if s.countsWords {
			result.Usage = stream.Usage{PromptTokens: words, OutputTokens: req.MaxTokens}
		}
	}
	if s.status != "" {
		result.Status = s.status
	}
	result.End = time.Since(result.Sent)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight--
	return result
}
