package run

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/sim"
	"loadgen/internal/support/console"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

var verifications = flag.Int("verifications", 2, "how many simulated set-ups to verify for each noise and damage")

// A verifyCase is one row of the rates in docs/proof.md.
type verifyCase struct {
	logprobs bool
	noise    float64
	// share of the chunks are corrupt.
	share      float64
	corruption sim.Corruption
}

func (c verifyCase) String() string {
	method := rundir.ByText
	if c.logprobs {
		method = rundir.ByLogprobs
	}
	return fmt.Sprintf("%s,noise=%g,%s=%g", method, c.noise, c.corruption, c.share)
}

// mustCatch reports whether the damage is far above the noise.
func (c verifyCase) mustCatch() bool {
	return c.logprobs && (c.noise == 0 || c.corruption != sim.Swapped && c.noise <= 0.02)
}

// verifyTally counts levels, and the sessions of each.
type verifyTally struct {
	intact, alarms, warned int
	damaged, caught        int
	sessions, named        int
	misnamed               int
}

func TestVerifyCacheTellsDamageFromNoise(t *testing.T) {
	var cases []verifyCase
	for _, noise := range []float64{0, 0.02, 0.1} {
		for _, logprobs := range []bool{true, false} {
			cases = append(cases,
				verifyCase{logprobs, noise, 0, sim.Swapped},
				verifyCase{logprobs, noise, 0.05, sim.Swapped},
				verifyCase{logprobs, noise, 0.05, sim.Zeroed},
				verifyCase{logprobs, noise, 1, sim.Zeroed})
		}
	}
	for _, c := range cases {
		t.Run(c.String(), func(t *testing.T) {
			var tally verifyTally
			for number := range *verifications {
				synctest.Test(t, func(t *testing.T) { c.run(t, number, &tally) })
			}
			t.Logf("%+v", tally)
			// Once text has proved damage, a session that has only flipped a near tie is named too.
			if 100*tally.alarms > tally.intact || c.logprobs && 100*tally.misnamed > tally.sessions {
				t.Error("want under 1% of false alarms")
			}
			if c.mustCatch() && float64(tally.named) < 0.95*float64(tally.sessions) {
				t.Error("want 95% of the damaged sessions named")
			}
		})
	}
}

// verifyKeys makes up a run of sessions.
func verifyKeys(random *rand.Rand) string {
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	sessions := 2 + random.IntN(31)
	return strings.Join([]string{
		fmt.Sprintf("verify_cache: true\nsettle: 5s\nrepeats: 1\nsessions: %d", sessions),
		"input_tokens: " + oneOf("600", "1100", "2100", "uniform(600,2100)"),
		"output_tokens: " + oneOf("1", "4", "16"),
		oneOf(
			fmt.Sprintf("wave: true\nconcurrency: %d", 1+random.IntN(sessions)),
			fmt.Sprintf("requests: 48\nwarmup: 0\nconcurrency: %d", 1<<random.IntN(6)),
			fmt.Sprintf("requests: 48\nwarmup: 0\naccess: zipf\nhit_ratio: 80%%\nrate: %d", 10<<random.IntN(6))),
		oneOf("", "", "populate_concurrency: 4"),
		oneOf("", "", `extra_body: {"cache_salt": "ours"}`),
	}, "\n")
}

func (c verifyCase) run(t *testing.T, number int, tally *verifyTally) {
	random := rand.New(rand.NewPCG(uint64(number), 14))
	keys := verifyKeys(random)
	if c.logprobs && random.IntN(3) == 0 {
		keys += "\ntemperature: 1"
	}
	config := sim.Default()
	config.GPUBytes = 0
	config.DiskBytes = 1e12
	config.Logprobs = c.logprobs
	config.LogitNoise = c.noise
	config.CorruptShare = c.share
	config.Corruption = c.corruption

	in := testkit.Input(t, keys, "--out", filepath.Join(t.TempDir(), "run"))
	setup, err := newSetup(in, console.New(io.Discard), simulatedWorld(t, config, rundir.Limits{}, nil))
	testkit.Must(t, err)
	setup.manifest.Salt = fmt.Sprintf("salt%08d", number)
	result, err := setup.Run(t.Context(), io.Discard)
	testkit.Must(t, err)

	server, _ := setup.targets[0].servers.(*simulated)
	damaged := map[int]bool{}
	testkit.Must(t, result.Findings.Records(func(_ *analysis.Level, _ *analysis.Cell, r *metrics.Record) {
		if _, isCorrupt := server.corrupt.Load(r.ID); isCorrupt && r.Phase == metrics.Measure {
			damaged[*r.Session] = true
		}
	}))
	level := result.Findings.Levels[0]
	if found := level.Integrity; found.Checked+found.Unchecked != level.Requests.OK-level.Cache.Misses {
		t.Errorf("%+v does not add up to the hits of %+v\n%s", found, level.Cache, keys)
	}
	tally.add(level, slices.Collect(maps.Keys(damaged)))
}

func (tally *verifyTally) add(level *analysis.Level, damaged []int) {
	isInvalid := slices.Contains(testkit.Codes(level.Invalid), analysis.CacheCorrupt)
	if level.Warned(analysis.CacheUnverified) || level.Warned(analysis.CacheDrift) {
		tally.warned++
	}
	levels, flagged := &tally.damaged, &tally.caught
	if len(damaged) == 0 {
		levels, flagged = &tally.intact, &tally.alarms
	}
	*levels++
	if isInvalid {
		*flagged++
	}
	tally.sessions += len(damaged)
	for _, session := range level.Integrity.Sessions {
		switch {
		case slices.Contains(damaged, session):
			tally.named++
		case len(damaged) > 0:
			tally.misnamed++
		}
	}
}
