# The flags of other load generators, and what to do in their place.
#
# use is our flag, and is left out if there is none. note gives a difference, or the reason why there is none.
# The other keys list the flags of one tool, where * stands for any text. A whole name beats a pattern.
#   vllm      vllm bench serve 0.35. vllm-bench, in Rust, shares most of these.
#   rust      those that only vllm-bench has
#   aiperf    AIPerf 0.13
#   guidellm  GuideLLM 0.8 and 0.5
#   guess     no tool's, but what people try

# The server
- use: url
  vllm: base-url
  aiperf: -u
  guidellm: target
- use: url
  note: it takes host and port together, as in --url localhost:8000
  vllm: host port
- use: api
  note: it is chat, completions, responses or messages, and chat by default; a --url that ends in a route picks it too
  vllm: backend endpoint
  aiperf: endpoint-type custom-endpoint endpoint
  guidellm: request-type
- use: url
  note: it takes the backend's target; the model goes to --model, and request_format to --api
  guidellm: backend backend-type backend-kwargs backend-args
- use: model
  note: it is the name that requests carry, and may be left out if the server lists just one
  vllm: served-model-name
  aiperf: model-names -m
- use: api-key-env
  note: it names the variable that holds the key (default OPENAI_API_KEY), which keeps the key out of saved runs
  aiperf: api-key
- use: header
  note: "write each as 'Name: value'"
  aiperf: -H
- use: extra-body
  note: it takes JSON, as in --extra-body '{"top_k":20}'
  vllm: top-p top-k min-p frequency-penalty presence-penalty repetition-penalty logprobs use-beam-search
  aiperf: extra-inputs
  guidellm: request-formatter-kwargs
- use: extra-body
  note: the server applies the template, so send them as --extra-body '{"chat_template_kwargs":{…}}'
  vllm: chat-template-kwargs
- use: ignore-eos
  note: it is on by default, and makes replies as long as was asked
  aiperf: force-min-tokens
- use: timeout
  note: it takes a time with a unit, such as 10m
  aiperf: request-timeout-seconds
- use: wait
  note: it takes a time with a unit, such as 10m
  vllm: ready-check-timeout-sec
  aiperf: wait-for-model-*
- use: usage
  note: set it to continuous
  aiperf: per-chunk-usage
- use: max-completion-tokens
  note: it is the opposite switch, since max_tokens is sent by default
  aiperf: use-legacy-max-tokens
- use: context-limit
  note: add --overlong skip to leave out what does not fit, which is refused otherwise
  rust: max-model-len
  aiperf: max-context-length
- use: context-limit
  note: it limits the input and the output together, not the input alone; add --overlong skip to leave out the rest
  aiperf: synthesis-max-isl
- note: replies are always streamed, so drop it
  aiperf: streaming
  guess: stream
- note: token counts are the server's, and so is the chat template, so drop it
  vllm: tokenizer tokenizer-mode skip-tokenizer-init trust-remote-code skip-chat-template
  aiperf: tokenizer tokenizer-* apply-chat-template use-server-token-count
  guidellm: tokenizer processor processor-args
- note: prompts are always sent as text
  rust: prompt-token-ids
- note: list classes in a scenario, each with its model and share; "loadgen scenarios mix" shows classes
  vllm: lora-modules lora-assignment
  aiperf: model-selection-strategy
- note: loadgen speaks HTTP, reuses connections, and spreads the load over each --url by itself
  aiperf: transport transport-type connection-reuse-strategy url-strategy request-content-type
- note: each request gets its own X-Request-Id, which is its id in requests.jsonl
  vllm: request-id-prefix

# The load
- use: rate
  note: it is in requests per second and takes a list; for inf, use --concurrency N, with --wave for a single burst
  vllm: request-rate
  rust: sweep-request-rate
  aiperf: request-rate
  guess: qps rps
- use: concurrency
  note: it takes a list, such as 1,10,50, or a range that doubles, such as 1-64
  rust: sweep-max-concurrency
  aiperf: concurrency-min concurrency-max concurrency-steps
  guess: users streams
- use: concurrency
  note: with --turns it counts conversations, whose pace --think-time sets
  rust: multi-turn-concurrency
  aiperf: num-users user-centric-rate
- use: concurrency
  note: >-
    synchronous is --concurrency 1 and concurrent is --concurrency N; poisson is --rate R, and constant adds
    --arrival constant; throughput is a high --concurrency; to sweep, give a range such as 1-64; goodput is --search,
    and replay is --trace; --rate here is never a number of streams
  guidellm: profile rate-type override
