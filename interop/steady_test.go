package interop

import (
	"context"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"loadgen/internal/support/sched"
)

// A reading is vLLM's own counters at one moment.
type reading struct {
	at               time.Time
	requests, tokens float64
}

func readCounters(ctx context.Context, address string) (r reading, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return r, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return r, err
	}
	defer func() { _ = resp.Body.Close() }()
	page, err := io.ReadAll(resp.Body)
	r.at = time.Now()
	for line := range strings.Lines(string(page)) {
		value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " ")+1:]), 64)
		name, _, _ := strings.Cut(line, "{")
		switch name {
		case "vllm:request_success_total":
			r.requests += value
		case "vllm:generation_tokens_total":
			r.tokens += value
		}
	}
	return r, err
}

// watchCounters reads the counters, apart from loadgen, until the returned function is called.
func watchCounters(ctx context.Context, address string) (stop func() []reading) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan []reading)
	go func() {
		var all []reading
		for sched.Sleep(ctx, 200*time.Millisecond) {
			if r, err := readCounters(ctx, address); err == nil {
				all = append(all, r)
			}
		}
		done <- all
	}()
	return func() []reading {
		cancel()
		return <-done
	}
}

// firstWith returns the first reading with at least so many finished requests.
func firstWith(all []reading, requests float64) reading {
	for _, r := range all {
		if r.requests >= requests {
			return r
		}
	}
	return all[len(all)-1]
}

// rates are per second.
type rates struct{ requests, tokens float64 }

// ratesBetween returns those from one count of finished requests to another.
func ratesBetween(all []reading, first, last float64) rates {
	from := firstWith(all, first)
	to := firstWith(all, last)
	seconds := to.at.Sub(from.at).Seconds()
	return rates{(to.requests - from.requests) / seconds, (to.tokens - from.tokens) / seconds}
}

func (r rates) isNear(other rates) bool {
	const tolerance = 0.03
	return math.Abs(r.requests/other.requests-1) <= tolerance && math.Abs(r.tokens/other.tokens-1) <= tolerance
}

// checkSteadyRate compares a prefill-bound sweep's rates with vLLM's counters, from the
// end of each level's warm-up to the last reply whose slot was refilled. That is a whole number of rounds.
// The steady rate gives the first and last round less weight, which shows if the machine's speed wanders there.
func checkSteadyRate(t *testing.T, l lab) {
	l.run(t, "--concurrency 1 --requests 1 --input-tokens 64 --output-tokens 2").Exits(0) // waits for the server
	stop := watchCounters(t.Context(), l.url())
	levels := l.run(t, "--concurrency 1-8 --input-tokens 300 --output-tokens 2").Exits(0).Levels()
	time.Sleep(time.Second)
	readings := stop()
	// The probes come first, so the levels are counted from the end.
	finished := readings[len(readings)-1].requests
	for _, level := range levels {
		finished -= float64(level.Cache.Sent.Requests)
	}
	for _, level := range levels {
		slots := float64(*level.Concurrency)
		sent := float64(level.Cache.Sent.Requests)
		whole := ratesBetween(readings, finished+slots, finished+sent-slots)
		inner := ratesBetween(readings, finished+2*slots, finished+sent-2*slots)
		finished += sent
		ours := rates{*level.RequestsPerSecond, *level.OutputTokensPerSecond}
		t.Logf("concurrency %g: %.3f requests/s; vLLM's counters give %.3f, or %.3f without the outer rounds",
			slots, ours.requests, whole.requests, inner.requests)
		if !ours.isNear(whole) && !ours.isNear(inner) {
			t.Errorf("concurrency %g: %+v is over 3%% from both %+v and %+v", slots, ours, whole, inner)
		}
	}
}
