package trend_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"loadgen/internal/analysis/trend"
	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
)

func TestCopiesOfARunAreOneNight(t *testing.T) {
	dir := t.TempDir()
	run := saveReadings(t, dir, 0, reading{prompt: 300, output: 40, gap: time.Second})
	for i := range trend.FewestNights {
		testkit.Must(t, os.CopyFS(filepath.Join(dir, fmt.Sprint("copy-", i)), os.DirFS(run.Dir)))
	}
	h := wantCode(t, "copies", dir, trend.Options{}, exit.Done).Histories[0]
	if h.Outcome != trend.TooShort || len(h.Nights) != 1 || len(h.LeftOut) != trend.FewestNights {
		t.Errorf("got %s from %d nights, leaving out %v", h.Outcome, len(h.Nights), h.LeftOut)
	}
}
