#!/usr/bin/env bash
# Runs under slurm-up.sh: deploy/slurm.sbatch once to its end, and once with a shard killed.
set -eu
# shellcheck source=deploy/lab/common.sh
. "$(dirname "$0")/common.sh"

submit() { OUT=$1/run sbatch --wait --output "$1.log" "$lab/../slurm.sbatch" "$lab/scenario.yaml"; }
submit whole
kill_last_shard killed &
if submit killed; then exit 1; fi
