package collect

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"loadgen/internal/rundir"
)

// A script is a page's text at each scrape.
type script []string

// growing returns a page that was empty, and then showed some lines.
func growing(lines ...string) script { return script{"", strings.Join(lines, "\n")} }

// evidenceOf plays a cell in which some requests were sent. The pages are named a, b and so
// on, and the first few of them belong to the URLs that took the load.
func evidenceOf(requests float64, own int, pages ...script) *rundir.Evidence {
	var sources []*source
	for i := range pages {
		sources = append(sources, &source{name: string(rune('a' + i)), isOwn: i < own})
	}
	h := newHistory(sources)
	var times []time.Duration
	for scrape := range pages[0] {
		r := round{parts: map[part]*partReading{}, failures: make([]error, len(pages))}
		for i, page := range pages {
			maps.Copy(r.parts, parsePage(page[scrape]).parts(i))
		}
		h.add(r)
		times = append(times, time.Duration(scrape)*time.Second)
	}
	e := new(rundir.Evidence)
	h.addTo(e, times, rundir.Sample{rundir.Requests: requests})
	return e
}

func wantSample(t *testing.T, got, want rundir.Sample) {
	t.Helper()
	if !maps.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func workerNames(e *rundir.Evidence) string {
	var names []string
	for _, w := range e.Workers {
		names = append(names, w.Name)
	}
	return strings.Join(names, ", ")
}

// sglangRank returns what one scheduler process of SGLang publishes.
func sglangRank(labels string, seconds float64) string {
	return fmt.Sprintf(`sglang:queue_time_seconds_sum{engine_type="unified",model_name="m",%s} %v
sglang:queue_time_seconds_count{engine_type="unified",model_name="m",%[1]s} 10
sglang:num_retracted_requests_total{engine_type="unified",model_name="m",%[1]s} 3
sglang:num_running_reqs{engine_type="unified",model_name="m",%[1]s} 4`, labels, seconds)
}

func TestRanks(t *testing.T) {
	one := rundir.Sample{rundir.QueueSeconds: 2, rundir.QueueCount: 10, rundir.Preemptions: 3, rundir.Running: 4}
	two := rundir.Sample{rundir.QueueSeconds: 7, rundir.QueueCount: 20, rundir.Preemptions: 6, rundir.Running: 8}
	for name, c := range map[string]struct {
		pages   []script
		want    rundir.Sample
		workers string
	}{
		"tensor and pipeline": {want: one, pages: []script{growing(
			sglangRank(`moe_ep_rank="0",pp_rank="0",tp_rank="0"`, 2),
			sglangRank(`moe_ep_rank="1",pp_rank="0",tp_rank="1"`, 1.99),
			sglangRank(`moe_ep_rank="0",pp_rank="1",tp_rank="0"`, 2),
		)}},
		"data-parallel attention": {want: two, workers: "a dp_rank=0, a dp_rank=1", pages: []script{growing(
			sglangRank(`dp_rank="0",tp_rank="0"`, 2), sglangRank(`dp_rank="0",tp_rank="1"`, 2),
			sglangRank(`dp_rank="1",tp_rank="2"`, 5), sglangRank(`dp_rank="1",tp_rank="3"`, 5),
		)}},
		"a second machine": {want: one, pages: []script{
			growing(sglangRank(`tp_rank="8"`, 1.99)), growing(sglangRank(`tp_rank="0"`, 2)),
		}},
		"two replicas": {want: two, workers: "a, b", pages: []script{
			growing(sglangRank(`tp_rank="0"`, 2), sglangRank(`tp_rank="1"`, 2)), growing(sglangRank(`tp_rank="0"`, 5)),
		}},
		"priorities": {want: rundir.Sample{rundir.Waiting: 5, rundir.Requests: 3}, pages: []script{growing(
			`sglang:num_queue_reqs{priority="1",tp_rank="0"} 2`,
			`sglang:num_queue_reqs{priority="",tp_rank="0"} 5`,
			`sglang:num_queue_reqs{priority="9",tp_rank="0"} 3`,
			`sglang:num_requests_total{priority=""} 1`,
			`sglang:num_requests_total{priority="9"} 2`,
		)}},
		"in-process LMCache": {want: rundir.Sample{rundir.InProcessHit: 512}, pages: []script{growing(
			`lmcache:num_hit_tokens_total{role="worker",worker_id="0"} 512`,
			`lmcache:num_hit_tokens_total{role="worker",worker_id="1"} 512`,
		)}},
	} {
		t.Run(name, func(t *testing.T) {
			e := evidenceOf(20, 1, c.pages...)
			wantSample(t, e.Server, c.want)
			if got := workerNames(e); got != c.workers {
				t.Errorf("workers %q, want %q", got, c.workers)
			}
		})
	}
}

func TestTensorRTLLM(t *testing.T) {
	e := evidenceOf(4, 1, growing(
		`trtllm_request_success_total{engine_type="pytorch",finished_reason="length",model_name="m"} 4.0`,
		`trtllm_request_queue_time_seconds_sum{engine_type="pytorch",model_name="m"} 0.5`,
		`trtllm_prompt_cached_tokens_total{engine_type="pytorch",model_name="m"} 96.0`,
		`trtllm_prompt_cache_hit_tokens_total{cache_level="0",cache_tier="gpu",dp_rank="0"} 64.0`,
		`trtllm_prompt_cache_hit_tokens_total{cache_level="1",cache_tier="host",dp_rank="0"} 32.0`,
		`trtllm_kv_cache_utilization{dp_rank="0",engine_type="pytorch",model_name="m"} 0.25`,
		`trtllm_spec_decode_drafted_tokens_total{token_position="0"} 10.0`,
		`trtllm_spec_decode_drafted_tokens_total{token_position="1"} 10.0`,
		`trtllm_spec_decode_accepted_tokens_total{token_position="0"} 8.0`,
		`trtllm_spec_decode_num_accepted_tokens_total 8.0`,
	))
	wantSample(t, e.Server, rundir.Sample{
		rundir.Requests: 4, rundir.QueueSeconds: 0.5, rundir.KVUsage: 0.25,
		rundir.CachedTokens: 96, rundir.LocalTokens: 64, rundir.ExternalTokens: 32, rundir.MemoryTokens: 32,
		rundir.Drafts: 10, rundir.DraftTokens: 20, rundir.AcceptedTokens: 8,
	})
	if cached, _ := e.Server.Cached(); cached != 96 || e.Workers != nil {
		t.Errorf("%v cached tokens, and workers %v", cached, e.Workers)
	}
}

func TestDynamoCountsARequestOnce(t *testing.T) {
	frontend := growing(
		`dynamo_frontend_requests_total{endpoint="chat_completions",model="m",request_type="stream",status="success"} 8`,
		`dynamo_frontend_inflight_requests{model="m"} 8`,
		`dynamo_frontend_queued_requests{model="m"} 5`,
	)
	wantSample(t, evidenceOf(8, 1, frontend).Server,
		rundir.Sample{rundir.Requests: 8, rundir.Running: 3, rundir.Waiting: 5})

	worker := func(role string, seconds float64) script {
		labels := fmt.Sprintf(`dynamo_component=%q,dynamo_endpoint="generate",worker_id="%[1]s-1"`, role)
		return growing(
			fmt.Sprintf(`dynamo_component_requests_total{%s} 8`, labels),
			fmt.Sprintf(`vllm:request_success_total{%s,engine="0"} 8`, labels),
			fmt.Sprintf(`vllm:request_queue_time_seconds_sum{%s,engine="0"} %v`, labels, seconds),
			fmt.Sprintf(`vllm:num_requests_waiting{%s,engine="0"} 1`, labels),
		)
	}
	e := evidenceOf(8, 1, frontend, worker("prefill", 2), worker("backend", 1))
	wantSample(t, e.Server,
		rundir.Sample{rundir.Requests: 8, rundir.QueueSeconds: 3, rundir.Running: 3, rundir.Waiting: 2})
	if workerNames(e) != "b, c" || e.Workers[1].Sample[rundir.Requests] != 8 {
		t.Errorf("workers %+v", e.Workers)
	}
}

// served returns the page of a vLLM that had served one request, and then served some more.
// Each took the given time to its first token.
func served(labels string, requests, seconds float64) (s script) {
	for _, n := range []float64{1, 1 + requests} {
		s = append(s, fmt.Sprintf("vllm:request_success_total{%s} %v\n", labels, n)+
			fmt.Sprintf("vllm:time_to_first_token_seconds_sum{%s} %v\n", labels, n*seconds))
	}
	return s
}

func merged(a, b script) script { return script{a[0] + b[0], a[1] + b[1]} }

func TestEachServerCountsOnce(t *testing.T) {
	const exact, other, round = 0.0312345678, 0.0298765432, 0.1
	const first, second = `worker_addr="http://me:hush@w1:80"`, `worker_addr="http://w2:80"`
	one, two := served("", 10, exact), served("", 10, other)
	both := merged(served(first, 10, exact), served(second, 10, other))
	plain := served("", 10, round)
	for name, c := range map[string]struct {
		own     int
		pages   []script
		sent    float64
		want    float64
		workers string
	}{
		"a mirror":                   {1, []script{one, one}, 10, 10, ""},
		"a mirror without a clock":   {1, []script{plain, plain}, 10, 10, ""},
		"a mirror that lags":         {1, []script{served("", 8, exact), one}, 10, 10, ""},
		"a mirror of one of two":     {1, []script{one, one, two}, 20, 20, "b, c"},
		"and the other is not named": {1, []script{one, one}, 20, 10, ""},
		"three names":                {3, []script{plain, plain, plain}, 10, 10, ""},
		"twins":                      {0, []script{plain, plain}, 20, 20, "a, b"},
		"twins with one clock":       {2, []script{one, one}, 20, 20, "a, b"},
		"twins with others' traffic": {2, []script{one, two}, 10, 20, "a, b"},
		"idle twins": {
			1, []script{one, served("", 0, round), served("", 0, round)}, 10, 10, "a, b, c",
		},
		"a merged page": {
			1, []script{both}, 20, 20, "a worker_addr=http://w1:80, a worker_addr=http://w2:80",
		},
		"a merged page and its workers": {1, []script{both, one, two}, 20, 20, "b, c"},
		"a merged page and one worker":  {1, []script{both, two}, 20, 20, "a, b"},
		"merged twins and their pages": {
			1, []script{merged(served(first, 10, round), served(second, 10, round)), plain, plain}, 20, 20, "b, c",
		},
		"a sum and its workers": {1, []script{merged(one, two), one, two}, 20, 20, "b, c"},
	} {
		e := evidenceOf(c.sent, c.own, c.pages...)
		got := e.Server[rundir.Requests]
		if got != c.want || workerNames(e) != c.workers || len(e.MaybeSame)+len(e.Problems) > 0 {
			t.Errorf("%s: %v requests by %q, want %v by %q; %+v", name, got, workerNames(e), c.want, c.workers, e)
		}
	}
}

func TestPagesThatCannotBeToldApart(t *testing.T) {
	page := growing("lmcache_mp_lookup_hit_tokens_total 512")
	if e := evidenceOf(2, 0, page, page); !slices.Equal(e.MaybeSame, []string{"a", "b"}) {
		t.Errorf("evidence = %+v", e)
	}
}

func TestOneFullWorkerShows(t *testing.T) {
	const page = `vllm:num_requests_waiting{engine="0"} 0
vllm:num_requests_waiting{engine="1"} %d
vllm:kv_cache_usage_perc{engine="0"} 0.25
vllm:kv_cache_usage_perc{engine="1"} %v`
	e := evidenceOf(0, 1, script{fmt.Sprintf(page, 0, 0), fmt.Sprintf(page, 7, 0.99), fmt.Sprintf(page, 2, 0.5)})
	wantSample(t, e.Server, rundir.Sample{rundir.Waiting: 7, rundir.KVUsage: 0.99})
	wantSample(t, e.Workers[0].Sample, rundir.Sample{rundir.Waiting: 0, rundir.KVUsage: 0.25})
	if full := e.Workers[1]; full.Name != "a engine=1" || full.ScrapesWithQueue != 2 || full.Scrapes != 3 {
		t.Errorf("got %+v", full)
	}
}

func TestWaysToWriteASeries(t *testing.T) {
	for _, line := range []string{
		`vllm:request_success_total{a="b"} 7 1700000000000`,
		`vllm:request_success_total{a="b"} 7.0 1700000000.123`,
		`vllm:request_success_total{a="b"} 7.0 # {trace_id="x"} 1.0 1700000000.1`,
		`vllm:request_success_total 7 # {trace_id="x"} 1.0`,
		`vllm:request_success_total{a="} 9 # \"{",} 0.7e1`,
		`vllm_request_success_total{} 7`,
		"\ufeff  vllm:request_success_total {a=\"b\"}\t7\r",
	} {
		e := evidenceOf(7, 1, growing(line, "vllm:request_success_created 1.7e9", "# EOF"))
		if !maps.Equal(e.Server, rundir.Sample{rundir.Requests: 7}) || len(e.Problems) > 0 {
			t.Errorf("%s: got %+v", line, e)
		}
	}
}

func TestFaultsOfOneSeries(t *testing.T) {
	for name, c := range map[string]struct {
		preemptions []string
		want        float64 // or 0 if it is lost
	}{
		"NaN in between":     {[]string{" 5", " NaN", " 7"}, 2},
		"absent in between":  {[]string{" 5", "_other 1", " 7"}, 2},
		"absent at first":    {[]string{"_other 1", " 5", " 7"}, 7},
		"NaN at first":       {[]string{" NaN", " 5", " 7"}, 0},
		"absent at the end":  {[]string{" 5", " 7", "_other 1"}, 0},
		"damaged at the end": {[]string{" 5", " 7", `{a="b 9`}, 0},
		"going back":         {[]string{" 5", " 1", " 7"}, 0},
	} {
		var page script
		for i, rest := range c.preemptions {
			page = append(page, fmt.Sprintf("vllm:num_preemptions_total%s\nvllm:request_success_total %d", rest, i))
		}
		e := evidenceOf(2, 1, page)
		got, isKnown := e.Server[rundir.Preemptions]
		if e.Server[rundir.Requests] != 2 || got != c.want || isKnown != (c.want > 0) || isKnown == (len(e.Problems) > 0) {
			t.Errorf("%s: got %+v", name, e)
		}
	}
}

func TestAPageOfSeveralServersInTurn(t *testing.T) {
	for _, labels := range [][2]string{{"", ""}, {`pod="a"`, `pod="b"`}} {
		a, b := served(labels[0], 10, 0.1), served(labels[1], 10, 0.2)
		e := evidenceOf(20, 1, script{a[0], b[1], a[1], b[1], a[1]})
		if _, isKnown := e.Server[rundir.Requests]; isKnown || len(e.Problems) == 0 {
			t.Errorf("with labels %q, got %+v", labels, e)
		}
	}
}

func TestSGLangsAcceptanceIsOfThisCell(t *testing.T) {
	var page script
	// The first two readings are left from the load before, and the last comes after this one.
	for _, r := range []struct{ running, length float64 }{{0, 4}, {8, 4}, {8, 2}, {8, 3}, {0, 3}} {
		page = append(page, fmt.Sprintf(
			"sglang:num_running_reqs %v\nsglang:spec_accept_length %v\nsglang:spec_accept_rate %v",
			r.running, r.length, r.length/4))
	}
	want := rundir.Acceptance{Readings: 2, LengthSum: 5, RateSum: 1.25}
	if got := evidenceOf(8, 1, page).Acceptance; got == nil || *got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
