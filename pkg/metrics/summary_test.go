package metrics

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestSummaryByCount(t *testing.T) {
	s := Summarize(tallyOf("ttft=250ms,tpot=60ms", Window{},
		success(0, 5).as(Populate, OK),
		success(900, 50, 300).as(Warmup, OK),
		success(1500, 300, 500).tokens(5).prompt(new(300), nil),
		success(1000, 200, 250, 300).late(10).prompt(new(100), new(80)),
		failure(1100, 1, 2),
		success(1200, 100).as(Measure, Cancelled),
	))
	if s.Requests != (Counts{OK: 2, Failed: 1, Cancelled: 1}) || s.WindowSeconds != 1 ||
		s.TotalOutputTokens != 8 || *s.TotalPromptTokens != 400 {
		t.Errorf("got %+v, want 2 successes with 400 and 8 tokens, 1 failed and 1 cancelled, in 1 s", s)
	}
	for name, tt := range map[string]struct {
		got  *Distribution
		want [4]float64 // n, min, mean, max
	}{
		"TTFT": {s.TTFT, [4]float64{2, 200, 250, 300}},
		"TBT":  {s.TBT, [4]float64{3, 50, 100, 200}},
		"TPOT": {s.TPOT, [4]float64{2, 50, 50, 50}},
		"E2E":  {s.E2E, [4]float64{2, 300, 400, 500}},
		"lag":  {s.Lag, [4]float64{2, 0, 5, 10}},
	} {
		if got := [4]float64{float64(tt.got.N), tt.got.Min, tt.got.Mean, tt.got.Max}; got != tt.want {
			t.Errorf("%s has n, min, mean and max %v, want %v", name, got, tt.want)
		}
	}
	checkFigure(t, "requests/s", s.RequestsPerSecond, 2)
	checkFigure(t, "tokens/s", s.OutputTokensPerSecond, 8)
	checkFigure(t, "goodput", s.GoodputPerSecond, 1)
	checkFigure(t, "goodput tokens", s.GoodputTokensPerSecond, 3)
	checkFigure(t, "attainment", s.Attainment, 1.0/3)
	checkFigure(t, "tokens per chunk", s.TokensPerChunk, 1.6)
	checkFigure(t, "cache hits", s.CacheHitRatio, 0.8)
	checkFigure(t, "mean concurrency", s.MeanConcurrency, 0.2+0.5+0.3+0.002+0.1)
	if want := map[string]float64{"ttft": 1.0 / 3, "tpot": 2.0 / 3}; !maps.Equal(s.ClauseAttainment, want) || s.PeakConcurrency != 3 {
		t.Errorf("got clauses %v and peak %d, want %v and 3", s.ClauseAttainment, s.PeakConcurrency, want)
	}
}

func TestGoodputBeatsThroughput(t *testing.T) {
	run := func(rate int, ttft func(i int) int) Summary {
		tally := tallyOf("ttft=200ms", Window{Start: time.Second, End: 11 * time.Second})
		for i := range 12 * rate {
			r := success(i*1000/rate, ttft(i))
			if r.Due < time.Second {
				r.Phase = Warmup
			} else if r.Due >= 11*time.Second {
				r.Phase = Cooldown
			}
			tally.Add(r)
		}
		return Summarize(tally)
	}
	steady, overloaded := run(100, func(int) int { return 100 }), run(180, func(i int) int { return 100 + 400*(i%2) })
	checkFigure(t, "throughput, all inside", steady.RequestsPerSecond, 100)
	checkFigure(t, "goodput, all inside", steady.GoodputPerSecond, 100)
	checkFigure(t, "throughput, half inside", overloaded.RequestsPerSecond, 180)
	checkFigure(t, "goodput, half inside", overloaded.GoodputPerSecond, 90)
}

func TestTimedWindowCountsWhatArrivedInside(t *testing.T) {
	for _, tt := range []struct {
		name             string
		record           *Record
		requests, tokens float64
	}{
		{"warm-up that ends inside", success(900, 50, 100, 150).as(Warmup, OK), 1, 2},
		{"measured, ending outside", success(1900, 50, 100, 150), 0, 1},
		{"tokens spread over chunks", success(1900, 50, 150).tokens(8), 0, 4},
		{"running counts", success(1900, 50, 150).tokens(8, 1, 7), 0, 1},
		{"cancelled", success(900, 200, 300).as(Warmup, Cancelled), 0, 2},
		{"failed", failure(1000, 1, 2), 0, 0},
		{"cooldown", success(2000, 1, 2).as(Cooldown, OK), 0, 0},
		{"populate", success(1000, 1).as(Populate, OK), 0, 0},
	} {
		s := Summarize(tallyOf("", Window{Start: time.Second, End: 2 * time.Second}, tt.record))
		checkFigure(t, tt.name+": requests/s", s.RequestsPerSecond, tt.requests)
		checkFigure(t, tt.name+": tokens/s", s.OutputTokensPerSecond, tt.tokens)
	}
}

