package analysis_test

import (
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// unreported stands for a reply without cached_tokens.
const unreported = -1

// reads returns a wave over 1,000-token sessions, of which 768 tokens are in whole chunks.
func reads(cached ...int) []metrics.Record {
	return testkit.Repeat(len(cached), func(i int) metrics.Record {
		r := testkit.Success(0, time.Second, 10*ms, 2)
		r.ReusableTokens = new(1000)
		r.CachedTokens = &cached[i]
		if cached[i] == unreported {
			r.CachedTokens = nil
		}
		return r
	})
}

// evidence returns the event that holds the server's counters. A negative readBytes leaves the device out.
func evidence(server rundir.Sample, readBytes float64) []rundir.Event {
	e := &rundir.Evidence{Server: server}
	if readBytes >= 0 {
		e.Device = &rundir.Device{
			Names:     []string{"nvme0n1"},
			ReadBytes: readBytes,
			BusyBytes: readBytes,
			Busy:      time.Second,
		}
	}
	return []rundir.Event{{Kind: rundir.EvidenceGathered, Evidence: e}}
}

func hits(local, external float64) rundir.Sample {
	return rundir.Sample{rundir.LocalTokens: local, rundir.ExternalTokens: external}
}

func TestDeclaredCacheState(t *testing.T) {
	const (
		wave     = "wave: true\nconcurrency: 2\nsessions: 2\n"
		device   = wave + "device: nvme0n1\nkv_bytes_per_token: 1000\n"
		hit      = wave + "expect_cache: hit"
		miss     = wave + "expect_cache: miss"
		external = wave + "expect_cache: external"
		disk     = device + "expect_cache: disk"
		none     = -1
	)
	mismatch := codes(analysis.CacheMismatch)
	unconfirmed := codes(analysis.CacheUnconfirmed)
	total := codes(analysis.CacheInTotalOnly)
	for _, j := range []judgement{
		{name: "hit at 90% of whole chunks", scenario: hit, records: reads(768, 692)},
		{
			name:     "just under",
			scenario: hit,
			records:  reads(999, 691),
			invalid:  mismatch,
			says:     "1 of 2 requests missed",
		},
		{
			name:     "a mean would hide one miss",
			scenario: hit,
			records:  reads(999, 999, 999, 999, 999, 999, 999, 999, 999, 999, 999, 0),
			invalid:  mismatch,
		},
		{
			name:     "hit with no evidence",
			scenario: hit,
			records:  reads(unreported, unreported),
			invalid:  unconfirmed,
			says:     "--enable-prompt-tokens-details",
		},
		{
			name:     "hit with some evidence",
			scenario: hit,
			records:  reads(768, unreported),
			invalid:  unconfirmed,
			warnings: codes(analysis.PartialHitCounts),
		},
		{
			name:     "hit by totals",
			scenario: hit,
			records:  reads(unreported, unreported),
			events:   evidence(hits(0, 1536), none),
			warnings: total,
		},
		{
			name:     "hit by totals of small blocks",
			scenario: hit,
			records:  reads(unreported, unreported),
			events:   evidence(hits(1984, 0), none),
			warnings: total,
		},
		{
			name:     "totals that fall short",
			scenario: hit,
			records:  reads(unreported, unreported),
			events:   evidence(hits(0, 768), none),
			invalid:  mismatch,
		},
		{
			name:     "totals with room for a miss",
			scenario: hit,
			events:   evidence(hits(4*992, 0), none),
			invalid:  unconfirmed,
			records:  reads(unreported, unreported, unreported, unreported, unreported),
		},
		{
			name:     "hit with nothing to reuse",
			scenario: "concurrency: 1\nexpect_cache: hit",
			records:  serial(3, nil),
			invalid:  mismatch,
			says:     "add --sessions",
		},

		{name: "miss but for a template", scenario: miss, records: reads(0, 8)},
		{
			name:     "miss with a block cached",
			scenario: miss,
			records:  reads(0, 16),
			invalid:  mismatch,
			says:     "16 of 1000 tokens cached",
		},
		{name: "miss with no evidence", scenario: miss, records: reads(unreported, unreported), invalid: unconfirmed},
		{
			name:     "miss by totals",
			scenario: miss,
			records:  reads(unreported, unreported),
			events:   evidence(hits(0, 0), none),
			warnings: total,
		},
		{
			name:     "totals show a hit",
			scenario: miss,
			records:  reads(unreported, unreported),
			events:   evidence(hits(768, 0), none),
			invalid:  mismatch,
		},

		{name: "external", scenario: external, records: reads(768, 768), events: evidence(hits(0, 1536), none)},
		{
			name:     "external by LMCache alone",
			scenario: external,
			records:  reads(768, 768),
			events:   evidence(rundir.Sample{rundir.LMCacheHit: 1536}, none),
		},
		{
			name:     "one from the GPU",
			scenario: external,
			records:  reads(768, 992),
			events:   evidence(hits(992, 768), none),
			invalid:  mismatch,
			says:     "992 from the GPU's",
		},
		{
			name:     "external with no metrics",
			scenario: external,
			records:  reads(768, 768),
			invalid:  unconfirmed,
			says:     "--metrics-url",
		},

		{name: "disk", scenario: disk, records: reads(768, 768), events: evidence(hits(0, 1536), 0.9*1536e3)},
		{
			name:     "disk from memory",
			scenario: disk,
			records:  reads(768, 768),
			events:   evidence(hits(0, 1536), 768e3),
			invalid:  codes(analysis.ServedFromMemory),
			says:     "nvme0n1 read 768 kB of the 1.54 MB expected: served from memory, not from this device",
		},
		{
			name:     "disk with no counters",
			scenario: disk,
			records:  reads(768, 768),
			events:   evidence(hits(0, 1536), none),
			invalid:  unconfirmed,
		},

		{
			name:     "undeclared, from memory",
			scenario: device,
			records:  reads(768, 768),
			events:   evidence(hits(0, 1536), 0),
			warnings: codes(analysis.ServedFromMemory),
		},
		{
			name:     "undeclared, from the GPU",
			scenario: device,
			records:  reads(992, 992),
			events:   evidence(hits(1984, 0), 0),
			warnings: codes(analysis.SmallWorkingSet),
		},
		{name: "undeclared misses", scenario: wave, records: reads(768, 0), warnings: codes(analysis.LowHits)},
		{
			name:     "new prompts that hit",
			scenario: "concurrency: 1",
			warnings: codes(analysis.UnexpectedHits),
			records:  serial(3, func(_ int, r *metrics.Record) { r.CachedTokens = new(512) }),
		},
		{
			name:     "someone else's traffic",
			scenario: wave,
			records:  reads(768, 768),
			events:   evidence(rundir.Sample{rundir.Requests: 3}, none),
			warnings: codes(analysis.ForeignTraffic),
			says:     "finished 3 requests while loadgen sent 2",
		},
		{
			name:     "preempted",
			scenario: wave,
			records:  reads(768, 768),
			events:   evidence(rundir.Sample{rundir.Preemptions: 1}, none),
			warnings: codes(analysis.Preempted),
		},
	} {
		j.check(t)
	}
}

func TestIdleDeviceMeansASmallWorkingSet(t *testing.T) {
	events := evidence(hits(0, 1536), 1536e3)
	events[0].Evidence.Device.Busy = 100 * ms
	judgement{
		name: "idle",
		scenario: "wave: true\nconcurrency: 2\nsessions: 2\n" +
			"device: nvme0n1\nkv_bytes_per_token: 1000\nexpect_cache: disk",
		records:  reads(768, 768),
		events:   events,
		warnings: codes(analysis.SmallWorkingSet),
		says:     "only 100ms of the 1.00s",
	}.check(t)
}
