package server

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/sched"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// These are how many tokens of a reply are compared. Later ones help where the first is certain, as a think tag is.
const (
	tokensOfOdds = 4
	tokensOfText = 16
)

// An Asker makes a target's requests ask for what --verify-cache compares. The zero Asker changes nothing.
type Asker struct {
	// Tokens is how many tokens of a reply are compared.
	Tokens int
	fields map[string]json.RawMessage
	// needsGreedy is set if it compares text.
	needsGreedy bool
	// plain holds the target's usual fields, and asking the same with the Asker's own.
	plain, asking json.RawMessage
}

// NewAsker returns the Asker for what a target's servers have been found to give.
func NewAsker(t *scenario.Target, v rundir.Verification) (a Asker) {
	switch v.Method {
	case rundir.ByLogprobs:
		a = Asker{Tokens: tokensOfOdds, fields: t.Route.AskForLogprobs(v.Candidates)}
	case rundir.ByText:
		greedy := map[string]json.RawMessage{"temperature": []byte("0")}
		a = Asker{Tokens: tokensOfText, fields: greedy, needsGreedy: true}
	default:
		return a
	}
	// The user has the last word on a field, even to drop it.
	for name := range t.ExtraBody {
		delete(a.fields, name)
	}
	a.plain = t.Extra(nil)
	a.asking = WithFields(a.plain, a.fields)
	return a
}

// Ask changes a request. It leaves one alone whose text would be compared, and is not greedy.
func (a Asker) Ask(req *stream.Request) {
	if a.Tokens == 0 || a.needsGreedy && gjson.GetBytes(req.Extra, "temperature").Num > 0 {
		return
	}
	req.KeepOpening = a.Tokens
	if bytes.Equal(req.Extra, a.plain) {
		req.Extra = a.asking
	} else {
		req.Extra = WithFields(req.Extra, a.fields)
	}
}

// WithFields returns a JSON object with those of the fields that it lacks.
func WithFields(object json.RawMessage, fields map[string]json.RawMessage) json.RawMessage {
	all := maps.Clone(fields)
	if len(object) > 0 && json.Unmarshal(object, &all) != nil {
		return object // sending it will say what is wrong
	}
	joined, _ := json.Marshal(all) // every value has been parsed as JSON
	return joined
}

// FindVerification returns the strongest method that all of a target's servers have.
func FindVerification(
	ctx context.Context, t *scenario.Target, found *rundir.Target, senders []workload.Sender,
) rundir.Verification {
	choices := []rundir.Verification{{Method: rundir.ByText}}
	if t.Route.AskForLogprobs != nil {
		choices = append([]rundir.Verification{
			{Method: rundir.ByLogprobs, Candidates: 5},
			{Method: rundir.ByLogprobs, Candidates: 1},
		}, choices...)
	}
	for _, choice := range choices {
		asker := NewAsker(t, choice)
		probe := func() stream.Request {
			req := ShortRequest(t, found, uniqueText(shortProbeWords), tokensOfOdds)
			asker.Ask(&req)
			return req
		}
		gives := func(r stream.Result) bool { return choice.Method == rundir.ByText || len(r.Opening.Tokens) > 0 }
		if probe().KeepOpening > 0 && AllPass(ctx, senders, probe, gives) {
			return choice
		}
	}
	return rundir.Verification{Method: rundir.NoMethod}
}

// AllPass reports whether every server accepts a probe, with a reply that passes the test.
func AllPass(
	ctx context.Context, senders []workload.Sender, probe func() stream.Request, passes func(stream.Result) bool,
) bool {
	for _, sender := range senders {
		for try := 1; ; try++ {
			req := probe()
			req.ID = "probe-" + randomName()
			result := sender.Send(ctx, req)
			if isAccepted(result) && passes(result) {
				break
			}
			if result.Status == stream.OK || isFirmRefusal(result) || try == fewestTries {
				return false
			}
			sched.Sleep(ctx, retryEvery)
		}
	}
	return true
}

// ShortRequest returns one in the target's manner, for so many tokens or the fewest that its servers give.
func ShortRequest(t *scenario.Target, found *rundir.Target, text string, tokens int) stream.Request {
	turn := UserTurn(text, max(tokens, found.LeastOutput()))
	req := Manner(t, found.Servers[0].Model).Script(workload.Step{}, turn)("").Request
	giveOwnSession(&req, t)
	return req
}

// FixedText returns common words that depend only on the index, so that runs can compare their answers to them.
func FixedText(index, words int) string {
	random := rand.NewPCG(uint64(index), uint64(words))
	var text strings.Builder
	for range words {
		text.WriteString(everydayWords[random.Uint64()%uint64(len(everydayWords))])
	}
	return text.String()
}
