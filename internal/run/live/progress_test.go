package live

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/internal/support/console"
	"loadgen/internal/support/firstchunk"
	"loadgen/internal/support/sched"
	"loadgen/internal/testkit/screen"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

const ms = time.Millisecond

// A script is a sender whose replies all take the same course: a first token, and then ten more.
type script struct{ ttft, gap time.Duration }

var (
	quick = script{ttft: 59 * ms, gap: 10 * ms}
	stuck = script{ttft: time.Hour}
)

func (s script) Send(ctx context.Context, req stream.Request) stream.Result {
	if req.Ready != nil {
		req.Ready()
	}
	if !sched.Sleep(ctx, s.ttft) {
		return stream.Result{Status: stream.Cancelled}
	}
	mark := firstchunk.From(ctx)
	mark.Set(s.ttft)
	result := stream.Result{Status: stream.OK, End: s.ttft + 10*s.gap}
	for i := range time.Duration(11) {
		result.Chunks = append(result.Chunks, s.ttft+i*s.gap)
	}
	for i := range 10 {
		mark.Count(i + 1)
		sched.Sleep(ctx, s.gap)
	}
	return result
}

// A scene is a load that is being shown, in virtual time.
type scene struct {
	*Progress
	*screen.Screen
	t *testing.T
}

func watch(t *testing.T, load Load, play func(scene)) {
	synctest.Test(t, func(t *testing.T) {
		s := screen.New(t, 100, 24)
		load.Origin = time.Now()
		p := Show(t.Context(), console.NewTerminal(s, s.Size), load)
		defer p.Stop()
		play(scene{p, s, t})
	})
}

// send starts some requests, which are recorded as they end.
func (s scene) send(count int, course script, req stream.Request) {
	sender := s.Watch([]workload.Sender{course}, "")[0]
	for range count {
		go func() {
			sent := s.now()
			result := sender.Send(s.t.Context(), req)
			record := &metrics.Record{Status: metrics.OK, Due: sent, Sent: sent, End: result.End, Chunks: result.Chunks}
			if result.Status == stream.OK {
				s.Add(record)
			}
		}()
	}
}

// pass returns once the frame that is then due has been drawn.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func withSLO(t *testing.T, text string) map[string]Class {
	slo, err := metrics.ParseSLO(text)
	if err != nil {
		t.Fatal(err)
	}
	return map[string]Class{"": {SLO: slo}}
}

func TestASpikeCountsTheRequestsThatAreStuck(t *testing.T) {
	watch(t, Load{Title: "spike", Span: time.Minute, Classes: withSLO(t, "ttft=500ms")}, func(s scene) {
		s.send(60, quick, stream.Request{})
		pass(time.Second)
		s.Shows("recent TTFT p50 59.0ms p99 59.0ms, TBT p50 10.0ms p99 10.0ms, attainment 100%")
		s.send(140, stuck, stream.Request{})
		pass(3 * time.Second)
		s.Is("", "spike", "6% |█                  | 56s left",
			"140 in flight, oldest 3.00s, 140 with no token yet, 60 done, 0 failed",
			"recent TTFT p50 ≥3.00s p99 ≥3.00s, TBT p50 10.0ms p99 10.0ms, attainment 30%")
		pass(time.Minute)
		s.Shows("99%", "finishing", "recent TTFT p50 ≥63.0s", "attainment 0%")
		s.Lacks("TBT")
	})
}

func TestAStallInTheMiddleOfRepliesIsShown(t *testing.T) {
	for _, slo := range []string{"tbt=2s", "tpot=200ms"} {
		watch(t, Load{Span: time.Hour, Classes: withSLO(t, slo)}, func(s scene) {
			s.send(30, quick, stream.Request{})
			pass(time.Second)
			s.Lacks("silent")
			s.send(10, script{ttft: 59 * ms, gap: time.Hour}, stream.Request{MaxTokens: 11})
			pass(3 * time.Second)
			s.Shows("10 silent mid-reply for up to 2s", "TBT p50 10.0ms p99 ≥2.75s", "attainment 75%")
		})
	}
}

