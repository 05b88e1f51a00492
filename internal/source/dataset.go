package source

import (
	"fmt"

	"loadgen/internal/analysis"
	"loadgen/internal/scenario"
	"loadgen/internal/source/traffic"
)

var datasetKind = kind{
	Usage: scenario.Usage{
		ChosenBy: "dataset",
		Uses:     []scenario.Key{"verbatim"},
		Refuses:  sharingKeys,
		Ignores:  []scenario.Ignore{ownTurns, nothingCached},
	},
	open: openDataset,
}

// dataset sends the prompts of a file, over and over.
type dataset struct {
	base
	file *traffic.Dataset
}

// A datasetKey is all that reading a dataset depends on.
type datasetKey struct {
	path  string
	turns int
}

func openDataset(b base) (Source, error) {
	t := b.settings
	file, err := b.opener.datasets.get(datasetKey{t.Dataset, t.Turns}, func() (*traffic.Dataset, error) {
		return traffic.OpenDataset(t.Dataset, t.Turns)
	})
	if err != nil {
		return nil, err
	}
	b.opener.warnOfSkipped(t.Dataset, file.Skipped)
	if file.Cut {
		b.opener.Warnf(analysis.IgnoredInput,
			"%s: only its first %d entries are used, which fill the limit of 128 MiB", t.Dataset, file.Len())
	}
	return &dataset{b, file}, b.checkFit(t.ContextLimit)
}

func (d *dataset) Describe(contextLimit int) ([]string, error) {
	line := fmt.Sprintf("dataset: %s, %s, %d entries", d.file.Path, d.file.Format, d.file.Len())
	return []string{line}, d.checkFit(contextLimit)
}

func (d *dataset) Jobs(o Order) (Jobs, error) {
	jobs := Jobs{Measured: d.file.Source(d.prompts(o), d.settings)}
	// Verbatim prompts have nothing that makes them new, so the warm-up uses up the first entries instead.
	if !d.settings.Verbatim {
		jobs.Warmup = d.file.Source(d.prompts(o.forWarmup()), d.settings)
	}
	return jobs, nil
}
