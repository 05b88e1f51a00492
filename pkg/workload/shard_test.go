package workload

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"loadgen/pkg/stream"
)

func TestShardsAddUpToOneRun(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		load := rapid.IntRange(1, 9).Draw(rt, "load")
		mode := rapid.SampledFrom([]string{"slots", "wave", "schedule", "timed schedule"}).Draw(rt, "mode")
		opts := Options{
			Warmup:  requests(rapid.IntRange(0, 7).Draw(rt, "warm-up")),
			Measure: requests(rapid.IntRange(1, 25).Draw(rt, "requests")),
		}
		prompts := Prompts{
			Corpus: testCorpus(), Input: lengthsOf("uniform(30,60)"), Output: lengthsOf("uniform(1,9)"),
			Seed:     rapid.Uint64().Draw(rt, "seed"),
			Sessions: Sessions{Count: rapid.IntRange(0, 4).Draw(rt, "sessions"), Corpus: testCorpus(), Random: rapid.Bool().Draw(rt, "random")},
		}
		if rapid.Bool().Draw(rt, "own warm-up") {
			opts.WarmupSource = Prompts{Corpus: testCorpus(), Name: "warm-up", Input: Fixed(30)}.Source()
		}
		opts.Source = prompts.Source()
		switch mode {
		case "slots":
			opts.Pacer = Slots(load)
		case "wave":
			opts.Pacer = Wave(load)
		case "timed schedule":
			opts.Warmup, opts.Measure = lasting(300*ms), lasting(1000*ms)
			fallthrough
		default:
			opts.Pacer = Schedule{At: Arrivals(float64(5*load), 1, prompts.Seed)}
		}

		count := rapid.IntRange(2, 5).Draw(rt, "shards")
		want, wantPeak := sentBy(t, opts, 1)
		got, gotPeak := sentBy(t, opts, count)
		if !slices.Equal(got, want) {
			rt.Fatalf("shards sent\n%q\nbut one process sent\n%q", got, want)
		}
		if (mode == "slots" || mode == "wave") && opts.WarmupSource == nil && gotPeak != wantPeak {
			rt.Fatalf("shards peaked at %d in all, but one process at %d", gotPeak, wantPeak)
		}
	})
}

// sentBy describes what that many shards send before their cooldown, and sums
// their peaks. Due times are left out for slots, where they follow the server.
func sentBy(t *testing.T, opts Options, shards int) (sent []string, peak int) {
	t.Helper()
	byID, prompts := map[string]stream.Request{}, map[string]bool{}
	for i := range shards {
		server := &fake{}
		opts.Senders, opts.Shard = []Sender{server}, Shard{i, shards}
		records := play(t, opts, 0).records
		peak += server.peak
		for _, req := range server.seen {
			if _, twice := byID[req.ID]; twice {
				t.Errorf("ID %s was used twice", req.ID)
			}
			byID[req.ID] = req
		}
		for _, r := range records {
			if r.Phase == "cooldown" {
				continue
			}
			prompt := fmt.Sprint(byID[r.ID].Messages)
			if r.Session == nil && prompts[prompt] {
				t.Errorf("prompt %s was sent twice", prompt)
			}
			prompts[prompt] = true
			if _, closed := opts.Pacer.(Slots); closed {
				r.Due = 0
			}
			sent = append(sent, fmt.Sprint(r.Phase, r.Due, r.AskedOutputTokens, prompt))
		}
	}
	slices.Sort(sent)
	return sent, peak
}

func TestShare(t *testing.T) {
	for _, tt := range []struct {
		shard   Shard
		n, want int
	}{{Shard{}, 7, 7}, {Shard{0, 3}, 7, 3}, {Shard{1, 3}, 7, 2}, {Shard{2, 3}, 2, 0}, {Shard{0, 3}, 0, 0}} {
		if got := tt.shard.Share(tt.n); got != tt.want {
			t.Errorf("%+v.Share(%d) = %d, want %d", tt.shard, tt.n, got, tt.want)
		}
	}
}
