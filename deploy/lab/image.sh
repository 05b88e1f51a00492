#!/usr/bin/env bash
# Builds deploy/Dockerfile with no registry, on a base made of the local busybox.
# Usage: image.sh FOLDER_WITH_BINARY ARCHIVE
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
build() { buildah --root "$scratch/store" --runroot "$scratch/run" --storage-driver vfs "$@"; }

mkdir -p "$scratch"/base/root/{bin,tmp}
cp /bin/busybox "$scratch/base/root/bin/sh"
printf 'FROM scratch\nCOPY root /\n' >"$scratch/base/Dockerfile"
build bud --quiet --isolation chroot --tag lab.invalid/base:1 "$scratch/base"
build bud --quiet --isolation chroot --pull-never --build-arg BASE=lab.invalid/base:1 --tag lab.invalid/loadgen:1 --file "$(dirname "$0")/../Dockerfile" "$1"
build push --quiet lab.invalid/loadgen:1 "docker-archive:$2:lab.invalid/loadgen:1"
