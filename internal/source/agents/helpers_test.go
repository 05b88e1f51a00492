package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/support/exit"
)

// write saves files, given as names and texts in turn, in a new folder, and returns the first one's path.
func write(t testing.TB, namesAndTexts ...string) string {
	t.Helper()
	dir := t.TempDir()
	for file := range slices.Chunk(namesAndTexts, 2) {
		path := filepath.Join(dir, file[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(file[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, namesAndTexts[0])
}

func mustLoad(t testing.TB, o Options) *Trace {
	t.Helper()
	if !Detect(o.Path) {
		t.Fatalf("Detect(%s) = false", o.Path)
	}
	trace, err := Load(o)
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func loadText(t testing.TB, lines ...string) *Trace {
	t.Helper()
	return mustLoad(t, Options{Path: write(t, "trace.jsonl", strings.Join(lines, "\n"))})
}

// weka returns a conversation with blocks of 10 tokens.
func weka(id string, entries ...string) string {
	return fmt.Sprintf(`{"id": %q, "block_size": 10, "hash_id_scope": "local", "requests": [%s]}`,
		id, strings.Join(entries, ", "))
}

// call returns a request whose input has the given blocks and 5 tokens more.
func call(at, took float64, ids ...int) string {
	list := strings.ReplaceAll(fmt.Sprint(ids), " ", ",")
	return fmt.Sprintf(`{"t": %g, "type": "n", "model": "m", "in": %d, "out": 100, "api_time": %g, "hash_ids": %s}`,
		at, 10*len(ids)+5, took, list)
}

func subAgent(id string, at float64, durationMS string, entries ...string) string {
	return fmt.Sprintf(`{"t": %g, "type": "subagent", "agent_id": %q, "duration_ms": %s, "requests": [%s]}`,
		at, id, durationMS, strings.Join(entries, ", "))
}

// outline gives a line for each stream. A request is its entry, with its pause and then its links before and after.
func outline(trace *Trace) (lines []string) {
	for _, task := range trace.Tasks {
		for _, stream := range task.Streams {
			line := strings.TrimSuffix(task.ID+"/"+stream.ID, "/")
			if stream.Parent == none && trace.IsScheduled {
				line += fmt.Sprint(" at ", task.Start)
			}
			if stream.Overlaps {
				line += " overlaps"
			}
			line += ":"
			for _, r := range stream.Requests {
				if r.Pause > 0 {
					line += " +" + r.Pause.String()
				}
				for _, child := range r.WaitsFor {
					line += " wait(" + task.Streams[child].ID + ")"
				}
				line += fmt.Sprint(" #", r.Entry)
				for _, child := range r.Starts {
					line += " start(" + task.Streams[child].ID + ")"
				}
			}
			lines = append(lines, line)
		}
	}
	return lines
}

func checkOutline(t *testing.T, trace *Trace, want ...string) {
	t.Helper()
	if got := outline(trace); !slices.Equal(got, want) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func checkReusable(t *testing.T, trace *Trace, want ...int) {
	t.Helper()
	var got []int
	for _, task := range trace.Tasks {
		for r := range task.requests {
			got = append(got, r.Reusable)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("reusable tokens = %v, want %v", got, want)
	}
}

// checkWarnings wants one warning with each of the given texts, in order.
func checkWarnings(t *testing.T, trace *Trace, want ...string) {
	t.Helper()
	got := slices.DeleteFunc(slices.Clone(trace.Notes), func(n Note) bool { return n.Concern == Information })
	if !slices.EqualFunc(got, want, func(n Note, text string) bool { return strings.Contains(n.Text, text) }) {
		t.Errorf("warnings = %v, want %q", got, want)
	}
}

func checkBadInput(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || exit.CodeOf(err) != exit.BadInput {
		t.Errorf("error = %v, want bad input with %q", err, want)
	}
}
