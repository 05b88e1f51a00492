package analysis

import (
	"testing"

	"loadgen/internal/analysis/integrity"
	"loadgen/internal/rundir"
)

func TestTextThatDiffersIsNoMatch(t *testing.T) {
	var in Integrity
	in.addVerdict(integrity.Verdict{Compared: 4, HasNoise: true, Suspect: make([]integrity.Subject, 2)}, rundir.ByText)
	in.addVerdict(integrity.Verdict{Compared: 3, Suspect: make([]integrity.Subject, 3)}, rundir.ByText)
	if in.Checked != 4 || in.Mismatched != 0 || in.Matched() != 2 {
		t.Errorf("%d checked, %d mismatched and %d matched; want 4, 0 and 2", in.Checked, in.Mismatched, in.Matched())
	}
}
