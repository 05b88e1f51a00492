package run

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report"
	"loadgen/internal/rundir"
	"loadgen/internal/sim"
	"loadgen/internal/support/console"
	"loadgen/internal/testkit"
)

var tiers = flag.Int("tiers", 12, "how many simulated tiers to find the size of")

func wantWorkingSet(t *testing.T, found *analysis.Search, sessions int) {
	t.Helper()
	isExact := found.Best != nil && found.FailsAt != nil && found.Confirmed && !found.AtLeast
	if !isExact || *found.Best != float64(sessions) || *found.FailsAt != float64(sessions+1) {
		t.Fatalf("want exactly %d sessions: %s", sessions, found.Message)
	}
}

func wantSaid(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in\n%s", part, text)
		}
	}
}

func wantNoDoubts(t *testing.T, f *compare.Findings) {
	t.Helper()
	for _, doubt := range report.Doubts(f) {
		t.Errorf("%s: %s", doubt.Where, doubt.Text)
	}
}

func reportOf(t *testing.T, f *compare.Findings, format report.Format) string {
	var text strings.Builder
	testkit.Must(t, report.Write(&text, f, format))
	return text.String()
}

func TestASearchFindsTheSizeOfASimulatedTier(t *testing.T) {
	for number := *firstTrial; number < *firstTrial+*tiers; number++ {
		c := &trial{random: rand.New(rand.NewPCG(uint64(number), 2))}
		room := 4 + c.random.IntN(21)
		chunks := 2 + c.random.IntN(3)
		// The tail is too short for any tier to store.
		tokens := 256*chunks + 8
		config := sim.Default()
		config.PrefillRate = 1000
		config.KVBytesPerToken = pick(c, int64(1000), 46080, 131072)
		config.GPUBytes = 0
		size := []*int64{&config.GPUBytes, &config.MemoryBytes, &config.DiskBytes}[number%3]
		*size = int64(room*256*chunks) * config.KVBytesPerToken
		if size == &config.DiskBytes && c.oneIn(2) {
			config.MemoryBytes = *size / 3
		}
		c.set("search: sessions\nsessions: %d-64\noutput_tokens: 2", 3+c.random.IntN(2))
		c.set("input_tokens: %d\nkv_bytes_per_token: %d", tokens, config.KVBytesPerToken)
		c.set("%s", pick(c, "concurrency: 1", fmt.Sprint("concurrency: ", 2+c.random.IntN(7)),
			"concurrency: 3\nwave: true", "rate: 1\nduration: 5s"))
		c.set("%s", pick(c, "slo: ttft=200ms\nattainment: 100%", "expect_cache: hit"))
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				t.Logf("%+v\n%s", config, strings.Join(c.keys, "\n"))
				in := testkit.Input(t, strings.Join(c.keys, "\n"), "--out", filepath.Join(t.TempDir(), "run"))
				setup, err := newSetup(in, console.New(io.Discard), simulatedWorld(t, config, rundir.Limits{}, nil))
				testkit.Must(t, err)
				result, err := setup.Run(t.Context(), io.Discard)
				testkit.Must(t, err)
				wantWorkingSet(t, result.Findings.Search, room)
				got := result.Findings.Search.WorkingSet
				if got.Tokens != room*tokens || *got.Bytes != float64(got.Tokens)*float64(config.KVBytesPerToken) {
					t.Errorf("got %s, want %d tokens", got, room*tokens)
				}
				if invalid := result.Findings.Invalid(); len(invalid) > 0 {
					t.Errorf("%s is invalid: %v", invalid[0], invalid[0].Invalid)
				}
			})
		})
	}
}

func TestAWorkingSetHasTheMeasuredKVSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := sim.Default()
		config.GPUBytes = 0
		config.DiskBytes = 5 * 512 * config.KVBytesPerToken
		in := testkit.Input(t, "search: sessions\nsessions: 2-16\ninput_tokens: 520\noutput_tokens: 2\n"+
			"expect_cache: disk\nnode_exporter: sim\ndevice: "+sim.Device, "--out", filepath.Join(t.TempDir(), "run"))
		setup, err := newSetup(in, console.New(io.Discard), simulatedWorld(t, config, rundir.Limits{}, nil))
		testkit.Must(t, err)
		result, err := setup.Run(t.Context(), io.Discard)
		testkit.Must(t, err)
		wantWorkingSet(t, result.Findings.Search, 5)
		if got := result.Findings.Search.WorkingSet; *got.Bytes != float64(5*520*config.KVBytesPerToken) {
			t.Errorf("got %s", got)
		}
	})
}

