package report

import (
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
)

func TestAProofThatFailedIsNotCalledStrong(t *testing.T) {
	level := func(read float64, invalid ...analysis.Note) *analysis.Level {
		proof := &analysis.DeviceProof{Counters: []rundir.Counter{{Name: "sda"}}, Strength: analysis.Strong}
		l := &analysis.Level{Invalid: invalid}
		l.Cache.Device = &analysis.Device{ReadBytes: read, Proof: proof}
		return l
	}
	held, idle, failed := level(1e6), level(0), level(1e3, analysis.Note{Code: analysis.ServedFromMemory})
	for want, levels := range map[string][]*analysis.Level{
		"The proof by sda is strong":                              {held, idle},
		"At the levels where it held, the proof by sda is strong": {held, failed},
		"KV size": {idle, failed},
	} {
		if got := proofNotes(&analysis.Run{Levels: levels}); !strings.HasPrefix(got[0], want) {
			t.Errorf("got %q, want it to start with %q", got, want)
		}
	}
}
