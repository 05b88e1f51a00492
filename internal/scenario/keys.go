package scenario

import (
	"fmt"
	"strings"

	"loadgen/internal/analysis/gate"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
	"loadgen/pkg/workload"
)

// A key is one setting: a flag, and the scenario key with the same name.
type key struct {
	name string // with underscores
	// arg names the value in help. A key without one is a switch.
	arg, def, help string
	// set parses one value into the settings. It is not called for "".
	set    func(string) error
	traits trait

	group   string
	runWide bool // a target cannot override it
}

type trait int

const (
	repeated trait = 1 << iota // takes several values
	additive                   // and a later layer adds to them
	secret                     // may hold a secret, which is never saved
	path                       // names a file, relative to the scenario
	// The next three say how little a key matters. One with none of them is
	// part of the workload, so runs that differ in it are unlike.
	setup      // worth naming in a comparison
	incidental // may change even on resuming
	unsaved    // belongs to one invocation
)

func (k key) is(t trait) bool { return k.traits&t != 0 }

func (k key) flag() string { return strings.ReplaceAll(k.name, "_", "-") }

// rivals are sets of keys that exclude each other. Setting one clears the others
// in earlier layers, so that --duration can override a file's requests.
var rivals = [][]string{
	{"requests", "duration"},
	{"concurrency", "rate", "trace"},
	{"wave", "rate", "trace"},
	{"input_tokens", "prompt", "dataset", "trace"},
	{"sessions", "session_bytes"},
}

// keys returns every key, bound to the given settings.
func keys(run *RunSettings, t *Target) (all []key) {
	for _, g := range []struct {
		name    string
		runWide bool
		keys    []key
	}{
		{"Server", false, serverKeys(&t.Server)},
		{"Load", false, loadKeys(&t.Load)},
		{"Prompts", false, promptKeys(&t.Prompts)},
		{"Sessions", false, sessionKeys(&t.Prompts)},
		{"SLO", false, sloKeys(t)},
		{"Cache evidence", false, cacheKeys(&t.Cache)},
		{"Servers and hooks", false, hookKeys(&t.Hooks)},
		{"Hardware", false, hardwareKeys(&t.Hardware)},
		{"Whole run", true, runKeys(run)},
	} {
		for _, k := range g.keys {
			k.group, k.runWide = g.name, g.runWide
			all = append(all, k)
		}
	}
	return all
}

// allKeys serves code that needs the keys' descriptions only.
var allKeys = keys(new(RunSettings), new(Target))

func keyNamed(name string) (key, bool) {
	for _, k := range allKeys {
		if k.name == name {
			return k, true
		}
	}
	return key{}, false
}

func def(name, arg, fallback, help string, set func(string) error, traits trait) key {
	return key{name: name, arg: arg, def: fallback, help: help, set: set, traits: traits}
}

func serverKeys(s *Server) []key {
	return []key{
		def("url", "URL", "localhost:8000", "the server, with or without scheme, /v1 or route; repeat for several instances", each(&s.URLs, splitURLs, parseEndpoint), repeated|secret|incidental),
		def("model", "NAME", "", "the model; may be left out if the server lists just one", to(&s.Model, text), 0),
		def("api", "chat|completions", "", "the route (default chat, or the one that the URL names)", to(&s.API, oneOf(Chat, Completions)), 0),
		def("api_key_env", "VAR", "", "the variable that holds the API key (default OPENAI_API_KEY)", to(&s.APIKeyEnv, variableName), incidental),
		def("header", "'K: V'", "", "a header for every request; repeatable", into(&s.Headers, parseHeader), repeated|additive|secret|incidental),
		def("header_env", "K=VAR", "", "a secret header whose value is in a variable; repeatable", into(&s.HeaderEnv, parseHeaderEnv), repeated|additive|incidental),
		def("ca_cert", "FILE", "", "PEM certificates to trust besides the system's", to(&s.CACert, text), path|incidental),
		def("insecure", "", "false", "do not check the server's certificate", to(&s.Insecure, boolean), incidental),
		def("extra_body", "JSON", "", "fields to add to every request; null drops one", to(&s.ExtraBody, parseExtraBody), secret),
		def("temperature", "T", "", "sampling temperature (default the server's)", to(&s.Temperature, optional(number(0, 100))), 0),
		def("ignore_eos", "", "true", "make the server generate every token asked for", to(&s.IgnoreEOS, boolean), 0),
		def("usage", "final|continuous|off", "final", "token counts to ask for; continuous gives exact tokens per chunk on vLLM and SGLang", to(&s.Usage, oneOf(UsageFinal, UsageContinuous, UsageOff)), setup),
		def("max_completion_tokens", "", "false", "send the output length under this name, as OpenAI's reasoning models need", to(&s.MaxCompletionTokens, boolean), setup),
		def("context_limit", "N", "", "the model's context in tokens, for a server that does not say", to(&s.ContextLimit, count(1)), setup),
		def("timeout", "D", "10m", "the longest that a request may take; 0 for no limit", to(&s.Timeout, units.Duration), setup),
		def("idle_timeout", "D", "2m", "the longest silence after the first token; 0 for no limit", to(&s.IdleTimeout, units.Duration), setup),
		def("wait", "D", "", "how long to wait for a starting server (default 0, or 15m with --serve or --before-target)", to(&s.Wait, units.Duration), incidental),
	}
}

