package run

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/source/traffic"
	"loadgen/pkg/workload"
)

// lengths reads a level's lengths, which were valid when it was made. "" gives the zero Lengths.
func lengths(text string) workload.Lengths {
	l, _ := workload.ParseLengths(text)
	return l
}

// prompts returns what a target sends at given lengths, before it has a name.
func (a *arm) prompts(input string) workload.Prompts {
	p := server.Prompts(a.Target, a.found.Servers[0].Model)
	p.Corpus, p.Input = a.corpus, lengths(input)
	p.Prefix = workload.Prefix{Tokens: a.PrefixTokens, Groups: a.PrefixGroups, Name: a.Name}
	if set := a.found.Sessions; set != nil {
		p.Sessions = workload.Sessions{Count: a.Sessions, Corpus: a.sessionCorpus, Seed: set.Seed}
	}
	return p
}

// options returns what every run of load against a target has in common.
func (e *Experiment) options(a *arm, id string) workload.Options {
	opts := workload.Options{IDPrefix: e.manifest.Salt[:6] + e.resumed[:min(len(e.resumed), 3)] + "-" + id + "-", KeepReplies: e.KeepReplies}
	for _, client := range a.clients {
		opts.Senders = append(opts.Senders, client)
	}
	return opts
}

// measure doubles the level's length for a search's confirming step.
func (c *cell) measure() workload.Limit {
	limit := c.arm.Measure(c.load)
	if c.confirm {
		limit.Requests, limit.Duration = 2*limit.Requests, 2*limit.Duration
	}
	return limit
}

// withSource decides what a cell sends and when.
func (e *Experiment) withSource(_ context.Context, c *cell, inner func() error) error {
	a, id := c.arm, fmt.Sprintf("%d.%d.%d.%d.%d", c.arm.index, c.Round, c.Level, c.Repeat, c.Attempt)
	p := a.prompts(c.load.Input)
	// Repeats draw their own lengths and arrivals, or their spread would be too narrow.
	p.Name, p.Seed = id+e.resumed, e.Seed+uint64(c.Round*1_000_003+c.Repeat)<<32
	p.Output, p.Turns, p.TurnInput, p.Think = lengths(c.load.Output), a.Turns, a.TurnTokens, a.ThinkTime
	p.Sessions.Random, p.Sessions.MissRatio = a.Access != scenario.InOrder, 1-a.HitRatio
	if a.Access == scenario.Zipf {
		p.Sessions.Zipf = a.Zipf
	}
	opts := &c.options
	*opts = e.options(a, id)
	opts.Shard, opts.EndpointShift, opts.Measure = e.shard, a.ReadShift, c.measure()
	opts.Warmup, opts.WarmupUntilReply = a.WarmupFor(c.load, e.shard.Count > 1)
	schedule := workload.Schedule{MaxConcurrency: a.MaxConcurrency, MaxWait: a.Timeout}

	switch c.load.Mode {
	case scenario.Replay:
		replay, err := a.trace.Replay(a.selection(c.load), c.load.Speed, p)
		if err != nil {
			return err
		}
		schedule.At = replay.At
		opts.Pacer, opts.Source = schedule, replay.Job
		return errors.Join(inner(), replay.Close())
	case scenario.OpenLoop:
		// Every turn counts as a request, so conversations start at a fraction of the rate.
		schedule.At = workload.Arrivals(c.load.Rate/float64(a.Turns), a.GapShape(), p.Seed)
		opts.Pacer = schedule
	case scenario.WaveMode:
		opts.Pacer = workload.Wave(c.load.Concurrency)
	case scenario.ClosedLoop:
		opts.Pacer = workload.Slots(c.load.Concurrency)
	}
	opts.Source = a.source(p)
	// The warm-up must touch no session and no prompt that is measured later.
	// A verbatim dataset has no other text, so it gives up its first entries.
	if !a.Verbatim {
		p.Name, p.Seed, p.Sessions = p.Name+"/warmup", ^p.Seed, workload.Sessions{}
		opts.WarmupSource = a.source(p)
	}
	return inner()
}

func (a *arm) source(p workload.Prompts) workload.Source {
	switch {
	case a.dataset != nil:
		return a.dataset.Source(p, a.Target)
	case a.Prompt != "":
		return func(index int) workload.Job {
			random := rand.New(rand.NewPCG(p.Seed, uint64(index)))
			turns := make([]workload.Turn, p.Turns)
			for i := range turns {
				turns[i] = server.Literal(a.Prompt, p.Output.Draw(random))
			}
			return p.Script(workload.Step{}, turns...)
		}
	}
	return p.Source()
}

// selection returns the part of the trace that a level replays.
func (a *arm) selection(level scenario.Level) traffic.Selection {
	_, output := lengths(level.Output).Bounds()
	return traffic.Selection{Window: a.TraceWindow, Context: a.contextLimit(), Overlong: a.Overlong, Output: output}
}
