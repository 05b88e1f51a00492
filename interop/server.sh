#!/usr/bin/env bash
# Starts a real server on loopback in the background, or stops it.
#
#   server.sh STATE_DIR llama PORT [LLAMA_FLAG...]
#   server.sh STATE_DIR ollama PORT
#   server.sh STATE_DIR vllm PORT [VLLM_FLAG...]
#   server.sh STATE_DIR lmcache PORT [LMCACHE_FLAG...]
#   server.sh STATE_DIR router PORT [ROUTER_FLAG...]
#   server.sh STATE_DIR stop
#
# STATE_DIR gets the logs and the process ids.
set -euo pipefail
# shellcheck source=interop/tools.sh
. "$(dirname "$0")/tools.sh"
state=$1 what=$2 port=${3:-}
mkdir -p "$state"

background() {
  local name=$1
  shift
  setsid "$@" >>"$state/$name.log" 2>&1 </dev/null &
  echo $! >"$state/$name.pid"
}

case $what in
llama)
  background llama "$LOADGEN_TOOLS/llama/bin/llama-server" --model "$LOADGEN_TOOLS/llama/tiny.gguf" --alias tiny \
    --host 127.0.0.1 --port "$port" --threads 1 --threads-http 40 --parallel 4 --ctx-size 32768 --metrics "${@:4}"
  ;;
ollama)
  # Ollama keeps its key and its models under HOME.
  export HOME=$state OLLAMA_MODELS=$state/models OLLAMA_HOST=127.0.0.1:$port OLLAMA_NO_CLOUD=1
  ollama=$LOADGEN_TOOLS/ollama/bin/ollama
  OLLAMA_CONTEXT_LENGTH=2048 OLLAMA_NUM_PARALLEL=2 background ollama "$ollama" serve
  for _ in $(seq 300); do
    "$ollama" list >/dev/null 2>&1 && break
    sleep 0.1
  done
  for model in tiny endless; do
    printf 'FROM %s\nPARAMETER num_thread 1\n' "$LOADGEN_TOOLS/ollama/$model.gguf" >"$state/Modelfile"
    "$ollama" create "$model" --file "$state/Modelfile" >>"$state/create.log" 2>&1
  done
  ;;
vllm)
  # float32, because most CPUs emulate bfloat16 at a third of the speed.
  VLLM_SERVER_DEV_MODE=1 background vllm "$LOADGEN_TOOLS/vllm/bin/vllm" serve "$LOADGEN_TOOLS/vllm/model" \
    --served-model-name smollm2 --host 127.0.0.1 --port "$port" --dtype float32 --enforce-eager --max-model-len 4096 \
    --enable-prompt-tokens-details "${@:4}"
  ;;
lmcache)
  background lmcache "$LOADGEN_TOOLS/vllm/bin/lmcache" server --host 127.0.0.1 --port "$port" --http-host 127.0.0.1 \
    --no-l1-use-lazy --supported-transfer-mode engine_driven "${@:4}"
  ;;
router)
  background router "$LOADGEN_TOOLS/router/bin/vllm-router" --host 127.0.0.1 --port "$port" \
    --prometheus-host 127.0.0.1 "${@:4}"
  ;;
stop)
  for file in "$state"/*.pid; do
    [ -e "$file" ] || continue
    group=$(cat "$file")
    kill -TERM -- "-$group" 2>/dev/null || true
    for _ in $(seq 100); do
      kill -0 -- "-$group" 2>/dev/null || break
      sleep 0.1
    done
    kill -KILL -- "-$group" 2>/dev/null || true
    rm "$file"
  done
  ;;
*) sed -n '2,11s/^# \?//p' "$0" >&2 && exit 2 ;;
esac
