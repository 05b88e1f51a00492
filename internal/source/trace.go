package source

import (
	"fmt"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/source/traffic"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/lengths"
	"loadgen/internal/support/units"
)

var traceKind = kind{
	Usage: scenario.Usage{
		ChosenBy: "trace",
		Uses:     []scenario.Key{"trace_window", "trace_unit", "overlong", "max_think"},
		Refuses:  append([]scenario.Key{"turns"}, sharingKeys...),
	},
	readsItsKey: true,
	open:        openTrace,
}

// trace makes prompts with the lengths and the shared prefixes of a recording, and gives their times.
type trace struct {
	base
	file *traffic.Trace
	// contextLimit and counts are set by Prepare. Counts holds the requests at each output length.
	contextLimit int
	counts       map[string]int
}

// A traceKey is a file, and the unit that was given for its times.
type traceKey struct {
	path string
	unit scenario.TimeUnit
}

func openTrace(b base) (Source, error) {
	t := b.settings
	for _, output := range t.Output {
		if least, most := output.Bounds(); least != most {
			return nil, exit.Errorf(exit.BadInput,
				"--output-tokens replaces a trace's output lengths with a count, not a distribution; "+
					"give a count or drop it")
		}
	}
	if b.opener.holdsAgents(t.Trace) {
		return openLinked(b)
	}
	return openFlat(b)
}

func (o *Opener) flatTrace(t *scenario.Target) (*traffic.Trace, error) {
	return o.traces.get(traceKey{t.Trace, t.TraceUnit}, func() (*traffic.Trace, error) {
		return traffic.OpenTrace(t.Trace, t.TraceUnit)
	})
}

func openFlat(b base) (Source, error) {
	t := b.settings
	file, err := b.opener.flatTrace(t)
	if err != nil {
		return nil, err
	}
	b.opener.tellOfTrace(file, t.TraceUnit)
	if t.Has("concurrency") {
		flag := "--concurrency"
		if t.Search != "" {
			flag = "--search"
		}
		return nil, exit.Errorf(exit.BadInput, "%s and --trace cannot be combined for %s, which has unrelated "+
			"requests and no agents; drop one, or change its load with --speed", flag, file.Path)
	}
	if t.MaxThink != nil {
		b.opener.Warnf(analysis.IgnoredSetting, "--max-think has no effect: %s has no agents to pause", file.Path)
	}
	if err := b.pin("trace", t.Trace); err != nil {
		return nil, err
	}
	b.opener.tellOfWindow(file.Path, extent{file.Requests, file.Span}, t.TraceWindow)
	opened := &trace{base: b, file: file}
	if b.quoting.text != nil {
		stats, err := file.Describe(opened.selection("", 0))
		if err != nil {
			return nil, err
		}
		opened.quoteUpTo(stats.MaxInput, t.Trace)
	}
	return opened, b.checkFit(t.ContextLimit)
}

// outputs returns the output lengths that are swept, where "" stands for the trace's own.
func (b *base) outputs() []string {
	if len(b.settings.Output) == 0 {
		return []string{""}
	}
	return lengths.Names(b.settings.Output)
}

// selection returns the part of the trace that is replayed at an output length.
func (t *trace) selection(output string, contextLimit int) traffic.Selection {
	_, tokens := parseLengths(output).Bounds()
	return traffic.Selection{
		Window:   t.settings.TraceWindow,
		Context:  contextLimit,
		Overlong: t.settings.Overlong,
		Output:   tokens,
	}
}

func (t *trace) Cuts(contextLimit int) bool {
	return t.settings.Overlong != scenario.Refuse && slices.ContainsFunc(t.outputs(), func(output string) bool {
		stats, err := t.file.Describe(t.selection(output, contextLimit))
		return err != nil || stats.Overlong > 0
	})
}

