# KV cache read back from local NVMe, from an array, or recomputed (the R2 test)
#
# Run it on the GPU machine, with vllm and lmcache on PATH. It starts and stops
# them itself, on ports 8000, 8080 and 5555. Check it first with --dry-run.
# docs/storage.md goes through it.
#
# As written it needs 8 GPUs of 80 GB or more, 300 GB of free memory, and 300 GB
# free in each folder. One session's KV is input_tokens x kv_bytes_per_token,
# here 7.7 GB. A folder holds every session, and the memory tier the largest wave.

# ---- Edit from here ----

var:
  model: Qwen/Qwen3-Coder-480B-A35B-Instruct-FP8
  vllm_flags: --tensor-parallel-size 8 --enable-expert-parallel --max-model-len 32768
  lmcache_flags: --l1-size-gb 256 # the memory tier
kv_bytes_per_token: 253952 # 2 x layers x KV heads x head size x bytes a value

# 34 long contexts are stored once. Each level then reads the first 8, 16 or 32
# of them in one simultaneous wave.
sessions: 34
input_tokens: 30272 # 118 whole cache chunks of 256 and a short tail
output_tokens: 64
concurrency: [8, 16, 32]

# A round restarts every server and populates it again, so the error bars take
# in restart noise.
rounds: 3
repeats: 2

# R2's published table clears these. The vendor's own gate is -25% and +29%,
# which its first row sits on (-26.0%, +28.9%): with error bars that is undecided.
gate:
  - ttft.p50{target=array}<=-15%
  - output_tokens_per_s{target=array}>=+15%

# The folder's own counters prove the reads, be it on a disk, RAID, NFS or Lustre.
# For other storage, give that target a device: see docs/proof.md.
device: $LOADGEN_VAR_FOLDER
targets:
  - name: local
    var:
      folder: /mnt/nvme
  - name: array
    var:
      folder: /mnt/array
  - name: recompute
    concurrency: 16 # one level is enough, and it is slow

# ---- Edit up to here ----

    # It has vLLM alone, and nothing to store, clear or prove.
    serve: >-
      vllm serve "$LOADGEN_VAR_MODEL" --host 127.0.0.1 --port 8000
      --no-enable-prefix-caching --enable-prompt-tokens-details $LOADGEN_VAR_VLLM_FLAGS
    before_target: null
    after_target: null
    device: null
    metrics_url: null
    reset: null
    populate: never
    expect_cache: miss

url: 127.0.0.1:8000
wait: 30m # for the weights to load; a server that exits ends the run at once
wave: true
temperature: 0

# Every round stores into an empty folder, and removes it afterwards.
before_target: mkdir "${LOADGEN_VAR_FOLDER:?}/loadgen-$LOADGEN_RUN"
after_target: rm -rf "${LOADGEN_VAR_FOLDER:?}/loadgen-$LOADGEN_RUN"

# Every hit has to come from the device. vLLM's own prefix cache is off. KV only
# passes through LMCache's memory tier: skip_l1 drops it once it is stored, and
# what is loaded is not kept. O_DIRECT goes around the page cache.
serve:
  - >-
    lmcache server --host 127.0.0.1 --port 5555 --http-port 8080
    --no-l1-use-lazy --eviction-policy noop --l2-store-policy skip_l1
    --l2-adapter '{"type": "fs_native", "use_odirect": true,
    "base_path": "'"$LOADGEN_VAR_FOLDER/loadgen-$LOADGEN_RUN"'"}'
    $LOADGEN_VAR_LMCACHE_FLAGS
  - >-
    vllm serve "$LOADGEN_VAR_MODEL" --host 127.0.0.1 --port 8000
    --no-enable-prefix-caching --enable-prompt-tokens-details
    --kv-transfer-config '{"kv_connector": "LMCacheMPConnector", "kv_role": "kv_both",
    "kv_connector_module_path": "lmcache.integration.vllm.lmcache_mp_connector",
    "kv_connector_extra_config": {"lmcache.mp.host": "tcp://127.0.0.1", "lmcache.mp.port": 5555}}'
    $LOADGEN_VAR_VLLM_FLAGS

# LMCache's metrics show when the stores are done. A level counts only if every
# request hit outside the GPU and the device read the bytes. On a file system
# that refuses O_DIRECT, add page-cache to the reset, and run as root.
metrics_url: 127.0.0.1:8080
reset: lmcache=127.0.0.1:8080
expect_cache: disk

# Each hit must also give the answer that its prompt gave when computed cold.
# The recompute target has no hits, and only bears the same cost.
verify_cache: true
