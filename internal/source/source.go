// Package source defines where prompts come from, a file for each kind. A kind
// owns its checks, its files, its description and the jobs that it makes. Other
// packages hold a Source, and never ask which kind it is.
package source

import (
	"context"

	"loadgen/internal/load"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/source/text"
	"loadgen/pkg/workload"
)

// kinds lists every kind of source. A target has the first that it asks for.
var kinds = []kind{traceKind, datasetKind, literalKind, sessionsKind, prefixKind, generatedKind}

// sharingKeys ask for generated prompts that share text, which a file or a literal prompt cannot.
var sharingKeys = []scenario.Key{"sessions", "session_bytes", "session_set", "prefix_tokens"}

// ownTurns is ignored by a kind whose later turns are not generated.
var ownTurns = scenario.Ignore{Key: "turn_tokens", Why: "the later turns are given, not generated"}

// nothingCached is ignored by a kind that makes every prompt new.
var nothingCached = scenario.Ignore{
	Key:  "cache_chunk",
	Why:  "every prompt is new, so no cache could supply any of it",
	When: func(t *scenario.Target) bool { return t.Turns == 1 && !t.Verbatim },
}

// A kind is one way to get prompts.
type kind struct {
	scenario.Usage
	// askedFor, if set, reports whether the settings ask for this kind. Otherwise they do by giving ChosenBy.
	askedFor func(t *scenario.Target) bool
	// check, if set, states what the kind needs of the settings, beyond its Usage.
	check func(r scenario.Rules)
	// repeats, if set, reports whether whole prompts are sent more than once, as --verify-cache needs.
	repeats func(t *scenario.Target) bool
	// generatesNothing is set if --text has no part in its prompts.
	generatesNothing bool
	// readsItsKey is set if the value of ChosenBy is the file that it reads.
	readsItsKey bool
	// open reads the source's files. It starts from b, which it should embed.
	open func(b base) (Source, error)
}

// A Source makes one target's prompts. Its methods are in the order of their use.
// The type base has a default for each but Jobs.
type Source interface {
	// Inputs returns the prompt lengths to sweep, or nil if a file or a prompt decides.
	Inputs() []string
	// Traffic returns what the load's shape needs to know of the prompts.
	// Sessions, unless it is 0, replaces the number of sessions.
	Traffic(sessions int) load.Traffic
	// Models returns those that requests name themselves, or nil unless all do.
	Models() []string
	// Resolved returns the content of the source's files, and the settings that they decided.
	// It has a file that Learn creates only from then on.
	Resolved() scenario.Resolved
	// Describe returns the lines of a dry run, or an error if requests would not fit
	// the model's context. A limit of 0 is not known.
	Describe(contextLimit int) ([]string, error)
	// DescribeText returns the lines about what generated prompts are made of, or none for random words.
	DescribeText() []string
	// Cuts reports whether a context could make it skip or clip prompts.
	Cuts(contextLimit int) bool
	// Learn adds what the prompts need to what has been found out about the server.
	// It runs each round, on the first shard alone.
	Learn(ctx context.Context, server Server, found *rundir.Target) error
	// Prepare makes the source ready for what the first shard has found out.
	Prepare(found *rundir.Target) error
	// Stock returns what has to be in the server's cache before the load.
	Stock() Stock
	// Control returns new, short prompts that are the same work for every source.
	Control(name string) (workload.Source, error)
	// CheckFiles fails if a file that Jobs reads is no longer what it was.
	CheckFiles() error
	// Jobs returns the jobs of one cell.
	Jobs(o Order) (Jobs, error)
}

// A Server answers a source's questions before any load.
type Server interface {
	text.Counter
	// LearnVocabulary finds pieces of text whose cost in tokens is known.
	LearnVocabulary(ctx context.Context, model string) (rundir.Vocabulary, rundir.Calibration, error)
	// CountTokens returns a text's length, or false if the server has no tokenizer to ask.
	CountTokens(ctx context.Context, model, text string) (int, bool)
}

// An Order asks for the jobs of one cell.
type Order struct {
	// Name makes the prompts differ from those of every other Order.
	Name string
	// Seed fixes the lengths, and which sessions are read.
	Seed uint64
	// Input and Output are the level's lengths.
	Input, Output string
	// Concurrency is the level's, or 0.
	Concurrency int
	// Sessions, unless it is 0, replaces the number of sessions.
	Sessions int
	// FirstJob is how many jobs to leave out, since earlier cells have read their sessions.
	FirstJob int
	// PartWay is how many of the warm-up's jobs, from the first, join a conversation that is under way.
	PartWay int
}

// Jobs are what one cell sends.
type Jobs struct {
	Measured workload.Source
	// Warmup is nil if the warm-up has to use up the first of Measured.
	Warmup workload.Source
	// Turns returns how many requests a job has, of either kind. If it is nil, each has --turns.
	Turns func(index int) int
	// Times and Count are set if the jobs come with their own times, and have an end.
	Times load.Times
	Count int
	// Close, if set, must be called after the load. It reports a file that could not be read to its end.
	Close func() error
}

// A Stock is the prompts that populate a cache. The zero Stock is none.
type Stock struct {
	// What names them for people, such as "34 sessions".
	What string
	// Requests are sent at each of the Inputs.
	Requests int
	Inputs   []string
	// Jobs returns the jobs at one of the Inputs, each of which asks for the shortest reply.
	Jobs func(name, input string) workload.Source
	// IsNew is set if no other run can have sent them.
	IsNew bool
	// Stored, if set, is called once the server has them all.
	Stored func() error
}

// UsageOf returns the Usage of the source that a target's settings ask for.
func UsageOf(t *scenario.Target) scenario.Usage { return kindOf(t).Usage }

func always(*scenario.Target) bool { return true }

func kindOf(t *scenario.Target) kind {
	for _, k := range kinds {
		if k.isAskedFor(t) {
			return k
		}
	}
	return generatedKind
}

func (k kind) isAskedFor(t *scenario.Target) bool {
	if k.askedFor != nil {
		return k.askedFor(t)
	}
	return t.Has(k.ChosenBy)
}

// Check notes the settings that do not suit the target's source.
func Check(r scenario.Rules) {
	chosen := kindOf(r.Target)
	usages := make([]scenario.Usage, len(kinds))
	for i, k := range kinds {
		usages[i] = k.Usage
	}
	r.CheckUsage(chosen.Usage, usages)
	r.Require(!r.VerifiesHits() || chosen.repeats != nil && chosen.repeats(r.Target),
		"--verify-cache holds a hit against the same whole prompt computed cold, and "+chosen.ChosenBy.Flag()+
			" sends none twice; use --sessions, --prompt, or --dataset with --verbatim")
	if chosen.check != nil {
		chosen.check(r)
	}
}
