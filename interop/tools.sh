# Sourced by the scripts that install or start outside programs.
# shellcheck shell=bash

# Everything is installed here, outside the source tree.
export LOADGEN_TOOLS=${LOADGEN_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/loadgen}

export DO_NOT_TRACK=1 VLLM_NO_USAGE_STATS=1 HF_HUB_DISABLE_TELEMETRY=1 LMCACHE_TRACK_USAGE=false
export UV_NATIVE_TLS=1
# vLLM on a CPU: 2 GiB of KV cache, and loopback only.
export VLLM_CPU_KVCACHE_SPACE=2 VLLM_HOST_IP=127.0.0.1 GLOO_SOCKET_IFNAME=lo
# vLLM's /server_info lists its packages with uv, and fails without it.
export PATH=$PATH:$LOADGEN_TOOLS/python/bin

# once NAME VERSION CMD... runs CMD unless it has already succeeded for that version.
once() {
  local stamp=$LOADGEN_TOOLS/$1.installed version=$2
  shift 2
  [ "$(cat "$stamp" 2>/dev/null)" = "$version" ] && return
  mkdir -p "$LOADGEN_TOOLS"
  "$@"
  echo "$version" >"$stamp"
}

# conda NAME PACKAGE... installs conda-forge packages under NAME.
conda() {
  command -v micromamba >/dev/null || { echo "micromamba is needed: https://mamba.readthedocs.io" >&2; return 1; }
  local prefix=$LOADGEN_TOOLS/$1
  shift
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

# pypi NAME PACKAGE... installs PyPI packages in a virtual environment under NAME.
pypi() {
  local prefix=$LOADGEN_TOOLS/$1 uv=$LOADGEN_TOOLS/python/bin/uv
  shift
  once python 3.12 conda python python=3.12 uv
  "$uv" venv --quiet --clear --python "$LOADGEN_TOOLS/python/bin/python" "$prefix"
  VIRTUAL_ENV=$prefix "$uv" pip install --quiet "$@"
}

# debian PACKAGE... installs the Debian packages that are missing.
debian() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  [ "$(id -u)" = 0 ] || { echo "install these first: $*" >&2; return 1; }
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}
