package analysis_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

const (
	onADevice = "wave: true\nconcurrency: 2\nsessions: 2\ndevice: nvme0n1\n"
	fromADisk = onADevice + "expect_cache: disk\n"
	givenSize = "kv_bytes_per_token: 1000\n"
	// hitTokens is the whole chunks of two sessions.
	hitTokens = 1536
)

func TestTierCountersMustAgreeWithTheDevice(t *testing.T) {
	fromMemory := codes(analysis.ServedFromMemory)
	for name, c := range map[string]struct {
		tiers   rundir.Sample
		invalid []analysis.Code
	}{
		"L2":             {rundir.Sample{rundir.LMCacheMemoryHit: 0, rundir.LMCacheStorage: hitTokens}, nil},
		"L1":             {rundir.Sample{rundir.LMCacheMemoryHit: hitTokens}, fromMemory},
		"not L2":         {rundir.Sample{rundir.LMCacheHit: hitTokens, rundir.LMCacheStorage: 0}, fromMemory},
		"no split":       {rundir.Sample{rundir.LMCacheHit: hitTokens}, nil},
		"half in L2":     {rundir.Sample{rundir.LMCacheStorage: 768}, codes(analysis.CacheUnconfirmed)},
		"unnamed tiers":  {rundir.Sample{rundir.MemoryTokens: 0, rundir.StorageTokens: 0}, nil},
		"a little host":  {rundir.Sample{rundir.MemoryTokens: 128, rundir.StorageTokens: 1408}, nil},
		"more host":      {rundir.Sample{rundir.MemoryTokens: 256, rundir.StorageTokens: 1280}, fromMemory},
		"secondary tier": {rundir.Sample{rundir.StorageChunks: 6}, nil},
		"primary tier":   {rundir.Sample{rundir.MemoryChunks: 3, rundir.StorageChunks: 3}, fromMemory},
	} {
		maps.Copy(c.tiers, hits(0, hitTokens))
		judgement{
			name: name, scenario: fromADisk + givenSize, records: reads(768, 768),
			events: evidence(c.tiers, 1000*hitTokens), invalid: c.invalid,
		}.check(t)
	}
}

func TestWhatADevicesCountersLeaveOpen(t *testing.T) {
	still := evidence(hits(0, hitTokens), 0)
	still[0].Evidence.Device.NeverMoved = true
	layered := evidence(hits(0, hitTokens), 1000*hitTokens)
	layered[0].Evidence.Device.Counters = []rundir.Counter{{Name: "md0", Kind: rundir.BlockCounter}}
	layered[0].Evidence.Device.LeftOut = []string{"sda"}
	inMemory := evidence(rundir.Sample{rundir.LMCacheHit: hitTokens, rundir.LMCacheMemoryHit: hitTokens}, 0)
	unconfirmed, fromMemory := codes(analysis.CacheUnconfirmed), codes(analysis.ServedFromMemory)
	for _, j := range []judgement{
		{name: "never moved", scenario: fromADisk, events: still, invalid: unconfirmed, says: "they prove nothing"},
		{name: "never moved, undeclared", scenario: onADevice, events: still, warnings: codes(analysis.IdleCounter)},
		{
			name: "no size", scenario: fromADisk, events: evidence(hits(0, hitTokens), 1e6),
			invalid: unconfirmed, says: "give --kv-bytes-per-token",
		},
		{
			name: "far more", scenario: fromADisk + givenSize, events: evidence(hits(0, hitTokens), 4000*hitTokens),
			warnings: codes(analysis.ExcessReads), says: "times the 1.54 MB expected",
		},
		{
			name: "two layers", scenario: fromADisk + givenSize, events: layered,
			warnings: codes(analysis.IgnoredSetting), says: "sda is not counted",
		},
		{
			name: "a connector's reset", scenario: fromADisk + "reset: vllm-external", events: inMemory,
			invalid: fromMemory, says: "answers success even if the connector has no reset",
		},
		{
			name: "another machine's page cache", scenario: fromADisk + givenSize + "reset: page-cache",
			events: evidence(hits(0, hitTokens), 0), invalid: fromMemory, says: "page-cache does not reach",
		},
		{
			name: "a storage tier", scenario: "wave: true\nconcurrency: 2\nexpect_cache: miss\nreset: vllm-external",
			invalid: codes(analysis.CacheMismatch), says: "leave a storage tier as it is",
		},
	} {
		j.records = reads(768, 768)
		j.check(t)
	}
}

// wrote returns a populating that wrote so many bytes for each token of two sessions.
func wrote(perToken float64) rundir.Stored {
	return rundir.Stored{WrittenBytes: perToken * hitTokens, Tokens: 2000, ChunkTokens: hitTokens}
}

// levelAfter returns a level that read so many bytes for each cached token, after some populatings.
func levelAfter(t *testing.T, yaml string, server, read float64, cached int, all ...rundir.Stored) *analysis.Level {
	var events []rundir.Event
	for _, stored := range all {
		events = append(events, rundir.Event{Kind: rundir.Populated, Stored: &stored})
	}
	events = append(events, evidence(hits(0, 2*float64(cached)), 2*float64(cached)*read)...)
	events[len(events)-1].Evidence.Device.WrittenBytes = new(0.0)
	records := reads(cached, cached)
	for i := range records {
		records[i].Session = &i
	}
	b := testkit.NewRunBuilder(t, fromADisk+yaml)
	b.Manifest.Targets[scenario.DefaultTarget].Servers[0].KVBytesPerToken = server
	b.Cell(metrics.Cell{}, records, events...)
	return b.Results().Levels[0]
}

