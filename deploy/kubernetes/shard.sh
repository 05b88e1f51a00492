#!/bin/sh
# One pod of an Indexed Job. Usage: shard.sh SHARDS RUN_DIR [HISTORY_DIR]
# The first pod also merges the run and, given a history, gates it against that.
loadgen run /config/scenario.yaml --shard "$1" --out "$2" &
shard=$!
trap 'kill $shard; wait $shard; exit 143' TERM
wait $shard
status=$?
[ "$JOB_COMPLETION_INDEX" = 0 ] || exit $status

# The first failure is the pod's exit code, but it does not stop the later steps.
loadgen merge "$2"
status=$((status ? status : $?))
if [ -n "$3" ]; then
  loadgen trend "$3" --out "$3/trend"
  status=$((status ? status : $?))
fi
exit $status
