package source

import (
	"context"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/load"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/source/dataset"
	"loadgen/internal/support/exit"
)

var datasetKind = kind{
	Usage: scenario.Usage{
		ChosenBy: "dataset",
		Uses:     []scenario.Key{"verbatim", "overlong"},
		Refuses:  sharingKeys,
		Ignores:  []scenario.Ignore{ownTurns, nothingCached},
	},
	check: func(r scenario.Rules) {
		r.Require(r.Overlong != scenario.Clip, "a dataset's prompts cannot be clipped; use --overlong skip")
	},
	repeats:     func(t *scenario.Target) bool { return t.Verbatim },
	readsItsKey: true,
	open:        openDataset,
}

// filePrompts sends the entries of a dataset, over and over.
type filePrompts struct {
	base
	file    *dataset.Dataset
	summary dataset.Summary

	// sent is the part of the file that is sent. Prepare sets it, and allowed.
	sent    *dataset.Dataset
	allowed dataset.Allowed
}

func openDataset(b base) (Source, error) {
	t := b.settings
	options := dataset.Options{Path: t.Dataset, Turns: t.Turns, Flat: !t.Route.TakesMessages, Route: t.Route}
	isNew := b.opener.datasets[options] == nil
	file, err := b.opener.datasets.get(options, func() (*dataset.Dataset, error) { return dataset.Open(options) })
	if err != nil {
		return nil, err
	}
	d := &filePrompts{base: b, file: file, summary: file.Summarize()}
	if isNew {
		d.tellOfFile()
	}
	d.warnOfSettings()
	d.quoteUpTo(d.summary.LongestGenerated, file.Path)
	return d, d.withRealTurns().checkFit(t.ContextLimit)
}

// withRealTurns returns a base whose checks count the turns that the file has, not those that were asked for.
func (d *filePrompts) withRealTurns() *base { return d.withTurns(d.summary.MostTurns) }

func (d *filePrompts) Traffic(int) load.Traffic { return load.Traffic{Turns: d.summary.MostTurns} }

func (d *filePrompts) Models() []string {
	if names, isAll := d.file.NamedModels(); isAll {
		return names
	}
	return nil
}

func (d *filePrompts) Cuts(contextLimit int) bool {
	return d.settings.Overlong == scenario.Skip && d.file.MayExceed(contextLimit, d.settings)
}

func (d *filePrompts) Learn(ctx context.Context, server Server, found *rundir.Target) error {
	if err := d.withRealTurns().Learn(ctx, server, found); err != nil {
		return err
	}
	found.Servers[0].SentModels = d.sentModels(found.Servers)
	if found.Entries != nil {
		return nil
	}
	var overlong map[int]int
	sent := d.file
	if limit := found.ContextLimit(); limit > 0 && d.settings.Overlong == scenario.Skip {
		count := func(text string) (int, bool) { return server.CountTokens(ctx, found.Servers[0].Model, text) }
		overlong = d.file.MeasureOverlong(limit, found.Vocabulary.Overhead+dataset.TagTokens, d.settings, count)
		sent, _ = d.file.Fitting(limit, d.settings, overlong)
	}
	found.Entries = sent.Profile(d.settings, found.LeastOutput())
	found.Entries.Overlong = overlong
	return context.Cause(ctx)
}

// Prepare settles in the first round what is sent, so that every round with the same context sends the same.
func (d *filePrompts) Prepare(found *rundir.Target) error {
	limit := found.ContextLimit()
	isSettled := d.sent != nil && d.contextLimit == limit
	if err := d.base.Prepare(found); err != nil || isSettled {
		return err
	}
	fitting, over := d.file.Fitting(limit, d.settings, found.Entries.Overlong)
	if d.refuses(over) {
		return exit.Errorf(exit.BadInput, "%s: %s", d.file.Path, d.describeOverlong(over, limit))
	}
	if over.Count > 0 {
		d.opener.Warnf(analysis.IgnoredInput, "%s: %s", d.file.Path, d.describeOverlong(over, limit))
	}
	d.sent = d.file
	if d.settings.Overlong == scenario.Skip {
		d.sent = fitting
	}
	d.chooseModels(found.Servers)
	d.allowed.LeastOutput = d.leastOutput
	if own := d.summary.Own; own.Count > 0 && own.Least < d.leastOutput && !d.settings.SweepsOutput() {
		d.opener.Warnf(analysis.IgnoredInput, "%s: output lengths below %d are raised to that, the server's least",
			d.file.Path, d.leastOutput)
	}
	return nil
}

// refuses reports whether overlong entries stop the run. By default only generated ones do, since
// the length of a text is an estimate.
func (d *filePrompts) refuses(over dataset.Overlong) bool {
	if over.Count == 0 {
		return false
	}
	return over.Count == d.file.Len() || d.settings.Overlong == scenario.Refuse && d.summary.Generated > 0
}

// mayAskFor reports whether every server lists an entry's model, and the user has named none.
func (d *filePrompts) mayAskFor(name string, servers []rundir.Server) bool {
	lacksIt := func(s rundir.Server) bool { return !slices.Contains(s.Models, name) }
	return d.settings.Model == "" && !slices.ContainsFunc(servers, lacksIt)
}

// sentModels returns the models that get requests, or nil if that is only the target's own.
func (d *filePrompts) sentModels(servers []rundir.Server) []string {
	own := servers[0].Model
	named, isAll := d.file.NamedModels()
	sent := slices.DeleteFunc(slices.Clone(named), func(name string) bool { return !d.mayAskFor(name, servers) })
	if !isAll || len(sent) < len(named) {
		sent = append(sent, own)
	}
	slices.Sort(sent)
	sent = slices.Compact(sent)
	if slices.Equal(sent, []string{own}) {
		return nil
	}
	return sent
}

// chooseModels keeps the entries' models that may be asked for, and names the others.
func (d *filePrompts) chooseModels(servers []rundir.Server) {
	model := servers[0].Model
	d.allowed.Models = dataset.Names{}
	replaced := dataset.Names{}
	for name := range d.file.Models {
		switch {
		case name == model:
		case !d.mayAskFor(name, servers):
			replaced[name] = true
		default:
			d.allowed.Models[name] = true
		}
	}
	if len(d.allowed.Models) > 0 {
		d.opener.Printf("%s: entries that name %s are sent to that model", d.file.Path, d.allowed.Models)
	}
	if len(replaced) == 0 {
		return
	}
	reason := "the server does not list that model"
	if d.settings.Model != "" {
		reason = "--model says so"
	}
	d.opener.Warnf(analysis.IgnoredInput, "%s: entries that name the model %s are sent to %s, because %s",
		d.file.Path, replaced, model, reason)
}

func (d *filePrompts) Jobs(o Order) (Jobs, error) {
	p := d.prompts(o)
	jobs := Jobs{Measured: d.sent.Source(p, d.settings, d.allowed)}
	jobs.Turns = func(index int) int { return min(d.sent.TurnsOf(index), p.DrawnTurns(index)) }
	// Verbatim prompts have nothing that makes them new, so the warm-up uses up the first entries instead.
	if !d.settings.Verbatim {
		jobs.Warmup = d.sent.Source(d.prompts(d.forWarmup(o)), d.settings, d.allowed)
	}
	return jobs, nil
}