func TestChoosesAKVSize(t *testing.T) {
	config := modelConfig(t, `"model_type":"llama"`) // 1,000 bytes a token
	with := func(perToken float64, change func(*rundir.Stored)) []rundir.Stored {
		stored := wrote(perToken)
		change(&stored)
		return []rundir.Stored{stored}
	}
	plain := func(*rundir.Stored) {}
	differs := codes(analysis.KVSizeDiffers)
	for name, c := range map[string]struct {
		scenario     string
		server, read float64
		stored       []rundir.Stored
		size         float64
		source       analysis.KVSource
		notes        []analysis.Code
	}{
		"written":          {"", 0, 2000, with(2000, plain), 2000, analysis.KVWritten, nil},
		"the server's":     {"", 2000, 2000, nil, 2000, analysis.KVFromServer, nil},
		"one GPU's share":  {"", 500, 2000, with(2000, plain), 2000, analysis.KVWritten, nil},
		"config too high":  {config, 0, 250, with(250, plain), 250, analysis.KVWritten, codes(analysis.KVSizeUncertain)},
		"server on config": {config, 500, 500, nil, 500, analysis.KVFromServer, differs},
		"the flag stays":   {givenSize, 0, 1000, with(2000, plain), 1000, analysis.KVGiven, differs},
		"the flag agrees":  {givenSize, 125, 1000, with(1020, plain), 1000, analysis.KVGiven, nil},
		"a few log lines":  {config, 0, 1000, with(20, plain), 1000, analysis.KVFromConfig, nil},
		"far too much":     {config, 0, 1000, with(50_000, plain), 1000, analysis.KVFromConfig, nil},
		"config too low, half from memory": {
			config, 0, 1000, with(2000, plain), 2000, analysis.KVWritten,
			codes(analysis.ServedFromMemory, analysis.KVSizeDiffers),
		},
		"another writer": {
			config, 0, 1000, with(2000, func(s *rundir.Stored) { s.StrayBytes = 1e6 }), 1000, analysis.KVFromConfig, nil,
		},
		"a mirror": {
			config, 0, 1000, with(2000, func(s *rundir.Stored) { s.MayHaveCopies = true }), 1000, analysis.KVFromConfig, nil,
		},
		"a file system's upkeep": {
			config, 0, 1000, with(500, func(s *rundir.Stored) { s.IsNoise = true }), 1000, analysis.KVFromConfig, nil,
		},
		"unflushed": {
			config, 0, 1000, with(500, func(s *rundir.Stored) { s.Unfinished = true }), 1000, analysis.KVFromConfig, nil,
		},
		"partly stored before": {
			config, 0, 1000, with(500, func(s *rundir.Stored) { s.MaybeFewer = true }), 1000, analysis.KVFromConfig, nil,
		},
		"all stored in an earlier round": {"", 0, 2000, []rundir.Stored{wrote(2000), {}}, 2000, analysis.KVWritten, nil},
	} {
		l := levelAfter(t, c.scenario, c.server, c.read, 768, c.stored...)
		size, notes := l.Cache.KVSize, testkit.Codes(slices.Concat(l.Invalid, l.Warnings))
		if size.BytesPerToken != c.size || size.Source != c.source || !slices.Equal(notes, c.notes) {
			t.Errorf("%s: got %s with %v, want %g (%s) with %v", name, size, notes, c.size, c.source, c.notes)
		}
	}
}

func TestWritesAboveAStatedSizeMayBeAnotherProgramsToo(t *testing.T) {
	for _, stated := range []string{givenSize, modelConfig(t, `"model_type":"llama"`)} {
		l := levelAfter(t, stated, 0, 1500, 768, wrote(1500))
		testkit.Contains(t, fmt.Sprint(l.Warnings), "something else was writing")
	}
}

func TestACacheMayStoreMoreThanWholeChunks(t *testing.T) {
	stored := rundir.Stored{WrittenBytes: 2000 * 1000, Tokens: 2000, ChunkTokens: hitTokens}
	if l := levelAfter(t, "", 0, 1000, 992, stored); !l.Valid || l.Cache.KVSize.BytesPerToken != 1000 {
		t.Errorf("the size is %s, and the level is invalid for %v", l.Cache.KVSize, l.Invalid)
	}
}

func TestABusyDeviceWhoseWritesAloneGaveTheSizeDecidesNothing(t *testing.T) {
	for server, isDoubted := range map[float64]bool{0: true, 1000: false} {
		l := levelAfter(t, "", server, 9000, 768, wrote(1000))
		if doubt := l.Doubt(analysis.TTFTMedian); !l.Warned(analysis.ExcessReads) || (doubt != "") != isDoubted {
			t.Errorf("with %g from the server, the doubt is %q and the warnings are %v", server, doubt, l.Warnings)
		}
	}
}

func TestBytesWrittenPerByteRead(t *testing.T) {
	// Of eight sessions that were each stored three times, the level reads two.
	stored := rundir.Stored{WrittenBytes: 3000 * 8 * 768, Tokens: 8000, ChunkTokens: 8 * 768, MayHaveCopies: true}
	if got, _ := analysis.WrittenPerRead.Of(&levelAfter(t, givenSize, 0, 1000, 768, stored).Stats); got != 3 {
		t.Errorf("got %g, want 3", got)
	}
	if got, exists := analysis.WrittenPerRead.Of(&levelAfter(t, givenSize, 0, 1000, 768).Stats); exists {
		t.Errorf("got %g, though the sessions were stored unseen", got)
	}
}
