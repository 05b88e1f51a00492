package collect

import "loadgen/internal/rundir"

// A sum is some series that are added up. Each is given by a selector: a name, with
// one label's value after a question mark if only some of its samples count. A star
// at the end of the value matches any rest.
type sum []string

// A table lists the names under which each metric is published, the best first.
type table map[rundir.Metric][]sum

// inProcessMetrics are those that the in-process LMCache publishes in each rank.
var inProcessMetrics = []rundir.Metric{rundir.InProcessRequested, rundir.InProcessHit, rundir.InProcessStored}

// atFrontend is for Dynamo's frontend. Its queue holds a request until the first token,
// and the requests in flight include that queue.
var atFrontend = table{
	rundir.Requests:     {{"dynamo_frontend_requests_total"}},
	rundir.PromptTokens: {{"dynamo_frontend_input_sequence_tokens_sum"}},
	rundir.OutputTokens: {{"dynamo_frontend_output_tokens_total"}, {"dynamo_frontend_output_sequence_tokens_sum"}},
	rundir.CachedTokens: {{"dynamo_frontend_cached_tokens_sum"}},
	rundir.TTFTSeconds:  {{"dynamo_frontend_time_to_first_token_seconds_sum"}},
	rundir.TTFTCount:    {{"dynamo_frontend_time_to_first_token_seconds_count"}},
	rundir.Running:      {{"dynamo_frontend_inflight_requests"}, {"dynamo_frontend_active_requests"}},
	rundir.Waiting:      {{"dynamo_frontend_queued_requests"}},
}