func TestASearchFindsTheSizeWhateverATierEvicts(t *testing.T) {
	for _, evicts := range []policy{leastRecent, oldest, inBatches, nothing} {
		for room := 2; room < 19; room += 2 + room%3 {
			withTier(t, room, evicts, func(t *testing.T, c *tier) {
				if evicts != nothing {
					c.fill(room * room)
				}
				f := c.measure("search: sessions\nslo: ttft=500ms")
				t.Logf("a tier of %d that evicts %s", room, evicts)
				wantWorkingSet(t, f.Search, room)
				wantNoDoubts(t, f)
				if said := strings.Contains(f.Search.Message, "took no more"); said != (evicts == nothing) {
					t.Error(f.Search.Message)
				}
				if f.Search.WorkingSet.Bytes != nil {
					t.Errorf("got %s without a KV size", f.Search.WorkingSet)
				}
			})
		}
	}
}

func TestWhatASearchOfSessionsAnswers(t *testing.T) {
	for yaml, want := range map[string]string{
		"sessions: 2-4\nslo: ttft=500ms":  "is at least 4 sessions (2400 tokens)",
		"sessions: 8-16\nslo: ttft=500ms": "Even the lowest working set does not meet ttft=500ms",
		"sessions: 2-16\nslo: ttft=5s":    "Only 0% of its reads hit, so it is not what the cache holds",
		"sessions: 2-16\nslo: ttft=5s\nexpect_cache: hit": "" +
			"meets --expect-cache hit and ttft=5s for 95% of requests at concurrency 1 is 6 sessions",
		"sessions: 8-16\nexpect_cache: hit":                   "at 8 sessions requests missed the cache",
		"slo: ttft=500ms\nrequests: 3\nwarmup: 9\nrepeats: 2": "is 6 sessions",
		"slo: ttft=500ms\nsession_bytes: 1MB\nkv_bytes_per_token: 1000": "" +
			"is 6 sessions (3600 tokens, 3.60 MB of KV)",
		// A new prompt follows each session, and takes as much room.
		"slo: ttft=500ms\nhit_ratio: 50%\nattainment: 50%": "is 3 sessions",
	} {
		withTier(t, 6, leastRecent, func(t *testing.T, c *tier) {
			f := c.measure("search: sessions\n" + yaml)
			wantSaid(t, f.Search.Message, want)
			if len(f.Invalid()) > 0 {
				t.Errorf("%s: %v", yaml, f.Invalid()[0].Invalid)
			}
		})
	}
}

func TestDeclaredHitsThatNothingConfirmsGiveNoAnswer(t *testing.T) {
	withTier(t, 6, leastRecent, func(t *testing.T, c *tier) {
		c.isSilent = true
		if found := c.measure("search: sessions\nexpect_cache: hit").Search; found.Best != nil || found.Doubt == "" {
			t.Error(found.Message)
		}
	})
}

func TestASearchOfSessionsResumesOnAnEmptyCache(t *testing.T) {
	withTier(t, 6, leastRecent, func(t *testing.T, c *tier) {
		c.failAt("after 1 0")
		yaml := "search: sessions\nsessions: 2-16\nslo: ttft=500ms\nrepeats: 2\nafter_level: after $LEVEL $REPEAT"
		if _, err := c.start(t.Context(), c.input(yaml)); err == nil {
			t.Fatal("the run was not stopped")
		}
		c.on = nil
		c.held = nil
		result, err := c.start(t.Context(), testkit.Input(t, "", "--resume", c.dir))
		testkit.Must(t, err)
		wantWorkingSet(t, result.Findings.Search, 6)
	})
}

func TestEachTargetAndPointSearchesItsOwnSessions(t *testing.T) {
	withTier(t, 6, inBatches, func(t *testing.T, c *tier) {
		f := c.measure(`
search: sessions
sessions: 2-16
slo: ttft=500ms
targets: [{name: a}, {name: b}, {name: c}]
matrix: {concurrency: [1, 2]}
gate:
  - working_set_tokens{target=a,concurrency=2}>=3600
  - working_set_sessions{target=b,concurrency=1}>=7
  - ttft.max{target=c,concurrency=1,sessions=8}<=500ms
`)
		for _, target := range f.Targets {
			wantWorkingSet(t, target.Search, 6)
		}
		var outcomes []string
		for _, check := range f.Gates {
			outcomes = append(outcomes, string(check.Outcome))
		}
		wantStrings(t, "the gates", outcomes, "passed", "failed", "failed")
		if len(f.Ranking) > 0 {
			t.Errorf("%s is ranked by its goodput", f.Ranking[0])
		}
		wantSaid(t, reportOf(t, f, report.Table), "c concurrency=2: The largest working set")
		wantSaid(t, reportOf(t, f, report.OpenMetrics), "loadgen_search_best_tokens{")
	})
}

