# R2 on a shared pool, where each instance reads what the other one stored
#
# The instances share one folder, so a hit can only have come through the storage.
#
# Run it on the GPU machine, with vllm and lmcache on PATH. It starts and stops
# two of each, on ports 8000-8001, 8080-8081 and 5555-5556. Check it first with
# --dry-run. Repeat it on other storage, and then: loadgen compare FIRST SECOND
#
# As written it needs 8 GPUs of 180 GB or more, 300 GB of free memory, and 300 GB
# free in the folder. One session's KV is input_tokens x kv_bytes_per_token, here
# 7.7 GB. The folder holds every session, and each memory tier half the largest wave.

# ---- Edit from here ----

var:
  model: Qwen/Qwen3-Coder-480B-A35B-Instruct-FP8
  vllm_flags: --tensor-parallel-size 4 --max-model-len 32768
  lmcache_flags: --l1-size-gb 128 # the memory tier of each instance
  first_gpus: 0,1,2,3
  second_gpus: 4,5,6,7
  folder: /mnt/array
device: $LOADGEN_VAR_FOLDER # its counters prove the reads; docs/proof.md has other ways
kv_bytes_per_token: 253952 # 2 x layers x KV heads x head size x bytes a value

sessions: 34
input_tokens: 30272 # 118 whole cache chunks of 256 and a short tail
output_tokens: 64
concurrency: [8, 16, 32] # over both instances
repeats: 5

# ---- Edit up to here ----

url: [127.0.0.1:8000, 127.0.0.1:8001]
read_shift: 1 # session i is stored through URL i mod 2, and read through the other
populate_concurrency: 2
wait: 30m # for the weights to load; a server that exits ends the run at once
wave: true
temperature: 0

# The run stores into an empty folder, and removes it afterwards.
before_target: mkdir "${LOADGEN_VAR_FOLDER:?}/loadgen-$LOADGEN_RUN"
after_target: rm -rf "${LOADGEN_VAR_FOLDER:?}/loadgen-$LOADGEN_RUN"

# Each vLLM has its own LMCache, and both look for KV in the same folder.
# Every hit has to come from the device. vLLM's own prefix cache is off. KV only
# passes through LMCache's memory tier: skip_l1 drops it once it is stored, and
# what is loaded is not kept. O_DIRECT goes around the page cache.
serve:
  - >-
    CUDA_VISIBLE_DEVICES=$LOADGEN_VAR_FIRST_GPUS
    lmcache server --host 127.0.0.1 --port 5555 --http-port 8080
    --no-l1-use-lazy --eviction-policy noop --l2-store-policy skip_l1
    --l2-adapter '{"type": "fs_native", "use_odirect": true,
    "base_path": "'"$LOADGEN_VAR_FOLDER/loadgen-$LOADGEN_RUN"'"}'
    $LOADGEN_VAR_LMCACHE_FLAGS
  - >-
    CUDA_VISIBLE_DEVICES=$LOADGEN_VAR_FIRST_GPUS
    vllm serve "$LOADGEN_VAR_MODEL" --host 127.0.0.1 --port 8000
    --no-enable-prefix-caching --enable-prompt-tokens-details
    --kv-transfer-config '{"kv_connector": "LMCacheMPConnector", "kv_role": "kv_both",
    "kv_connector_module_path": "lmcache.integration.vllm.lmcache_mp_connector",
    "kv_connector_extra_config": {"lmcache.mp.host": "tcp://127.0.0.1", "lmcache.mp.port": 5555}}'
    $LOADGEN_VAR_VLLM_FLAGS
  - >-
    CUDA_VISIBLE_DEVICES=$LOADGEN_VAR_SECOND_GPUS
    lmcache server --host 127.0.0.1 --port 5556 --http-port 8081
    --no-l1-use-lazy --eviction-policy noop --l2-store-policy skip_l1
    --l2-adapter '{"type": "fs_native", "use_odirect": true,
    "base_path": "'"$LOADGEN_VAR_FOLDER/loadgen-$LOADGEN_RUN"'"}'
    $LOADGEN_VAR_LMCACHE_FLAGS
  - >-
    CUDA_VISIBLE_DEVICES=$LOADGEN_VAR_SECOND_GPUS
    vllm serve "$LOADGEN_VAR_MODEL" --host 127.0.0.1 --port 8001
    --no-enable-prefix-caching --enable-prompt-tokens-details
    --kv-transfer-config '{"kv_connector": "LMCacheMPConnector", "kv_role": "kv_both",
    "kv_connector_module_path": "lmcache.integration.vllm.lmcache_mp_connector",
    "kv_connector_extra_config": {"lmcache.mp.host": "tcp://127.0.0.1", "lmcache.mp.port": 5556}}'
    $LOADGEN_VAR_VLLM_FLAGS

# LMCache's metrics show when the stores are done. A level counts only if every
# request hit outside the GPU and the device read the bytes. On a file system
# that refuses O_DIRECT, add page-cache to the resets, and run as root.
metrics_url: [127.0.0.1:8080, 127.0.0.1:8081]
reset: [lmcache=127.0.0.1:8080, lmcache=127.0.0.1:8081]
expect_cache: disk

# Each hit must also give the answer that its prompt gave when computed cold.
verify_cache: true
