package agents

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"loadgen/internal/support/exit"
	"loadgen/internal/support/units"
)

// Overlong says what becomes of a request that does not fit the model's context.
type Overlong int

// These are the choices of --overlong.
const (
	Refuse Overlong = iota
	Skip
	Clip
)

// A Selection says which of a trace's requests to use.
type Selection struct {
	// From and To are a window on the recorded times. A To of 0 is the end.
	From, To time.Duration
	// Context is the limit on input plus output, or 0 for none.
	Context  int
	Overlong Overlong
	// Output, if positive, replaces every request's output length.
	Output int
}

// Stats describes a selection.
type Stats struct {
	// Children counts the streams other than roots, and ChildRequests their part of Requests.
	Tasks, Children         int
	Requests, ChildRequests int
	// Unsized counts the requests whose prompt has literal text, which InputTokens leaves out.
	Unsized int
	// InputTokens and MaxInput are of whole prompts, with the history of Appended requests.
	InputTokens, OutputTokens int
	MaxInput, MaxOutput       int
	ReusableTokens            int
	// Span is from the start to the last request, as recorded.
	Span time.Duration
	// Overlong counts the requests beyond the context, whatever was done with them.
	Overlong int
	// ShortenedOutputs counts those of them whose output was clipped, and not just the prompt.
	ShortenedOutputs int
	// Unclipped counts those that Clip had to skip, since live history cannot be cut.
	Unclipped int
	// Refusal is set if such requests stop the run.
	Refusal error
}

// maxContext stands in for a context that is not known. It is the longest prompt that loadgen makes.
const maxContext = 16 << 20

// Select returns the part of the trace that is replayed, with its links, pauses and reusable
// tokens worked out anew. It fails if no request is left.
func (t *Trace) Select(s Selection) (*Trace, Stats, error) {
	s.Context = cmp.Or(s.Context, maxContext)
	chooser := &selector{Selection: s, format: t.Format}
	selected := *t
	selected.Tasks = nil
	for _, task := range t.Tasks {
		if kept := chooser.choose(task); kept != nil {
			selected.Tasks = append(selected.Tasks, kept)
		}
	}
	if len(selected.Tasks) == 0 {
		return nil, chooser.stats, exit.Errorf(exit.BadInput, "%s: %s", t.Path, chooser.whyNothingIsLeft(t))
	}
	selected.startAt(s.From)
	slices.SortStableFunc(selected.Tasks, func(a, b *Task) int { return cmp.Compare(a.Start, b.Start) })
	selected.countReusable()
	stats := chooser.stats
	for _, task := range selected.Tasks {
		stats.add(task)
	}
	if stats.Overlong > 0 && s.Overlong == Refuse {
		stats.Refusal = exit.Errorf(exit.BadInput, "%s exceed the model's context of %d (%s in all); "+
			"use --overlong skip or --overlong clip", chooser.firstOverlong, s.Context,
			units.Plural(stats.Overlong, "request"))
	}
	return &selected, stats, nil
}

// A selector applies a Selection to one task after another.
type selector struct {
	Selection
	format Format
	stats  Stats
	// firstOverlong says where the first request beyond the context is, and how long.
	firstOverlong string
}

func (s *selector) choose(task *Task) *Task {
	histories := make([]history, len(task.Streams))
	return task.rewritten(func(stream int, r *Request) bool {
		if at := task.Start + r.At; at < s.From || s.To > 0 && at >= s.To {
			return false
		}
		r.Output = cmp.Or(s.Output, r.Output)
		prompt := histories[stream].prompt(r)
		// History counts even if it is skipped, so a session ends at its first turn that does not fit.
		histories[stream].add(r)
		if prompt+r.Output <= s.Context {
			return true
		}
		s.countOverlong(task, r, prompt)
		if s.Overlong != Clip {
			return s.Overlong == Refuse
		}
		if prompt > r.Input || r.hasLiteralPrompt() {
			s.stats.Unclipped++
			return false
		}
		s.clip(r, task.BlockSize)
		return true
	})
}

func (s *selector) countOverlong(task *Task, r *Request, prompt int) {
	s.stats.Overlong++
	if s.stats.Overlong > 1 {
		return
	}
	place := fmt.Sprintf("%s:%d", task.File, r.Entry)
	if s.format == WEKA {
		place = fmt.Sprintf("%s:%d: request %d of %s", task.File, task.Line, r.Entry, quote(task.ID))
	}
	s.firstOverlong = fmt.Sprintf("%s: %d input and %d output tokens", place, prompt, r.Output)
}

// clip shortens a request as a flat trace's row is: the prompt first,
// but not to less than half of the context, and then the output.
func (s *selector) clip(r *Request, blockSize int) {
	r.Input = min(r.Input, max(s.Context-r.Output, s.Context/2, 1))
	if r.Input+r.Output > s.Context {
		r.Output = max(s.Context-r.Input, 1)
		s.stats.ShortenedOutputs++
	}
	if blockSize > 0 {
		r.Blocks = r.Blocks.first((r.Input + blockSize - 1) / blockSize)
	}
}

func (s *selector) whyNothingIsLeft(whole *Trace) string {
	if s.stats.Overlong > 0 {
		remedy := "use --overlong clip"
		if s.Overlong == Clip {
			remedy = "ask for fewer output tokens"
		}
		return fmt.Sprintf("no request is left to replay, since all %d exceed the context of %d; %s",
			s.stats.Overlong, s.Context, remedy)
	}
	var all Stats
	for _, task := range whole.Tasks {
		all.add(task)
	}
	return fmt.Sprintf("no request is in the window, and the trace ends after %s; "+
		"check --trace-window and --trace-unit", units.Time(all.Span))
}

func (s *Stats) add(task *Task) {
	s.Tasks++
	s.Children += len(task.Streams) - 1
	for _, stream := range task.Streams {
		s.Requests += len(stream.Requests)
		if stream.Parent != none {
			s.ChildRequests += len(stream.Requests)
		}
		var past history
		for i := range stream.Requests {
			r := &stream.Requests[i]
			prompt := past.prompt(r)
			past.add(r)
			s.Span = max(s.Span, task.Start+r.At)
			s.OutputTokens += r.Output
			s.MaxOutput = max(s.MaxOutput, r.Output)
			if r.Kind == Verbatim || past.isUnsized {
				s.Unsized++
				continue
			}
			s.InputTokens += prompt
			s.MaxInput = max(s.MaxInput, prompt)
			s.ReusableTokens += r.Reusable
		}
	}
}
