package trend_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/trend"
	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// A reading is what some release made of one file. Least is 0 for a release that did not record it.
type reading struct {
	prompt, least, output int
	gap                   time.Duration
}

// saveReadings writes a replay with a repeat for each reading.
func saveReadings(t *testing.T, dir string, day int, readings ...reading) *analysis.Run {
	yaml := fmt.Sprint("trace: builtin:trace.jsonl\nrepeats: ", len(readings))
	b := testkit.NewRunBuilderIn(t, filepath.Join(dir, fmt.Sprint(day)), yaml)
	b.Manifest.Started = testkit.Epoch.AddDate(0, 0, day)
	for repeat, read := range readings {
		b.Cell(metrics.Cell{Repeat: repeat}, testkit.Repeat(8, func(i int) metrics.Record {
			r := testkit.Success(time.Duration(i)*read.gap, 100*time.Millisecond, 10*time.Millisecond, read.output)
			r.PromptTokens = new(read.prompt)
			r.AskedPromptTokens = 0
			r.LeastPromptTokens = read.least
			return r
		}))
	}
	return b.Results()
}

func TestWorkIsJudgedByWhatWasSent(t *testing.T) {
	old := reading{prompt: 300, output: 40, gap: time.Second}
	for key, now := range map[string]reading{
		"":                   {prompt: 300, least: 200, output: 40, gap: time.Second},
		"sent_prompt_tokens": {prompt: 11, least: 2, output: 40, gap: time.Second},
		"sent_output_tokens": {prompt: 300, least: 200, output: 7, gap: time.Second},
		"sent_rate":          {prompt: 300, least: 200, output: 40, gap: 1000 * time.Second},
	} {
		differs := key != ""
		resumed := saveReadings(t, t.TempDir(), 0, old, now).Levels[0]
		if resumed.Warned(analysis.RepeatsDiffer) != differs {
			t.Errorf("%q: the resumed run has %v", key, resumed.Warnings)
		}

		dir := t.TempDir()
		var base *analysis.Run
		for day := range trend.FewestNights {
			base = saveReadings(t, dir, day, old)
		}
		c := compare.Judge(saveReadings(t, dir, 9, now), compare.Options{Base: base}).Comparisons[0]
		listed := ""
		for _, d := range c.Differences {
			listed += string(d.Key)
		}
		if listed != key || (c.Levels[0].Refused != "") != differs {
			t.Errorf("%q: compare lists %q, and refuses with %q", key, listed, c.Levels[0].Refused)
		}
		h := wantCode(t, key, dir, trend.Options{}, exit.Done).Histories[0]
		if (len(h.LeftOut) == trend.FewestNights) != differs {
			t.Errorf("%q: trend leaves out %v", key, h.LeftOut)
		}
	}
}

func TestEvenShortPromptsMayNotChangeWhenALaterReleaseResumes(t *testing.T) {
	old := reading{prompt: 63, output: 5, gap: time.Second}
	for _, now := range []reading{
		{prompt: 12, least: 2, output: 5, gap: time.Second},
		{prompt: 63, least: 40, output: 8, gap: time.Second},
	} {
		if resumed := saveReadings(t, t.TempDir(), 0, old, now).Levels[0]; !resumed.Warned(analysis.RepeatsDiffer) {
			t.Errorf("%+v: the resumed run has only %v", now, resumed.Warnings)
		}
	}
}

func TestTheLevelsOfAnEarlyRunAreHeldAgainstEachOther(t *testing.T) {
	b := testkit.NewRunBuilder(t, "dataset: builtin:prompts.jsonl\nconcurrency: 1,2,4")
	for level, prompt := range []int{300, 310, 11} {
		r := usual
		r.AskedPromptTokens = 0
		r.PromptTokens = &prompt
		b.Cell(metrics.Cell{Level: level}, []metrics.Record{r, r, r, r})
	}
	for i, l := range b.Results().Levels {
		if l.Warned(analysis.SkewedSample) != (i == 2) {
			t.Errorf("level %d has %v, want only the last one marked", i, l.Warnings)
		}
	}
}
