#!/usr/bin/env bash
# Installs Slurm, a container runtime and Kubernetes for `make cluster-test`. It needs root on Debian.
set -euo pipefail
# shellcheck source=interop/tools.sh
. "$(dirname "$0")/../../interop/tools.sh"
debian slurmctld slurmd slurm-client munge containerd runc containernetworking-plugins busybox-static iproute2 buildah
once k8s 1.34.3 conda k8s kubernetes-server=1.34.3 kubernetes-client=1.34.3 kubernetes-node=1.34.3 etcd