// Prepare reads the trace through once for each output length, to find rows that do not fit.
func (t *trace) Prepare(found *rundir.Target) error {
	if err := t.base.Prepare(found); err != nil {
		return err
	}
	if t.counts != nil && t.contextLimit == found.ContextLimit() {
		return nil
	}
	t.contextLimit = found.ContextLimit()
	if t.leastOutput > 1 && len(t.settings.Output) == 0 {
		t.opener.Printf("%s: rows of under %d output tokens will fail on this server; --output-tokens replaces them",
			t.file.Path, t.leastOutput)
	}
	t.counts = map[string]int{}
	for _, output := range t.outputs() {
		stats, err := t.file.Describe(t.selection(output, t.contextLimit))
		if err != nil {
			return err
		}
		if stats.Refusal != nil {
			return stats.Refusal
		}
		t.counts[output] = stats.Requests
		if stats.Overlong > 0 {
			t.warnOfOverlong(units.Plural(stats.Overlong, "row"), output, stats.ShortenedOutputs)
		}
	}
	return nil
}

// warnOfOverlong says where a level is not what its label and the file say.
func (b *base) warnOfOverlong(what, output string, shortenedOutputs int) {
	var level, shortened string
	if output != "" {
		level = fmt.Sprintf(" at %s output tokens", output)
	}
	if shortenedOutputs > 0 {
		shortened = fmt.Sprintf("; the output is cut short in %d of them", shortenedOutputs)
	}
	b.opener.Warnf(analysis.IgnoredInput, "%s: %s above the context of %d%s (--overlong %s)%s",
		b.settings.Trace, what, b.contextLimit, level, b.settings.Overlong, shortened)
}

// Jobs gives the times as they were recorded. The load's shape applies the speed.
func (t *trace) Jobs(o Order) (Jobs, error) {
	replay, err := t.file.Replay(t.selection(o.Output, t.contextLimit), t.prompts(o))
	if err != nil {
		return Jobs{}, err
	}
	return Jobs{Measured: replay.Job, Times: replay.At, Count: t.counts[o.Output], Close: replay.Close}, nil
}

func (t *trace) Describe(contextLimit int) ([]string, error) {
	lines := []string{
		fmt.Sprintf("trace: %s, %s format", t.file.Path, t.file.Format),
		"  " + describeTiming(t.file.Timing),
	}
	for _, output := range t.outputs() {
		stats, err := t.file.Describe(t.selection(output, contextLimit))
		if err != nil {
			return nil, err
		}
		if output != "" {
			lines = append(lines, fmt.Sprintf("with %s output tokens in place of the trace's:", output))
		}
		lines = append(lines, t.describeSelection(stats, contextLimit)...)
	}
	return lines, nil
}

func (t *trace) describeSelection(stats traffic.TraceStats, contextLimit int) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	requests := float64(stats.Requests)
	seconds := stats.Span.Seconds()
	add("  %s over %s s", units.Plural(stats.Requests, "request"), units.Round(seconds))
	if speed := t.settings.Speed; seconds > 0 {
		add("  rate: %s/s as recorded, %s/s for %s s at speed %gx",
			units.Round(requests/seconds), units.Round(requests/seconds*speed), units.Round(seconds/speed), speed)
	}
	add("  input tokens: mean %.0f, longest %d", float64(stats.InputTokens)/requests, stats.MaxInput)
	add("  output tokens: mean %.0f, longest %d", float64(stats.OutputTokens)/requests, stats.MaxOutput)
	if t.file.BlockSize > 0 {
		ideal := float64(stats.ReusableTokens) / float64(stats.InputTokens)
		add("  ideal cache hit ratio: %s (blocks of %d tokens)", units.Percent(ideal), t.file.BlockSize)
	} else {
		add("  ideal cache hit ratio: 0%% (the format records no sharing)")
	}
	if contextLimit > 0 {
		add("  rows above the context: %d; %s", stats.Overlong, t.fateOfOverlong(stats.Overlong))
	}
	return lines
}

func (b *base) fateOfOverlong(rows int) string {
	switch {
	case rows == 0:
		return "all fit"
	case b.settings.Overlong == scenario.Skip:
		return "they are skipped"
	case b.settings.Overlong == scenario.Clip:
		return "they are clipped"
	}
	return "the run would stop: use --overlong skip or --overlong clip"
}
