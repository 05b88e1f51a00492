package source

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/source/dataset"
	"loadgen/internal/source/text"
	"loadgen/internal/source/traffic"
	"loadgen/internal/support/corpus"
	"loadgen/internal/support/textfile"
	"loadgen/internal/support/units"
	"loadgen/pkg/workload"
)

// An Opener opens the sources of one run, and holds what they share. Each file
// is read once, however many targets name it.
type Opener struct {
	// Salt returns the run's salt. A shard knows it only once it has met the others.
	Salt func() string
	// Seed is the run's.
	Seed uint64
	// Warnf gives a warning that is saved with the run. Printf only tells the person watching.
	Warnf  func(code analysis.Code, format string, args ...any)
	Printf func(format string, args ...any)
	// KeepsTracesFlat sends the linked rows of a trace as unrelated requests, for a run that was begun that way.
	KeepsTracesFlat bool

	traces   cache[traceKey, *traffic.Trace]
	datasets cache[dataset.Options, *dataset.Dataset]
	corpora  cache[string, *workload.Corpus]
	pins     cache[string, *textfile.Pin]
	// detected says whether each trace holds agents, and agentTraces has those that do.
	detected    cache[string, bool]
	agentTraces cache[traceKey, *agentFiles]
	texts       cache[string, *text.Text]
	surveys     cache[string, *rundir.Text]
	books       cache[string, *corpus.Book]
	// newSets holds the size of each named set that a target is going to create.
	newSets cache[string, *newSet]
	// families holds the first point of the matrix that has each combination of the keys other than the size.
	families cache[string, int]
}

// A cache holds values that are costly to make. The zero cache is empty.
type cache[K comparable, V any] map[K]V

// get returns the value for a key, which it makes the first time.
func (c *cache[K, V]) get(key K, create func() (V, error)) (V, error) {
	if value, found := (*c)[key]; found {
		return value, nil
	}
	value, err := create()
	if err != nil {
		return value, err
	}
	if *c == nil {
		*c = cache[K, V]{}
	}
	(*c)[key] = value
	return value, nil
}

// Open returns a target's source. It reads files, and asks no server.
func (o *Opener) Open(t *scenario.Target, system rundir.System) (Source, error) {
	if len(t.Classes) > 0 {
		return o.openMix(t, system)
	}
	k := kindOf(t)
	b := base{opener: o, settings: t, system: system, inputs: t.Input}
	if !k.generatesNothing {
		if err := b.quote(); err != nil {
			return nil, err
		}
	}
	opened, err := k.open(b)
	if _, isUnreadable := errors.AsType[*fs.PathError](err); isUnreadable && k.readsItsKey {
		err = fmt.Errorf("%s: %w", k.ChosenBy.Flag(), err)
	}
	return opened, err
}

func (o *Opener) corpus(v rundir.Vocabulary, salt string) (*workload.Corpus, error) {
	return o.corpora.get(fmt.Sprintf("%q %#v", salt, v), func() (*workload.Corpus, error) {
		return workload.NewCorpus(workload.Vocabulary(v), salt)
	})
}

func (o *Opener) warnOfSkipped(path string, skips traffic.Skips) {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(skips)) {
		parts = append(parts, fmt.Sprintf("%s (%s)", units.Plural(skips[reason], "row"), reason))
	}
	if len(parts) > 0 {
		o.Warnf(analysis.IgnoredInput, "%s: skipped %s", path, strings.Join(parts, ", "))
	}
}
