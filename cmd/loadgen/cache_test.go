package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/sim"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

const waves = "--sessions 4 --wave --concurrency 2,4 --input-tokens 600 --output-tokens 7 "

// tiered has a memory tier and a disk, and no GPU cache.
func tiered(diskBandwidth int64) sim.Config {
	return quick(func(c *sim.Config) {
		c.GPUBytes = 0
		c.MemoryBytes = 1e12
		c.DiskBytes = 1e12
		c.DiskBandwidth = diskBandwidth
		c.KVBytesPerToken = 1000
	})
}

func TestSessionsArePopulatedOnceAndReadInOrder(t *testing.T) {
	s := serve(t, quick(), nil)
	result := measure(t, s.URL, waves+"--repeats 2 --expect-cache hit").Exits(0).Says("populating 4 sessions")
	populated := each(result.Records(metrics.Populate), func(r *metrics.Record) string {
		return fmt.Sprint(*r.Session, r.OutputTokens, *r.CachedTokens)
	})
	equal(t, "populated", populated, "0 1 0", "1 1 0", "2 1 0", "3 1 0")
	// The three digits are the level, the repeat and the session.
	read := each(result.Records(metrics.Measure), func(r *metrics.Record) int {
		return 100*r.Level + 10*r.Repeat + *r.Session
	})
	slices.Sort(read)
	equal(t, "level, repeat and session", read, 0, 1, 10, 11, 100, 101, 102, 103, 110, 111, 112, 113)
}

func TestOnlyTheDeviceProvesADiskRead(t *testing.T) {
	s := serve(t, tiered(1e8), nil)
	flags := waves + "--expect-cache disk --kv-bytes-per-token 1000 --device sim0 --node-exporter " + s.URL
	for i, l := range measure(t, s.URL, flags+" --reset lmcache="+s.URL).Exits(0).Levels() {
		device := l.Cache.Device
		want := float64(2 * (i + 1) * 512 * 1000)
		if device.ReadBytes < want-1 || device.ReadBytes > want+1 || *device.ExpectedBytes != want {
			t.Errorf("level %d: %+v, want %g bytes", i, device, want)
		}
	}
	measure(t, s.URL, flags).Exits(4).
		Says("sim0 read 0 B of the 1.02 MB expected: served from memory, not from this device")
	measure(t, s.URL, flags+" --reset vllm-external").Exits(4).Says("2 of 2 requests missed the cache")
	measure(t, serve(t, quick(), nil).URL, waves+"--expect-cache external").Exits(4).Says("from the GPU's")
}

func TestTheKVSizeIsMeasuredWhilePopulating(t *testing.T) {
	s := serve(t, tiered(1e8), nil)
	flags := waves + "--rounds 2 --expect-cache disk --var disk=sim0 --device ${LOADGEN_VAR_DISK}"
	result := measure(t, s.URL, flags+" --node-exporter "+s.URL+" --reset lmcache="+s.URL).Exits(0).
		Shows("The proof by sim0 is strong", "as written while populating", "only if all of it was written")
	for _, l := range result.Levels() {
		size, perRead := l.Cache.KVSize, *l.Cache.Device.WrittenPerRead
		if size.BytesPerToken != 1000 || perRead < 0.99 || perRead > 1.01 {
			t.Errorf("level %d: the size is %s, and %g bytes were written for each that was read", l.Index, size, perRead)
		}
	}
}

func TestANamedSetIsReadByALaterRun(t *testing.T) {
	t.Chdir(t.TempDir())
	s := serve(t, quick(), nil)
	const read = "--session-set docs --wave --concurrency 3 --output-tokens 7 --expect-cache hit "
	measure(t, s.URL, read).Exits(2).Says("add --sessions to create it")
	// Two and a half sessions' worth makes three.
	first := measure(t, s.URL, read+"--session-bytes 1.5MB --kv-bytes-per-token 1000 --input-tokens 600").Exits(0)
	equal(t, "populated", []int{len(first.Records(metrics.Populate))}, 3)
	later := measure(t, s.URL, read+"--seed 9").Exits(0)
	if l := later.Levels()[0]; len(later.Records(metrics.Populate)) != 0 || l.Input != "600" || l.Cache.Hits != 3 {
		t.Errorf("the later run populated again, or read %s tokens with %d hits", l.Input, l.Cache.Hits)
	}
	measure(t, s.URL, read+"--input-tokens 700").Exits(2).Says("has 3 sessions of 600 tokens")
	measure(t, serve(t, quick(), nil).URL, read).Exits(4).Says("missed the cache")
}

func TestSharingThatWasAskedFor(t *testing.T) {
	s := serve(t, quick(), nil)
	const flags = "--concurrency 2 --requests 8 --warmup 2 --input-tokens 1024 --output-tokens 7 --expect-cache hit "
	for more, want := range map[string]float64{
		"--prefix-tokens 512 --prefix-groups 3":          0.5,
		"--sessions 2 --hit-ratio 75% --access zipf":     0.75 * 1008 / 1024,
		"--sessions 3 --access uniform --hit-ratio 100%": 1008.0 / 1024,
	} {
		level := measure(t, s.URL, flags+more).Exits(0).Levels()[0]
		if got := *level.CacheHitRatio; got != want {
			t.Errorf("%s: a hit ratio of %g, want %g", more, got, want)
		}
	}
}

func TestSessionsKeepToTheirURL(t *testing.T) {
	urls := serve(t, quick(), nil).URL + "," + serve(t, quick(), nil).URL
	measure(t, urls, waves+"--expect-cache hit").Exits(0)
	// These two share no cache, so each misses what the other stored.
	shifted := measure(t, urls, waves+"--concurrency 4 --read-shift 1 --expect-cache miss").Exits(0)
	for _, r := range shifted.Records(metrics.Measure) {
		equal(t, "endpoint", []int{r.Endpoint}, (*r.Session+1)%2)
	}
}

