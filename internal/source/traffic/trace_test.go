package traffic

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"loadgen/internal/scenario"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestBlockSize(t *testing.T) {
	for _, c := range []struct {
		content string
		want    int
	}{
		{mooncake, 512},
		{mooncakeRow(0, 100, 1, "1"), 512},
		{mooncakeRow(0, 100, 1, ""), 0},
		{mooncakeRow(0, 40, 1, "1,2,3") + mooncakeRow(0, 64, 1, "1,2,4,5"), 16},
		{mooncakeRow(0, 47, 1, "1,2") + mooncakeRow(0, 80, 1, "1,2,4,5,6"), 16}, // no id for a partial block
		{mooncakeRow(0, 1100, 1, "1,2"), 1024},
		{mooncakeRow(0, 300, 1, "1,2,3") + mooncakeRow(0, 301, 1, "1,2,3,4"), 100},
		{mooncakeRow(0, 3000, 1, `"a"`), 3000},
	} {
		if got := openTrace(t, c.content).BlockSize; got != c.want {
			t.Errorf("%s: got %d, want %d", c.content, got, c.want)
		}
	}
}

var conversation = mooncakeRow(1000, 1200, 10, "0,1,2") + mooncakeRow(2000, 1100, 900, "0,1,3") +
	mooncakeRow(3000, 600, 5, "0,4") + mooncakeRow(4000, 600, 5, "0,4")

func TestSelection(t *testing.T) {
	trace := openTrace(t, conversation)
	for _, c := range []struct {
		s    Selection
		want string
	}{
		{Selection{}, "0s 1200/10/0, 1s 1100/900/1024, 2s 600/5/512, 3s 600/5/600"},
		{Selection{Window: scenario.Span{To: 2 * time.Second}}, "0s 1200/10/0, 1s 1100/900/1024"},
		// A window starts with an empty cache.
		{Selection{Window: scenario.Span{From: 1500 * time.Millisecond}}, "500ms 600/5/0, 1.5s 600/5/600"},
		{Selection{Context: 1210, Overlong: scenario.Skip}, "0s 1200/10/0, 2s 600/5/512, 3s 600/5/600"},
		{Selection{Context: 1000, Overlong: scenario.Clip}, "0s 990/10/0, 1s 500/500/500, 2s 600/5/512, 3s 600/5/600"},
		{Selection{Context: 1101, Overlong: scenario.Skip, Output: 1}, "1s 1100/1/0, 2s 600/1/512, 3s 600/1/600"},
	} {
		if got := requests(t, trace, c.s); got != c.want {
			t.Errorf("%+v:\n got %s\nwant %s", c.s, got, c.want)
		}
	}
}

func TestABlockIsReusableOnlyAfterAnEqualPrefix(t *testing.T) {
	// The third prompt has the first one's start and the second one's end.
	trace := openTrace(t, mooncakeRow(0, 48, 1, "1,2,3")+mooncakeRow(1000, 48, 1, "4,5,6")+
		mooncakeRow(2000, 48, 1, "1,5,6")+mooncakeRow(3000, 64, 1, "1,5,6,6")+mooncakeRow(4000, 48, 1, "7,7,7"))
	const want = "0s 48/1/0, 1s 48/1/0, 2s 48/1/16, 3s 64/1/48, 4s 48/1/0"
	if got := requests(t, trace, Selection{}); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDescribe(t *testing.T) {
	trace := openTrace(t, conversation)
	got, err := trace.Describe(Selection{Context: 2000, Overlong: scenario.Refuse})
	want := TraceStats{
		Requests:       4,
		Span:           3 * time.Second,
		InputTokens:    3500,
		OutputTokens:   920,
		MaxInput:       1200,
		MaxOutput:      900,
		ReusableTokens: 2136,
	}
	if err != nil || got != want {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}

	got, _ = trace.Describe(Selection{Context: 1000, Overlong: scenario.Refuse})
	wantRefusal(t, "a context of 1000", got.Refusal, trace.Path,
		":1: 1200 input and 10 output tokens exceed the model's context of 1000 (2 rows in all do); "+
			"use --overlong skip or --overlong clip")

	got, _ = trace.Describe(Selection{Context: 1000, Overlong: scenario.Skip})
	if got.Overlong != 2 || got.Requests != 2 || got.Refusal != nil {
		t.Errorf("skipping: got %+v, want 2 requests, 2 overlong and no refusal", got)
	}

	_, err = trace.Describe(Selection{Window: scenario.Span{From: time.Hour}})
	wantRefusal(t, "a window past the end", err, trace.Path,
		": no request is in the window, and the trace ends after 3.00s; check --trace-window and --trace-unit")
}

func TestRowsComeInOrderOfTimeThenOfFile(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		times := rapid.SliceOfN(rapid.IntRange(0, 9), 1, 30).Draw(r, "times")
		var content string
		var want []string
		for i, ms := range times {
			content += strings.TrimSpace(mooncakeRow(ms, i+1, 1, "")) // all on one line
		}
		for ms := range 10 {
			for i := range times {
				if times[i] == ms {
					want = append(want, fmt.Sprintf("%v %d/1/0",
						time.Duration(ms-slices.Min(times))*time.Millisecond, i+1))
				}
			}
		}
		content = strings.ReplaceAll(content, "timestamp", "timestamp_ms")
		if got := requests(t, openTrace(t, content), Selection{}); got != strings.Join(want, ", ") {
			r.Fatalf("times %v:\n got %s\nwant %s", times, got, strings.Join(want, ", "))
		}
	})
}
