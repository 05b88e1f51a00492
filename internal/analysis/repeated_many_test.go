package analysis

import (
	"strconv"
	"testing"

	"loadgen/pkg/metrics"
)

func TestARepeatIsFoundHoweverFarBackItsTwinIs(t *testing.T) {
	const records = 10_000
	var finder repeatFinder
	for _, want := range []bool{false, true} {
		for i := range records {
			if got := finder.isRepeat(&metrics.Record{ID: strconv.Itoa(i)}); got != want {
				t.Fatalf("record %d is a repeat: got %v, want %v", i, got, want)
			}
		}
	}
}
