package report_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"loadgen/internal/report"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// manyTargets has the fastest first, and a last one that misses the SLO.
func manyTargets(t *testing.T, n int) *testkit.RunBuilder {
	yaml := "concurrency: 1\nslo: ttft=900ms\ngpus: 2\ngpu_hour_cost: 2\ntargets:\n"
	for i := range n {
		yaml += fmt.Sprintf("- name: t%d\n", i)
	}
	b := testkit.NewRunBuilder(t, yaml)
	for i := range n {
		ttft := time.Duration(100+4*i) * ms
		if i == n-1 {
			ttft = time.Second
		}
		b.Cell(metrics.Cell{Target: fmt.Sprint("t", i)}, slots(1, ttft)[:10])
	}
	return b
}

func TestALongRankingStaysShortAndComesLast(t *testing.T) {
	_, ranking, _ := strings.Cut(render(t, manyTargets(t, 30), report.Table), "\nRanking, by")
	table, answers, _ := strings.Cut(ranking, "\n\n")
	testkit.Contains(t, table,
		"\n1    t0         1        ≥2.50     100ms  10.0ms    0.220\n",
		"\n2=   t1         1        ≥2.45     104ms  10.0ms    0.224  -2.0%, tied\n",
		"\n3=   t2         1        ≥2.40     108ms  10.0ms    0.229  -3.8%, untested\n",
		"summary.json has 19 more", "Not ranked: t29: at concurrency 1, attainment was 0%.")
	if strings.Count(table, "\n") > 14 || !strings.HasPrefix(answers, "Ranking: t0 leads inside the SLO") {
		t.Errorf("the page ends in:%s", ranking)
	}
}

func TestOnlySeveralSetupsGetARankingAndFrontiers(t *testing.T) {
	testkit.Contains(t, render(t, manyTargets(t, 3), report.HTML),
		"<summary>Ranking", "Frontier against TTFT", "Frontier against one user", "total tokens/s per GPU")

	alone := testkit.NewRunBuilder(t, "concurrency: 1\ninput_tokens: 1000,1001")
	alone.Cell(metrics.Cell{}, slots(1, 100*ms))
	alone.Cell(metrics.Cell{Level: 1}, slots(1, 200*ms))
	if html := render(t, alone, report.HTML); strings.Contains(html, "Ranking") || strings.Contains(html, "Frontier") {
		t.Error("one target's lengths were ranked")
	}
}