func TestAMatrixOfSessionsShowsTheCliff(t *testing.T) {
	const sizes = "matrix: {sessions: [25, 8, 24, 20, 32]}\n"
	for _, evicts := range []policy{leastRecent, inBatches, nothing} {
		for _, yaml := range []string{
			sizes + "concurrency: 1\nrounds: 2",
			sizes + "concurrency: 8\nwave: true",
			sizes + "rate: 0.5\narrival: constant",
			"matrix: {session_bytes: [4.8MB, 12MB, 14.4MB, 15MB]}\nconcurrency: 1",
		} {
			withTier(t, 22, evicts, func(t *testing.T, c *tier) {
				t.Logf("a tier that evicts %s\n%s", evicts, yaml)
				f := c.measure("kv_bytes_per_token: 1000\n" + yaml)
				wantNoDoubts(t, f)
				const want = "fall off between 20 sessions (12000 tokens, 12.0 MB of KV) and 24 sessions"
				wantSaid(t, reportOf(t, f, report.HTML), want, "reads that hit (%)", "A session has 600 tokens")
			})
		}
	}
}

func TestASetPastTheCliffHasNothingToVerify(t *testing.T) {
	withTier(t, 4, leastRecent, func(t *testing.T, c *tier) {
		past := c.measure("matrix: {sessions: [2, 8]}\nconcurrency: 1\nverify_cache: true").Levels[1]
		if past.Integrity == nil || past.Warned(analysis.CacheUnverified) {
			t.Errorf("its integrity is %+v, with the warnings %v", past.Integrity, past.Warnings)
		}
	})
}

func TestAWorkingSetThatIsReadInPartIsMarked(t *testing.T) {
	withTier(t, 20, nothing, func(t *testing.T, c *tier) {
		f := c.measure("matrix: {sessions: [8, 32]}\nconcurrency: 1\nrequests: 20")
		if f.Levels[0].Warned(analysis.UnreadSessions) || f.Levels[1].Doubt(analysis.CacheHits) == "" {
			t.Errorf("the warnings are %v and %v", f.Levels[0].Warnings, f.Levels[1].Warnings)
		}
		wantSaid(t, f.Cliffs[0].Message, "do not fall off up to 8 sessions", "leaves out 1 size")
	})
}

func TestANewNamedSetIsAsLargeAsItsLargestPoint(t *testing.T) {
	withTier(t, 6, leastRecent, func(t *testing.T, c *tier) {
		path := filepath.Join(t.TempDir(), "set.json")
		f := c.measure("matrix: {sessions: [2, 8, 4]}\nconcurrency: 1\nsession_set: " + path)
		wantNoDoubts(t, f)
		wantSaid(t, f.Cliffs[0].Message, "between 4 sessions (2400 tokens) and 8 sessions")
		set, err := rundir.ReadSet(path)
		testkit.Must(t, err)
		if set.Count != 8 || set.PopulatedBy == "" {
			t.Errorf("the set has %d sessions, populated by %q", set.Count, set.PopulatedBy)
		}
	})
}

func TestTargetsOnOneServerDoNotEvictEachOther(t *testing.T) {
	for other, want := range map[string]string{
		"sessions: 12":        "settle a, settle b, settle a, load a, settle b, load b, load b, settle a, load a",
		"requests: 12":        "settle a, load a, load b, load b, settle a, load a",
		"sessions: 4":         "settle a, settle b, load a, load b, load b, load a",
		"sessions: 2, url: b": "settle a, settle b, load a, load b, load b, load a",
	} {
		withTier(t, 6, leastRecent, func(t *testing.T, c *tier) {
			f := c.measure("concurrency: 1\nrepeats: 2\ntargets: [{name: a, sessions: 4}, {name: b, " + other + "}]")
			c.wantDiary(want)
			if hits := f.Levels[0].Cache.Hits; hits != 8 {
				t.Errorf("beside %s, %d of 8 reads hit", other, hits)
			}
		})
	}
}

func TestAPointThatAnEarlierOneHasWarmedIsMarked(t *testing.T) {
	prompt := "prompt: " + strings.Repeat("word ", tierTokens) + "\n"
	const wave = "wave: true\n"
	set := func() string { return "sessions: 2\nsession_set: " + filepath.Join(t.TempDir(), "set.json") + "\n" }
	for _, test := range []struct {
		yaml string
		room int
		want []int
	}{
		{prompt + wave, 6, []int{1}},
		{set() + "populate: never", 6, []int{1}},
		{prompt + wave, 0, nil},
		{prompt, 6, nil},
		{prompt + wave + "reset: vllm", 6, nil},
		{prompt + wave + "serve: vllm $LOADGEN_VAR_X", 6, nil},
		{set(), 6, nil},
		{"sessions: 2\npopulate: never", 6, nil},
	} {
		withTier(t, test.room, leastRecent, func(t *testing.T, c *tier) {
			var marked []int
			for _, l := range c.measure("concurrency: 2\nmatrix: {var.x: [a, b]}\n" + test.yaml).Levels {
				if l.Warned(analysis.AlreadyCached) && l.DoubtOfVerdict(analysis.TTFTMedian, true) != "" {
					marked = append(marked, l.Index)
				}
			}
			if !slices.Equal(marked, test.want) {
				t.Errorf("%s: levels %v are marked, want %v", strings.TrimPrefix(test.yaml, prompt), marked, test.want)
			}
		})
	}
}
