package sched

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestSleepAndAlarm(t *testing.T) {
	for _, tt := range []struct {
		wait, cancelAt, took time.Duration
		want                 bool
	}{
		{time.Second, time.Hour, time.Second, true},
		{-time.Second, time.Hour, 0, true},
		{time.Hour, time.Second, time.Second, false},
		{0, 0, 0, false},
	} {
		for _, name := range []string{"Sleep", "Until"} {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), tt.cancelAt)
				defer cancel()
				alarm, began := NewAlarm(), time.Now()
				defer alarm.Close()
				var got bool
				if name == "Sleep" {
					got = Sleep(ctx, tt.wait)
				} else {
					got = alarm.Until(ctx, began.Add(tt.wait))
				}
				if took := time.Since(began); got != tt.want || took != tt.took {
					t.Errorf("%s %+v = %v after %v", name, tt, got, took)
				}
			})
		}
	}
}

func TestAlarmIsNeverEarly(t *testing.T) {
	alarm := NewAlarm()
	defer alarm.Close()
	for range 20 {
		due := time.Now().Add(300 * time.Microsecond)
		if !alarm.Until(t.Context(), due) || time.Now().Before(due) {
			t.Fatalf("woke %v before its time", time.Until(due))
		}
	}
}

// burst is a cost so high that Admit always waits.
const burst = 2 * maxBacklog

// A lost wake-up would show as a test that never ends.
func TestTurnstileLetsEveryoneThrough(t *testing.T) {
	for _, closing := range []bool{false, true} {
		turnstile, err := NewTurnstile()
		if err != nil {
			t.Fatal(err)
		}
		var passing sync.WaitGroup
		for range 50 {
			passing.Go(func() {
				for range 20 {
					turnstile.Admit(burst)
				}
			})
		}
		if closing {
			turnstile.Close()
		}
		passing.Wait()
		turnstile.Close()
		turnstile.Admit(burst)
	}
}

func TestSampleCountsStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		delays := []time.Duration{100, 100, StallLimit, 100, 30 * time.Millisecond, 100, 50 * time.Millisecond}
		got := sample(func(due time.Time) bool {
			time.Sleep(time.Until(due) + delays[0])
			delays = delays[1:]
			return len(delays) > 0
		})
		want := Health{
			DelayP50: 100, DelayP99: 50 * time.Millisecond, DelayMax: 50 * time.Millisecond, Stalls: 2,
			Stalled: 80 * time.Millisecond,
		}
		if got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestMonitor(t *testing.T) {
	stop, err := Monitor()
	if err != nil {
		t.Fatal(err)
	}
	time.Sleep(5 * sampleEvery)
	health := stop()
	if health.Elapsed < 5*sampleEvery || health.CPU < 0 || health.DelayP50 > health.DelayP99 || health.DelayP99 > health.DelayMax {
		t.Errorf("got %+v, want at least %v and ordered delays", health, 5*sampleEvery)
	}
	if again := stop(); again != health {
		t.Errorf("stopping again gave %+v, want %+v", again, health)
	}
}

func TestOnlyABurstOfWorkWaitsItsTurn(t *testing.T) {
	const cost = 400 * time.Microsecond
	for gap, want := range map[time.Duration]int{cost: 20, 2 * cost: 0} {
		var turnstile Turnstile
		waits, now := 0, time.Now()
		for range 100 {
			now = now.Add(gap)
			if turnstile.addWork(now, cost) {
				waits++
			}
		}
		if waits != want {
			t.Errorf("with work every %v, %d of 100 waited, want %d", gap, waits, want)
		}
	}
}
