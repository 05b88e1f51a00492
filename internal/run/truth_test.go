package run

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"loadgen/internal/analysis"
	"loadgen/internal/run/shard"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/console"
	"loadgen/internal/support/sched"
	"loadgen/internal/testkit"
	"loadgen/internal/testkit/oracle"
	"loadgen/pkg/workload"
)

var (
	firstTrial = flag.Int("first-trial", 0, "the number of the first generated trial")
	trials     = flag.Int("trials", 300, "how many generated trials to run")
)

// TestEveryFigureIsRightOrMarked looks for wrong numbers by itself. It sends made-up runs to
// made-up servers, and holds each headline figure against what the server really did.
func TestEveryFigureIsRightOrMarked(t *testing.T) { runTrials(t, *trials, newTrial) }

func runTrials(t *testing.T, count int, newTrial func(number int) *trial) {
	auditTrials(t, count, newTrial, (*audit).check)
}

func auditTrials(t *testing.T, count int, newTrial func(number int) *trial, check func(*audit)) {
	var ran, checked, marked, healthy int
	for number := *firstTrial; number < *firstTrial+count; number++ {
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			c := newTrial(number)
			ran++
			if c.isHealthy {
				healthy++
			}
			defer func() {
				if t.Failed() {
					t.Logf("run it alone with -first-trial %d -trials 1:\n%s", number, c)
				}
			}()
			synctest.Test(t, func(t *testing.T) {
				a := c.run(t)
				check(a)
				checked += a.checked
				marked += a.marked
			})
		})
	}
	t.Logf("%d trials, %d of them healthy: %d figures were held against the truth, and %d more were marked",
		ran, healthy, checked, marked)
	// Marking everything would pass every trial.
	if ran >= 300 && 2*checked < 3*marked {
		t.Error("too many figures were marked for the trials to show much")
	}
}

// run sends the trial's load, and returns what is needed to check it.
func (c *trial) run(t *testing.T) *audit {
	fixSalts(t)
	dir := t.TempDir()
	yaml := strings.Join(c.keys, "\n")
	if c.file != "" {
		path := filepath.Join(dir, "input.jsonl")
		testkit.Must(t, os.WriteFile(path, []byte(c.file), 0o666))
		yaml += fmt.Sprintf("\n%s: %s", c.fileKey, path)
	}
	out := filepath.Join(dir, "run")
	server := oracle.New(c.engine, c.faults, c.timeout)
	var shards errgroup.Group
	var results *analysis.Run
	for index := range c.shards {
		args := []string{"--out", out}
		if c.shards > 1 {
			args = append(args, "--shard", fmt.Sprintf("%d/%d", index, c.shards))
		}
		setup, err := newSetup(testkit.Input(t, yaml, args...), console.New(io.Discard), oracleWorld(t, server))
		testkit.Must(t, err)
		shards.Go(func() error {
			result, err := setup.Run(t.Context(), io.Discard)
			if result.Findings != nil {
				results = result.Findings.Run
			}
			return err
		})
	}
	testkit.Must(t, shards.Wait())
	// The server may be in the middle of a step or a pause.
	time.Sleep(time.Hour)
	if c.shards > 1 {
		testkit.Must(t, shard.Merge(out))
		merged, err := analysis.Load(out, analysis.Options{})
		testkit.Must(t, err)
		results = merged
	}
	return newAudit(t, c, server, results)
}

func oracleWorld(t *testing.T, server *oracle.Server) world {
	f := &fake{t: t}
	w := f.world()
	w.servers = func(target *scenario.Target, _ *console.Console) (servers, error) {
		// Populating shows a decode node up, so the probe need not.
		claims := server.Cache == oracle.DecodeNode && target.Sessions == 0
		return &oracleServer{&fakeServer{f, target.Name}, server, claims}, nil
	}
	w.watchClient = func() (func() rundir.ClientHealth, error) {
		began := server.Now()
		return func() rundir.ClientHealth { return healthSince(server, began) }, nil
	}
	return w
}

func healthSince(server *oracle.Server, began time.Duration) rundir.ClientHealth {
	health := rundir.Health{Elapsed: server.Now() - began}
	from, to := server.Trouble()
	if stalled := min(to, server.Now()) - max(from, began); server.Life == oracle.ClientStalls && stalled > 0 {
		health.DelayMax = stalled
		if stalled > sched.StallLimit {
			health.Stalls = 1
			health.Stalled = stalled
		}
	}
	return rundir.ClientHealth{Health: health, CPUs: 1}
}

// An oracleServer is a fakeServer whose load goes to an oracle.
type oracleServer struct {
	*fakeServer
	oracle        *oracle.Server
	claimsNewHits bool
}

func (s *oracleServer) Senders() []workload.Sender { return []workload.Sender{inFixedOrder{s.oracle}} }

func (s *oracleServer) Ready(context.Context, int) (rundir.Server, error) {
	return rundir.Server{URL: "oracle", Model: "m", ClaimsNewHits: s.claimsNewHits}, nil
}

func (s *oracleServer) LearnVocabulary(context.Context, string) (rundir.Vocabulary, rundir.Calibration, error) {
	vocabulary := rundir.Vocabulary{Overhead: oracle.Template}
	for i := range 200 {
		vocabulary.Pieces = append(vocabulary.Pieces, fmt.Sprint(" w", i))
	}
	return vocabulary, rundir.ByTokenizer, nil
}
