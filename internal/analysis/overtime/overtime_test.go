package overtime

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"loadgen/pkg/metrics"
)

const ms = time.Millisecond

func success(at time.Duration, chunks ...time.Duration) *metrics.Record {
	return &metrics.Record{
		Phase: metrics.Measure, Status: metrics.OK, Due: at, Sent: at,
		Chunks: chunks, End: chunks[len(chunks)-1], OutputTokens: len(chunks),
	}
}

func logOf(window metrics.Window, most int, records ...*metrics.Record) *Log {
	l := NewLog(window, 0, most)
	for _, r := range records {
		l.Add(r)
	}
	return l
}

// check takes −1 for a window without the figure.
func check(t *testing.T, name string, values []*float64, want ...float64) {
	t.Helper()
	got := make([]float64, len(values))
	for i, v := range values {
		got[i] = -1
		if v != nil {
			got[i] = *v
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", name, got, want)
	}
}

func TestAStuckRequestCountsWhereItIsStuck(t *testing.T) {
	timedOut := &metrics.Record{Phase: metrics.Measure, Status: "timeout", Due: 11 * time.Second, End: time.Minute}
	timedOut.Sent = 12 * time.Second
	stalled := success(10*time.Second, 500*ms, 2500*ms)
	s := Pool([]*Log{logOf(metrics.Window{Start: 10 * time.Second, End: 13500 * ms}, 4, timedOut, stalled)}, 0)
	if s.Window != 1 || !slices.Equal(s.Due, []int{1, 1, 0, 0}) || !slices.Equal(s.Failed, []int{0, 1, 0, 0}) {
		t.Errorf("got %+v, want the failure in the second of four windows", s)
	}
	check(t, "TTFT", s.TTFTP50, 500, -1, -1, -1)
	check(t, "TBT", s.TBTP99, 2000, -1, -1, -1)
	check(t, "tokens", s.OutputTokens, 1, 0, 1, 0)
	check(t, "requests", s.Requests, 0, 0, 1, 0)
	check(t, "in flight", s.InFlight, 1, 1, 1.5, 1)
	check(t, "waiting", s.Waiting, 0.5, 1, 1, 1)
}

func TestAShortRepeatDoesNotLowerTheLaterWindows(t *testing.T) {
	repeat := func(requests int) *Log {
		l := logOf(metrics.Window{}, 4)
		for i := range requests {
			l.Add(success(time.Duration(i)*time.Second, 999*ms))
		}
		return l
	}
	s := Pool([]*Log{repeat(3), repeat(8)}, 0)
	check(t, "requests", s.Requests, 1, 1, 1, 1)
	if s.Window != 2 || !slices.Equal(s.Repeats, []int{2, 2, 1, 1}) || !slices.Equal(s.Due, []int{4, 3, 2, 2}) {
		t.Errorf("got %+v, want two repeats in the first two of four windows", s)
	}
}

func TestOrderAndLengthChangeNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var records []*metrics.Record
	for i := range 2000 {
		records = append(records, success(time.Duration(i)*time.Hour, time.Duration(1+random.IntN(1000))*ms))
	}
	inOrder := Pool([]*Log{logOf(metrics.Window{}, 48, records...)}, 0)
	slices.Reverse(records)
	if backwards := Pool([]*Log{logOf(metrics.Window{}, 48, records...)}, 0); !reflect.DeepEqual(inOrder, backwards) {
		t.Errorf("got %+v in order, and %+v backwards", inOrder, backwards)
	}
	if n := len(inOrder.Due); n < 24 || n > 48 {
		t.Errorf("got %d windows, want 24 to 48", n)
	}
}

func TestPercentilesAreWithinAHundredth(t *testing.T) {
	for d := time.Duration(1); d < 1000*time.Hour; d += d/7 + 1 {
		var h histogram
		for _, latency := range []time.Duration{0, d, 2 * d} {
			h.add(latency)
		}
		if got := *h.percentile(50) * float64(ms); math.Abs(got/float64(d)-1) > 0.01 {
			t.Errorf("got %g ns, want %d", got, d)
		}
	}
}
