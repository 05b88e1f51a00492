#!/usr/bin/env bash
# Installs the peers from PyPI and runs the benchmark. Arguments go to it.
# With PEERS=no, it installs nothing and leaves out the peers' rows.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=interop/tools.sh
. interop/tools.sh

install_vllm_bench() {
  pypi vllm-bench-serve vllm==0.35.0 pandas datasets
  "$LOADGEN_TOOLS/vllm-bench-serve/bin/hf" download HuggingFaceTB/SmolLM2-135M-Instruct --include '*.json' \
    --local-dir "$LOADGEN_TOOLS/tokenizer" >/dev/null
}

case ${PEERS:-yes} in
yes)
  once vllm-bench-serve 0.35.0 install_vllm_bench
  once aiperf 0.13.0 pypi aiperf aiperf==0.13.0
  once guidellm 0.8.1 pypi guidellm guidellm==0.8.1
  once inference-perf 0.7.0 pypi inference-perf inference-perf==0.7.0
  ;;
no)
  set -- -peers=false "$@"
  ;;
*)
  echo "PEERS is '$PEERS', but it must be yes or no" >&2
  exit 2
  ;;
esac

go build -o bin/bench ./bench
# The peers get one worker and no tokenizer threads, since they have one core.
export TOKENIZERS_PARALLELISM=false GUIDELLM__MAX_WORKER_PROCESSES=1 GUIDELLM__MAX_CONCURRENCY=4096
export VLLM_TARGET_DEVICE=cpu # lets the CUDA build start without a GPU
exec taskset -c 0 bin/bench "$@"
