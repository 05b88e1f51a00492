package run

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/server"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// A right hit reuses the very KV that the cold request stored, and computes only the prompt's tail again, in
// another batch. Short prompts that are computed alone and then in a batch have noise of the same origin.
// Unlike a second copy of a session, they fill no chunk of a store, and so push nothing out of it.
const (
	noisePrompts = 20
	// Every other prompt has tinyWords, and is too short for a cache to serve even if it ignores
	// cache_salt. The rest have tailWords, and count only where the salt has kept them cold.
	tinyWords = 6
	tailWords = 48
	// The batch is the target's largest, within these bounds, or unknownBatch if no setting gives it.
	leastBatch   = 4
	mostBatch    = 256
	unknownBatch = 64
)

// testNoise measures how far answers differ without any cache. It comes before populating,
// so that what it leaves in a cache is the first to go.
func (m *meter) testNoise(ctx context.Context, t *target, round int) (err error) {
	asker := server.NewAsker(t.Settings, t.found.Verification)
	if !t.Settings.VerifiesHits() || asker.Tokens == 0 || !m.shards.Leads() {
		return nil
	}
	defer t.hangUp(ctx)
	stock := t.Source.Stock()
	test := &rundir.NoiseTest{Batch: noiseBatch(t), NewSessions: stock.IsNew && !m.journal.isResumed()}
	if set := t.Settings.SessionSet; set != "" && !test.NewSessions {
		if test.Earlier, err = rundir.ReadAnswers(set); err != nil {
			return err
		}
	}
	id := fmt.Sprintf("%d.%d.n%s", t.Index, round, t.idSuffix())
	n := &noiseTester{target: t, asker: asker, options: m.options(t, id)}
	// Each salted copy takes a little room in the GPU's cache, which may hold what is about to be read.
	n.isSalted = stock.Requests > 0 && n.acceptsSalt(ctx)
	if err := n.fill(ctx, test); err != nil {
		return err
	}
	t.verifier.test = test
	m.journal.note(rundir.Event{Kind: rundir.NoiseTested, Cell: new(t.Cell(round)), Noise: test})
	return nil
}

func noiseBatch(t *target) int {
	most := cmp.Or(mostConnections(t.Settings.Whole()), unknownBatch)
	if t.Search != nil {
		most = max(most, unknownBatch)
	}
	return min(max(most, leastBatch), mostBatch)
}

// A noiseTester sends the requests of one NoiseTest.
type noiseTester struct {
	*target
	asker    server.Asker
	options  workload.Options
	isSalted bool
}

func withSalt(req stream.Request) stream.Request {
	salt := json.RawMessage(strconv.Quote(rundir.NewSalt()))
	req.Extra = server.WithFields(req.Extra, map[string]json.RawMessage{"cache_salt": salt})
	return req
}

// acceptsSalt also needs a count of cached tokens, without which nothing shows that the salt works.
func (n *noiseTester) acceptsSalt(ctx context.Context) bool {
	probe := func() stream.Request { return withSalt(n.request(1, true)) }
	countsCached := func(r stream.Result) bool { return r.Usage.CachedTokens != nil }
	return server.AllPass(ctx, n.options.Senders, probe, countsCached)
}

// words returns a prompt's length.
func (n *noiseTester) words(index int) int {
	if n.isSalted && index%2 == 1 {
		return tailWords
	}
	return tinyWords
}

// id tells a prompt from those of another length.
func (n *noiseTester) id(index int) int {
	if n.words(index) == tailWords {
		return noisePrompts + index
	}
	return index
}

func (n *noiseTester) request(index int, asks bool) stream.Request {
	req := server.ShortRequest(n.Settings, &n.found, server.FixedText(index, n.words(index)), n.asker.Tokens)
	if asks {
		n.asker.Ask(&req)
	}
	if n.isSalted {
		return withSalt(req)
	}
	return req
}

// An order is one request of the test.
type order struct {
	index int
	asks  bool
}

