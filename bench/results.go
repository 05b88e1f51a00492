//go:build linux

package main

import (
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/rundir"
	"loadgen/pkg/metrics"
)

// An observed is what a client says of one request.
type observed struct {
	// ID is the request's X-Request-Id. A client that does not keep that gives
	// the reply's Text, which starts with the request's index.
	ID, Text string
	TTFT     time.Duration
	Gaps     []time.Duration
}

func readFloor(dir string) (all []observed) {
	for _, r := range readJSON(dir, "result.json").Array() {
		all = append(all, observed{
			ID:   r.Get("ID").Str,
			TTFT: duration(r.Get("TTFT"), time.Nanosecond),
			Gaps: durations(r.Get("Gaps"), time.Nanosecond),
		})
	}
	return all
}

func readLoadgen(dir string) (all []observed) {
	log := rundir.Tail[metrics.Record]{Path: filepath.Join(dir, "run", rundir.RequestsFile)}
	_ = log.Read(func(r *metrics.Record) {
		if r.Status != metrics.OK {
			return
		}
		ttft, _ := r.TTFT()
		all = append(all, observed{ID: r.ID, TTFT: ttft, Gaps: gapsBetween(r.Chunks)})
	})
	return all
}

func readVLLM(dir string) (all []observed) {
	file := readJSON(dir, "result.json")
	ttfts := durations(file.Get("ttfts"), time.Second)
	gaps := file.Get("itls").Array()
	for i, text := range file.Get("generated_texts").Array() {
		all = append(all, observed{Text: text.Str, TTFT: ttfts[i], Gaps: durations(gaps[i], time.Second)})
	}
	return all
}

func readAIPerf(dir string) (all []observed) {
	gjson.ForEachLine(readJSON(dir, "out", "profile_export.jsonl").Raw, func(r gjson.Result) bool {
		all = append(all, observed{
			ID:   r.Get("metadata.x_request_id").Str,
			TTFT: duration(r.Get("metrics.time_to_first_token.value"), time.Millisecond),
			Gaps: durations(r.Get("metrics.inter_chunk_latency.value"), time.Millisecond),
		})
		return true
	})
	return all
}

// readGuideLLM returns no gaps, because GuideLLM keeps only their mean.
func readGuideLLM(dir string) (all []observed) {
	for _, r := range readJSON(dir, "result.json").Get("benchmarks.0.requests.successful").Array() {
		all = append(all, observed{
			Text: r.Get("output").Str,
			TTFT: duration(r.Get("time_to_first_token_ms"), time.Millisecond),
		})
	}
	return all
}

func readInferencePerf(dir string) (all []observed) {
	for _, r := range readJSON(dir, "out", "per_request_lifecycle_metrics.json").Array() {
		reply := r.Get("info.response_metrics")
		chunkTimes := durations(reply.Get("chunk_times"), time.Second)
		if len(chunkTimes) == 0 {
			continue
		}
		firstChunk := reply.Get("response_chunks.0").Str
		all = append(all, observed{
			Text: gjson.Get(firstChunk, "choices.0.text").Str,
			TTFT: chunkTimes[0] - duration(r.Get("start_time"), time.Second),
			Gaps: gapsBetween(chunkTimes),
		})
	}
	return all
}

// readJSON takes a missing file for an empty one, which then shows as no requests.
func readJSON(path ...string) gjson.Result {
	text, _ := os.ReadFile(filepath.Join(path...))
	return gjson.ParseBytes(text)
}

func duration(number gjson.Result, unit time.Duration) time.Duration {
	return time.Duration(number.Num * float64(unit))
}

func durations(list gjson.Result, unit time.Duration) (all []time.Duration) {
	for _, number := range list.Array() {
		all = append(all, duration(number, unit))
	}
	return all
}

func gapsBetween(moments []time.Duration) (gaps []time.Duration) {
	for i := 1; i < len(moments); i++ {
		gaps = append(gaps, moments[i]-moments[i-1])
	}
	return gaps
}