func TestLongRepliesFromBeforeAStallDoNotHideIt(t *testing.T) {
	watch(t, Load{Span: time.Hour}, func(s scene) {
		chunks := make([]time.Duration, 999)
		s.Add(&metrics.Record{Status: metrics.OK, Sent: -time.Minute, End: time.Minute, Chunks: chunks})
		s.send(2, script{ttft: 59 * ms, gap: time.Hour}, stream.Request{})
		pass(10 * time.Second)
		s.Shows("TBT p50 ≥9.75s p99 ≥9.75s")
	})
}

func TestASlowReplyThatGoesOnIsNotSilent(t *testing.T) {
	watch(t, Load{Span: time.Hour, Classes: withSLO(t, "tbt=1s,tpot=1s")}, func(s scene) {
		s.send(2, script{ttft: 59 * ms, gap: 900 * ms}, stream.Request{MaxTokens: 11})
		for range 32 {
			pass(frameTime)
			s.Lacks("silent", "attainment")
		}
	})
}

func TestALoadOfUnknownLengthIsNotTakenToBeOver(t *testing.T) {
	watch(t, Load{Requests: 2, Place: Place{IsFollowed: true, Later: time.Minute}}, func(s scene) {
		s.send(2, stuck, stream.Request{})
		pass(30 * time.Second)
		s.Shows("this load: 30s so far, then about 1m00s more")
		s.Lacks("left")
	})
}

func TestRequestsThatHaveJustBeenSentLowerNoFigure(t *testing.T) {
	watch(t, Load{Span: time.Minute, Classes: withSLO(t, "ttft=1s")}, func(s scene) {
		s.send(4, script{ttft: 2 * time.Second, gap: ms}, stream.Request{})
		pass(3 * time.Second)
		s.send(100, stuck, stream.Request{})
		pass(frameTime)
		s.Shows("TTFT p50 2.00s p99 2.00s", "attainment 0%")
	})
}

func TestALongReplyGivesItsTTFTBeforeItEnds(t *testing.T) {
	watch(t, Load{Requests: 2}, func(s scene) {
		s.send(2, script{ttft: 80 * ms, gap: time.Minute}, stream.Request{})
		pass(30 * time.Second)
		s.Shows("30s so far", "2 in flight, oldest 30.0s, 0 with no token yet", "recent TTFT p50 80.0ms p99 80.0ms")
		s.Lacks("attainment")
	})
}

func TestARequestIsNotInFlightBeforeItsMoment(t *testing.T) {
	watch(t, Load{Requests: 3}, func(s scene) {
		s.send(3, stuck, stream.Request{Ready: func() { time.Sleep(2 * time.Second) }})
		pass(time.Second)
		s.Shows("0 in flight")
		s.Lacks("TTFT")
		pass(2 * time.Second)
		s.Shows("3 in flight, oldest 1.00s")
	})
}

func TestFailuresAndLateSendsAreShown(t *testing.T) {
	watch(t, Load{Requests: 8, Classes: withSLO(t, "e2e=1m")}, func(s scene) {
		s.Add(&metrics.Record{Status: "timeout"})
		s.Add(&metrics.Record{Status: metrics.OK, Due: -2 * time.Second, Chunks: []time.Duration{ms}})
		pass(time.Second)
		s.Shows("25%", "about 3s left", "2 done, 1 failed", "attainment 50%", "sent up to 2.00s late")
	})
}

func TestTheBarAndTheTimeAreThoseOfTheRun(t *testing.T) {
	place := Place{IsFollowed: true, Later: 2 * time.Minute, Before: 1, Loads: 4}
	watch(t, Load{Title: "level 2 of 4", Span: 40 * time.Second, Place: place}, func(s scene) {
		pass(20 * time.Second)
		s.Shows("37%", "about 2m20s left, this load: 20s left")
		s.Stop()
		s.Is("", "level 2 of 4", "50% |█████████          | about 2m00s left, this load: 0 done in 20.0s")
	})
}

