// Package testkit is what the end-to-end tests share: the real binary, free
// ports, and the files that a run leaves.
package testkit

import (
	"bytes"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/rundir"
	"loadgen/pkg/metrics"
)

// Root returns the top of the source tree.
func Root() string {
	dir := startedIn
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// startedIn is the folder of the package under test, wherever a test has gone since.
var startedIn, _ = os.Getwd()

// Build compiles the static binary, as users get it, into a temporary folder.
func Build(t testing.TB) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "loadgen")
	cmd := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "./cmd/loadgen")
	cmd.Dir = Root()
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return binary
}

// Listen returns a listener on a free loopback port, which the test's end closes.
func Listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// FreePort returns a loopback port on which nothing listens.
func FreePort(t testing.TB) int {
	t.Helper()
	listener := Listen(t)
	_, text, _ := net.SplitHostPort(listener.Addr().String())
	port, _ := strconv.Atoi(text)
	Must(t, listener.Close())
	return port
}

// Must ends the test if there is an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Read returns a file's text.
func Read(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	Must(t, err)
	return string(data)
}

// Write saves text in a new temporary folder, and returns its path.
func Write(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(path, []byte(text), 0o755))
	return path
}

// Edit changes a scenario as its user would: each key gets a new value wherever
// it stands between the file's two "Edit" lines. A key that is not there ends the test.
func Edit(t testing.TB, scenario string, values map[string]string) string {
	t.Helper()
	editable, rest, found := strings.Cut(scenario, "# ---- Edit up to here ----")
	for key, value := range values {
		line := regexp.MustCompile(`(?m)^( *` + key + `:) .*$`)
		if !found || !line.MatchString(editable) {
			t.Fatalf("%s is not among the values to edit", key)
		}
		editable = line.ReplaceAllString(editable, "$1 "+value)
	}
	return editable + rest
}

// A Result is a finished command, and the run directory that it was given.
type Result struct {
	T              testing.TB
	Code           int
	Stdout, Stderr string
	Dir            string
}

// Start starts a command, and returns the function that waits for it.
func Start(t testing.TB, cmd *exec.Cmd) (wait func() Result) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	Must(t, cmd.Start())
	return func() Result {
		_ = cmd.Wait() // The exit code tells the caller of any failure.
		return Result{T: t, Code: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
	}
}

// Exits ends the test unless the command had the given exit code.
func (r Result) Exits(code int) Result {
	r.T.Helper()
	if r.Code != code {
		r.T.Fatalf("exit %d, want %d\n%s\n%s", r.Code, code, r.Stdout, r.Stderr)
	}
	return r
}

// Says checks that standard error has each phrase.
func (r Result) Says(phrases ...string) Result {
	r.T.Helper()
	Contains(r.T, r.Stderr, phrases...)
	return r
}

// Shows checks that standard output has each phrase, however its lines are wrapped and padded.
func (r Result) Shows(phrases ...string) Result {
	r.T.Helper()
	Contains(r.T, strings.Join(strings.Fields(r.Stdout), " "), phrases...)
	return r
}

// Contains checks that text has each phrase.
func Contains(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in:\n%s", phrase, text[:min(len(text), 6000)])
		}
	}
}

// Summary reads the run's summary.json.
func (r Result) Summary() (f compare.Findings) {
	r.T.Helper()
	Must(r.T, json.Unmarshal([]byte(Read(r.T, r.Dir, rundir.SummaryFile)), &f))
	return f
}

// Levels returns the levels of the run's summary.json.
func (r Result) Levels() []*analysis.Level {
	r.T.Helper()
	return r.Summary().Levels
}

// Records returns the run's records of one phase, in file order.
func (r Result) Records(phase metrics.Phase) (records []*metrics.Record) {
	r.T.Helper()
	log := rundir.Tail[metrics.Record]{Path: filepath.Join(r.Dir, rundir.RequestsFile)}
	Must(r.T, log.Read(func(record *metrics.Record) {
		if record.Phase == phase {
			records = append(records, record)
		}
	}))
	return records
}

// Codes lists the codes of some notes.
func Codes(notes []analysis.Note) (codes []analysis.Code) {
	for _, note := range notes {
		codes = append(codes, note.Code)
	}
	return codes
}