// loggingHooks returns hooks that each append a line to a log, and a function that reads the log's lines.
func loggingHooks(t *testing.T) (yaml string, lines func() []string) {
	log := filepath.Join(t.TempDir(), "log")
	const echo = "echo $LOADGEN_HOOK $LOADGEN_TARGET $LOADGEN_ROUND $LOADGEN_CONCURRENCY $LOADGEN_REPEAT"
	for _, name := range []string{"before_run", "after_run", "before_level", "after_level"} {
		yaml += fmt.Sprintf("%s: &%s '%s >> %s'\n", name, name, echo, log)
	}
	return yaml, func() []string { return strings.Split(strings.TrimSpace(testkit.Read(t, log)), "\n") }
}

func TestTargetsThatAreUpTogetherAlternate(t *testing.T) {
	hooks, lines := loggingHooks(t)
	slow, fast := serve(t, tiered(2e6), nil), serve(t, tiered(1e9), nil)
	scenario := testkit.Write(t, "two.yaml", hooks+fmt.Sprintf(`targets:
- {name: slow, url: %[1]s, reset: lmcache=%[1]s}
- {name: fast, url: %[2]s, reset: lmcache=%[2]s}
`, slow.URL, fast.URL))
	measure(t, "", waves+"--gate ttft.p50{target=slow}<=-10%", scenario).Exits(2).Says("selects no level")
	result := measure(t, "", waves+"--concurrency 4 --repeats 6 --gate ttft.p50<=-10%", scenario).Exits(0).
		Shows("Against slow, fast starts replies", "sooner", "restarting a server is left out", "Gate checks: 1 passed")
	order := slices.DeleteFunc(lines(), func(line string) bool { return !strings.HasPrefix(line, "before_level") })
	equal(t, "order", order[:4],
		"before_level slow 0 4 0", "before_level fast 0 4 0", "before_level fast 0 4 1", "before_level slow 0 4 1")
	prompts := func(s *server) []string {
		messages := each(s.seen(), func(r seen) string { return r.body.Get("messages").Raw })
		slices.Sort(messages)
		return messages
	}
	if !slices.Equal(prompts(slow), prompts(fast)) {
		t.Error("the targets got different sessions")
	}
	loadgen(t, "compare", result.Dir, "--baseline", "fast", "--gate", "ttft.p50<=+10%").Exits(3).
		Shows("Against fast, slow", "worse")
}

func TestRoundsRestartAndRepopulateTargetsThatShareHardware(t *testing.T) {
	hooks, lines := loggingHooks(t)
	scenario := testkit.Write(t, "two.yaml",
		hooks+"before_target: *before_run\nafter_target: *before_run\ntargets: [{name: a}, {name: b}]")
	s := serve(t, quick(), nil)
	const flags = waves + "--concurrency 2 --rounds 2"
	plan := measure(t, s.URL, flags+" --dry-run", scenario).Exits(0).Shows("round 2: the same as round 1")
	if got := strings.Count(plan.Stdout, "echo $LOADGEN_HOOK"); got != 10 || len(s.seen()) > 0 {
		t.Errorf("the dry run showed %d commands, want 10, and sent %d requests", got, len(s.seen()))
	}
	result := measure(t, s.URL, flags, scenario).Exits(0)
	want := []string{"before_run"}
	for _, targetRound := range []string{"a 0", "b 0", "b 1", "a 1"} {
		want = append(want,
			"before_target "+targetRound,
			"before_level "+targetRound+" 2 0",
			"after_level "+targetRound+" 2 0",
			"after_target "+targetRound,
		)
	}
	equal(t, "hooks", lines(), append(want, "after_run")...)
	equal(t, "populated", []int{len(result.Records(metrics.Populate))}, 16)
	testkit.Contains(t, testkit.Read(t, result.Dir, "hooks.log"), "after_target: done")
}

func TestCleanUpHooksRunAfterAFailureAndAnInterrupt(t *testing.T) {
	hooks, lines := loggingHooks(t)
	hold, reached := holdAt(1)
	s := serve(t, quick(), hold)
	scenario := testkit.Write(t, "hooks.yaml", hooks+"after_target: *after_run")
	measure(t, s.URL, short+"--concurrency 3 --before-level", "echo not allowed >&2; exit 9", scenario).Exits(1).
		Says("before_level hook failed", "| not allowed")
	equal(t, "hooks", lines(), "before_run", "after_level default 0 3 0", "after_target default 0", "after_run")
	equal(t, "load", []int{len(s.seen())}, 0)

	dir := filepath.Join(t.TempDir(), "run")
	process, wait := spawn(t, dir, runArgs(dir, s.URL, short+"--concurrency 1", scenario)...)
	<-reached
	testkit.Must(t, process.Signal(os.Interrupt))
	wait().Exits(130)
	equal(t, "hooks", lines()[6:], "after_level default 0 1 0", "after_target default 0", "after_run")
}

func TestSomeoneElsesTrafficIsNoticed(t *testing.T) {
	s := unstarted(t, quick(), nil)
	s.front = func(_ http.ResponseWriter, r seen) bool {
		if r.n == 1 {
			body := strings.NewReader(`{"prompt": "mine"}`)
			req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/v1/completions", body)
			if resp, err := s.Client().Do(req); err == nil {
				_ = resp.Body.Close()
			}
		}
		return false
	}
	s.Start()
	l := measure(t, s.URL, short+"--concurrency 1 --requests 2").Exits(0).Levels()[0]
	if !l.Warned(analysis.ForeignTraffic) {
		t.Errorf("warnings = %v", l.Warnings)
	}
}
