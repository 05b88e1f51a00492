package server

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"loadgen/internal/support/exit"
	"loadgen/internal/support/lengths"
	"loadgen/pkg/stream"
)

const (
	// firstProbeWords are several cache blocks of new text, so that a hit on them is neither chance nor rounding.
	firstProbeWords = 48
	shortProbeWords = 8
	// inquireEvery spares a server that is starting most of an inquiry's requests.
	inquireEvery = 5 * time.Second
)

// firstReply makes sure that the server generates for the target's settings, and
// adds what that shows to the description. A server that takes a one-token
// request for a listed model is sent nothing else, but see findCacheCounts.
func (p *prober) firstReply(ctx context.Context, d *description, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// A cold server's first request can take long.
	notice := time.AfterFunc(askTimeout, func() {
		p.console.Printf("waiting for %s to answer a short request", p.endpoint)
	})
	defer notice.Stop()

	q := &inquiry{prober: p, contextLimit: d.ContextLimit}
	err := p.examine(ctx, q, d)
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%s did not answer a short request within %v; see its log, or raise --wait",
			p.endpoint, limit.Round(time.Second))
	case q.interruption != nil:
		return notReadyError{p.failure(*q.interruption)}
	}
	return err
}

func (p *prober) examine(ctx context.Context, q *inquiry, d *description) error {
	f := p.formFor(*d)
	words := wordsThatFit(d.ContextLimit)
	text := uniqueText(words)
	result := p.send(ctx, f, text)
	if !isAccepted(result) {
		p.failures++
		var err error
		if f, err = p.inquire(ctx, q, *d, result); err != nil {
			return err
		}
		// This fails again if the text is too long for a context that is not known, which does no harm.
		text = uniqueText(words)
		result = p.send(ctx, f, text)
	}
	if d.isUnlisted && q.answersAnyName(ctx, f) {
		return exit.Errorf(exit.BadInput,
			"%s\nit answers to a made-up name too, so another model would be measured; give a listed name",
			p.noSuchModel(*d))
	}
	least := f.output
	if !hasText(result) && isAccepted(result) {
		withText := q.leastWithText(ctx, f)
		if longest := lengths.Longest(p.settings.Output); 0 < longest && longest < withText {
			return exit.Errorf(exit.BadInput,
				"%s sends no text in a reply of under %d tokens, so there would be nothing to time; "+
					"raise --output-tokens to %[2]d or more", p.endpoint, withText)
		}
		least = max(least, withText)
	}
	d.Model = f.model
	d.CacheCounts = p.findCacheCounts(ctx, d, f, text, result.Usage)
	d.ClaimsNewHits = claimsHit(corrected(result.Usage, d.CacheCounts), words)
	if least > 1 {
		d.LeastOutput = least
	}
	return nil
}

// inquire returns the form in which a refused probe is accepted, or an error with all that the user has to change.
func (p *prober) inquire(ctx context.Context, q *inquiry, d description, refusal stream.Result) (form, error) {
	refused := p.formFor(d)
	if !p.isWorthInquiry(refusal) {
		return refused, p.explain(d, refusal)
	}
	var sets [][]change
	if !isUnavailable(refusal) {
		sets = changeSets(refused)
	}
	mended, needed, ok := q.mend(ctx, refused, sets)
	if !ok {
		p.lastInquiry = time.Now()
		return refused, p.explain(d, refusal)
	}
	var remedies []string
	for _, c := range needed {
		if c.remedy != "" {
			remedies = append(remedies, c.remedy)
		}
	}
	for _, output := range p.settings.Output {
		if shortest, _ := output.Bounds(); shortest < mended.output {
			remedies = append(remedies, fmt.Sprintf(
				"the server refuses to generate fewer than %d tokens, and %s can ask for %d; "+
					"raise --output-tokens to %[1]d or more", mended.output, output, shortest))
			break
		}
	}
	if len(remedies) > 0 {
		return refused, exit.Errorf(exit.BadInput, "%w\n%s", p.failure(refusal), strings.Join(remedies, "\n"))
	}
	return mended, nil
}

// isWorthInquiry reports whether another form of a failed request might fare better.
func (p *prober) isWorthInquiry(r stream.Result) bool {
	code := r.HTTPStatus
	if isBesideThePoint(r) || code == http.StatusUnauthorized || code/100 == 3 || wantsOtherProtocol(code) {
		return false
	}
	if isUnavailable(r) && p.failures < fewestTries {
		return false // it is most likely just starting
	}
	return isFirmRefusal(r) || time.Since(p.lastInquiry) > inquireEvery
}

// wordsThatFit leaves room for a template and a reply, even if each letter is a token.
func wordsThatFit(contextLimit int) int {
	const roomPerWord = 8
	if contextLimit == 0 {
		return firstProbeWords
	}
	return min(max(contextLimit/roomPerWord, shortProbeWords), firstProbeWords)
}

// claimsHit reports whether most of a probe's new words are said to have been
// cached. A template before them may truly have been, however long it is.
func claimsHit(usage stream.Usage, words int) bool {
	if usage.CachedTokens == nil {
		return false
	}
	cached := *usage.CachedTokens
	return cached >= words/2 && usage.PromptTokens-cached < words/2
}
