# KV cache read back from local NVMe, from an array, or recomputed (the R2 test)
#
# Run it as root on the GPU machine, after editing the lines marked EDIT.
# Check it first with --dry-run. docs/storage.md goes through it.

url: localhost:8000

# 34 long contexts are stored once. Each level then reads the first 8, 16 or 32
# of them in one simultaneous wave.
sessions: 34
input_tokens: 30272 # 118 whole cache chunks and a short tail
output_tokens: 64
temperature: 0
wave: true
concurrency: [8, 16, 32]

# A round restarts every server and populates it again, so the error bars take
# in restart noise.
rounds: 3
repeats: 2

# A level counts only if every request hit outside the GPU and the device read
# the bytes. The page cache is dropped before every wave.
expect_cache: disk
kv_bytes_per_token: 253952 # EDIT for another model, or give model_config
reset: page-cache

# The targets share the GPUs, so each starts and stops its own server.
# The memory tier is off, and vLLM's own prefix cache too.
before_target: |
  model=Qwen/Qwen3-Coder-480B-A35B-Instruct-FP8 # EDIT
  case $LOADGEN_TARGET in
    local) mount=/mnt/nvme ;;  # EDIT
    array) mount=/mnt/array ;; # EDIT
  esac
  set -e
  if [ -n "$mount" ]; then
    kv=$(mktemp -d "$mount/loadgen-kv.XXXXXX")
    echo "$kv" > "$LOADGEN_OUT/kv.path"
    export LMCACHE_LOCAL_DISK="file://$kv/" LMCACHE_MAX_LOCAL_DISK_SIZE=400
    export LMCACHE_LOCAL_CPU=False LMCACHE_MAX_LOCAL_CPU_SIZE=40 PYTHONHASHSEED=0
    set -- --kv-transfer-config '{"kv_connector": "LMCacheConnectorV1", "kv_role": "kv_both"}'
  fi
  command -v vllm > /dev/null || { echo "vllm is not on PATH"; exit 1; }
  vllm serve "$model" --host 127.0.0.1 --port 8000 --tensor-parallel-size 8 --enable-expert-parallel \
    --max-model-len 32768 --no-enable-prefix-caching --enable-prompt-tokens-details "$@" &
  echo $$ > "$LOADGEN_OUT/server.group" # a hook leads its own process group
after_target: |
  cd "$LOADGEN_OUT" || exit
  if [ -f server.group ]; then
    group=$(cat server.group) && rm server.group
    kill -s TERM -- "-$group" 2> /dev/null
    while kill -s 0 -- "-$group" 2> /dev/null; do sleep 1; done
  fi
  if [ -f kv.path ]; then rm -r "$(cat kv.path)" kv.path; fi
wait: 30m

# R2's published table clears these. The vendor's own gate is -25% and +29%,
# which its first row sits on (-26.0%, +28.9%): with error bars that is undecided.
gate:
  - ttft.p50{target=array}<=-15%
  - output_tokens_per_s{target=array}>=+15%

targets:
  - name: local
    device: nvme0n1 # EDIT: the block device under /mnt/nvme
  - name: array
    device: nvme1n1 # EDIT: the block device under /mnt/array
  - name: recompute
    concurrency: 16
    populate: never
    expect_cache: miss
