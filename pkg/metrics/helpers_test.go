package metrics

import (
	"cmp"
	"flag"
	"math"
	"os"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", cmp.Or(os.Getenv("RAPID_SEED"), "1"))
	m.Run()
}

const milli = time.Millisecond

// success returns a measured request with a token in each chunk. Times are milliseconds.
func success(sent int, chunks ...int) *Record {
	r := &Record{Phase: Measure, Status: OK, Due: time.Duration(sent) * milli, Sent: time.Duration(sent) * milli, OutputTokens: len(chunks)}
	for _, at := range chunks {
		r.End = time.Duration(at) * milli
		r.Chunks = append(r.Chunks, r.End)
	}
	return r
}

func (r *Record) as(phase Phase, status Status) *Record {
	r.Phase, r.Status = phase, status
	return r
}

func (r *Record) late(by int) *Record {
	r.Due -= time.Duration(by) * milli
	return r
}

func (r *Record) tokens(total int, perChunk ...int) *Record {
	r.OutputTokens, r.ChunkTokens = total, perChunk
	return r
}

func (r *Record) prompt(tokens, cached *int) *Record {
	r.PromptTokens, r.CachedTokens = tokens, cached
	return r
}

func failure(sent int, chunks ...int) *Record { return success(sent, chunks...).as(Measure, "timeout") }

func tallyOf(slo string, window Window, records ...*Record) *Tally {
	parsed, err := ParseSLO(slo)
	if err != nil {
		panic(err)
	}
	t := NewTally(parsed, window)
	for _, r := range records {
		t.Add(r)
	}
	return t
}

func near(got, want float64) bool {
	return got == want || math.Abs(got-want) <= 1e-9*math.Abs(got) && !math.IsInf(got, 0)
}

func checkFigure(t *testing.T, name string, got *float64, want float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is nil, want %v", name, want)
	} else if !near(*got, want) {
		t.Errorf("%s = %v, want %v", name, *got, want)
	}
}
