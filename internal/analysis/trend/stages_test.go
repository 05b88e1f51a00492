package trend_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"loadgen/internal/analysis/trend"
	"loadgen/internal/rundir"
	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// saveSpike writes a night whose first few requests after its spike are slow.
func saveSpike(t *testing.T, dir string, day int, stages string, slow int) {
	b := testkit.NewRunBuilderIn(t, filepath.Join(dir, fmt.Sprint(day)), "stages: "+stages)
	b.Manifest.Started = testkit.Epoch.AddDate(0, 0, day)
	var records []metrics.Record
	for i := range 50 {
		r := testkit.Success(time.Duration(i)*time.Second, 100*time.Millisecond, 10*time.Millisecond, 4)
		if i > 10 && i <= 10+slow {
			r = testkit.Success(r.Due, 500*time.Millisecond, 10*time.Millisecond, 4)
		}
		records = append(records, r)
	}
	b.Cell(metrics.Cell{}, records, rundir.Event{Kind: rundir.Window, Window: &metrics.Window{End: 50 * time.Second}})
	b.Close()
}

func TestARecoveryThatUsedToTakeNoTimeCanRegress(t *testing.T) {
	dir := t.TempDir()
	saveSpike(t, dir, 0, "1@20s,2@1s,1@29s", 0)
	for day := range trend.FewestNights {
		saveSpike(t, dir, day+1, "1@10s,2@1s,1@39s", 0)
	}
	saveSpike(t, dir, 20, "1@10s,2@1s,1@39s", 8)
	h := wantCode(t, "a slow recovery", dir, trend.Options{}, exit.GateFailed).Histories[0]
	if !slices.ContainsFunc(h.Series, func(s *trend.Series) bool { return s.Name == "recovery_ms" && s.Regressed }) {
		t.Error("the time to recover has not regressed")
	}
	if len(h.LeftOut) != 1 {
		t.Errorf("%v was left out, want the night with other stages", h.LeftOut)
	}
}