func loadKeys(l *Load) []key {
	return []key{
		def("concurrency", "LIST", "", "closed-loop levels: 1,2,4; 1-16 doubles; 1-16:1 steps (default 1-8)", to(&l.Concurrency, parseConcurrency), 0),
		def("wave", "", "false", "make each level one simultaneous burst", to(&l.Wave, boolean), 0),
		def("rate", "LIST", "", "open-loop levels in requests per second, written like --concurrency", to(&l.Rates, parseRates), 0),
		def("arrival", "poisson|constant|gamma", "poisson", "the gaps between open-loop requests", to(&l.Arrival, oneOf(Poisson, Constant, Gamma)), 0),
		def("burstiness", "SHAPE", "0.5", "the shape of gamma gaps: 1 is Poisson, less is burstier", to(&l.Burstiness, number(0.001, 1e6)), 0),
		def("max_concurrency", "N", "", "the most open-loop requests in flight; waiting is lag (default 4096)", to(&l.MaxConcurrency, count(1)), 0),
		def("stop_saturated", "", "false", "skip the higher rates once the backlog grows or too many requests fail", to(&l.StopSaturated, boolean), setup),
		def("search", "concurrency|rate", "", "find the highest load that meets the SLO; --concurrency or --rate gives the range", to(&l.Search, oneOf(SearchConcurrency, SearchRate)), 0),
		def("requests", "N", "", "measured requests per level and repeat (default 8 per slot, at least 20)", to(&l.Requests, count(1)), 0),
		def("duration", "D", "", "measured time per level and repeat (default 30s for --rate)", to(&l.Duration, positiveDuration), 0),
		def("warmup", "N|D", "", "unmeasured requests or time before each level (default one request's length)", to(&l.Warmup, optional(parseLimit)), 0),
		def("repeats", "N", "1", "times to measure each level", to(&l.Repeats, countUpTo(1, maxRepeats)), setup),
	}
}

func promptKeys(p *Prompts) []key {
	return []key{
		def("input_tokens", "LIST", "", "whole prompt lengths to sweep: 30k, uniform(1k,8k), normal(4k,500), lognormal(4k,2k) (default 1k)", each(&p.Input, units.SplitList, parseLengths), 0),
		def("output_tokens", "LIST", "", "output lengths to sweep, written like --input-tokens (default 128)", each(&p.Output, units.SplitList, parseLengths), 0),
		def("prompt", "TEXT", "", "the same literal prompt every time", to(&p.Prompt, literal), 0),
		def("prefix_tokens", "N", "", "start each prompt with this many tokens that its group shares", to(&p.PrefixTokens, count(0)), 0),
		def("prefix_groups", "N", "1", "the number of different shared prefixes", to(&p.PrefixGroups, count(1)), 0),
		def("trace", "FILE", "", "replay a Mooncake, Azure or BurstGPT trace", to(&p.Trace, text), path),
		def("speed", "X", "1", "replay the trace this many times faster", to(&p.Speed, parseSpeed), 0),
		def("trace_window", "FROM-TO", "", "replay only this part of the trace, such as 10m-20m", to(&p.TraceWindow, parseSpan), 0),
		def("overlong", "refuse|skip|clip", "refuse", "what to do with trace rows that exceed the model's context", to(&p.Overlong, oneOf(Refuse, Skip, Clip)), 0),
		def("dataset", "FILE", "", "take prompts from ShareGPT, JSONL or plain text", to(&p.Dataset, text), path),
		def("verbatim", "", "false", "send the dataset's prompts without the few leading words that make them miss the cache", to(&p.Verbatim, boolean), 0),
		def("turns", "N", "1", "requests in each conversation", to(&p.Turns, countUpTo(1, maxRepeats)), 0),
		def("turn_tokens", "N", "64", "the length of each later turn's message", to(&p.TurnTokens, parseLengths), 0),
		def("think_time", "D", "0s", "the pause between a reply and the next turn", to(&p.ThinkTime, units.Duration), 0),
	}
}

