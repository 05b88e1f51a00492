package traffic

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"loadgen/pkg/workload"
)

func replay(t *testing.T, trace *Trace, prompts workload.Prompts) *Replay {
	t.Helper()
	r, err := trace.Replay(Selection{}, prompts)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func words(step workload.Step) []string {
	return strings.Fields(strings.Join(step.Request.Messages[0].Content, ""))
}

func sharedWords(a, b []string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func TestReplayRebuildsPrefixSharing(t *testing.T) {
	const overhead = 7
	// sharedWords counts the words shared with an earlier prompt. The last three are the step's token counts.
	type counts struct{ words, sharedWords, prompt, reusable, output int }
	for _, c := range []struct {
		content string
		want    []counts
	}{
		{
			content: conversation,
			want: []counts{
				{1193, 0, 1200, 0, 10},
				{1093, 1024, 1100, 1024, 900},
				{593, 512, 600, 512, 5},
				{593, 593, 600, 600, 5},
			},
		},
		{burstHeader + "0,100,5\n0,100,5\n0,3,1\n", []counts{{93, 0, 100, 0, 5}, {93, 0, 100, 0, 5}, {1, 0, 8, 0, 1}}},
	} {
		r := replay(t, openTrace(t, c.content), wordPrompts(t, overhead))
		var sent [][]string
		for i, want := range c.want {
			step := r.Job(i)("")
			prompt := words(step)
			shared := 0
			for _, earlier := range sent {
				shared = max(shared, sharedWords(prompt, earlier))
			}
			sent = append(sent, prompt)
			got := counts{len(prompt), shared, step.PromptTokens, *step.ReusableTokens, step.Request.MaxTokens}
			if got != want {
				t.Errorf("%s\nrequest %d: got %v, want %v", c.content, i, got, want)
			}
		}
		job := r.Job(len(c.want))
		err := r.Close()
		if job != nil || err != nil {
			t.Errorf("past the end: got a job (%v) and error %v, want neither", job != nil, err)
		}
	}
}

func TestCellsShareNoText(t *testing.T) {
	trace := openTrace(t, conversation)
	prompts := wordPrompts(t, 0)
	var firsts [][]string
	for _, name := range []string{"one", "two"} {
		prompts.Name = name
		r := replay(t, trace, prompts)
		firsts = append(firsts, words(r.Job(0)("")))
		_ = r.Close()
	}
	if got := sharedWords(firsts[0], firsts[1]); got != 0 {
		t.Errorf("two cells share %d words, want 0", got)
	}
}

func TestTimesAreAsRecordedInAnyOrder(t *testing.T) {
	r := replay(t, openTrace(t, conversation), wordPrompts(t, 0))
	var got []time.Duration
	for _, index := range []int{0, 2, 0, 1, 3, 4, 1} {
		at, ok := r.At(index)
		if !ok {
			at = -time.Millisecond
		}
		got = append(got, at/time.Millisecond)
	}
	if want := []time.Duration{0, 2000, 0, 1000, 3000, -1, 1000}; !slices.Equal(got, want) || r.Close() != nil {
		t.Errorf("got %d ms, want %d", got, want)
	}
}

func TestCloseReportsAFileThatChanged(t *testing.T) {
	trace := openTrace(t, azure)
	if err := os.WriteFile(trace.Path, []byte(azure+"broken\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	r := replay(t, trace, wordPrompts(t, 0))
	if _, ok := r.At(2); ok {
		t.Error("At(2) gave a request for a broken row")
	}
	wantRefusal(t, "a broken row", r.Close(), trace.Path,
		":4: the row has 1 cells but the header has 3; quote cells that hold the separator")
}