- use: requests
  note: it counts the measured requests of each level and repeat
  vllm: num-prompts
  aiperf: request-count num-requests
  guidellm: max-requests data-samples
- use: requests
  note: it is a count, the same at every level; leave it out to get 8 for each request in flight
  rust: sweep-num-prompts-factor
- use: requests
  note: it counts requests, not conversations or entries; --sessions is something else, a set of cached contexts
  aiperf: conversation-num num-conversations num-sessions num-dataset-entries
- use: duration
  note: it takes a time with a unit, such as 60s, for each level and repeat
  aiperf: benchmark-duration
  guidellm: max-seconds
- use: duration
  note: >-
    it is max_duration, with a unit; max_requests is --requests, max_error_rate is --max-error-rate, and
    over_saturation is --stop-saturated
  guidellm: constraint
- use: warmup
  note: it takes a count or a time such as 10s, and runs at the level's own load before each level
  vllm: num-warmups
  aiperf: warmup-* num-warmup-* agentic-cache-warmup-duration agentic-warmup-grace-period
  guidellm: warmup-percent
- use: warmup
  note: concurrency does not ramp, but a time such as 10s leaves its start out of the figures; --stages ramps a rate
  aiperf: concurrency-ramp-duration
  guidellm: rampup
- use: arrival
  note: it is poisson, constant or gamma; gamma is bursty unless you add --burstiness 1, which is AIPerf's default
  aiperf: arrival-pattern request-rate-mode
- use: burstiness
  note: it is the same gamma shape, and needs --arrival gamma
  aiperf: arrival-smoothness vllm-burstiness
- use: stages
  note: --stages 5-20@1m ramps in a line from 5 to 20 requests per second, over a minute
  vllm: ramp-up-*
  aiperf: request-rate-ramp-duration request-rate-series
- use: stop-saturated
  guidellm: over-saturation detect-saturation default-over-saturation
- use: repeats
  note: two or more give intervals
  rust: num-runs
  aiperf: num-profile-runs convergence-*
- use: before-level
  note: it runs a command before each level and repeat, such as 'sleep 30'
  aiperf: profile-run-cooldown-seconds parameter-sweep-cooldown-seconds
- use: matrix
  note: it measures every combination, as in --matrix temperature=0,1; for chosen ones, list targets in a scenario
  aiperf: sweep-type variant sweep-variant isl-osl-pairs parameter-sweep-mode
- use: search
  note: it finds the highest concurrency, rate or number of sessions that meets --slo
  aiperf: search-* optuna-* bo-constraint-mode degradation-*
- use: seed
  note: it fixes lengths and arrivals; the text is new in every run, so that no cache has it
  aiperf: random-seed set-consistent-seed vary-seed-per-trial parameter-sweep-same-seed
  guidellm: random-seed
- note: load goes on until the measured requests end, and the ramp and the drain are left out of the rates
  rust: steady-state-* no-steady-state
  aiperf: benchmark-grace-period profile-run-disable-warmup-after-first
  guidellm: cooldown cooldown-percent
- note: list a class with its own rate in a scenario; "loadgen scenarios mix" shows classes
  vllm: probe-request-rate
- note: loadgen limits whole requests, with --concurrency, and not those in prefill
  aiperf: prefill-concurrency prefill-concurrency-ramp-duration
- note: loadgen does not give up on a share of its requests; --timeout limits all of them
  aiperf: request-cancellation-*

# The prompts
- use: input-tokens
  note: it counts the whole prompt with its chat template, so add the length of any shared prefix to it
  vllm: input-len random-input-len prefix-repetition-suffix-len
  rust: sonnet-input-len
  aiperf: isl synthetic-input-tokens-mean prompt-input-tokens-mean isl-min isl-max isl-steps
  guess: prompt-tokens input-length
- use: output-tokens
  note: replies have just that length, since --ignore-eos is on by default
  vllm: >-
    output-len random-output-len custom-output-len sharegpt-output-len hf-output-len spec-bench-output-len
    speed-bench-output-len prefix-repetition-output-len
  rust: sonnet-output-len
  aiperf: osl output-tokens-mean prompt-output-tokens-mean osl-min osl-max osl-steps
  guess: max-tokens max-new-tokens output-length
- note: a trace's output lengths cannot be capped, and --output-tokens would replace the shorter ones too; edit the file
  aiperf: synthesis-max-osl
