package scenario

import (
	"loadgen/internal/support/lengths"
	"loadgen/internal/support/units"
)

func promptKeys(p *Prompts) []key {
	return []key{
		{
			name: "input_tokens",
			arg:  "LIST",
			help: "whole prompt lengths to sweep: 30k, uniform(1k,8k), normal(4k,500), lognormal(4k,2k) " +
				"(default 1k)",
			bind:   each(&p.Input, units.SplitList, parseLengths),
			traits: list | spelledOut | givesPrompts,
		},
		{
			name:   "output_tokens",
			arg:    "LIST",
			help:   "output lengths to sweep, written like --input-tokens (default 128)",
			bind:   each(&p.Output, units.SplitList, parseLengths),
			traits: list | spelledOut,
		},
		{
			name:   "prompt",
			arg:    "TEXT",
			help:   "the same literal prompt every time",
			bind:   to(&p.Prompt, literal),
			traits: freeText | givesPrompts,
		},
		{
			name:   "text",
			arg:    "words|prose|FILE",
			help:   "what generated prompts are made of: random words, built-in English or a file (default words)",
			bind:   to(&p.Text, parseText),
			traits: path,
		},
		{
			name: "prefix_tokens",
			arg:  "N",
			help: "start each prompt with this many tokens that its group shares",
			bind: to(&p.PrefixTokens, count(0)),
		},
		{
			name: "prefix_groups",
			arg:  "N",
			def:  "1",
			help: "the number of different shared prefixes",
			bind: to(&p.PrefixGroups, count(1)),
		},
		{
			name:   "trace",
			arg:    "FILE",
			help:   "replay a Mooncake, Azure, BurstGPT, Bailian or vidur trace, or a file or folder of agent traces",
			bind:   to(&p.Trace, text),
			traits: path | givesLengths | givesPrompts | choosesShape,
		},
		{
			name: "speed",
			arg:  "X",
			def:  "1",
			help: "replay the trace this many times faster",
			bind: to(&p.Speed, parseSpeed),
		},
		{
			name: "max_think",
			arg:  "D",
			help: "the longest that a pause of an agent trace lasts (default: as recorded)",
			bind: to(&p.MaxThink, optional(units.Duration)),
		},
		{
			name: "trace_window",
			arg:  "FROM-TO",
			help: "replay only this part of the trace, such as 10m-20m",
			bind: to(&p.TraceWindow, parseSpan),
		},
		{
			name:   "trace_unit",
			arg:    "s|ms|us|ns",
			help:   "the unit of the trace's times (default: inferred from the file)",
			bind:   to(&p.TraceUnit, ParseTimeUnit),
			traits: spelledOut,
		},
		{
			name: "overlong",
			arg:  "refuse|skip|clip",
			def:  "refuse",
			help: "what to do with trace rows, dataset entries or conversations that exceed the model's context",
			bind: to(&p.Overlong, oneOf(Refuse, Skip, Clip)),
		},
		{
			name:   "dataset",
			arg:    "FILE",
			help:   "take prompts from request bodies, a fine-tuning set, a table or plain text",
			bind:   to(&p.Dataset, text),
			traits: path | givesLengths | givesPrompts,
		},
		{
			name: "verbatim",
			def:  "false",
			help: "send the dataset's prompts without the few leading words that make them miss the cache",
			bind: to(&p.Verbatim, boolean),
		},
		{
			name: "turns",
			arg:  "N",
			def:  "1",
			help: "requests in each conversation: a count, or a distribution such as lognormal(20,15)",
			bind: p.bindTurns(),
		},
		{
			name: "turn_tokens",
			arg:  "N",
			def:  "64",
			help: "the length of each later turn's message: a count or a distribution",
			bind: to(&p.TurnTokens, parseLengths),
		},
		{
			name: "think_time",
			arg:  "D",
			def:  "0s",
			help: "the pause between a reply and the next turn: a time, or a distribution such as uniform(1s,5s)",
			bind: to(&p.ThinkTime, lengths.ParsePauses),
		},
	}
}

func sessionKeys(p *Prompts) []key {
	return []key{
		{
			name: "sessions",
			arg:  "N",
			help: "long contexts to populate once and then read; a range such as 4-64 for --search sessions",
			bind: bindSessions(p),
		},
		{
			name: "session_bytes",
			arg:  "SIZE",
			help: "as many sessions as hold this much KV, such as 250GB",
			bind: to(&p.SessionBytes, units.Bytes),
		},
		{
			name:   "session_set",
			arg:    "NAME",
			help:   "save the sessions under this name or .json path, or read the ones saved there",
			bind:   to(&p.SessionSet, text),
			traits: setup,
		},
		{
			name:   "populate",
			arg:    "auto|always|never",
			def:    "auto",
			help:   "auto populates unless an earlier run did so for the session set",
			bind:   to(&p.Populate, oneOf(PopulateAuto, PopulateAlways, PopulateNever)),
			traits: setup,
		},
		{
			name:   "populate_concurrency",
			arg:    "N",
			def:    "1",
			help:   "sessions to populate at once",
			bind:   to(&p.PopulateConcurrency, countUpTo(1, maxConcurrency)),
			traits: setup,
		},
		{
			name:   "settle",
			arg:    "D",
			def:    "2s",
			help:   "the pause after populating, if no metric shows when stores are done",
			bind:   to(&p.Settle, units.Duration),
			traits: setup,
		},
		{
			name: "access",
			arg:  "order|uniform|zipf",
			def:  "order",
			help: "how requests pick their session",
			bind: to(&p.Access, oneOf(InOrder, Uniform, Zipf)),
		},
		{
			name:   "zipf",
			arg:    "S",
			def:    "1",
			help:   "the exponent for --access zipf",
			traits: shapesMode,
			bind:   to(&p.Zipf, number(0, 100)),
		},
		{
			name: "hit_ratio",
			arg:  "SHARE",
			def:  "100%",
			help: "the share of requests that read a session; the rest get new prompts",
			bind: to(&p.HitRatio, units.Share),
		},
		{
			name: "read_shift",
			arg:  "N",
			def:  "0",
			help: "read each session from the URL this many places after the one that populated it",
			bind: to(&p.ReadShift, count(0)),
		},
	}
}
