package report

import (
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/support/units"
)

// proofNotes says how strong the storage's proof is, and which KV size it rests on. Targets that are alike share a line.
// A proof that failed has no strength to speak of.
func proofNotes(run *analysis.Run) (notes []string) {
	var proofs []analysis.DeviceProof
	var sizes []string
	opening := "The proof"
	for _, l := range run.Levels {
		device := l.Cache.Device
		if device == nil || device.Proof == nil {
			continue
		}
		switch {
		case l.FailsProof():
			opening = "At the levels where it held, the proof"
		case device.ReadBytes > 0:
			proofs = withProof(proofs, *device.Proof)
		}
		if size := describeKVSize(l.Cache.KVSize); !slices.Contains(sizes, size) {
			sizes = append(sizes, size)
		}
	}
	for _, p := range proofs {
		notes = append(notes, fmt.Sprintf("%s by %s is %s: %s.", opening, p.Names(", "), p.Strength, p.Limit))
	}
	if len(sizes) > 0 {
		notes = append(notes, "KV size: "+strings.Join(sizes[:min(len(sizes), 4)], "; ")+".")
	}
	return notes
}

// withProof adds a proof's counters to those of its kind.
func withProof(proofs []analysis.DeviceProof, p analysis.DeviceProof) []analysis.DeviceProof {
	i := slices.IndexFunc(proofs, func(known analysis.DeviceProof) bool { return known.Limit == p.Limit })
	if i < 0 {
		p.Counters = slices.Clone(p.Counters)
		return append(proofs, p)
	}
	for _, counter := range p.Counters {
		if !slices.Contains(proofs[i].Counters, counter) {
			proofs[i].Counters = append(proofs[i].Counters, counter)
		}
	}
	return proofs
}

func describeKVSize(size *analysis.KVSize) string {
	switch {
	case size == nil:
		return "unknown"
	case size.Written != nil && size.WrittenDoubt != "" && size.Source != analysis.KVGiven:
		return fmt.Sprintf("%s (%s a token was written, but %s)", size, units.Size(*size.Written), size.WrittenDoubt)
	case size.MayBePartial():
		return size.String() + ", which is the KV's size only " + analysis.IfAllWritten
	}
	return size.String()
}
