package main

import (
	"fmt"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit"
)

// traceAt writes a trace with a row at each time, and more members in each row.
func traceAt(t *testing.T, more string, times ...string) string {
	var rows string
	for _, at := range times {
		rows += fmt.Sprintf(`{"timestamp":%s,"input_length":64,"output_length":4%s}`+"\n", at, more)
	}
	return testkit.Write(t, "trace.jsonl", rows)
}

func TestWhatATraceLeavesOpenIsSaved(t *testing.T) {
	s := serve(t, quick(), nil)
	dates := testkit.Write(t, "dates.csv", "TIMESTAMP,ContextTokens,GeneratedTokens,id\n,,,\n"+
		"2024-05-10 00:00:00,64,4,a\n2024-05-10 00:00:01,64,4,b\n")
	for _, c := range []struct {
		trace, flags, says string
		codes              []analysis.Code
	}{
		{
			trace: traceAt(t, "", "1760000000", "1760000002"),
			says:  "are read as seconds, since they have the size of Unix times: 2 requests over 2.00s, 1.00/s",
		},
		{traceAt(t, "", "0", "2"), "", "--trace-unit ms or s", []analysis.Code{analysis.AmbiguousInput}},
		{traceAt(t, "", "0", "2"), "--trace-unit Sec", "read as seconds, as --trace-unit says", nil},
		{dates, "--trace-window 2s", `not needed for the replay: "id"`, nil},
		{dates, "", "skipped 1 line with no request", nil},
		{dates, "--trace-unit ms", "--trace-unit has no effect", []analysis.Code{analysis.IgnoredSetting}},
		{dates, "--trace-window 1m", "so it covers 1.00s and not 60.0s", []analysis.Code{analysis.IgnoredSetting}},
		{
			trace: traceAt(t, `,"session_id":"a","extra":"note"`, "0", "500"),
			says:  `left out "session_id", "extra"; a replay keeps only times, lengths and hash ids, so the rows`,
			codes: []analysis.Code{analysis.IgnoredInput, analysis.IgnoredInput},
		},
	} {
		saved := measure(t, s.URL, "--speed 1000 "+c.flags, "--trace", c.trace).Exits(0).Says(c.says).Summary().Warnings
		equal(t, c.says, each(saved, func(n analysis.Note) analysis.Code { return n.Code }), c.codes...)
	}
}

func TestOutputLengthsAreSweptOverATrace(t *testing.T) {
	s := serve(t, quick(), nil)
	flags := "--speed 1000 --output-tokens 3,9 --trace " + traceAt(t, "", "0", "500")
	measure(t, s.URL, flags+" --dry-run").Exits(0).
		Shows("are read as milliseconds", "output tokens: mean 3,", "output tokens: mean 9,")
	sent := each(measure(t, s.URL, flags).Exits(0).Levels(), func(l *analysis.Level) string {
		return fmt.Sprint(l.Output, ": ", l.TotalOutputTokens)
	})
	equal(t, "labels and tokens", sent, "3: 6", "9: 18")
}
