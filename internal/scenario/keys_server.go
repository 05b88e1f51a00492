package scenario

import (
	"strings"

	"loadgen/internal/route"
	"loadgen/internal/support/units"
)

func serverKeys(s *Server) []key {
	return []key{
		{
			name:    "url",
			arg:     "URL",
			def:     "localhost:8000",
			help:    "the server, with or without scheme, /v1 or route; repeat for several instances",
			bind:    each(&s.URLs, splitURLs, parseEndpoint),
			traits:  repeated | incidental,
			conceal: concealURLs,
		},
		{
			name:   "model",
			arg:    "NAME",
			help:   "the model; may be left out if the server lists just one",
			bind:   to(&s.Model, text),
			traits: comparedElsewhere,
		},
		{
			name:   "api",
			arg:    strings.Join(route.Names(), "|"),
			help:   "the route (default chat, or the one that the URL names)",
			bind:   to(&s.Route, parseRoute),
			traits: spelledOut,
		},
		{
			name:   "api_key_env",
			arg:    "VAR",
			help:   "the variable that holds the API key (default OPENAI_API_KEY)",
			bind:   to(&s.APIKeyEnv, variableName),
			traits: incidental,
		},
		{
			name:    "header",
			arg:     "'K: V'",
			help:    "a header for every request; repeatable",
			bind:    into(&s.Headers, parseHeader),
			traits:  repeated | additive | incidental,
			conceal: concealHeader,
			joiner:  ": ",
		},
		{
			name:   "header_env",
			arg:    "K=VAR",
			help:   "a secret header whose value is in a variable; repeatable",
			bind:   into(&s.HeaderEnv, parseHeaderEnv),
			traits: repeated | additive | incidental,
			joiner: "=",
		},
		{
			name:   "session_header",
			arg:    "NAME",
			def:    noSessionHeader,
			help:   "send each conversation's or session's own id under this header, for a router",
			bind:   to(&s.SessionHeader, parseSessionHeader),
			traits: setup,
		},
		{
			name:   "ca_cert",
			arg:    "FILE",
			help:   "PEM certificates to trust besides the system's",
			bind:   to(&s.CACert, text),
			traits: path | incidental,
		},
		{
			name:   "insecure",
			def:    "false",
			help:   "do not check the server's certificate",
			bind:   to(&s.Insecure, boolean),
			traits: incidental,
		},
		{
			name:    "extra_body",
			arg:     "JSON",
			help:    "fields to add to every request; null drops one",
			bind:    to(&s.ExtraBody, parseExtraBody).comparedAs(sortedJSON),
			traits:  jsonObject,
			conceal: concealJSON,
		},
		{
			name: "priority",
			arg:  "N",
			help: "the requests' priority field; on vLLM a lower one goes first, and 0 is not sent",
			bind: to(&s.Priority, parsePriority),
		},
		{
			name: "temperature",
			arg:  "T",
			help: "sampling temperature (default the server's)",
			bind: to(&s.Temperature, optional(number(0, 100))),
		},
		{
			name: "ignore_eos",
			def:  "true",
			help: "make the server generate every token asked for",
			bind: to(&s.IgnoreEOS, boolean),
		},
		{
			name:   "usage",
			arg:    "final|continuous|off",
			def:    "final",
			help:   "token counts to ask for; continuous gives exact tokens per chunk on vLLM and SGLang",
			bind:   to(&s.Usage, oneOf(UsageFinal, UsageContinuous, UsageOff)),
			traits: setup,
		},
		{
			name:   "max_completion_tokens",
			def:    "false",
			help:   "send the output length under this name, as OpenAI's reasoning models need",
			bind:   to(&s.MaxCompletionTokens, boolean),
			traits: setup,
		},
		{
			name:   "context_limit",
			arg:    "N",
			help:   "the model's context in tokens, for a server that does not say",
			bind:   to(&s.ContextLimit, count(1)),
			traits: setup,
		},
		{
			name:   "timeout",
			arg:    "D",
			def:    "10m",
			help:   "the longest that a request may take; 0 for no limit",
			bind:   to(&s.Timeout, units.Duration),
			traits: setup,
		},
		{
			name:   "idle_timeout",
			arg:    "D",
			def:    "2m",
			help:   "the longest silence after the first token; 0 for no limit",
			bind:   to(&s.IdleTimeout, units.Duration),
			traits: setup,
		},
		{
			name:   "wait",
			arg:    "D",
			help:   "how long to wait for a starting server (default 0, or 15m with --serve or --before-target)",
			bind:   to(&s.Wait, units.Duration),
			traits: incidental,
		},
	}
}

