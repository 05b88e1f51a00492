package load

import (
	"math"
	"testing"
	"time"

	"loadgen/pkg/workload"
)

func TestEachStageGetsItsRequests(t *testing.T) {
	stages := Level{Stages: "2.5@1s,2.5@1s,0@2s,0-9000@1s,40-0@10s,7@3s"}.Schedule()
	for _, shape := range []float64{math.Inf(1), 1, 0.001} {
		a := &stagedArrivals{stages: stages, random: workload.Arrivals(1, shape, 1)}
		index := 0
		var last time.Duration
		// dueUntil counts the further requests that are due before a time.
		dueUntil := func(end time.Duration) (n int) {
			for at, _ := a.at(index); at < end; at, _ = a.at(index) {
				if at < last {
					t.Fatalf("shape %g: request %d is due at %v, before %v", shape, index, at, last)
				}
				last = at
				index++
				n++
			}
			return n
		}
		for i, want := range []int{3, 2, 0, 4500, 200, 21} {
			if got := dueUntil(stages[:i+1].Length()); got != want {
				t.Errorf("shape %g: stage %d has %d requests, want %d", shape, i+1, got, want)
			}
		}
		if got := dueUntil(stages.Length() + 640*time.Second); got != 7*640 {
			t.Errorf("shape %g: the cooldown has %d requests, want the last rate's", shape, got)
		}
	}
}

func TestARampIsEven(t *testing.T) {
	for text, inFirstHalf := range map[string]int{"0-80@10s": 100, "80-0@10s": 300, "20-60@10s": 150} {
		a := &stagedArrivals{stages: Level{Stages: text}.Schedule(), random: workload.Arrivals(1, math.Inf(1), 1)}
		before, _ := a.at(inFirstHalf - 1)
		after, _ := a.at(inFirstHalf)
		if before >= 5*time.Second || after <= 5*time.Second {
			t.Errorf("%s: the requests around %d are due at %v and %v, want 5s", text, inFirstHalf, before, after)
		}
	}
}
