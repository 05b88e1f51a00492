package collect

import (
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
)

// watchSeries watches a cell of 3 s that loads 3 MB, with a counter that is a function of the seconds so far.
func watchSeries(t *testing.T, keys string, count func(now float64) float64) (*rundir.Device, time.Duration) {
	const yaml = "url: host:1\nnode_exporter: host:1\nmetrics_url: 'off'\ndevice: metric:got_total\n" +
		"sessions: 1\nexpect_cache: disk\nkv_bytes_per_token: 1000\n"
	s, err := scenario.Parse("test", []byte(yaml+keys), scenario.NewFlags()).Resolve()
	must(t, err)
	began := time.Now()
	page := onePage(func() string { return fmt.Sprintf("got_total %.0f\n", count(time.Since(began).Seconds())) })
	found, err := Find(t.Context(), s.Targets[0], server.WebOver(page))
	must(t, err)
	stop := found.Watch(t.Context())
	time.Sleep(3 * time.Second)
	ended := time.Now()
	return stop(rundir.Sample{rundir.Requests: 1, rundir.PromptTokens: 3000}).Device, time.Since(ended)
}

func TestAPageIsReadAsOftenAsIsCheap(t *testing.T) {
	for _, c := range []struct {
		keys         string
		scrape, want time.Duration
	}{
		{"", 0, 10 * time.Millisecond},
		{"", 5 * time.Millisecond, 100 * time.Millisecond},
		{"scrape_interval: 200ms", 0, 200 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			d, _ := watchSeries(t, c.keys, func(now float64) float64 {
				time.Sleep(c.scrape)
				return 1e6 * now
			})
			if got := d.Resolution.Step; (got - c.want).Abs() > c.want/10 {
				t.Errorf("%+v: read every %v", c, got)
			}
		})
	}
}

func TestAStaleCounterIsGivenTimeToRefresh(t *testing.T) {
	for name, c := range map[string]struct {
		count       func(now float64) float64
		read, waits float64
	}{
		"every 2 s":         {func(now float64) float64 { return 1e6 * min(2*math.Floor(now/2), 3) }, 3e6, 1},
		"short for good":    {func(now float64) float64 { return 1e6 * min(math.Floor(now), 1) }, 1e6, 5},
		"short, and prompt": {func(now float64) float64 { return 1e6 * min(now, 1) }, 1e6, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			d, waited := watchSeries(t, "", c.count)
			isOnTime := math.Abs(waited.Seconds()-c.waits) <= 0.05
			if d.ReadBytes != c.read || !isOnTime || d.Resolution.Lags != (c.read == 3e6) {
				t.Errorf("%s: read %.0f after %v", name, d.ReadBytes, waited)
			}
		})
	}
}

func TestARemoteThrottlesPausesCountAsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, _ := watchSeries(t, "", func(now float64) float64 { return 1e5 * math.Floor(10*now) })
		if rate := d.BusyBytes / d.Busy.Seconds(); math.Abs(rate/1e6-1) > 0.05 {
			t.Errorf("got %.0f B/s", rate)
		}
	})
}

func TestALateReadingBlursOnlyWhatWasIdleInIt(t *testing.T) {
	// The device reads a byte a second from 1 s to 45 s.
	reads := counter{bytes: []float64{0, 39, 40, 41, 42, 43, 44}}
	for _, seconds := range []time.Duration{0, 40, 41, 42, 43, 44, 45} {
		reads.times = append(reads.times, seconds*time.Second)
	}
	if _, _, seen := reads.busy(); seen.Blur != time.Second {
		t.Errorf("got %+v", seen)
	}
}
