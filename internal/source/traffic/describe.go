package traffic

import (
	"fmt"
	"time"

	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
)

// TraceStats describes the selected part of a trace.
type TraceStats struct {
	Requests int
	// Span is from the window's start to the last request.
	Span                      time.Duration
	InputTokens, OutputTokens int
	MaxInput, MaxOutput       int
	// ReusableTokens is the input that an unlimited cache would hold.
	ReusableTokens int
	// Overlong counts the rows beyond the context, whatever was done with them.
	Overlong int
	// ShortenedOutputs counts those of them whose output was clipped, and not just the prompt.
	ShortenedOutputs int
	// Refusal is set if such rows stop the run.
	Refusal error
}

func (s *TraceStats) add(r request) {
	s.Requests++
	s.Span = r.at
	s.InputTokens += r.input
	s.OutputTokens += r.output
	s.MaxInput = max(s.MaxInput, r.input)
	s.MaxOutput = max(s.MaxOutput, r.output)
	s.ReusableTokens += r.reusable
}

// Describe reads the selected part of the trace.
func (t *Trace) Describe(s Selection) (stats TraceStats, err error) {
	c, err := t.open(s)
	if err != nil {
		return stats, err
	}
	defer c.close()
	for {
		r, err := c.next()
		if isEOF(err) {
			break
		}
		if err != nil {
			return stats, err
		}
		stats.add(r)
	}
	stats.Overlong = c.overlong
	stats.ShortenedOutputs = c.shortenedOutputs
	if c.overlong > 0 && s.Overlong == scenario.Refuse {
		first := c.firstOverlong
		stats.Refusal = inFile(t.Path, errorAt(first.line,
			"%d input and %d output tokens exceed the model's context of %d (%d rows in all do); "+
				"use --overlong skip or --overlong clip",
			first.input, first.output, s.contextLimit(), c.overlong))
	}
	switch {
	case stats.Requests > 0:
		return stats, nil
	case c.overlong > 0:
		err = fmt.Errorf("no request is left to replay, since all %d exceed the context of %d; use --overlong clip",
			c.overlong, s.contextLimit())
	default:
		err = fmt.Errorf("no request is in the window, and the trace ends after %s; "+
			"check --trace-window and --trace-unit", units.Time(t.Span))
	}
	return stats, inFile(t.Path, err)
}
