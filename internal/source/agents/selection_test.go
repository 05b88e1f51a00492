package agents

import (
	"testing"
	"time"
)

func mustSelect(t *testing.T, trace *Trace, s Selection) (*Trace, Stats) {
	t.Helper()
	selected, stats, err := trace.Select(s)
	if err != nil {
		t.Fatal(err)
	}
	return selected, stats
}

func TestSelectionMendsTheTree(t *testing.T) {
	trace := loadText(t, weka("c",
		call(0, 1, 1),
		call(2, 1, 1, 2, 3, 4),
		subAgent("a", 3, "null", call(3, 1, 1, 2), call(5, 1, 1, 2, 9)),
		call(6, 1, 1, 2, 3, 4, 5),
		call(10, 1, 1, 2, 6)))

	skipped, stats := mustSelect(t, trace, Selection{Context: 140, Overlong: Skip})
	checkOutline(t, skipped, "c: #1 start(a) +9s wait(a) #6", "c/a: +2s #3 +1s #4")
	checkReusable(t, skipped, 0, 20, 10, 20)
	if stats.Overlong != 2 || stats.Requests != 4 || stats.ChildRequests != 2 || stats.Refusal != nil {
		t.Errorf("after skipping, stats = %+v", stats)
	}

	clipped, stats := mustSelect(t, trace, Selection{Context: 33, Overlong: Clip, Output: 8})
	checkOutline(t, clipped, outline(trace)...)
	checkReusable(t, clipped, 0, 10, 25, 20, 20, 20)
	if stats.MaxInput != 25 || stats.OutputTokens != 6*8 {
		t.Errorf("after clipping, stats = %+v", stats)
	}

	onlyChild, _ := mustSelect(t, trace, Selection{From: 3 * time.Second, To: 6 * time.Second})
	checkOutline(t, onlyChild, "c: #3 +1s #4")
	checkReusable(t, onlyChild, 0, 20)

	_, stats = mustSelect(t, trace, Selection{Context: 140})
	checkBadInput(t, stats.Refusal, `trace.jsonl:1: request 2 of "c": 45 input and 100 output tokens exceed`)
	_, _, err := trace.Select(Selection{From: time.Hour})
	checkBadInput(t, err, "no request is in the window")
	_, _, err = trace.Select(Selection{Context: 50, Overlong: Skip})
	checkBadInput(t, err, "all 6 exceed the context of 50")
}

func TestSessionEndsWhenItsHistoryDoesNotFit(t *testing.T) {
	const row = `{"session_id": "s", "input_length": 40, "output_length": 10}`
	trace := loadText(t, row, row, row, `{"session_id": "s", "input_length": 1, "output_length": 1}`)
	for _, choice := range []Overlong{Skip, Clip} {
		selected, stats := mustSelect(t, trace, Selection{Context: 120, Overlong: choice})
		checkOutline(t, selected, "s: #1 #2")
		if stats.Overlong != 2 || (stats.Unclipped == 2) != (choice == Clip) {
			t.Errorf("choice %d: stats = %+v", choice, stats)
		}
	}
}

func TestWindowIsOnTheSchedule(t *testing.T) {
	trace := loadText(t, chat(1, -1, 0, 1), chat(2, -1, 12, 2), chat(3, 1, 15, 1), chat(4, 3, 17, 1), chat(5, 4, 20, 1))
	selected, stats := mustSelect(t, trace, Selection{From: 10 * time.Second, To: 20 * time.Second})
	checkOutline(t, selected, "2 at 2s: #2", "1 at 5s: #3 +2s #4")
	if stats.Span != 7*time.Second {
		t.Errorf("span = %v, want 7s", stats.Span)
	}
}
