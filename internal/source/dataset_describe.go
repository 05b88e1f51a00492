package source

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/scenario"
	"loadgen/internal/source/dataset"
	"loadgen/internal/source/traffic"
	"loadgen/internal/support/lengths"
	"loadgen/internal/support/units"
)

// tellOfFile names what the file holds that is not sent. Only what might have shaped the load is a warning.
func (d *filePrompts) tellOfFile() {
	file := d.file
	warn := func(code analysis.Code, format string, args ...any) {
		d.opener.Warnf(code, "%s: %s", file.Path, fmt.Sprintf(format, args...))
	}
	d.opener.warnOfSkipped(file.Path, file.Skipped)
	if file.Cut {
		warn(analysis.IgnoredInput, "only its first %d entries are used, which fill the limit of %d MiB",
			file.Len(), dataset.MaxBytes>>20)
	}
	if len(file.LeftOut) > 0 {
		warn(analysis.IgnoredInput, "left out of the requests: %s", file.LeftOut)
	}
	for _, doubt := range file.Doubts {
		warn(analysis.AmbiguousInput, "%s", doubt)
	}
	if len(file.Passed) > 0 {
		d.opener.Printf("%s: skipped %s", file.Path, describeSkips(file.Passed))
	}
	if len(file.Labels) > 0 {
		d.opener.Printf("%s: labels and answers, not sent: %s", file.Path, file.Labels)
	}
	if d.summary.Unsent > 0 {
		d.opener.Printf("%s: %s", file.Path, d.describeUnsent())
	}
}

// warnOfSettings names the settings that the file defeats, and the fields that settings defeat.
func (d *filePrompts) warnOfSettings() {
	t := d.settings
	warn := func(code analysis.Code, format string, args ...any) {
		d.opener.Warnf(code, "%s: %s", d.file.Path, fmt.Sprintf(format, args...))
	}
	if own := d.summary.Own; len(t.Output) == 1 && own.Count > 0 {
		if least, most := t.Output[0].Bounds(); least != most || own.Least != least || own.Most != most {
			warn(analysis.IgnoredSetting, "%d of %s ask for the file's own output length (%s), not for the %s of "+
				"--output-tokens that the levels are labelled with; a list of several lengths overrides the file",
				own.Count, units.Plural(d.summary.Requests, "request"), describeRange(own), t.Output[0])
		}
	}
	if most := d.summary.MostTurns; most < t.TurnCounts.Quantile(0.9) {
		warn(analysis.IgnoredSetting, "--turns is %s, but no entry has more than %s",
			t.TurnCounts, units.Plural(most, "turn"))
	}
	if t.Verbatim && d.summary.Generated == d.file.Len() {
		warn(analysis.IgnoredSetting, "--verbatim has no effect, because the file has lengths and no text")
	}
	overridden, ownIgnoreEOS := d.file.Overridden(t)
	if len(overridden) > 0 {
		warn(analysis.IgnoredInput, "your settings replace the entries' own %s", overridden)
	}
	switch {
	case ownIgnoreEOS == 0:
	case t.IgnoreEOS:
		warn(analysis.IgnoredInput, "ignore_eos is false in %s, but is sent as true, the default of --ignore-eos; "+
			"add --ignore-eos=false to let replies end early", countEntries(ownIgnoreEOS))
	default:
		warn(analysis.IgnoredInput, "ignore_eos is true in %s, but is not sent, because of --ignore-eos=false",
			countEntries(ownIgnoreEOS))
	}
}

