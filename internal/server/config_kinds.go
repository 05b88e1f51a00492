package server

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/rundir"
)

// A kind is a piece of software whose configuration can be read.
type kind struct {
	// software is what its model list gives as the owner, and prefix starts the names of its series.
	software, prefix string
	// read puts each page's settings under a first name of their own, so that a comparison can tell
	// a page that was not there from settings that have changed.
	read func(context.Context, *process)
}

// An engine comes after what may wrap it, so that its limits are the ones that stay.
var kinds = []kind{
	{prefix: "dynamo_frontend_", read: readDynamo},
	{prefix: "lmcache_mp_", read: readLMCache("/config")},
	{prefix: "lmcache:", read: readLMCache("/conf")},
	{prefix: "trtllm_", read: readTensorRT},
	{software: "vllm", prefix: "vllm:", read: readVLLM},
	{software: "sglang", prefix: "sglang:", read: readSGLang},
	{software: "llamacpp", prefix: "llamacpp:", read: readLlama},
}

// configSeries matches the series that any kind reads.
var configSeries = regexp.MustCompile(`^(vllm:cache_config_info|dynamo_frontend_model_\w+|` +
	`trtllm_(\w+_config_info|kv_cache_max_blocks|kv_cache_tokens_per_block|max_num_active_requests))$`)

// wrote reports whether a Prometheus page has, or announces, a series of this kind.
func (k kind) wrote(page string) bool {
	return strings.HasPrefix(page, k.prefix) || strings.Contains(page, "\n"+k.prefix) ||
		strings.Contains(page, "# TYPE "+k.prefix)
}

// machineFacts are the parts of vLLM's report on its machine that are kept.
var machineFacts = []string{
	"torch_version", "cuda_runtime_version", "nvidia_driver_version", "hip_runtime_version", "nvidia_gpu_models",
}

func readVLLM(ctx context.Context, p *process) {
	info := p.serverInfo(ctx)
	config := info.Get("vllm_config")
	switch {
	case config.Type == gjson.String:
		p.config.addLabels("vllm", []map[string]string{settingsInText(config.Str)})
	case !config.Exists():
		p.config.add("server", info)
	}
	// The cache's settings are on both pages. The labels come second, and so give the spelling.
	config.ForEach(func(name, value gjson.Result) bool {
		switch {
		case name.Str == "cache_config":
			p.config.add("cache_config", value)
		case config.IsObject():
			p.config.addBelow("vllm", name.Str, value)
		}
		return true
	})
	engines := p.metrics.labels("vllm:cache_config_info")
	p.config.addLabels("cache_config", engines)
	info.Get("vllm_env").ForEach(func(name, value gjson.Result) bool {
		if strings.HasPrefix(name.Str, "VLLM_") {
			p.config.addBelow("vllm_variables", name.Str, value)
		}
		return true
	})
	for _, name := range machineFacts {
		p.config.addBelow("machine", name, info.Get("system_env."+name))
	}
	p.limits = limitsOfVLLM(config, engines)
}

func (p *process) serverInfo(ctx context.Context) gjson.Result {
	if info := p.object(ctx, "/server_info", "config_format=json"); info.Exists() {
		return info
	}
	return p.object(ctx, "/server_info", "")
}

// printedSetting matches a name and a simple value in the text that an older vLLM gives for its configuration.
var printedSetting = regexp.MustCompile(`(?:^|, )(\w+)=(?:'([^']*)'|([\w.-]+)\b)`)

func settingsInText(text string) map[string]string {
	settings := map[string]string{}
	for _, parts := range printedSetting.FindAllStringSubmatch(text, -1) {
		settings[parts[1]] = parts[2] + parts[3]
	}
	return settings
}

