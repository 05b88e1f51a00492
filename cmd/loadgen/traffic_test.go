package main

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/analysis"
	"loadgen/internal/sim"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

func TestAnOpenLoopKeepsItsScheduleAndWaitingCounts(t *testing.T) {
	s := serve(t, quick(), func(_ http.ResponseWriter, r seen) bool {
		if r.n > 0 {
			time.Sleep(100 * time.Millisecond)
		}
		return false
	})
	const flags = short + "--rate 50 --arrival constant --max-concurrency 1 --requests 6 --slo ttft=400ms"
	result := measure(t, s.URL, flags).Exits(0).Says("5 of 6 requests waited under --max-concurrency")
	records := result.Records(metrics.Measure)
	for i, r := range records {
		due := r.Due - records[0].Due
		wantDue := time.Duration(i) * 20 * time.Millisecond
		minLag := time.Duration(i) * 80 * time.Millisecond
		if due != wantDue || r.Lag() < minLag {
			t.Errorf("request %d was due at %v, with a lag of %v", i, due, r.Lag())
		}
	}
	l := result.Levels()[0]
	if math.Abs(*l.OfferedRate-50) > 1e-9 || *l.RequestsPerSecond > 10 || *l.Attainment > 4.0/6 {
		t.Errorf("offered %g, achieved %g, attainment %g", *l.OfferedRate, *l.RequestsPerSecond, *l.Attainment)
	}
}

func TestASweepStopsOnceTheServerIsSaturated(t *testing.T) {
	// This server finishes about 30 requests a second.
	slow := quick(func(c *sim.Config) {
		c.MaxBatch = 1
		c.TimeScale = 2
	})
	s := serve(t, slow, nil)
	result := measure(t, s.URL, short+"--rate 100,200,400 --arrival constant --requests 30 --stop-saturated").Exits(0).
		Says("the backlog kept growing", "2 levels left out from rate 200/s up")
	if summary := result.Summary(); len(summary.Levels) != 1 || !summary.Complete {
		t.Errorf("%d levels, complete %v", len(summary.Levels), summary.Complete)
	}
}

func TestTargetsGetTheSameArrivalsAndLengths(t *testing.T) {
	scenario := testkit.Write(t, "two.yaml", "targets: [{name: a}, {name: b}]")
	const flags = "--rate 100 --arrival gamma --requests 10 --warmup 0 " +
		"--input-tokens uniform(100,900) --output-tokens 7"
	records := measure(t, serve(t, quick(), nil).URL, flags, scenario).Exits(0).Records(metrics.Measure)
	got := map[string][]string{}
	firstDue := map[string]time.Duration{}
	slices.SortFunc(records, func(a, b *metrics.Record) int { return int(a.Due - b.Due) })
	for _, r := range records {
		if len(got[r.Target]) == 0 {
			firstDue[r.Target] = r.Due
		}
		due := r.Due - firstDue[r.Target]
		got[r.Target] = append(got[r.Target], fmt.Sprint(due, *r.PromptTokens, *r.CachedTokens))
	}
	equal(t, "b's due times, lengths and hits", got["b"], got["a"]...)
	equal(t, "requests", []int{len(got["a"])}, 10)
}

func TestAReplayRebuildsTheTracesSharing(t *testing.T) {
	s := serve(t, quick(func(c *sim.Config) { c.ContextLimit = 2000 }), nil)
	const flags = "--trace builtin:trace.jsonl --speed 20 --output-tokens 7 "
	measure(t, s.URL, flags+"--dry-run").Exits(0).
		Shows("40 requests over", "ideal cache hit ratio:", "the run would stop")
	measure(t, s.URL, flags).Exits(2).Says("trace.jsonl:", "--overlong skip")
	result := measure(t, s.URL, flags+"--overlong clip --repeats 2").Exits(0).Shows("cache ideal")
	for _, l := range result.Levels() {
		ideal := *l.Cache.IdealRatio
		if l.Requests.OK != 80 || ideal < 0.3 || math.Abs(*l.CacheHitRatio-ideal) > 0.02 {
			t.Errorf("%d requests with a hit ratio of %g, where the ideal is %g",
				l.Requests.OK, *l.CacheHitRatio, ideal)
		}
	}
}

func TestADatasetMissesTheCacheUnlessVerbatim(t *testing.T) {
	s := serve(t, quick(), nil)
	dataset := testkit.Write(t, "prompts.txt", "\r\n"+strings.Repeat("word ", 100)+"\r\n")
	flags := "--concurrency 1 --requests 3 --warmup 0 --output-tokens 7 --dataset " + dataset
	measure(t, s.URL, flags+" --expect-cache miss").Exits(0).Says("skipped 1 row (empty)")
	measure(t, s.URL, flags+" --verbatim").Exits(0).Says("2 of 3 prompts hit the cache because they repeat")
}

func TestConversationsCarryRealReplies(t *testing.T) {
	s := serve(t, quick(), func(w http.ResponseWriter, r seen) bool {
		return r.n == 2 && reply(w, http.StatusBadGateway, "")
	})
	result := measure(t, s.URL, short+"--turns 3 --concurrency 1 --requests 5 --max-error-rate 20%").Exits(0).
		Shows("level turn ok fail")
		// The failed turn ends the first conversation, and only that.
	// The two digits are the conversation and the turn.
	turnsSent := each(result.Records(metrics.Measure), func(r *metrics.Record) int {
		return 10*(*r.Conversation) + *r.Turn
	})
	equal(t, "turns", turnsSent, 0, 1, 10, 11, 12)
	replies := s.seen()[4].body.Get(`messages.#(role=="assistant")#.content`).Array()
	const simReply = " this is a made up reply from"
	equal(t, "replies sent back", each(replies, gjson.Result.String), simReply, simReply)
	if turns := result.Levels()[0].Turns; *turns[0].CacheHitRatio != 0 || *turns[2].CacheHitRatio < 0.8 {
		t.Errorf("turns = %+v", turns)
	}
}

func TestASearchFindsWhereTheServerSheds(t *testing.T) {
	// A level has twelve requests, and its confirmation twice that.
	levels := []int{1, 2, 4, 3, 3, 3}
	hold := together(func(n int) int { return levels[(n-1)/12] })
	s := serve(t, quick(), func(w http.ResponseWriter, r seen) bool {
		if hold(w, r) {
			return true
		}
		overloaded := r.n > 0 && levels[(r.n-1)/12] > 3
		return overloaded && reply(w, http.StatusServiceUnavailable, "overloaded")
	})
	const flags = short + "--search concurrency --requests 12 --slo ttft=1m --timeout 30s " +
		"--gpus 2 --gate attainment>=95%"
	result := measure(t, s.URL, flags).Exits(0).Shows("is 3 (1.50 per GPU)", "at 4 too many requests failed")
	steps := each(result.Levels(), func(l *analysis.Level) string {
		return fmt.Sprint(*l.Concurrency, " ", l.Outcome, " ", succeeded(l))
	})
	equal(t, "steps", steps, "1 passed 12", "2 passed 12", "4 failed 0", "3 passed 12", "3 passed 24")
	measure(t, serve(t, quick(), nil).URL, short+"--search rate --rate 20 --requests 3 --slo ttft=1us").Exits(0).
		Shows("Even the lowest load does not meet")
}
