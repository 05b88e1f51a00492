package workload

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"loadgen/internal/support/sched"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", cmp.Or(os.Getenv("RAPID_SEED"), "1"))
	goleak.VerifyTestMain(m)
}

const ms = time.Millisecond

// A fake is a server in virtual time. It answers a request for model M with the
// text M, in one chunk.
type fake struct {
	takes   map[string]time.Duration // by model; 100 ms if missing
	connect map[string]time.Duration
	fails   map[string]stream.Status

	mu             sync.Mutex
	seen           []stream.Request
	inFlight, peak int
}

func (f *fake) Send(ctx context.Context, req stream.Request) stream.Result {
	r := stream.Result{Status: cmp.Or(f.fails[req.Model], stream.OK), Connect: f.connect[req.Model], Text: req.Model}
	sched.Sleep(ctx, r.Connect)
	if r.Status == stream.ConnectError {
		r.Sent = time.Now()
		return r
	}
	if req.Ready != nil {
		req.Ready()
	}
	f.mu.Lock()
	f.seen, f.inFlight = append(f.seen, req), f.inFlight+1
	f.peak = max(f.peak, f.inFlight)
	f.mu.Unlock()
	r.Sent = time.Now()
	if sched.Sleep(ctx, cmp.Or(f.takes[req.Model], 100*ms)) {
		r.Chunks = []time.Duration{time.Since(r.Sent)}
		r.Usage.PromptTokens = 10 * len(req.Messages)
	} else {
		r.Status = stream.Cancelled
	}
	r.End = time.Since(r.Sent)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.inFlight--
	return r
}

// named returns jobs for the models prefix0, prefix1 and so on, or n of them if
// n is not negative.
func named(prefix string, n int) Source {
	return func(index int) Job {
		if n >= 0 && index >= n {
			return nil
		}
		return func(string) Step { return Step{Request: stream.Request{Model: prefix + strconv.Itoa(index)}} }
	}
}

// talks returns conversations whose turns are for the models a0, a1, …, b0, ….
func talks(turns int, think time.Duration) Source {
	return func(index int) Job {
		turn := -1
		return func(string) Step {
			turn++
			model := fmt.Sprintf("%c%d", 'a'+index, turn)
			return Step{Request: stream.Request{Model: model}, More: turn+1 < turns, Think: think, Conversation: true}
		}
	}
}

func every(gap time.Duration) func(int) (time.Duration, bool) {
	return func(index int) (time.Duration, bool) { return time.Duration(index) * gap, true }
}

// A run is what one level did.
type run struct {
	records []*metrics.Record // by due time, then reply
	window  metrics.Window
	took    time.Duration
	err     error
}

// play runs a level in virtual time, and interrupts it after limit, if positive.
func play(t *testing.T, opts Options, limit time.Duration) (r run) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(limit, 24*time.Hour))
		defer cancel()
		var mu sync.Mutex
		opts.KeepReplies, opts.Record = true, func(record *metrics.Record) {
			mu.Lock()
			defer mu.Unlock()
			r.records = append(r.records, record)
		}
		if opts.Senders == nil {
			opts.Senders = []Sender{&fake{}}
		}
		if opts.Source == nil {
			opts.Source = named("j", -1)
		}
		began := time.Now()
		r.window, r.err = Run(ctx, opts)
		r.took = time.Since(began)
	})
	slices.SortFunc(r.records, func(a, b *metrics.Record) int {
		return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.Reply, b.Reply))
	})
	return r
}

// timeline lists the records as PHASE:MODEL@DUE, in milliseconds, followed by
// +LAG and !STATUS where they are not zero and ok. Measure has no prefix.
func (r run) timeline() string {
	var entries []string
	for _, record := range r.records {
		entry := fmt.Sprintf("%s@%d", record.Reply, record.Due/ms)
		if record.Phase != metrics.Measure {
			entry = string(record.Phase[:4]) + ":" + entry
		}
		if record.Lag() != 0 {
			entry += fmt.Sprintf("+%d", record.Lag()/ms)
		}
		if record.Status != metrics.OK {
			entry += "!" + string(record.Status)
		}
		entries = append(entries, entry)
	}
	return strings.Join(entries, " ")
}

type timelineCase struct {
	name   string
	opts   Options
	server *fake
	want   string
	window [2]time.Duration
	took   time.Duration
}

func checkTimelines(t *testing.T, cases []timelineCase) {
	t.Helper()
	for _, tt := range cases {
		t.Run(tt.name, func(t *testing.T) {
			tt.opts.Senders = []Sender{cmp.Or(tt.server, &fake{})}
			got := play(t, tt.opts, 0)
			if got.timeline() != tt.want {
				t.Errorf("timeline:\n got %s\nwant %s", got.timeline(), tt.want)
			}
			if window := [2]time.Duration{got.window.Start, got.window.End}; window != tt.window || got.took != tt.took || got.err != nil {
				t.Errorf("got window %v, took %v, error %v; want %v and %v", window, got.took, got.err, tt.window, tt.took)
			}
			// Eagerness changes when the work is done, and never what is sent.
			tt.opts.Eager = true
			tt.opts.Senders = []Sender{cmp.Or(tt.server, &fake{})}
			if eager := play(t, tt.opts, 0); eager.timeline() != tt.want || eager.window != got.window {
				t.Errorf("eager, with window %v:\n got %s\nwant %s", eager.window, eager.timeline(), tt.want)
			}
		})
	}
}

type (
	times = map[string]time.Duration
	span  = [2]time.Duration
)

func requests(n int) Limit          { return Limit{Requests: n} }
func lasting(d time.Duration) Limit { return Limit{Duration: d} }
