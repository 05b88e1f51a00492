package main

import (
	"net/http"
	"testing"

	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

func TestAServerWithALeastOutputIsPopulatedAndMeasured(t *testing.T) {
	s := serve(t, quick(), func(w http.ResponseWriter, r seen) bool {
		asked := r.body.Get("max_tokens")
		return asked.Exists() && asked.Int() < 16 && reply(w, http.StatusBadRequest, "no")
	})
	const flags = "--input-tokens 300 --concurrency 1 --requests 2 --warmup 0 --settle 0s "
	measure(t, s.URL, flags+"--sessions 2 --output-tokens 32,7").Exits(2).Says("raise --output-tokens to 16 or more")
	equal(t, "the load of a refused run", []int{len(s.seen())}, 0)
	for _, stock := range []string{"--sessions 2", "--prefix-tokens 200 --prefix-groups 2"} {
		result := measure(t, s.URL, flags+"--output-tokens 16 "+stock).Exits(0).Says("replies of at least 16 tokens")
		asked := each(result.Records(metrics.Populate), func(r *metrics.Record) int { return r.AskedOutputTokens })
		equal(t, "the lengths asked for in populating", asked, 16, 16)
	}
	trace := testkit.Write(t, "trace.jsonl", `{"timestamp": 0, "input_length": 64, "output_length": 4}`)
	measure(t, s.URL, "--trace "+trace).Exits(4).Says("under 16 output tokens will fail", "--output-tokens")
}

func TestAnUnlistedModelIsMeasuredAndNotRefusedByADryRun(t *testing.T) {
	s := serve(t, quick(), func(w http.ResponseWriter, r seen) bool {
		return r.URL.Path == "/v1/models" && reply(w, http.StatusOK, `{"data":[{"id":"base"}]}`)
	})
	const flags = short + "--model sim --concurrency 1 --requests 2 "
	measure(t, s.URL, flags+"--dry-run").Exits(0).Says(`does not list the model "sim"`, "it lists base")
	equal(t, "successes", each(measure(t, s.URL, flags).Exits(0).Levels(), succeeded), 2)
}
