package workload

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"

	"loadgen/internal/support/corpus"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
)

// A router remembers a saved session by its id, so this never changes.
func TestASessionsIDIsTheSameForEver(t *testing.T) {
	p := Prompts{Corpus: testCorpus(), Input: Fixed(50), Sessions: Sessions{Count: 8, Corpus: testCorpus()}}
	const want = "f5a46390-1311-4d46-a59d-19421c3b5464"
	if got := corpus.SessionID(p.Source()(3)("").SessionKey); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestIDsSpreadUnderAPoorHash(t *testing.T) {
	const workers, each = 4, 1000
	var counts [workers]int
	for i := range workers * each {
		sum := 0
		for _, c := range corpus.SessionID(strconv.Itoa(i)) {
			sum += int(c)
		}
		counts[sum%workers]++
	}
	if slices.Min(counts[:]) < each*9/10 {
		t.Errorf("the workers got %v", counts)
	}
}

// An echoingRouter answers with the given tokens in turn.
type echoingRouter struct {
	fake
	tokens []string
}

func (r *echoingRouter) Send(ctx context.Context, req stream.Request) stream.Result {
	result := r.fake.Send(ctx, req)
	if req.KeepHeader == "X-Token" {
		result.KeptHeader = r.tokens[len(r.seen)-1]
	}
	return result
}

func TestARoutersTokenIsEchoedWithinItsConversation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := http.Header{"X-Class": {"chat"}}
		p := Prompts{Corpus: testCorpus(), Input: Fixed(20), Turns: 4, Template: stream.Request{Header: shared}}
		router := &echoingRouter{tokens: []string{"a", "", "b", "b", "c", "c"}}
		_, err := Run(t.Context(), Options{
			Senders: []Sender{router}, Source: p.Source(), Pacer: Slots(1), Measure: Limit{Requests: 6},
			Affinity: Affinity{Header: "X-Token", Echo: true}, Record: func(*metrics.Record) {},
		})
		var got []string
		for _, req := range router.seen {
			got = append(got, req.Header.Get("X-Class")+req.Header.Get("X-Token"))
		}
		want := []string{"chat", "chata", "chata", "chatb", "chat", "chatc"}
		if err != nil || !slices.Equal(got, want) || len(shared) != 1 {
			t.Errorf("got %q and %v, want %q; the shared header is now %v", got, err, want, shared)
		}
	})
}
