package trend_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loadgen/internal/analysis/trend"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// saveReplies writes a night on which the model ended its replies after so many of the 100 asked tokens.
func saveReplies(t *testing.T, dir string, day, tokens int) {
	yaml := "concurrency: 1\noutput_tokens: 100\nignore_eos: false"
	b := testkit.NewRunBuilderIn(t, filepath.Join(dir, fmt.Sprint(day)), yaml)
	b.Manifest.Started = testkit.Epoch.AddDate(0, 0, day)
	r := testkit.Success(0, 100*time.Millisecond, 10*time.Millisecond, tokens)
	r.AskedOutputTokens = 100
	r.FinishReason = "stop"
	b.Cell(metrics.Cell{}, []metrics.Record{r})
	b.Close()
}

func TestANightWithOtherRepliesIsInDoubt(t *testing.T) {
	for _, c := range []struct {
		// later has the lengths that follow a history of 50 tokens.
		later []int
		want  string
	}{
		{[]int{52}, ""},
		{[]int{90}, "at concurrency 1 its replies had a mean of 90.0 tokens, and usually have 50.0"},
		{[]int{20}, "at concurrency 1 its replies had a mean of 20.0 tokens, and usually have 50.0"},
		{[]int{20, 20}, "at concurrency 1 its replies had a mean of 20.0 tokens, and usually have 50.0"},
		{[]int{20, 50}, ""},
	} {
		dir := t.TempDir()
		for day := range trend.FewestNights {
			saveReplies(t, dir, day, 50)
		}
		for i, tokens := range c.later {
			saveReplies(t, dir, trend.FewestNights+i, tokens)
		}
		found, err := trend.Load(dir, trend.Options{})
		testkit.Must(t, err)
		message := found.Histories[0].Message
		if _, got, _ := strings.Cut(message, "it did other work: "); got != c.want {
			t.Errorf("after %v: got %q, want the doubt %q", c.later, message, c.want)
		}
	}
}
