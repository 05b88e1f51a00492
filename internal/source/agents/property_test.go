package agents

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"loadgen/internal/support/exit"
)

// drawEntries makes up a list of requests and sub-agents. Few ids make for much sharing.
func drawEntries(t *rapid.T, depth int) (entries []string) {
	for range rapid.IntRange(0, 6-depth).Draw(t, "entries") {
		at := float64(rapid.IntRange(0, 30).Draw(t, "t"))
		if depth < 3 && rapid.IntRange(0, 3).Draw(t, "kind") == 0 {
			duration := rapid.SampledFrom([]string{"null", "0", "9000"}).Draw(t, "duration")
			entries = append(entries, subAgent("a", at, duration, drawEntries(t, depth+1)...))
			continue
		}
		ids := rapid.SliceOfN(rapid.IntRange(1, 3), 0, 5).Draw(t, "ids")
		entries = append(entries, call(at, float64(rapid.IntRange(0, 5).Draw(t, "took")), ids...))
	}
	return entries
}

// checkTree fails unless every stream is started once by its parent, and is waited for only later and by that parent.
func checkTree(t rapid.TB, task *Task) {
	started := map[int]bool{0: true}
	ids := map[string]bool{}
	for i, stream := range task.Streams {
		if !started[i] || stream.Parent >= i || len(stream.Requests) == 0 || ids[stream.ID] {
			t.Fatalf("stream %d is not started by an earlier one, is empty, or has another's id: %+v", i, task)
		}
		ids[stream.ID] = true
		for _, r := range stream.Requests {
			for _, child := range r.WaitsFor {
				if !started[child] || task.Streams[child].Parent != i {
					t.Fatalf("entry %d waits for stream %d, which it has not started: %+v", r.Entry, child, task)
				}
			}
			for _, child := range r.Starts {
				if started[child] || task.Streams[child].Parent != i {
					t.Fatalf("entry %d starts stream %d again, or for another: %+v", r.Entry, child, task)
				}
				started[child] = true
			}
			if r.Pause < 0 || r.At < 0 || r.Kind == Whole && r.Reusable > r.Input {
				t.Fatalf("impossible request %+v", r)
			}
		}
	}
}

// checkHits holds each request against every one that was recorded before it, id by id.
func checkHits(t rapid.TB, task *Task) {
	for r := range task.requests {
		want := 0
		ids := slices.Collect(r.Blocks.All())
		for other := range task.requests {
			if other.At > r.At || other.At == r.At && other.Entry >= r.Entry {
				continue
			}
			otherIDs := slices.Collect(other.Blocks.All())
			n := 0
			for n < min(len(ids), len(otherIDs)) && ids[n] == otherIDs[n] {
				n++
			}
			want = max(want, min(n*task.BlockSize, r.Input, other.Input))
		}
		if r.Reusable != want {
			t.Fatalf("entry %d has %d reusable tokens, want %d", r.Entry, r.Reusable, want)
		}
	}
}

func TestAnyConversationAndSelectionIsASoundTree(t *testing.T) {
	path := write(t, "t.json", "")
	rapid.Check(t, func(t *rapid.T) {
		text := weka("c", append(drawEntries(t, 0), call(15, 1, 1))...)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		trace, err := Load(Options{Path: path})
		if err != nil {
			t.Fatal(err)
		}
		checkTree(t, trace.Tasks[0])
		checkHits(t, trace.Tasks[0])
		part, _, err := trace.Select(Selection{
			From:     time.Duration(rapid.IntRange(0, 20).Draw(t, "from")) * time.Second,
			Context:  rapid.IntRange(110, 160).Draw(t, "context"),
			Overlong: rapid.SampledFrom([]Overlong{Skip, Clip}).Draw(t, "overlong"),
		})
		if err == nil {
			checkTree(t, part.Tasks[0])
			checkHits(t, part.Tasks[0])
		}
		all, stats, err := trace.Select(Selection{})
		if want := strings.Count(text, `"in"`); err != nil || stats.Requests != want {
			t.Fatalf("got %d requests (%v), want %d", stats.Requests, err, want)
		}
		if !reflect.DeepEqual(all.Tasks, trace.Tasks) {
			t.Fatalf("selecting everything changed %q to %q", outline(trace), outline(all))
		}
	})
}

func FuzzLoad(f *testing.F) {
	f.Add(weka("c", call(0, 1, 1), subAgent("a", 1, "null", call(0, 1, 2)), call(3, 1, 1, 2)))
	f.Add(`{"session_id": 1, "timestamp": 0, "text_input": "a"}{"session_id": 1, "delay": 5, "input_length": 3}`)
	f.Add(`{"timestamp": 0, "payload": {"prompt": "a", "max_tokens": 1}, "extra": {"seed": 1}}`)
	f.Add(chat(1, -1, 0, 1) + chat(2, 1, 1, 1, 2) + chat(3, 1, 2, 1, 3))
	f.Fuzz(func(t *testing.T, text string) {
		path := write(t, "t.json", text)
		trace, err := Load(Options{Path: path})
		if err != nil {
			if exit.CodeOf(err) != exit.BadInput || !strings.Contains(err.Error(), path) {
				t.Fatalf("the error is not bad input that names the file: %v", err)
			}
			return
		}
		for _, task := range trace.Tasks {
			checkTree(t, task)
		}
		_, _, _ = trace.Select(Selection{Context: 20, Overlong: Clip})
	})
}

// BenchmarkLoad reads conversations of the public ones' shape: 70 turns that grow to 3,500 blocks.
func BenchmarkLoad(b *testing.B) {
	var ids []int
	var entries []string
	for turn := range 70 {
		for range 50 {
			ids = append(ids, len(ids)+1)
		}
		entries = append(entries, call(float64(10*turn), 5, ids...))
	}
	var text strings.Builder
	for i := range 20 {
		fmt.Fprintln(&text, weka(fmt.Sprint(i), entries...))
	}
	path := write(b, "t.jsonl", text.String())
	b.SetBytes(int64(text.Len()))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Load(Options{Path: path}); err != nil {
			b.Fatal(err)
		}
	}
}