func cacheKeys(c *Cache) []key {
	return []key{
		{
			name: "expect_cache",
			arg:  "miss|hit|external|disk",
			help: "make a level invalid unless the evidence shows this",
			bind: to(&c.Expect, oneOf(ExpectMiss, ExpectHit, ExpectExternal, ExpectDisk)),
		},
		{
			name:   "verify_cache",
			def:    "false",
			help:   "make a level invalid if a hit does not give the answer that its prompt gave when computed cold",
			bind:   to(&c.VerifyCache, boolean),
			traits: setup,
		},
		{
			name:   "cache_chunk",
			arg:    "N",
			def:    "256",
			help:   "the cache stores whole chunks of this many tokens",
			bind:   to(&c.CacheChunk, count(1)),
			traits: setup,
		},
		{
			name: "reset",
			arg:  "KIND[=URL]",
			help: "clear before every repeat: vllm, vllm-external, sglang, lmcache=URL, " +
				"lmcache-inprocess=URL, page-cache",
			bind:    each(&c.Resets, units.SplitList, parseReset),
			traits:  repeated | setup,
			conceal: concealResets,
			joiner:  "=",
		},
		{
			name:    "metrics_url",
			arg:     "URL",
			help:    "more Prometheus pages: a worker's, LMCache's or a GPU exporter's; off for none; repeatable",
			bind:    each(&c.MetricsURLs, splitURLs, parseMetricsURL),
			traits:  repeated | incidental,
			conceal: concealURLs,
		},
		{
			name:   "scrape_interval",
			arg:    "D",
			def:    "1s",
			help:   "the time between samples of a Prometheus page",
			bind:   to(&c.ScrapeInterval, positiveDuration),
			traits: incidental,
		},
		{
			name: "device",
			arg:  "NAME",
			help: "the storage whose reads to count: a folder, a block device, net:INTERFACE, rdma:DEVICE " +
				"or metric:SERIES; repeatable",
			bind:   each(&c.Devices, units.SplitList, text),
			traits: repeated | setup,
		},
		{
			name:    "node_exporter",
			arg:     "URL",
			help:    "read the device's counters from this node_exporter, not from this machine",
			bind:    to(&c.NodeExporter, parseMetricsURL),
			traits:  incidental,
			conceal: concealURLs,
		},
	}
}

func hookKeys(h *Hooks) []key {
	return []key{
		{
			name:    "serve",
			arg:     "CMD",
			help:    "shell command of a server that loadgen starts, watches and stops, each round; repeatable",
			bind:    each(&h.Serve, whole, literal),
			traits:  repeated | setup,
			conceal: concealInCommand,
		},
		{
			name:    "var",
			arg:     "NAME=VALUE",
			help:    "a value that commands get as $LOADGEN_VAR_NAME; repeatable",
			bind:    into(&h.Vars, parseVar),
			traits:  repeated | additive | setup,
			conceal: concealVar,
			joiner:  "=",
		},
		{
			name:    "before_target",
			arg:     "CMD",
			help:    "shell command before a target's server starts, or one that starts it, each round",
			bind:    to(&h.BeforeTarget, literal),
			traits:  setup,
			conceal: concealInCommand,
		},
		{
			name:    "after_target",
			arg:     "CMD",
			help:    "shell command after it has stopped, or one that stops it; runs even after a failure",
			bind:    to(&h.AfterTarget, literal),
			traits:  setup,
			conceal: concealInCommand,
		},
		{
			name:    "before_level",
			arg:     "CMD",
			help:    "shell command before every repeat of every level",
			bind:    to(&h.BeforeLevel, literal),
			traits:  setup,
			conceal: concealInCommand,
		},
		{
			name:    "after_level",
			arg:     "CMD",
			help:    "shell command after each; runs even after a failure",
			bind:    to(&h.AfterLevel, literal),
			traits:  setup,
			conceal: concealInCommand,
		},
		{
			name:   "hook_timeout",
			arg:    "D",
			def:    "10m",
			help:   "the longest that a hook may run",
			bind:   to(&h.HookTimeout, positiveDuration),
			traits: incidental,
		},
	}
}