func sessionKeys(p *Prompts) []key {
	return []key{
		def("sessions", "N", "", "long contexts to populate once and then read", to(&p.Sessions, countUpTo(0, MaxSessions)), 0),
		def("session_bytes", "SIZE", "", "as many sessions as hold this much KV, such as 250GB", to(&p.SessionBytes, units.Bytes), 0),
		def("session_set", "NAME", "", "save the sessions under this name or .json path, or read the ones saved there", to(&p.SessionSet, text), setup),
		def("populate", "auto|always|never", "auto", "auto populates unless an earlier run did so for the session set", to(&p.Populate, oneOf(PopulateAuto, PopulateAlways, PopulateNever)), setup),
		def("populate_concurrency", "N", "1", "sessions to populate at once", to(&p.PopulateConcurrency, countUpTo(1, maxConcurrency)), setup),
		def("settle", "D", "2s", "the pause after populating, if no metric shows when stores are done", to(&p.Settle, units.Duration), setup),
		def("access", "order|uniform|zipf", "order", "how requests pick their session", to(&p.Access, oneOf(InOrder, Uniform, Zipf)), 0),
		def("zipf", "S", "1", "the exponent for --access zipf", to(&p.Zipf, number(0, 100)), 0),
		def("hit_ratio", "SHARE", "100%", "the share of requests that read a session; the rest get new prompts", to(&p.HitRatio, units.Share), 0),
		def("read_shift", "N", "0", "read each session from the URL this many places after the one that populated it", to(&p.ReadShift, count(0)), 0),
	}
}

func sloKeys(t *Target) []key {
	return []key{
		def("slo", "LIMITS", "", "per-request limits on ttft, tpot, e2e, tbt or tbt.p95, such as ttft=500ms,tpot=50ms", to(&t.SLO, metrics.ParseSLO), 0),
		def("attainment", "SHARE", "95%", "the share of requests that must meet the SLO", to(&t.Attainment, positiveShare), setup),
		def("max_error_rate", "SHARE", "5%", "the failures that a valid level may have", to(&t.MaxErrorRate, units.Share), setup),
	}
}

func cacheKeys(c *Cache) []key {
	return []key{
		def("expect_cache", "miss|hit|external|disk", "", "make a level invalid unless the evidence shows this", to(&c.Expect, oneOf(ExpectMiss, ExpectHit, ExpectExternal, ExpectDisk)), 0),
		def("cache_chunk", "N", "256", "the cache stores whole chunks of this many tokens", to(&c.CacheChunk, count(1)), setup),
		def("reset", "KIND[=URL]", "", "clear before every repeat: vllm, vllm-external, sglang, lmcache=URL, lmcache-inprocess=URL, page-cache", each(&c.Resets, units.SplitList, parseReset), repeated|secret|setup),
		def("metrics_url", "URL", "", "Prometheus pages to sample besides the server's own, or off for none; repeatable", each(&c.MetricsURLs, splitURLs, parseMetricsURL), repeated|secret|incidental),
		def("scrape_interval", "D", "1s", "the time between samples of a Prometheus page", to(&c.ScrapeInterval, positiveDuration), incidental),
		def("device", "NAME", "", "a block device whose reads to count, such as nvme0n1; repeatable", each(&c.Devices, units.SplitList, text), repeated|setup),
		def("node_exporter", "URL", "", "read the device's counters from this node_exporter, not from this machine", to(&c.NodeExporter, parseMetricsURL), secret|incidental),
	}
}

func hookKeys(h *Hooks) []key {
	return []key{
		def("serve", "CMD", "", "shell command of a server that loadgen starts, watches and stops, each round; repeatable", each(&h.Serve, whole, literal), repeated|setup),
		def("var", "NAME=VALUE", "", "a value that commands get as $LOADGEN_VAR_NAME; repeatable", into(&h.Vars, parseVar), repeated|additive|secret|setup),
		def("before_target", "CMD", "", "shell command before a target's server starts, or one that starts it, each round", to(&h.BeforeTarget, literal), setup),
		def("after_target", "CMD", "", "shell command after it has stopped, or one that stops it; runs even after a failure", to(&h.AfterTarget, literal), setup),
		def("before_level", "CMD", "", "shell command before every repeat of every level", to(&h.BeforeLevel, literal), setup),
		def("after_level", "CMD", "", "shell command after each; runs even after a failure", to(&h.AfterLevel, literal), setup),
		def("hook_timeout", "D", "10m", "the longest that a hook may run", to(&h.HookTimeout, positiveDuration), incidental),
	}
}

