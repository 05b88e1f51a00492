package analysis_test

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// A smallWrite is a level of hits after a populating. Its sizes are bytes for each token.
type smallWrite struct {
	yaml, sessions, dtype       string
	server, written, read, late float64
	tiers                       rundir.Sample
}

func (w smallWrite) level(t *testing.T) *analysis.Level {
	counters := hits(0, hitTokens)
	maps.Copy(counters, w.tiers)
	seen := evidence(counters, w.read*hitTokens)
	seen[0].Evidence.Device.Counters = []rundir.Counter{{Name: "nvme0n1", Kind: rundir.BlockCounter}}
	seen[0].Evidence.Device.WrittenBytes = new(w.late * hitTokens)
	records := reads(768, 768)
	for i := range records {
		records[i].Session = &i
	}
	yaml := strings.Replace(fromADisk, "sessions: 2", "sessions: "+cmp.Or(w.sessions, "2"), 1)
	b := testkit.NewRunBuilder(t, yaml+w.yaml)
	server := &b.Manifest.Targets[scenario.DefaultTarget].Servers[0]
	server.KVBytesPerToken = w.server
	server.Config = map[string]string{"cache_config.cache_dtype": w.dtype}
	b.Cell(metrics.Cell{}, records, rundir.Event{Kind: rundir.Populated, Stored: new(wrote(w.written))}, seen[0])
	return b.Results().Levels[0]
}

func TestASmallKVIsToldFromAPartlyWrittenOne(t *testing.T) {
	config := modelConfig(t, `"model_type":"llama"`) // 1,000 bytes a token
	inL2 := rundir.Sample{rundir.LMCacheStorage: hitTokens}
	open, differs := codes(analysis.KVSizeUncertain), codes(analysis.KVSizeDiffers)
	inMemory := codes(analysis.ServedFromMemory)
	for name, c := range map[string]struct {
		smallWrite
		size  float64
		notes []analysis.Code
	}{
		"below the server":    {smallWrite{server: 1000, written: 250, read: 250}, 1000, inMemory},
		"the server is right": {smallWrite{server: 1000, written: 750, read: 1000}, 1000, nil},
		"the flag settles it": {smallWrite{yaml: givenSize, server: 4000, written: 1000, read: 1000}, 1000, nil},
		"below config.json":   {smallWrite{yaml: config, written: 500, read: 500}, 500, open},
		"the server agrees":   {smallWrite{yaml: config, server: 500, written: 500, read: 500}, 500, differs},
		"above a GPU's share": {smallWrite{yaml: config, server: 125, written: 500, read: 500}, 500, open},
		"8-bit KV":            {smallWrite{yaml: config, dtype: "fp8_e4m3", written: 500, read: 500}, 500, differs},
		"half of 8-bit KV":    {smallWrite{yaml: config, dtype: "fp8", written: 250, read: 250}, 250, open},
		"tiers vouch":         {smallWrite{yaml: config, tiers: inL2, written: 250, read: 250}, 250, differs},
		"tiers, late writes":  {smallWrite{yaml: config, tiers: inL2, written: 250, read: 250, late: 750}, 250, open},
		"config.json is read": {smallWrite{yaml: config, written: 250, read: 1000}, 1000, nil},
		"nothing stated":      {smallWrite{written: 250, read: 250}, 250, nil},
		"only late writes":    {smallWrite{written: 250, read: 250, late: 750}, 250, open},
	} {
		l := c.level(t)
		size, notes := l.Cache.KVSize, testkit.Codes(slices.Concat(l.Invalid, l.Warnings))
		if size.BytesPerToken != c.size || !slices.Equal(notes, c.notes) {
			t.Errorf("%s: got %s with %v, want %g with %v", name, size, notes, c.size, c.notes)
		}
		if strength := l.Cache.Device.Proof.Strength; (strength == analysis.Strong) == slices.Equal(c.notes, open) {
			t.Errorf("%s: the proof is %s", name, strength)
		}
	}
}

func TestAWorkingSetsBytesCarryTheDoubtOfTheKVSize(t *testing.T) {
	for name, c := range map[string]struct {
		smallWrite
		isMarked, isDoubted bool
	}{
		"open":           {smallWrite{yaml: modelConfig(t, `"model_type":"llama"`)}, true, true},
		"nothing stated": {smallWrite{}, true, false},
		"the server's":   {smallWrite{server: 250}, false, false},
	} {
		c.yaml += "search: sessions"
		c.sessions = "2-4"
		c.written = 250
		c.read = 250
		l := c.level(t)
		doubt := l.Doubt(analysis.WorkingSetBytes)
		if strings.Contains(l.WorkingSet.String(), analysis.IfAllWritten) != c.isMarked || (doubt != "") != c.isDoubted {
			t.Errorf("%s: got %s with the doubt %q", name, l.WorkingSet, doubt)
		}
	}
}