// send returns the records of the orders that were answered. Their Session is the prompt's index.
// It gives up at the first timeout, so that a server that hangs is not waited for again and again.
func (n *noiseTester) send(ctx context.Context, orders []order, slots, shift int) ([]*metrics.Record, error) {
	var mu sync.Mutex
	var records []*metrics.Record
	sending, stop := context.WithCancel(ctx)
	defer stop()
	opts := n.options
	opts.IDPrefix += fmt.Sprintf("%d-", slots)
	opts.Pacer = workload.Slots(slots)
	opts.EndpointShift = shift
	opts.Measure = workload.Limit{Requests: len(orders)}
	opts.Source = func(i int) workload.Job {
		o := orders[i%len(orders)]
		return func(string) workload.Step {
			return workload.Step{Request: n.request(o.index, o.asks), Session: &o.index}
		}
	}
	opts.Record = func(r *metrics.Record) {
		mu.Lock()
		defer mu.Unlock()
		if r.Status == metrics.OK || r.Answer != nil {
			records = append(records, r)
		}
		if r.Status == metrics.Status(stream.Timeout) {
			stop()
		}
	}
	if _, err := workload.Run(sending, opts); sending.Err() == nil {
		return records, err
	}
	return records, context.Cause(ctx)
}

func (n *noiseTester) fill(ctx context.Context, test *rundir.NoiseTest) error {
	alone, err := n.send(ctx, n.ordersAlone(), 1, 0)
	if err != nil {
		return err
	}
	orders := make([]order, max(2*noisePrompts, 2*test.Batch))
	for i := range orders {
		orders[i] = order{index: i % noisePrompts, asks: true}
	}
	batched, err := n.send(ctx, orders, test.Batch, n.Settings.ReadShift)
	if err != nil {
		return err
	}
	// A tiny prompt is the chat template, and about as many tokens as two prompts may share by chance.
	test.Template = n.found.Vocabulary.Overhead + tinyWords
	for _, r := range alone {
		if n.words(*r.Session) == tinyWords && r.PromptTokens != nil {
			test.Template = max(test.Template, *r.PromptTokens)
		}
	}
	test.Alone = n.trials(alone, test)
	test.Batched = n.trials(batched, test)
	test.Cost = costOfAsking(alone)
	return nil
}

// ordersAlone sends some prompts without log-probabilities too, by turns before and after, to time them.
func (n *noiseTester) ordersAlone() (orders []order) {
	for index := range noisePrompts {
		pair := []order{{index: index, asks: true}}
		if index%2 == 0 && n.found.Verification.Method == rundir.ByLogprobs {
			pair = append(pair, order{index: index})
		}
		if index%4 == 0 {
			slices.Reverse(pair)
		}
		orders = append(orders, pair...)
	}
	return orders
}

func (n *noiseTester) trials(records []*metrics.Record, test *rundir.NoiseTest) (trials []rundir.Trial) {
	for _, r := range records {
		isTiny := n.words(*r.Session) == tinyWords
		if r.Answer != nil && !r.Answer.Broken && (isTiny || test.IsCold(r, false)) {
			trials = append(trials, rundir.Trial{Index: n.id(*r.Session), Answer: r.Answer})
		}
	}
	return trials
}

// costOfAsking returns the median difference in TTFT between the two requests for one prompt, or nil.
func costOfAsking(records []*metrics.Record) *time.Duration {
	plain := map[int]time.Duration{}
	for _, r := range records {
		if first, found := r.TTFT(); found && r.Answer == nil {
			plain[*r.Session] = first
		}
	}
	var added []time.Duration
	for _, r := range records {
		first, found := r.TTFT()
		if without, isPaired := plain[*r.Session]; isPaired && found && r.Answer != nil {
			added = append(added, first-without)
		}
	}
	if len(added) == 0 {
		return nil
	}
	slices.Sort(added)
	return new((added[(len(added)-1)/2] + added[len(added)/2]) / 2)
}