func (d *filePrompts) Describe(contextLimit int) (lines []string, err error) {
	file, s := d.file, d.summary
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	addNames := func(what string, names dataset.Names) {
		if len(names) > 0 {
			add("  %s: %s", what, names)
		}
	}
	add("dataset: %s, %s, %s", file.Path, file.Format, countEntries(file.Len()))
	add("  turns: %s in all, at most %d in an entry", units.Plural(s.Requests, "request"), s.MostTurns)
	if s.Unsent > 0 {
		add("  %s", d.describeUnsent())
	}
	add("  first prompts: %s", d.describePrompts())
	add("  output tokens: %s", d.describeOutput())
	if s.WithTools > 0 {
		add("  tools: in %s; a server may put them first in the prompt, and cache them", countEntries(s.WithTools))
	}
	addNames("fields used", file.Sent)
	if d.settings.Model != "" {
		addNames("models that --model replaces", file.Models)
	} else {
		addNames("models, each used if the server lists it", file.Models)
	}
	addNames("labels and answers, not sent", file.Labels)
	addNames("left out", file.LeftOut)
	if skipped := describeSkips(file.Skipped, file.Passed); skipped != "" {
		add("  skipped: %s", skipped)
	}
	if _, over := file.Fitting(contextLimit, d.settings, nil); over.Count > 0 {
		add("  %s", d.describeOverlong(over, contextLimit))
	}
	return lines, d.withRealTurns().checkFit(contextLimit)
}

func (d *filePrompts) describeUnsent() string {
	return fmt.Sprintf("--turns %s leaves %s unsent", d.settings.TurnCounts, units.Plural(d.summary.Unsent, "later turn"))
}

func (d *filePrompts) describePrompts() string {
	sizes := describeRange(d.summary.Prompt)
	switch {
	case d.summary.Generated == d.file.Len():
		return "generated, in tokens: " + sizes
	case d.settings.Verbatim:
		return "as written, in rough tokens: " + sizes
	}
	return "led by a few new words, in rough tokens: " + sizes
}

// describeOutput says how many requests take their length from each place.
func (d *filePrompts) describeOutput() string {
	given := strings.Join(lengths.Names(d.settings.Output), " ")
	if d.settings.SweepsOutput() {
		return given + " in turn, whatever the entries ask for"
	}
	s := d.summary
	var parts []string
	if s.Own.Count > 0 {
		parts = append(parts, fmt.Sprintf("%d from the file (%s)", s.Own.Count, describeRange(s.Own)))
	}
	rest := s.Requests - s.Own.Count
	if given == "" && s.Guessed.Count > 0 {
		rest -= s.Guessed.Count
		parts = append(parts,
			fmt.Sprintf("%d guessed from recorded answers (%s)", s.Guessed.Count, describeRange(s.Guessed)))
	}
	switch {
	case rest > 0 && given != "":
		parts = append(parts, fmt.Sprintf("%d from --output-tokens (%s)", rest, given))
	case rest > 0:
		parts = append(parts, fmt.Sprintf("%d from the default (%d)", rest, scenario.DefaultOutputTokens))
	}
	return "of the requests, " + strings.Join(parts, ", ")
}

func (d *filePrompts) describeOverlong(over dataset.Overlong, limit int) string {
	fate := "they are sent and will fail or be cut, unless you add --overlong skip"
	switch {
	case over.Count == d.file.Len():
		fate = "with none that fits, the run stops; use shorter prompts or outputs"
	case d.refuses(over):
		fate = "the run stops, unless you add --overlong skip"
	case d.settings.Overlong == scenario.Skip:
		fate = "they are skipped"
	}
	return fmt.Sprintf("%d of %s cannot fit the context of %d (the first, at line %d, needs at least %d tokens); %s",
		over.Count, countEntries(d.file.Len()), limit, over.Line, over.Tokens, fate)
}

func describeRange(r dataset.Range) string {
	if r.Least == r.Most {
		return fmt.Sprint(r.Most)
	}
	return fmt.Sprintf("mean %.0f, from %d to %d", float64(r.Sum)/float64(r.Count), r.Least, r.Most)
}

func describeSkips(all ...traffic.Skips) string {
	var parts []string
	for _, skips := range all {
		for _, reason := range slices.Sorted(maps.Keys(skips)) {
			parts = append(parts, fmt.Sprintf("%s (%s)", units.Plural(skips[reason], "row"), reason))
		}
	}
	return strings.Join(parts, ", ")
}

func countEntries(n int) string {
	if n == 1 {
		return "1 entry"
	}
	return fmt.Sprintf("%d entries", n)
}
