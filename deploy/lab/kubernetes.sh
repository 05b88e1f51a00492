#!/usr/bin/env bash
# Runs under node.sh: deploy/kubernetes's Job, its CronJob, and the CronJob again with a shard killed.
set -eu
# shellcheck source=deploy/lab/common.sh
. "$(dirname "$0")/common.sh"
trap 'kubectl describe pods >pods.log' EXIT

# finish JOB CONDITION NAME waits, and keeps the first pod's log and the run under NAME.
finish() {
  kubectl wait --for="condition=$2" "job/$1" --timeout=90s
  kubectl logs --tail -1 -l "job-name=$1,batch.kubernetes.io/job-completion-index=0" >"$3.log"
  mkdir "$3" && mv "$(dirname volume/*/*/run.json)" "$3/run"
}

mkdir -m 777 volume
kubectl kustomize "$lab" | sed "s|/WORK/|$WORK/|" | kubectl apply -f -
finish loadgen complete whole
kubectl create job first --from=cronjob/loadgen-nightly
finish first complete nightly
kubectl create job second --from=cronjob/loadgen-nightly
kill_last_shard volume/history
finish second failed killed
