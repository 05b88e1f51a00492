package workload

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
)

func TestBadOptions(t *testing.T) {
	for want, change := range map[string]func(*Options){
		"needs Senders":   func(o *Options) { o.Senders = nil },
		"not both":        func(o *Options) { o.Measure = Limit{1, 1} },
		"be negative":     func(o *Options) { o.Warmup = lasting(-1) },
		"no shard 2 of 2": func(o *Options) { o.Shard = Shard{2, 2} },
		"at least 1":      func(o *Options) { o.Pacer = Wave(0) },
		"needs At":        func(o *Options) { o.Pacer = Schedule{} },
	} {
		opts := Options{Senders: []Sender{&fake{}}, Source: named("j", 0), Pacer: Slots(1), Record: func(*metrics.Record) {}}
		change(&opts)
		if _, err := Run(t.Context(), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestInterrupt(t *testing.T) {
	for _, tt := range []struct {
		opts Options
		want string
		end  time.Duration
	}{
		{Options{Pacer: Slots(1), Measure: lasting(time.Hour)}, "j0@0 j1@100!cancelled", 150 * ms},
		{Options{Pacer: Slots(1), Warmup: lasting(time.Hour), Measure: lasting(time.Hour)}, "warm:j0@0 warm:j1@100!cancelled", 0},
		{Options{Pacer: Slots(1), Source: talks(2, time.Hour)}, "a0@0", 0},
		{Options{Pacer: Schedule{At: every(10 * ms), MaxConcurrency: 1}}, "j0@0 j1@10+90!cancelled", 0},
		{Options{Pacer: Wave(2), Senders: []Sender{&fake{connect: times{"j1": time.Hour}}}}, "j0@150!cancelled j1@150!cancelled", 0},
	} {
		got := play(t, tt.opts, 150*ms)
		if got.timeline() != tt.want || got.window.End != tt.end || got.took != 150*ms || !errors.Is(got.err, context.DeadlineExceeded) {
			t.Errorf("got %s, window %v, took %v, error %v; want %s and a window to %v",
				got.timeline(), got.window, got.took, got.err, tt.want, tt.end)
		}
	}
}

type senderFunc func(stream.Request) stream.Result

func (f senderFunc) Send(_ context.Context, req stream.Request) stream.Result { return f(req) }

func TestRecord(t *testing.T) {
	chunks := []time.Duration{5, 6}
	for name, tt := range map[string]struct {
		result stream.Result
		want   metrics.Record
	}{
		"everything": {
			stream.Result{
				Status: stream.OK, HTTPStatus: 200, FinishReason: "stop", Resent: true, Connect: 2, Chunks: chunks,
				ChunkTokens:     []int{1, 2},
				ReasoningChunks: 1, End: 9, KernelStamps: true, SharedStamps: 1, Text: "private",
				Usage: stream.Usage{PromptTokens: 31, OutputTokens: 3, CachedTokens: new(0)},
			},
			metrics.Record{
				Status: metrics.OK, HTTPStatus: 200, FinishReason: "stop", Resent: true, Connect: 2, Chunks: chunks,
				ChunkTokens:     []int{1, 2},
				ReasoningChunks: 1, End: 9, Clock: metrics.KernelClock, SharedStamps: 1, PromptTokens: new(31),
				OutputTokens: 3, CachedTokens: new(0),
			},
		},
		"no usage": {
			stream.Result{Status: stream.OK, Chunks: chunks},
			metrics.Record{Status: metrics.OK, Chunks: chunks, Clock: metrics.MonotonicClock, OutputTokens: 2, Estimated: true},
		},
		"failure": {
			stream.Result{Status: stream.HTTPError, Error: "busy"},
			metrics.Record{Status: "http_error", Error: "busy", Chunks: []time.Duration{}},
		},
	} {
		for _, pacer := range []Pacer{Slots(1), Wave(1), Schedule{At: every(ms)}} {
			synctest.Test(t, func(t *testing.T) {
				var got metrics.Record
				_, err := Run(t.Context(), Options{
					Senders: []Sender{senderFunc(func(req stream.Request) stream.Result {
						if req.Ready != nil {
							req.Ready()
						}
						time.Sleep(3 * time.Nanosecond)
						tt.result.Sent = time.Now()
						return tt.result
					})},
					Source: func(int) Job {
						return func(string) Step {
							return Step{Request: stream.Request{MaxCompletionTokens: 7}, Session: new(4), PromptTokens: 30, ReusableTokens: new(20)}
						}
					},
					Pacer: pacer, Measure: requests(1), IDPrefix: "run-", Origin: time.Now().Add(-100), Start: time.Now().Add(50),
					Record: func(r *metrics.Record) { got = *r },
				})
				want := tt.want
				want.ID, want.Phase, want.Due, want.Sent = "run-0-0", metrics.Measure, 150, 153
				want.Session, want.AskedPromptTokens, want.AskedOutputTokens, want.ReusableTokens = new(4), 30, 7, new(20)
				if err != nil || !reflect.DeepEqual(got, want) {
					t.Errorf("%s, %T:\n got %+v, %v\nwant %+v", name, pacer, got, err, want)
				}
			})
		}
	}
}
