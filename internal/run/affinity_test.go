package run

import (
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/support/console"
	"loadgen/internal/testkit"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// A tap keeps the requests that the fake's servers get.
type tap struct {
	*fake
	// yaml is the scenario of every run.
	yaml string
	mu   sync.Mutex
	seen []stream.Request
}

type tappedServer struct {
	*fakeServer
	tap *tap
}

func (s tappedServer) Senders() []workload.Sender { return []workload.Sender{s} }

func (s tappedServer) LearnVocabulary(context.Context, string) (rundir.Vocabulary, rundir.Calibration, error) {
	return rundir.Vocabulary{Pieces: server.EverydayWords()}, rundir.ByTokenizer, nil
}

func (s tappedServer) Send(ctx context.Context, req stream.Request) stream.Result {
	s.tap.mu.Lock()
	s.tap.seen = append(s.tap.seen, req)
	s.tap.mu.Unlock()
	return s.fakeServer.Send(ctx, req)
}

func (p *tap) setUp(flags string) (*Setup, error) {
	w := p.world()
	w.servers = func(t *scenario.Target, _ *console.Console) (servers, error) {
		return tappedServer{&fakeServer{p.fake, t.Name}, p}, nil
	}
	return newSetup(testkit.Input(p.t, p.yaml, strings.Fields(flags)...), console.New(io.Discard), w)
}

// send runs each set of flags at the same time, as shards do.
func (p *tap) send(flags ...string) {
	p.t.Helper()
	var runs errgroup.Group
	for _, own := range flags {
		setup, err := p.setUp(own)
		testkit.Must(p.t, err)
		runs.Go(func() error {
			_, err := setup.Run(p.t.Context(), io.Discard)
			return err
		})
	}
	testkit.Must(p.t, runs.Wait())
}

func firstMessage(req stream.Request) string { return strings.Join(req.Messages[0].Content, "") }

// checkIDs holds that requests have the same id exactly if they begin with the same message.
// It returns how many requests the most used id had.
func (p *tap) checkIDs() (most int) {
	p.t.Helper()
	idOf, messageOf, uses := map[string]string{}, map[string]string{}, map[string]int{}
	for _, req := range p.seen {
		id, message := req.Header.Get("X-Session-ID"), firstMessage(req)
		if uses[id] == 0 && idOf[message] == "" {
			idOf[message] = id
			messageOf[id] = message
		}
		uses[id]++
		if id == "" || idOf[message] != id || messageOf[id] != message {
			p.t.Fatalf("request %s has the id %q; its first message came before with %q", req.ID, id, idOf[message])
		}
	}
	return slices.Max(slices.Collect(maps.Values(uses)))
}

const withIDs = "--session-header x-session-id --output-tokens 1 "

func TestEachConversationHasAnIDOfItsOwn(t *testing.T) {
	const load = "--concurrency 2,3 --requests 12 --repeats 2 --rounds 2 --warmup 4 --control "
	for flags, turns := range map[string]int{
		load + "--input-tokens 40 --turns 3":                       3,
		load + "--input-tokens 40 --prefix-tokens 10 --settle 0s":  1,
		load + "--dataset builtin:prompts.jsonl":                   1,
		"--trace builtin:trace.jsonl --trace-window 0s-5s":         1,
		"--rate 20 --requests 20 --input-tokens 40 --turns 2":      2,
		"--wave --concurrency 4 --repeats 2 --input-tokens 40,400": 1,
	} {
		t.Chdir(t.TempDir())
		inVirtualTime(t, func(t *testing.T, f *fake) {
			p := &tap{fake: f}
			p.send(withIDs + flags + " --out first")
			p.send(withIDs+flags+" --out second --shard 0/2", withIDs+flags+" --out second --shard 1/2")
			if most := p.checkIDs(); most != turns {
				t.Errorf("%s: an id had %d requests, want %d", flags, most, turns)
			}
		})
	}
}

func TestClassesShareNoIDAndHaveTheirOwnText(t *testing.T) {
	const yaml = `
session_header: X-Session-ID
output_tokens: 1
input_tokens: 40
concurrency: 2
duration: 2s
settle: 0s
classes:
  - {name: a, turns: 2, text: story}
  - {name: b, sessions: 2}
  - {name: c, sessions: 2, concurrency: 1}
  - {name: d, turns: 2, rate: 5}`
	t.Chdir(t.TempDir())
	put(t, "story", story("tale", 500))
	inVirtualTime(t, func(t *testing.T, f *fake) {
		p := &tap{fake: f, yaml: yaml}
		p.send("--out run")
		p.checkIDs()
		quoting := slices.DeleteFunc(slices.Clone(p.seen), func(req stream.Request) bool {
			return !strings.Contains(firstMessage(req), "tale")
		})
		if len(quoting) == 0 || 2*len(quoting) > len(p.seen) {
			t.Errorf("%d of %d requests quoted the text of one class", len(quoting), len(p.seen))
		}
	})
}

func TestAStoredSessionKeepsItsID(t *testing.T) {
	const flags = withIDs + "--session-set set.json --sessions 3 --input-tokens 40,50 --hit-ratio 50% --turns 2 " +
		"--concurrency 2,4 --requests 12 --rounds 2 --settle 0s "
	t.Chdir(t.TempDir())
	inVirtualTime(t, func(t *testing.T, f *fake) {
		p := &tap{fake: f}
		killed := filepath.Join(t.TempDir(), "killed")
		f.on = func(entry string) error {
			if entry == "load default" {
				f.on = nil
				return os.CopyFS(killed, os.DirFS("first"))
			}
			return nil
		}
		p.send(flags + "--out first")
		inOneRun := p.checkIDs()
		p.send("--resume " + killed)
		p.send(flags+"--out later --seed 7 --shard 0/2", flags+"--out later --seed 7 --shard 1/2")
		if inAll := p.checkIDs(); inOneRun < 8 || inAll < 2*inOneRun {
			t.Errorf("a session's id had %d requests in one run and %d in all", inOneRun, inAll)
		}
	})
}

func TestASessionHeaderMustBeFree(t *testing.T) {
	for flags, phrase := range map[string]string{
		"X-A --header x-a:1":           "--session-header and --header both set X-A",
		"x-a --header-env X-A=V":       "--session-header and --header-env both set X-A",
		"x-request-id":                 "another use for X-Request-Id",
		"content-length":               "another use for Content-Length",
		"X-A:1":                        "only the header's name",
		"x-session-token --sessions 2": "cannot be combined with stored sessions",
	} {
		_, err := newFake(t).setUp("--session-header " + flags)
		wantBadInput(t, err, phrase)
	}
	if got := ignoredAtSetup(t, testkit.Input(t, "session_header: x-session-token")); got != "--session-header" {
		t.Errorf("with nothing to echo, the warnings name %q", got)
	}
}
