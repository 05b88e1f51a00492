package workload_test

import (
	"context"
	"fmt"
	"sync"
	"time"

	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// instant stands in for a [stream.Client].
type instant struct{}

func (instant) Send(_ context.Context, req stream.Request) stream.Result {
	return stream.Result{Status: stream.OK, Sent: time.Now(), Chunks: make([]time.Duration, req.MaxTokens)}
}

func Example() {
	corpus, err := workload.NewCorpus(workload.Vocabulary{Pieces: []string{" red", " green", " blue"}}, "new for each run")
	if err != nil {
		fmt.Println(err)
		return
	}
	prompts := workload.Prompts{
		Template: stream.Request{Model: "my-model"},
		Corpus:   corpus,
		Input:    workload.Fixed(2000),
		Output:   workload.Fixed(8),
	}

	var mu sync.Mutex
	tally := metrics.NewLoopTally(metrics.SLO{}, metrics.Window{}, 4)
	_, err = workload.Run(context.Background(), workload.Options{
		Senders: []workload.Sender{instant{}},
		Source:  prompts.Source(),
		Pacer:   workload.Slots(4),
		Warmup:  workload.Limit{Requests: 4},
		Measure: workload.Limit{Requests: 20},
		Record: func(r *metrics.Record) {
			mu.Lock()
			defer mu.Unlock()
			tally.Add(r)
		},
	})
	summary := metrics.Summarize(tally)
	fmt.Println(summary.Requests.OK, "requests,", summary.TotalOutputTokens, "tokens, error", err)
	// Output: 20 requests, 160 tokens, error <nil>
}