func hardwareKeys(h *Hardware) []key {
	return []key{
		def("model_config", "FILE", "", "the model's Hugging Face config.json, for MFU, MBU and KV size", to(&h.ModelConfig, text), path|setup),
		def("params", "N", "", "the model's parameters, such as 70B", to(&h.Params, parseParams), setup),
		def("active_params", "N", "", "the parameters that one token uses (default all)", to(&h.ActiveParams, parseParams), setup),
		def("attention_size", "N", "", "layers × attention heads × head size", to(&h.AttentionSize, count(1)), setup),
		def("kv_bytes_per_token", "SIZE", "", "the KV cache of one token", to(&h.KVBytesPerToken, units.Bytes), setup),
		def("precision", "bf16|fp16|fp8", "", "the weights' format (default the config's, or bf16)", to(&h.Precision, oneOf(BF16, FP16, FP8)), setup),
		def("gpu", "NAME", "", "a GPU preset, such as h100", to(&h.GPU, text), setup),
		def("gpus", "N", "", "the GPUs behind the target, over all its URLs", to(&h.GPUs, count(1)), setup),
		def("peak_tflops", "X", "", "one GPU's dense peak, in place of a preset", to(&h.PeakTFLOPS, number(1e-6, 1e9)), setup),
		def("peak_bandwidth", "SIZE", "", "one GPU's memory bandwidth, such as 3.35TB/s", to(&h.PeakBandwidth, units.Bytes), setup),
	}
}

func runKeys(r *RunSettings) []key {
	return []key{
		def("name", "NAME", "", "what trend groups runs by (default the scenario file's name)", to(&r.Name, text), incidental),
		def("label", "K=V", "", "a label to keep with the run, such as the server's commit; repeatable", into(&r.Labels, parseLabel), repeated|additive|secret|incidental),
		def("seed", "N", "0", "fixes lengths and arrivals; the text is new in every run", to(&r.Seed, parseSeed), setup),
		def("rounds", "N", "1", "times to run every target from its start hook and populate", to(&r.Rounds, countUpTo(1, maxRepeats)), setup),
		def("gate", "EXPR", "", "fail the run unless this holds, such as 'ttft.p95<=400ms' or 'ttft.p50<=-25%'; repeatable", each(&r.Gates, units.SplitList, gate.Parse), repeated|setup),
		def("baseline", "TARGET|DIR", "", "what changes are measured from (default the first target)", to(&r.Baseline, text), setup),
		def("before_run", "CMD", "", "shell command before anything else", to(&r.BeforeRun, literal), setup),
		def("after_run", "CMD", "", "shell command at the end; runs even after a failure", to(&r.AfterRun, literal), setup),
		def("keep_replies", "", "false", "save the generated text in requests.jsonl", to(&r.KeepReplies, boolean), setup),
		def("out", "DIR", "", "the run directory (default a new one under runs/)", to(&r.Out, text), unsaved),
		def("dry_run", "", "false", "show the plan and every command, and send no load", to(&r.DryRun, boolean), unsaved),
		def("resume", "DIR", "", "continue an interrupted run", to(&r.Resume, text), unsaved),
		def("shard", "i/N", "", "take share i of N; N alone detects i in an Indexed Job; off ignores srun", to(&r.Shard, text), unsaved),
		def("shard_timeout", "D", "15s", "how long a shard may be silent; at the start, twice that or --wait", to(&r.ShardTimeout, positiveDuration), incidental),
	}
}

func parseLengths(text string) (workload.Lengths, error) {
	lengths, err := workload.ParseLengths(text)
	if err == nil && strings.HasPrefix(text, "0") && !strings.HasPrefix(text, "0.") {
		return lengths, fmt.Errorf("%q starts with a zero; a comma separates lengths, so write 1024 and not 1,024", text)
	}
	if _, longest := lengths.Bounds(); err == nil && longest > MaxTokens {
		return lengths, errTooManyTokens
	}
	return lengths, err
}
