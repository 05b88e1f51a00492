package workload

import (
	"context"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/internal/support/sched"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
)

// A steadySender answers every request after that long.
type steadySender time.Duration

func (s steadySender) Send(ctx context.Context, req stream.Request) stream.Result {
	if req.Ready != nil {
		req.Ready()
	}
	result := stream.Result{Status: stream.Cancelled, Sent: time.Now()}
	if sched.Sleep(ctx, time.Duration(s)) {
		result.Status = stream.OK
		result.Chunks = []time.Duration{time.Duration(s)}
	}
	result.End = time.Since(result.Sent)
	return result
}

func classOf(name string, share float64, turns int, takes time.Duration) *Class {
	source := func(int) Job {
		sent := 0
		return func(string) Step {
			sent++
			return Step{More: sent < turns}
		}
	}
	return &Class{
		Name: name, Share: share, Senders: []Sender{steadySender(takes), steadySender(takes)},
		Source: source, WarmupSource: source, Turns: func(int) int { return turns },
	}
}

// A recordBook keeps the records of some loads.
type recordBook struct {
	mu      sync.Mutex
	records []*metrics.Record
}

func (l *recordBook) load(pacer Pacer, shard Shard, classes ...*Class) Options {
	opts := Options{Pacer: pacer, Shard: shard, Origin: time.Now(), Start: time.Now()}
	opts.Record = func(r *metrics.Record) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.records = append(l.records, r)
	}
	Classes(classes).Apply(&opts)
	return opts
}

func (l *recordBook) measured(class string) []*metrics.Record {
	return slices.DeleteFunc(slices.Clone(l.records), func(r *metrics.Record) bool {
		return r.Class != class || r.Phase != metrics.Measure
	})
}

func evenly(rate float64) Schedule { return Schedule{At: Arrivals(rate, math.Inf(1), 0)} }

func TestClassesDivideRequestsExactly(t *testing.T) {
	for name, pacer := range map[string]Pacer{"closed": Slots(4), "open": evenly(10), "wave": Wave(120)} {
		for shards := 1; shards <= 2; shards++ {
			synctest.Test(t, func(t *testing.T) {
				var l recordBook
				for index := range shards {
					opts := l.load(pacer, Shard{index, shards},
						classOf("a", 3, 1, time.Second), classOf("b", 1, 1, time.Minute))
					opts.Measure.Requests = 120
					if _, err := Run(t.Context(), opts); err != nil {
						t.Fatal(err)
					}
				}
				if a, b := len(l.measured("a")), len(l.measured("b")); a != 90 || b != 30 {
					t.Errorf("%s over %d shards: got %d and %d requests, want 90 and 30", name, shards, a, b)
				}
			})
		}
	}
}

func TestEveryStretchHasTheMixAndConversationsCountByRequests(t *testing.T) {
	classes := Classes{classOf("chat", 5, 4, 0), classOf("code", 3, 1, 0), classOf("batch", 2, 2, 0)}
	d := newDealer(classes, lanes{})
	requests := map[*Class]int{}
	total := 0
	for index := range 500 {
		class, own := d.deal(index)
		requests[class] += class.turns(own)
		total += class.turns(own)
		for _, c := range classes {
			if want := float64(total) * c.Share / 10; math.Abs(float64(requests[c])-want) > 3 {
				t.Fatalf("after %d requests, %s has %d, want about %.1f", total, c.Name, requests[c], want)
			}
		}
	}
}

func TestNoClassHasAnEndpointOrAShardToItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l recordBook
		for _, shard := range []Shard{{}, {1, 2}} {
			l.records = nil
			opts := l.load(Slots(2), shard, classOf("a", 1, 1, time.Second), classOf("b", 1, 1, time.Second))
			opts.Measure.Requests = 40
			if _, err := Run(t.Context(), opts); err != nil {
				t.Fatal(err)
			}
			a := l.measured("a")
			atFirst := slices.DeleteFunc(slices.Clone(a), func(r *metrics.Record) bool { return r.Endpoint != 0 })
			if 2*len(a) != len(l.records) || shard.Count == 0 && 2*len(atFirst) != len(a) {
				t.Errorf("shard %v: a has %d of %d requests, %d at endpoint 0",
					shard, len(a), len(l.records), len(atFirst))
			}
		}
	})
}

func TestLoadsShareOneWindow(t *testing.T) {
	for name, c := range map[string]struct {
		lead                Pacer
		measure             Limit
		window              time.Duration
		wantLead, wantOther int
	}{
		"closed by count": {Slots(1), Limit{Requests: 10}, 10 * time.Second, 10, 20},
		"closed by time":  {Slots(2), Limit{Duration: 10 * time.Second}, 10 * time.Second, 20, 20},
		"open by count":   {evenly(4), Limit{Requests: 20}, 5 * time.Second, 20, 10},
		"wave":            {Wave(6), Limit{}, time.Second, 6, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			var l recordBook
			const slow = 3100 * time.Millisecond
			lead := l.load(c.lead, Shard{}, classOf("lead", 1, 1, time.Second))
			other := l.load(evenly(2), Shard{}, classOf("other", 0, 1, slow))
			other.WarmupUntilReply = true
			window, err := Mix{Lead: &lead, Background: []Options{other}, Measure: c.measure}.Run(t.Context())
			if err != nil || window.Start < slow || window.End-window.Start != c.window {
				t.Fatalf("%s: got %+v (%v), want %v after the other's first reply", name, window, err, c.window)
			}
			// A request that is due just as the window opens may fall on either side.
			got, others := len(l.measured("lead")), l.measured("other")
			if got != c.wantLead || len(others) < c.wantOther-1 || len(others) > c.wantOther+1 {
				t.Errorf("%s: measured %d and %d, want %d and %d", name, got, len(others), c.wantLead, c.wantOther)
			}
			if slices.ContainsFunc(others, func(r *metrics.Record) bool { return r.Status != metrics.OK }) {
				t.Errorf("%s: a measured request did not run its course", name)
			}
		})
	}
}

func TestABackgroundThatHangsDoesNotHoldTheLevel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l recordBook
		began := time.Now()
		lead := l.load(Slots(1), Shard{}, classOf("lead", 1, 1, time.Second))
		hung := l.load(evenly(1), Shard{}, classOf("hung", 0, 1, time.Hour))
		hung.WarmupUntilReply = true
		_, err := Mix{Lead: &lead, Background: []Options{hung}, Measure: Limit{Requests: 3}}.Run(t.Context())
		if took, most := time.Since(began), patience+4*time.Second+leastGrace; err != nil || took > most {
			t.Errorf("the level took %v (%v), want at most %v", took, err, most)
		}
		if cut := l.measured("hung"); len(cut) == 0 || cut[0].Status != metrics.Cancelled {
			t.Errorf("got %d measured requests, want some that were cancelled", len(cut))
		}
	})
}