// whereToFind is for engines and caches.
var whereToFind = table{
	rundir.Requests: {
		{"vllm:request_success_total"},
		{"sglang:num_requests_total"},
		{"trtllm_request_success_total"},
		{"dynamo_component_requests_total?dynamo_endpoint=generate"},
	},
	rundir.PromptTokens: {
		{"vllm:prompt_tokens_total"},
		{"sglang:prompt_tokens_total"},
		{"trtllm_prompt_tokens_total"},
		{"llamacpp:prompt_tokens_total"},
	},
	rundir.OutputTokens: {
		{"vllm:generation_tokens_total"},
		{"sglang:generation_tokens_total"},
		{"trtllm_generation_tokens_total"},
		{"llamacpp:tokens_predicted_total"},
	},
	rundir.LocalTokens: {
		{"vllm:prompt_tokens_by_source_total?source=local_cache_hit"},
		{"vllm:prefix_cache_hits_total"},
		{"sglang:cached_tokens_total?cache_source=device"},
		{"sglang:cached_tokens_total?cache_source=total"},
		{"sglang:cached_tokens_total?cache_source="},
		{"trtllm_prompt_cache_hit_tokens_total?cache_tier=gpu"},
	},
	rundir.ExternalTokens: {
		{"vllm:prompt_tokens_by_source_total?source=external_kv_transfer"},
		{"vllm:external_prefix_cache_hits_total"},
		{"sglang:cached_tokens_total?cache_source=host", "sglang:cached_tokens_total?cache_source=storage*"},
		{
			"trtllm_prompt_cache_hit_tokens_total?cache_tier=host",
			"trtllm_prompt_cache_hit_tokens_total?cache_tier=disk",
			"trtllm_prompt_cache_hit_tokens_total?cache_tier=connector",
		},
	},
	rundir.MemoryTokens: {
		{"vllm:prompt_tokens_cached_by_source_total?source=host", "vllm:prompt_tokens_cached_by_source_total?source=p2p"},
		{"sglang:cached_tokens_total?cache_source=host"},
		{"trtllm_prompt_cache_hit_tokens_total?cache_tier=host"},
	},
	rundir.StorageTokens: {
		{"vllm:prompt_tokens_cached_by_source_total?source=disk"},
		{"sglang:cached_tokens_total?cache_source=storage*"},
		{"trtllm_prompt_cache_hit_tokens_total?cache_tier=disk"},
	},
	// A tier's label is its place and its kind, as in 0:primary or 1:fs.
	rundir.MemoryChunks: {{"vllm:kv_offload_tiering_chunk_hits_total?tier=0:*"}},
	rundir.StorageChunks: {{
		"vllm:kv_offload_tiering_chunk_hits_total?tier=1:*",
		"vllm:kv_offload_tiering_chunk_hits_total?tier=2:*",
		"vllm:kv_offload_tiering_chunk_hits_total?tier=3:*",
	}},
	rundir.CachedTokens: {{"trtllm_prompt_cached_tokens_total"}},
	rundir.TTFTSeconds: {
		{"vllm:time_to_first_token_seconds_sum"},
		{"sglang:time_to_first_token_seconds_sum"},
		{"trtllm_time_to_first_token_seconds_sum"},
	},
	rundir.TTFTCount: {
		{"vllm:time_to_first_token_seconds_count"},
		{"sglang:time_to_first_token_seconds_count"},
		{"trtllm_time_to_first_token_seconds_count"},
	},
	rundir.QueueSeconds: {
		{"vllm:request_queue_time_seconds_sum"},
		{"sglang:queue_time_seconds_sum"},
		{"trtllm_request_queue_time_seconds_sum"},
	},
	rundir.QueueCount: {
		{"vllm:request_queue_time_seconds_count"},
		{"sglang:queue_time_seconds_count"},
		{"trtllm_request_queue_time_seconds_count"},
	},
	rundir.PrefillSeconds: {
		{"vllm:request_prefill_time_seconds_sum"},
		{"sglang:per_stage_req_latency_seconds_sum?stage=prefill_forward"},
		{"trtllm_request_prefill_time_seconds_sum"},
		{"llamacpp:prompt_seconds_total"},
	},
	rundir.PrefillCount: {
		{"vllm:request_prefill_time_seconds_count"},
		{"sglang:per_stage_req_latency_seconds_count?stage=prefill_forward"},
		{"trtllm_request_prefill_time_seconds_count"},
	},
	rundir.DecodeSeconds: {
		{"vllm:request_decode_time_seconds_sum"},
		{"trtllm_request_decode_time_seconds_sum"},
		{"llamacpp:tokens_predicted_seconds_total"},
	},
	rundir.RenderSeconds: {{"vllm:request_render_duration_seconds_sum"}},
	rundir.KVLoadSeconds: {{"vllm:kv_offload_load_time_total", "vllm:nixl_xfer_time_seconds_sum"}},
	rundir.Preemptions:   {{"vllm:num_preemptions_total"}, {"sglang:num_retracted_requests_total"}},

	rundir.Drafts: {
		{"vllm:spec_decode_num_drafts_total"},
		// Every draft has a first token.
		{"trtllm_spec_decode_drafted_tokens_total?token_position=0"},
		{"llamacpp:spec_decode_num_drafts_total"},
	},
	rundir.DraftTokens: {
		{"vllm:spec_decode_num_draft_tokens_total"},
		{"trtllm_spec_decode_drafted_tokens_total"},
		{"trtllm_spec_decode_num_draft_tokens_total"},
		{"llamacpp:spec_decode_num_draft_tokens_total"},
	},
	rundir.AcceptedTokens: {
		{"vllm:spec_decode_num_accepted_tokens_total"},
		{"trtllm_spec_decode_accepted_tokens_total"},
		{"trtllm_spec_decode_num_accepted_tokens_total"},
		{"llamacpp:spec_decode_num_accepted_tokens_total"},
	},
	acceptRate:   {{"sglang:spec_accept_rate"}},
	acceptLength: {{"sglang:spec_accept_length"}},

	rundir.LMCacheRequested: {{"lmcache_mp_lookup_requested_tokens_total"}},
	rundir.LMCacheHit:       {{"lmcache_mp_lookup_hit_tokens_total"}},
	rundir.LMCacheMemoryHit: {{"lmcache_mp_lookup_hit_l1_tokens_total"}},
	rundir.LMCacheStorage:   {{"lmcache_mp_lookup_hit_l2_tokens_total"}},
	rundir.InProcessRequested: {
		{"lmcache:num_requested_tokens_total"},
		{"lmcache:num_requested_tokens"},
	},
	rundir.InProcessHit:    {{"lmcache:num_hit_tokens_total"}, {"lmcache:num_hit_tokens"}},
	rundir.InProcessStored: {{"lmcache:num_stored_tokens_total"}, {"lmcache:num_stored_tokens"}},

	storesBegun: {
		{"lmcache_mp_num_submitted_stores_total", "lmcache_mp_l2_store_submitted_requests_total"},
	},
	storesEnded: {
		{"lmcache_mp_num_finished_stores_total", "lmcache_mp_l2_store_completed_requests_total"},
	},
	storesInFlight: {{"lmcache_mp_num_inflight_l2_stores"}},

	rundir.Running: {
		{"vllm:num_requests_running"},
		{"sglang:num_running_reqs"},
		{"trtllm_num_requests_running"},
		{"llamacpp:requests_processing"},
	},
	rundir.Waiting: {
		{"vllm:num_requests_waiting"},
		{"sglang:num_queue_reqs"},
		{"trtllm_num_requests_waiting"},
		{"llamacpp:requests_deferred"},
	},
	rundir.WaitingForCapacity: {{"vllm:num_requests_waiting_by_reason?reason=capacity"}},
	rundir.WaitingDeferred:    {{"vllm:num_requests_waiting_by_reason?reason=deferred"}},
	rundir.FetchingKV:         {{"vllm:num_requests_kv_fetch_by_stage?stage=in_progress"}},
	rundir.StorageLoads:       {{"lmcache_mp_num_inflight_l2_loads"}},
	rundir.KVUsage: {
		{"vllm:kv_cache_usage_perc"},
		{"vllm:gpu_cache_usage_perc"},
		{"sglang:token_usage"},
		{"trtllm_kv_cache_utilization"},
		{"dynamo_component_gpu_cache_usage_percent"},
	},
}
