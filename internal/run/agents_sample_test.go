package run

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit"
)

// A steadyTask is a long one whose requests are all alike. Its pause is in seconds.
type steadyTask struct{ blocks, output, pause int }

func (s steadyTask) named(id string) string {
	ids := make([]string, s.blocks)
	for i := range ids {
		ids[i] = fmt.Sprint(i)
	}
	requests := make([]string, 200)
	for turn := range requests {
		requests[turn] = fmt.Sprintf(`{"type":"s","t":%d,"api_time":1,"in":%d,"out":%d,"hash_ids":[%s]}`,
			turn*(s.pause+1), 64*s.blocks+5, s.output, strings.Join(ids, ","))
	}
	return fmt.Sprintf(`{"id":%q,"block_size":64,"requests":[%s]}`+"\n", id, strings.Join(requests, ","))
}

func TestAgentsThatMeetNoFairPartOfTheTraceAreMarked(t *testing.T) {
	usual := steadyTask{blocks: 2, output: 2, pause: 2}
	for _, c := range []struct {
		other steadyTask
		flags string
		// want is a part of the warning, or "" if there is none.
		want string
	}{
		{usual, "--concurrency 1", ""},
		{steadyTask{8, 2, 2}, "--concurrency 1", "mean prompt length"},
		{steadyTask{8, 2, 2}, "--concurrency 8", ""},
		{steadyTask{8, 2, 2}, "--concurrency 1 --requests 2000", ""},
		{steadyTask{2, 30, 2}, "--concurrency 1", "mean output length"},
		{steadyTask{2, 30, 2}, "--concurrency 1 --output-tokens 2", ""},
		{steadyTask{2, 2, 20}, "--concurrency 1", "pauses"},
		{steadyTask{2, 2, 20}, "--concurrency 1 --max-think 2s", ""},
	} {
		withAgents(t, func(t *testing.T, p *tap) {
			put(t, "two.jsonl", usual.named("a")+c.other.named("b"))
			p.send("--trace two.jsonl --out " + p.dir + " " + c.flags)
			run, _ := recordsIn(t, p.dir)
			warnings := run.Levels[0].Warnings
			var got analysis.Note
			if i := slices.Index(testkit.Codes(warnings), analysis.SkewedSample); i >= 0 {
				got = warnings[i]
			}
			if isMarked := len(got.Touches) > 0; isMarked != (c.want != "") || !strings.Contains(got.Message, c.want) {
				t.Errorf("%+v: got %q", c, got.Message)
			}
		})
	}
}
