# Sourced inside the lab's namespaces, where $WORK holds the results and loadgen is on PATH.
# shellcheck shell=bash
lab=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cd "$WORK" || exit

loadgen sim 2>sim.log &
loadgen run "$lab/scenario.yaml" --out one >one.log 2>&1

# kill_last_shard FOLDER kills shard 2 of the run below it, once its second level has begun.
kill_last_shard() {
  until grep -qs '"level":1' "$1"/*/shards/2/events.jsonl; do sleep 0.05; done
  for pid in $(pgrep -x loadgen); do
    if grep -qzE '^(SLURM_PROCID|JOB_COMPLETION_INDEX)=2$' "/proc/$pid/environ"; then kill -KILL "$pid"; fi
  done
}