// limitsOfVLLM takes the labels of each engine's cache_config_info. vLLM's limits are per engine.
func limitsOfVLLM(config gjson.Result, labels []map[string]string) rundir.Limits {
	cache := func(name string) float64 {
		if len(labels) == 0 {
			return config.Get("cache_config." + name).Num
		}
		number, _ := strconv.ParseFloat(labels[0][name], 64) // it may be "None"
		return number
	}
	parallel := config.Get("parallel_config")
	engines := len(labels)
	switch {
	case engines > 0:
	case parallel.Get("data_parallel_external_lb").Bool():
		engines = 1
	case parallel.Get("data_parallel_hybrid_lb").Bool():
		engines = max(countIn(parallel, "data_parallel_size_local"), 1)
	default:
		engines = max(countIn(parallel, "data_parallel_size"), 1)
	}
	// Blocks times their size would be wrong for a hybrid model, so a vLLM that gives only those is unknown.
	tokens := countOf(cache("kv_cache_size_tokens"))
	scheduler := config.Get("scheduler_config")
	limits := rundir.Limits{
		KVTokens:       engines * tokens,
		KVBlocks:       engines * countOf(cache("num_gpu_blocks")),
		MaxRunning:     engines * countIn(scheduler, "max_num_active_seqs", "max_num_seqs"),
		MaxBatchTokens: engines * countIn(scheduler, "max_num_scheduled_tokens", "max_num_batched_tokens"),
	}
	limits.GPUsPerEngine = countIn(parallel, "tensor_parallel_size") * max(countIn(parallel, "pipeline_parallel_size"), 1)
	if tokens > 0 && cache("num_gpu_blocks_override") == 0 {
		gpus := max(limits.GPUsPerEngine, 1)
		limits.KVBytesPerToken = float64(countOf(cache("kv_cache_memory_bytes"))) * float64(gpus) / float64(tokens)
	}
	return limits
}

func readSGLang(ctx context.Context, p *process) {
	info := p.object(ctx, "/server_info", "")
	if !info.Exists() {
		info = p.object(ctx, "/get_server_info", "")
	}
	p.config.add("sglang", info)
	// There is a state for each data-parallel rank.
	engines := cmp.Or(countIn(info, "internal_states.#"), countIn(info, "dp_size"), 1)
	state := info.Get("internal_states.0")
	p.limits = rundir.Limits{
		KVTokens: engines * countIn(info, "max_total_num_tokens"),
		// The flag is for all ranks together, and the server lowers it to what its memory allows.
		MaxRunning: cmp.Or(engines*countIn(state, "effective_max_running_requests_per_dp"),
			countIn(info, "max_running_requests")),
		MaxBatchTokens: engines * countIn(info, "chunked_prefill_size", "max_prefill_tokens"),
	}
}

func readLlama(ctx context.Context, p *process) {
	props := p.object(ctx, "/props", "")
	p.config.add("llamacpp", props)
	p.limits = rundir.Limits{MaxRunning: countIn(props, "total_slots")}
	// Several slots may each have this context or share it, and the page does not say which.
	if p.limits.MaxRunning == 1 {
		p.limits.KVTokens = countIn(props, "default_generation_settings.n_ctx")
	}
}

func readLMCache(path string) func(context.Context, *process) {
	return func(ctx context.Context, p *process) { p.config.add("lmcache", p.object(ctx, path, "")) }
}

func readTensorRT(_ context.Context, p *process) {
	for _, series := range p.metrics.names() {
		if name, isOwn := strings.CutPrefix(series, "trtllm_"); isOwn && strings.HasSuffix(name, "_info") {
			p.config.addLabels("trtllm."+strings.TrimSuffix(name, "_info"), p.metrics.labels(series))
		}
	}
	p.limits = rundir.Limits{
		KVTokens:   p.metrics.count("trtllm_kv_cache_max_blocks") * p.metrics.count("trtllm_kv_cache_tokens_per_block"),
		MaxRunning: p.metrics.count("trtllm_max_num_active_requests"),
	}
}

// dynamoSettings are the front end's gauges that stand for settings.
var dynamoSettings = []string{
	"context_length", "kv_cache_block_size", "max_num_seqs", "max_num_batched_tokens", "migration_limit", "workers",
}

func readDynamo(_ context.Context, p *process) {
	gauge := func(name string) int { return p.metrics.count("dynamo_frontend_model_" + name) }
	for _, name := range dynamoSettings {
		if value := gauge(name); value > 0 {
			p.config.values["dynamo."+name] = strconv.Itoa(value)
		}
	}
	// The gauges describe one worker, so the limits are unknown unless the page also counts them.
	workers := gauge("workers")
	p.limits = rundir.Limits{
		KVTokens:       workers * gauge("total_kv_blocks") * gauge("kv_cache_block_size"),
		MaxRunning:     workers * gauge("max_num_seqs"),
		MaxBatchTokens: workers * gauge("max_num_batched_tokens"),
	}
}

// countIn returns the first of some members that is a positive number, or 0.
func countIn(object gjson.Result, paths ...string) (count int) {
	for _, path := range paths {
		count = cmp.Or(count, countOf(object.Get(path).Num))
	}
	return count
}
