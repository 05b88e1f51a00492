package interop

import "testing"

// Nothing here depends on the server's speed.
func TestStagesOnLlama(t *testing.T) {
	l := newLab(t, "llama")
	l.start(t, "llama")
	level := l.run(t, "--stages 2@4s,20@2s,2@10s --input-tokens 500 --output-tokens 16").Levels()[0]
	for i, want := range []int{8, 40, 20} {
		if got := level.Stages[i].Requests; got.OK != want || got.Failed > 0 {
			t.Errorf("stage %d has %+v, want %d successes", i+1, got, want)
		}
	}
	if len(level.Spikes) != 1 || level.OverTime == nil {
		t.Errorf("got the spikes %v and %v over time, want one spike and its windows", level.Spikes, level.OverTime)
	}
}
