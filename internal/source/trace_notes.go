package source

import (
	"fmt"
	"strings"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/scenario"
	"loadgen/internal/source/traffic"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/textfile"
	"loadgen/internal/support/units"
)

// tellOfTrace says how a trace is read, and warns of what is doubtful or left out. The given unit may be 0.
func (o *Opener) tellOfTrace(file *traffic.Trace, given scenario.TimeUnit) {
	timing := file.Timing
	o.Printf("%s: %s: %s", file.Path, describeTiming(timing), describePace(file, timing.Unit))
	if timing.Rival != 0 {
		o.Warnf(analysis.AmbiguousInput,
			"%s: the times were read as %s (%s), but could be %s (%s); say which with --trace-unit %s or %s",
			file.Path, timing.Unit.Name(), describePace(file, timing.Unit),
			timing.Rival.Name(), describePace(file, timing.Rival), timing.Unit, timing.Rival)
	}
	for _, doubt := range timing.Doubts() {
		o.Warnf(analysis.AmbiguousInput, "%s: %s", file.Path, doubt)
	}
	if given != 0 && timing.Basis == traffic.FromDates {
		o.Warnf(analysis.IgnoredSetting, "--trace-unit has no effect, since the times in %s are dates", file.Path)
	}
	requests, otherLines := file.Skipped.Split()
	o.warnOfSkipped(file.Path, requests)
	if otherLines > 0 {
		o.Printf("%s: skipped %s with no request (empty, a comment or a repeated header)",
			file.Path, units.Plural(otherLines, "line"))
	}
	o.tellOfUnusedFields(file)
}

func describeTiming(timing traffic.Timing) string {
	column := quoteTraceField(timing.Column)
	if timing.Basis == traffic.FromDates {
		return fmt.Sprintf("the times in %s are dates", column)
	}
	return fmt.Sprintf("the times in %s are read as %s, %s", column, timing.Unit.Name(), timing.Basis)
}

// describePace gives the span and the rate that a whole trace has if its times are in the given unit.
func describePace(file *traffic.Trace, unit scenario.TimeUnit) string {
	requests := units.Plural(file.Requests, "request")
	seconds := file.Span.Seconds() * float64(unit) / float64(file.Timing.Unit)
	if seconds == 0 {
		return requests + " at once"
	}
	return fmt.Sprintf("%s over %s, %s/s", requests, units.Millis(seconds*1000),
		units.Round(float64(file.Requests)/seconds))
}

func (o *Opener) tellOfUnusedFields(file *traffic.Trace) {
	unused := file.Unused
	if len(unused.Labels) > 0 {
		o.Printf("%s: not needed for the replay: %s", file.Path, listTraceFields(unused.Labels))
	}
	if len(unused.Others) == 0 {
		return
	}
	effect := "a replay keeps only times, lengths and hash ids"
	if unused.LinkRows {
		effect += ", so the rows of a session are sent as unrelated requests"
	}
	o.Warnf(analysis.IgnoredInput, "%s: left out %s; %s", file.Path, listTraceFields(unused.Others), effect)
}

func listTraceFields(names []string) string {
	const mostNamed = 30
	var quoted []string
	for _, name := range names[:min(len(names), mostNamed)] {
		quoted = append(quoted, quoteTraceField(name))
	}
	if len(names) > mostNamed {
		quoted = append(quoted, "and more")
	}
	return strings.Join(quoted, ", ")
}

func quoteTraceField(name string) string {
	const longest = 60
	return fmt.Sprintf("%q", safe.Clip(name, longest))
}

// An extent is how many requests a whole trace has, over how long.
type extent struct {
	requests int
	span     time.Duration
}

// tellOfWindow says if a window reaches past the trace's end. A window that is
// rounded up, or that ends before another request was to be expected, is no cause for a warning.
func (o *Opener) tellOfWindow(path string, file extent, window scenario.Span) {
	// The window in the built-in scenario is meant for the file that takes the sample's place.
	isSample := strings.HasPrefix(path, textfile.BuiltInPrefix) && window.From == 0
	if window.To <= file.span || window.From > file.span || isSample {
		return
	}
	asked := window.To - window.From
	message := fmt.Sprintf("--trace-window reaches past the end of %s at %s, so it covers %s and not %s",
		path, units.Time(file.span), units.Time(file.span-window.From), units.Time(asked))
	meanGap := file.span / time.Duration(max(file.requests-1, 1))
	if window.To-file.span <= max(asked/20, 2*meanGap) {
		o.Printf("%s", message)
		return
	}
	o.Warnf(analysis.IgnoredSetting, "%s", message)
}