- use: input-tokens
  note: in vLLM, 0.2 of 1000 is 'uniform(800,1200)'; the ratio varies the output too, so do the same to --output-tokens
  vllm: random-range-ratio
  aiperf: random-range-ratio
- use: input-tokens
  note: it takes a distribution, such as 'uniform(800,1200)' or 'normal(1000,100)', and so does --output-tokens
  aiperf: random-corpus-style isl-stddev synthetic-input-tokens-stddev prompt-input-tokens-stddev
- use: output-tokens
  note: it takes a distribution, such as 'normal(200,50)'
  aiperf: osl-stddev output-tokens-stddev prompt-output-tokens-stddev
- note: list classes in a scenario, each with its lengths and share; "loadgen scenarios mix" shows classes
  aiperf: seq-dist sequence-distribution
- use: prefix-tokens
  note: it counts tokens, which are a part of --input-tokens and are not added to it
  vllm: random-prefix-len prefix-repetition-prefix-len
  rust: sonnet-prefix-len random-cache-ratio multi-turn-prefix-*
  aiperf: prompt-prefix-length prefix-prompt-length shared-system-prompt-length
- use: prefix-groups
  vllm: prefix-repetition-num-prefixes
  aiperf: prompt-prefix-pool-size prefix-prompt-pool-size num-prefix-prompts
- use: hit-ratio
  note: it is the share of requests that read one of the --sessions, which are cached first
  rust: random-cache-hit-fraction
- use: sessions
  note: it gives that many contexts of --input-tokens, which are cached first and then read
  aiperf: user-context-prompt-length
- use: text
  note: it is words, prose or a file
  aiperf: prompt-corpus
- use: verbatim
  note: it is the opposite switch, since a dataset's prompts are made to miss the cache by default
  aiperf: cache-bust
- use: dataset
  note: it takes a file and detects the format; a trace goes to --trace, and random prompts need neither
  vllm: dataset-name dataset-path
  aiperf: input-file custom-dataset-type
- use: dataset
  note: it takes a file; synthetic text is --input-tokens and --output-tokens, and a trace goes to --trace
  guidellm: data data-args
- use: dataset
  note: it takes a file, since loadgen downloads nothing; a trace goes to --trace
  vllm: hf-* no-stream spec-bench-* speed-bench-* bfcl-categories blazedit-*
  aiperf: public-dataset hf-subset hf-weka-dataset dataset-filter
- use: dataset
  note: put the system message in each entry of the file; --prefix-tokens makes up a shared one
  aiperf: system-prompt system-prompt-file
- note: a --dataset is sent in the file's order, and its format is detected; sort or convert the file first
  vllm: disable-shuffle no-oversample
  aiperf: dataset-sampling-strategy
  guidellm: data-* dataloader-kwargs
- use: turns
  note: it takes a count or a distribution, such as 'uniform(2,8)' or 'normal(5,2)'
  rust: multi-turn multi-turn-num-turns multi-turn-min-turns multi-turn-max-turns
  aiperf: conversation-turn-mean conversation-turn-stddev session-turns-mean session-turns-stddev
- use: turn-tokens
  rust: per-turn-input-len
- use: think-time
  note: it takes a time with a unit, not milliseconds, or a distribution such as 'normal(2s,500ms)'
  rust: multi-turn-delay-ms
  aiperf: conversation-turn-delay-* session-turn-delay-*
- use: think-time
  note: it is the pause itself, with a unit, so multiply your mean and deviation by the ratio
  aiperf: conversation-turn-delay-ratio session-delay-ratio
- note: loadgen sends text to routes that generate text, and has no media, embeddings or rankings
  vllm: random-mm-* enable-multimodal-chat custom-ensure-client-side-data asr-* random-batch-size no-reranker
  aiperf: >-
    audio-* image-* video-* rankings-* batch-size batch-size-* prompt-batch-size -b download-video-content
    uuid-and-strip

# Traces
- use: trace
  note: it keeps the file's own times, and detects the format, its fields and its block size
  vllm: self-timed timed-trace-*
  aiperf: >-
    fixed-schedule fixed-schedule-auto-offset open-loop-replay open-loop-strict isl-block-size
    synthetic-input-tokens-block-size prompt-input-tokens-block-size omit-kv-hints
- note: an agent's pause is always the time between its requests less api_time, and think_time is not read
  aiperf: use-think-time-only
- use: concurrency
  note: with a --trace of agents, it keeps that many at work, and goes round the file
  aiperf: no-fixed-schedule allow-dataset-wrap trajectory-start-* burst-phase-starts
