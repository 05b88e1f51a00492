package metrics

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

func TestRecordLatencies(t *testing.T) {
	const none = -1
	orNone := func(d time.Duration, ok bool) time.Duration {
		if !ok {
			return none
		}
		return d / milli
	}
	for _, tt := range []struct {
		name   string
		record *Record
		want   [4]time.Duration // TTFT, E2E, TPOT, lag
	}{
		{"a token a chunk", success(50, 200, 250, 300).late(7), [4]time.Duration{200, 300, 50, 7}},
		{"several tokens a chunk", success(0, 100, 160, 220).tokens(7), [4]time.Duration{100, 220, 20, 0}},
		{"one token", success(0, 100), [4]time.Duration{100, 100, none, 0}},
		{"one chunk", success(0, 100).tokens(7), [4]time.Duration{100, 100, none, 0}},
		{"no output", failure(0), [4]time.Duration{none, none, none, 0}},
	} {
		r := tt.record
		if got := [4]time.Duration{orNone(r.TTFT()), orNone(r.E2E()), orNone(r.TPOT()), r.Lag() / milli}; got != tt.want {
			t.Errorf("%s: got %d, want %d", tt.name, got, tt.want)
		}
	}
}

func TestRecordFormat(t *testing.T) {
	const line = `{"id":"a","target":"default","level":1,"round":2,"repeat":3,"attempt":4,"session":0,"phase":"measure","status":"ok","error":"",` +
		`"due_ns":1000000,"sent_ns":2000000,"chunk_ns":[200000000,250000000],"end_ns":250000000,"prompt_tokens":30208,"cached_tokens":null,"output_tokens":2}`
	record := success(2, 200, 250).late(1).prompt(new(30208), nil)
	record.ID, record.Session = "a", new(0)
	record.Cell = Cell{Target: "default", Level: 1, Round: 2, Repeat: 3, Attempt: 4}
	if got, err := json.Marshal(record); err != nil || string(got) != line {
		t.Errorf("got %s, %v\nwant %s", got, err, line)
	}
	var read Record
	if err := json.Unmarshal([]byte(line), &read); err != nil || !reflect.DeepEqual(&read, record) {
		t.Errorf("read %+v, %v\nwant %+v", read, err, record)
	}
}
