package server

import (
	"context"
	"slices"
	"strings"

	"loadgen/internal/support/lengths"
	"loadgen/internal/support/sched"
	"loadgen/pkg/stream"
)

// trialLengths are the output lengths to try on a server that refuses one token.
var trialLengths = []int{1, 16, 64, 256, 1024}

// longestSilence is how many tokens are spent on waiting for a reply to have text.
// Reasoning that is hidden for longer varies too much to have a least length.
const longestSilence = 64

// triesToBeSure keep a server that fails now and then from seeming to refuse.
const triesToBeSure = 5

// An inquiry finds out what a server accepts by trying, since servers agree on
// neither the words nor the status of a refusal.
type inquiry struct {
	prober *prober
	// contextLimit is 0 if it is not known.
	contextLimit int
	// interruption is a lasting failure that is beside the point, such as a rate
	// limit. Nothing is sent after it, and nothing that was found can be trusted.
	interruption *stream.Result
}

// A test says whether a probe had the outcome that is looked for.
type test func(stream.Result) bool

// hasText also passes a reply that the model chose to end, which a higher limit would not have changed.
func hasText(r stream.Result) bool {
	endedByModel := r.Status == stream.Empty && r.FinishReason == "stop" && r.Usage.PromptTokens > 0
	return r.Status == stream.OK || endedByModel
}

// passes reports whether one of so many probes passes the test.
func (q *inquiry) passes(ctx context.Context, f form, wanted test, tries int) bool {
	setbacks := 0
	for tries > 0 && q.interruption == nil {
		result := q.prober.send(ctx, f, uniqueText(shortProbeWords))
		switch {
		case wanted(result):
			return true
		case isFirmRefusal(result):
			return false
		case !isBesideThePoint(result):
			tries--
		case setbacks < fewestTries:
			setbacks++
			sched.Sleep(ctx, retryEvery)
		default:
			q.interruption = &result
		}
	}
	return false
}

// mend looks for the fewest changes and the least output length with which a
// refused form is accepted. It tries no changes at all before any of the sets.
func (q *inquiry) mend(ctx context.Context, refused form, sets [][]change) (mended form, needed []change, ok bool) {
	for _, changes := range slices.Concat([][]change{nil}, sets) {
		for _, output := range q.lengthsToTry() {
			f := refused.withOutput(output)
			if !q.passes(ctx, f.with(changes), isAccepted, 1) {
				continue
			}
			needed = q.fewest(ctx, f, changes)
			mended = f.with(needed)
			mended.output = q.leastOutput(ctx, mended, isAccepted)
			// The refusals along the way mean nothing if the server has since gone down.
			foundNothing := len(needed) == 0 && mended.output == 1
			return mended, needed, foundNothing || q.passes(ctx, mended, isAccepted, triesToBeSure)
		}
	}
	return refused, nil, false
}

// lengthsToTry goes at least as far as the load will, if the context allows.
func (q *inquiry) lengthsToTry() []int {
	tooLong := func(tokens int) bool { return q.contextLimit > 0 && tokens > 1 && tokens >= q.contextLimit }
	all := slices.DeleteFunc(slices.Clone(trialLengths), tooLong)
	if asked := lengths.Longest(q.prober.settings.Output); asked > slices.Max(all) && !tooLong(asked) {
		all = append(all, asked)
	}
	return all
}

// fewest puts back each change that the server can do without. It starts from the
// last, because a later change may cover up an earlier, milder one.
func (q *inquiry) fewest(ctx context.Context, f form, changes []change) []change {
	for i := len(changes) - 1; i >= 0; i-- {
		others := slices.Concat(changes[:i], changes[i+1:])
		if q.passes(ctx, f.with(others), isAccepted, triesToBeSure) {
			changes = others
		}
	}
	return changes
}

// leastOutput returns the least output length that passes the test, given a form that does.
func (q *inquiry) leastOutput(ctx context.Context, f form, wanted test) int {
	failing := 0
	passing := f.output
	// Most often there is no least length after all, or it is the round number that has just passed.
	guesses := []int{1, passing - 1}
	for passing-failing > 1 {
		next := (failing + passing) / 2
		if len(guesses) > 0 {
			next, guesses = guesses[0], guesses[1:]
		}
		if q.passes(ctx, f.withOutput(next), wanted, triesToBeSure) {
			passing = next
		} else {
			failing = next
		}
	}
	return passing
}

// leastWithText returns the least output length at which a reply has text, as
// that of a reasoning model may not at first. It returns 0 if it finds none.
func (q *inquiry) leastWithText(ctx context.Context, f form) int {
	for _, output := range trialLengths {
		longer := f.withOutput(output)
		if output > f.output && output <= longestSilence && q.passes(ctx, longer, hasText, 1) {
			return q.leastOutput(ctx, longer, hasText)
		}
	}
	return 0
}

// answersAnyName reports whether the server also accepts a model that it cannot have.
func (q *inquiry) answersAnyName(ctx context.Context, f form) bool {
	// In BASE:ADAPTER, a server may look only at what follows the colon.
	base := f.model[:strings.LastIndex(f.model, ":")+1]
	f.model = base + "no-such-model-" + randomName()
	return q.passes(ctx, f, isAccepted, triesToBeSure)
}