func TestANarrowTerminalLosesNoFigure(t *testing.T) {
	watch(t, Load{Title: "narrow", Span: time.Minute}, func(s scene) {
		s.send(1, quick, stream.Request{})
		s.send(1, stuck, stream.Request{})
		pass(time.Second)
		s.Resize(36, 24)
		pass(time.Second)
		s.Is("", "narrow", "3% |       | 58s left", "1 in flight, oldest 2.00s", "1 with no token yet, 1 done", "0 failed",
			"recent TTFT p50 59.0ms p99 ≥2.00s", "TBT p50 10.0ms p99 10.0ms")
	})
}

func TestAnInterruptRemovesTheLinesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := screen.New(t, 80, 24)
		ctx, interrupt := context.WithCancel(t.Context())
		load := Load{Title: "level", Origin: time.Now(), Place: Place{IsFollowed: true}}
		p := Show(ctx, console.NewTerminal(s, s.Size), load)
		pass(time.Second)
		s.Shows("level")
		interrupt()
		synctest.Wait()
		s.Is()
		p.Stop()
		s.Is()
	})
}

func TestALogGetsFewPlainLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := Show(t.Context(), console.New(&out), Load{Title: "soak", Origin: time.Now(), Span: time.Hour})
		pass(time.Hour)
		p.Stop()
		lines := strings.Split(out.String(), "\n")
		if want := "soak; 0%, 59m50s left; 0 in flight, 0 done, 0 failed"; lines[0] != want {
			t.Errorf("the first line is %q, want %q", lines[0], want)
		}
		if len(lines) < 60 || len(lines) > 80 || strings.ContainsAny(out.String(), "\x1b\r") {
			t.Errorf("an hour gave %d lines, want about one a minute and no codes:\n%q", len(lines), &out)
		}
	})
}

func TestBlockedOutputHoldsUpNoRequestAndKeepsFew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, blocked := io.Pipe()
		size := func() (int, int) { return 80, 24 }
		p := Show(t.Context(), console.NewTerminal(blocked, size), Load{Origin: time.Now(), Span: time.Minute})
		sender := p.Watch([]workload.Sender{script{ttft: 10 * ms}}, "")[0]
		var users sync.WaitGroup
		for range 20 {
			users.Go(func() {
				for range 200 {
					result := sender.Send(t.Context(), stream.Request{})
					p.Add(&metrics.Record{Status: metrics.OK, Chunks: result.Chunks})
				}
			})
		}
		users.Wait()
		if took := p.now(); took != 2*time.Second {
			t.Errorf("the requests took %s, want 2s", took)
		}
		pass(frameTime)
		_ = reader.Close()
		p.Stop()
		kept := len(p.inbox.takeFlights(p.recent.flying)) + len(p.recent.landed) + len(p.recent.replies)
		if kept > mostLanded+mostReplies {
			t.Errorf("%d of 4000 requests are kept", kept)
		}
	})
}

type instant struct{}

func (instant) Send(context.Context, stream.Request) stream.Result { return stream.Result{} }

// BenchmarkRequest measures all that the view adds to a request.
func BenchmarkRequest(b *testing.B) {
	p := Show(b.Context(), console.New(io.Discard), Load{Origin: time.Now()})
	defer p.Stop()
	sender := p.Watch([]workload.Sender{instant{}}, "")[0]
	record := &metrics.Record{Status: metrics.OK}
	for b.Loop() {
		sender.Send(b.Context(), stream.Request{})
		p.Add(record)
	}
}

// BenchmarkFrame measures one frame with 10,000 requests in flight.
func BenchmarkFrame(b *testing.B) {
	p := &Progress{load: Load{Origin: time.Now(), Span: time.Minute}}
	for i := range time.Duration(10_000) {
		f := &flight{class: new(Class)}
		f.first.Set(i * 7919 % 10_000 * time.Microsecond)
		p.inbox.addFlight(f)
	}
	for b.Loop() {
		p.collect()
		p.status().lines(80)
	}
}
