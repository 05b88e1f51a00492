package source

import (
	"context"
	"fmt"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/load"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/lengths"
	"loadgen/pkg/workload"
)

// A base is what every source has, and what a Source does unless it says otherwise.
type base struct {
	opener   *Opener
	settings *scenario.Target
	system   rundir.System
	// inputs starts as the settings' lengths. A source may take them from elsewhere.
	inputs  []lengths.Distribution
	pinned  []pinnedFile
	quoting quoting

	// manner is how requests are sent, and holds the corpus. Prepare sets it.
	manner workload.Prompts
	// leastOutput is the fewest tokens that a request can ask for. Prepare sets it.
	leastOutput int
	// contextLimit is 0 if it is not known. Prepare sets it.
	contextLimit int
}

func (b *base) Inputs() []string         { return lengths.Names(b.inputs) }
func (b *base) Traffic(int) load.Traffic { return load.Traffic{} }
func (b *base) Models() []string         { return nil }
func (b *base) Cuts(int) bool            { return false }
func (b *base) Stock() Stock             { return Stock{} }

func (b *base) Describe(contextLimit int) ([]string, error) {
	return nil, b.checkFit(contextLimit)
}

func (b *base) Learn(ctx context.Context, server Server, found *rundir.Target) error {
	if err := b.checkFit(found.ContextLimit()); err != nil {
		return err
	}
	return b.learnWords(ctx, server, found)
}

// learnWords finds what prompts are made of.
func (b *base) learnWords(ctx context.Context, server Server, found *rundir.Target) (err error) {
	if len(found.Vocabulary.Pieces) == 0 {
		found.Vocabulary, found.Calibration, err = server.LearnVocabulary(ctx, found.Servers[0].Model)
	}
	if err != nil {
		return err
	}
	return b.learnText(ctx, server, found)
}

func (b *base) Prepare(found *rundir.Target) (err error) {
	b.manner = server.Manner(b.settings, found.Servers[0].Model)
	b.leastOutput = found.LeastOutput()
	b.contextLimit = found.ContextLimit()
	if len(found.Vocabulary.Pieces) > 0 {
		b.manner.Corpus, err = b.corpus(found.Vocabulary, found.Text, b.opener.Salt())
	}
	return err
}

// prompts returns what is common to the prompts of an order.
func (b *base) prompts(o Order) workload.Prompts {
	p := b.manner
	p.Name = o.Name
	p.Seed = o.Seed
	p.Input = parseLengths(o.Input)
	p.Output = parseLengths(o.Output)
	p.Turns = b.settings.Turns
	p.TurnInput = parseLengths(b.settings.TurnTokens.String())
	if counts := b.settings.TurnCounts; counts.Varies() {
		p.TurnCounts = parseLengths(counts.String())
	}
	p.Pauses, _ = workload.ParsePauses(b.settings.ThinkTime.String()) // it was read from such a text
	return p
}

// forWarmup returns an order for other prompts of the same lengths, so that the
// warm-up sends nothing that is measured later.
func (b *base) forWarmup(o Order) Order {
	o.Name += "/warmup"
	// An open loop paces both by one series of turns.
	if !b.settings.TurnCounts.Varies() {
		o.Seed = ^o.Seed
	}
	return o
}

// withTurns returns a base whose checks count so many turns, and not those that were asked for.
func (b *base) withTurns(turns int) *base {
	settings := *b.settings
	settings.Turns = turns
	other := *b
	other.settings = &settings
	return &other
}

// forStock returns prompts of one turn that ask for as few tokens as they can.
func (b *base) forStock(name, input string) workload.Prompts {
	p := b.manner
	p.Name = name
	p.Input = parseLengths(input)
	p.Output = workload.Fixed(b.leastOutput)
	return p
}

// distinctInputs returns each prompt length once.
func (b *base) distinctInputs() (names []string) {
	for _, name := range b.Inputs() {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// parseLengths reads lengths that are known to be valid. It gives the zero Lengths for "".
func parseLengths(text string) workload.Lengths {
	parsed, _ := workload.ParseLengths(text)
	return parsed
}

// checkFit refuses the longest request if it cannot fit the context. A limit of 0 is not known.
func (b *base) checkFit(limit int) error { return b.checkPromptFits(lengths.Longest(b.inputs), limit) }

// checkPromptFits is checkFit for a first prompt of the given length.
func (b *base) checkPromptFits(input, limit int) error {
	output := lengths.Longest(b.settings.Output)
	_, turnTokens := b.settings.TurnTokens.Bounds()
	history := (b.settings.Turns - 1) * (output + turnTokens)
	if limit == 0 || input+history+output <= limit {
		return nil
	}
	what := fmt.Sprintf("%d input and %d output tokens", input, output)
	remedy := "lower --input-tokens or --output-tokens"
	if history > 0 {
		what += fmt.Sprintf(", and %d more from earlier turns,", history)
		remedy += " or --turns"
	}
	return exit.Errorf(exit.BadInput, "%s do not fit the model's context of %d; %s (k is 1024)", what, limit, remedy)
}

// warnIfUnderAChunk speaks up if hits are expected of some text that a cache outside the GPU would not store.
// The GPU's own cache has smaller blocks, so a plain hit is still possible and casts no doubt on the run.
func (b *base) warnIfUnderAChunk(what string, tokens int, key scenario.Key) {
	t := b.settings
	if !t.ExpectsHits() || tokens >= t.CacheChunk {
		return
	}
	short := fmt.Sprintf("%s of %d tokens is shorter than one cache chunk of %d", what, tokens, t.CacheChunk)
	if t.Expect == scenario.ExpectHit {
		b.opener.Printf("%s, so only the GPU's own cache can supply it", short)
		return
	}
	b.opener.Warnf(analysis.SmallWorkingSet, "%s, so no cache outside the GPU stores it and --expect-cache %s is "+
		"likely to fail; raise %s, or give the cache's real --cache-chunk", short, t.Expect, key.Flag())
}