func TestTimedGoodput(t *testing.T) {
	good, slow, late := success(1100, 10), success(1100, 500), success(1900, 500)
	for name, tt := range map[string]struct {
		records []*Record
		want    float64
	}{
		"a backlog takes nothing from the good":    {[]*Record{good, good, late, late}, 2},
		"all good, one arriving from the warm-up":  {[]*Record{good, success(900, 110).as(Warmup, OK)}, 2},
		"all good, one ending outside the window":  {[]*Record{good, success(1990, 20)}, 1},
		"half good, with nothing across the edges": {[]*Record{good, slow}, 1},
	} {
		checkFigure(t, name, Summarize(tallyOf("ttft=200ms", Window{Start: time.Second, End: 2 * time.Second}, tt.records...)).GoodputPerSecond, tt.want)
	}
}

func TestRepeatsPoolAsSums(t *testing.T) {
	s := Summarize(
		tallyOf("ttft=1s", Window{}, success(0, 1000), success(0, 100), success(0, 200)),
		tallyOf("ttft=1s", Window{}, success(60_000, 4000)),
	)
	checkFigure(t, "requests/s", s.RequestsPerSecond, 4.0/5)
	checkFigure(t, "goodput", s.GoodputPerSecond, 3.0/5)
	checkFigure(t, "attainment", s.Attainment, 0.75)
	checkFigure(t, "TTFT p50", &s.TTFT.P50, 200)
}

func TestBackToBackRequestsAreOneInFlight(t *testing.T) {
	s := Summarize(tallyOf("", Window{}, success(0, 100), success(100, 100), success(200, 100)))
	if checkFigure(t, "mean", s.MeanConcurrency, 1); s.PeakConcurrency != 1 {
		t.Errorf("peak %d, want 1", s.PeakConcurrency)
	}
}

func TestMissingFiguresAreNull(t *testing.T) {
	latencies := []string{"ttft_ms", "tbt_ms", "tpot_ms", "e2e_ms", "lag_ms", "cache_hit_ratio"}
	ofUsage := []string{"total_prompt_tokens", "tokens_per_chunk", "input_tokens_per_s", "total_tokens_per_s"}
	latencies = append(latencies, ofUsage...)
	all := append([]string{"requests_per_s", "output_tokens_per_s", "goodput_per_s", "goodput_tokens_per_s", "slo_attainment", "mean_concurrency"}, latencies...)
	estimated := success(0, 1, 2).prompt(new(9), new(0))
	estimated.Estimated = true
	for name, tt := range map[string]struct {
		records []*Record
		want    []string
	}{
		"nothing":       {nil, all},
		"only warm-up":  {[]*Record{success(0, 1, 2).as(Warmup, OK)}, all},
		"only failures": {[]*Record{failure(0, 1, 2).prompt(new(9), new(9))}, latencies},
		"one token":     {[]*Record{success(0, 1).prompt(new(9), nil)}, []string{"tbt_ms", "tpot_ms", "cache_hit_ratio"}},
		"partial usage": {[]*Record{estimated, success(0, 1)}, ofUsage},
	} {
		encoded, err := json.Marshal(Summarize(tallyOf("ttft=1s", Window{}, tt.records...)))
		var fields map[string]any
		if err != nil || json.Unmarshal(encoded, &fields) != nil {
			t.Fatalf("%s: %s, %v", name, encoded, err)
		}
		maps.DeleteFunc(fields, func(_ string, value any) bool { return value != nil })
		if got, want := slices.Sorted(maps.Keys(fields)), slices.Sorted(slices.Values(tt.want)); !slices.Equal(got, want) {
			t.Errorf("%s: nulls are %v, want %v", name, got, want)
		}
	}
}

// sameJSON allows for the last digits of a sum, which depend on its order.
func sameJSON(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, sameJSON)
	case float64:
		b, ok := b.(float64)
		return ok && near(a, b)
	}
	return reflect.DeepEqual(a, b)
}

func TestOrderOfRecordsDoesNotMatter(t *testing.T) {
	record := rapid.Custom(func(t *rapid.T) *Record {
		chunks := slices.Sorted(slices.Values(rapid.SliceOfN(rapid.IntRange(1, 500), 1, 5).Draw(t, "chunks")))
		return success(rapid.IntRange(0, 1000).Draw(t, "sent"), chunks...).tokens(rapid.IntRange(1, 9).Draw(t, "tokens")).as(
			rapid.SampledFrom([]Phase{Measure, Warmup, Cooldown}).Draw(t, "phase"),
			rapid.SampledFrom([]Status{OK, Cancelled, "timeout"}).Draw(t, "status"))
	})
	rapid.Check(t, func(t *rapid.T) {
		records := rapid.SliceOfN(record, 0, 30).Draw(t, "records")
		window := rapid.SampledFrom([]Window{{}, {200 * milli, 900 * milli}}).Draw(t, "window")
		var got [2]any
		for i, order := range [][]*Record{records, rapid.Permutation(records).Draw(t, "order")} {
			encoded, err := json.Marshal(Summarize(tallyOf("ttft=100ms", window, order...)))
			if err != nil || json.Unmarshal(encoded, &got[i]) != nil {
				t.Fatalf("%s, %v", encoded, err)
			}
		}
		if !sameJSON(got[0], got[1]) {
			t.Fatalf("got %v\nand %v", got[0], got[1])
		}
	})
}