- use: trace-unit
  note: it is s, ms, us or ns, so 0.001 is ms, and it is inferred if left out; to change the pace, use --speed
  vllm: timed-trace-sec-multiplier
- use: trace-window
  note: it takes two times with units, not milliseconds, such as 10m-20m
  aiperf: fixed-schedule-start-offset fixed-schedule-end-offset
- use: speed
  aiperf: replay-speedup synthesis-speedup-ratio
- use: max-think
  note: it takes a time with a unit, and caps each of an agent's own pauses
  aiperf: inter-turn-delay-cap-seconds trace-idle-gap-cap-seconds
- use: max-think
  note: set it to 0s
  aiperf: ignore-trace-delays
- note: time is not skipped while all agents pause; --max-think caps every pause, which makes the load heavier
  aiperf: system-idle-gap-cap-seconds
- note: a trace is replayed as it was recorded, but for --speed, --trace-window and --output-tokens
  aiperf: synthesis-* trace-session-sample-ratio

# Limits
- use: slo
  note: it takes ttft=500ms,tpot=50ms,e2e=10s, with units; AIPerf's inter_token_latency is tpot
  vllm: goodput
  aiperf: goodput ttft-sla-ms tpot-sla-ms itl-sla-ms e2e-sla-ms search-sla search-sla-tier
- use: attainment
  aiperf: slo-attainment-fraction
- use: max-error-rate
  note: it is a share, above which the level is invalid
  aiperf: error-rate-sla failed-request-threshold
  guidellm: max-errors max-global-error-rate

# Evidence
- use: reset
  note: it takes the kind of server, such as vllm or sglang
  rust: reset-prefix-cache
  aiperf: reset-kv-cache reset-kv-cache-*
- use: metrics-url
  note: the server's own page is read by default, and --metrics-url off stops that
  aiperf: server-metrics server-metrics-formats no-server-metrics
- use: metrics-url
  note: give it the page of a GPU exporter, such as DCGM's
  aiperf: gpu-telemetry no-gpu-telemetry
- use: before-level
  note: call the server's /start_profile there, and /stop_profile in --after-level
  vllm: profile
  rust: profile-batch-threshold profile-duration
  aiperf: server-profiler server-profiler-*
- note: loadgen does not grade answers; --verify-cache checks that a cache does not change them
  aiperf: accuracy-*
- note: latencies include the network; the time to connect is given apart, as lag
  aiperf: network-latency-* export-http-trace show-trace-timing

# Results
- use: out
  note: it names a folder, which always gets the summary, the report and a record of every request
  vllm: save-result save-detailed append-result result-dir result-filename
  aiperf: output-artifact-dir artifact-dir profile-export-* export-level
  guidellm: output-dir output-path
- use: out
  note: it names a folder, which gets summary.json; "loadgen report DIR --format csv" then gives other formats
  guidellm: output outputs
  guess: format json csv
- use: keep-replies
  aiperf: export-outputs-json
  guidellm: sample-requests output-sampling
- use: label
  note: give it once for each KEY=VALUE
  vllm: metadata
  guidellm: -l
- use: baseline
  note: it names an earlier run to compare with; "loadgen compare A B" compares two that are saved
  rust: compare
- use: verbose
  note: it prints every table
  aiperf: log-level extra-verbose -v
- note: give a scenario file as the argument, with these flags as its keys; "loadgen scenarios" lists some to edit
  aiperf: config scenario unsafe-override -f
  guidellm: config scenario -c
- note: targets and classes are listed in a scenario file; "loadgen scenarios mix" prints one
  guess: targets classes
- note: summary.json always has the mean, p50, p90, p95 and p99 of every latency, and intervals are at 95%
  vllm: percentile-metrics metric-percentiles
  rust: sweep-summary-percentiles
  aiperf: confidence-level
  guidellm: metrics
- note: every run writes its charts to report.html, and its figures over time to summary.json
  vllm: plot-timeline plot-dataset-stats timeline-itl-thresholds
  aiperf: auto-plot plot-required slice-duration
- note: loadgen uploads nothing; "loadgen report DIR --format openmetrics" and other formats export a run
  aiperf: mlflow-* wandb-* otel-* gen-ai-provider
- note: progress goes to standard error, in plain lines unless that is a terminal
  vllm: disable-tqdm
  aiperf: ui ui-type stats-interval no-sweep-table api-host api-port
  guidellm: disable-console disable-console-* disable-progress
- note: one process uses all cores; --shard divides the load among machines
  aiperf: workers-max max-workers record-processors record-processor-service-count zmq-*
