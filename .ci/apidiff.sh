#!/usr/bin/env bash
# Fails if pkg/ has changed in a way that breaks a program written against the
# last release, which is the last commit that changed .ci/release.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=interop/tools.sh
. interop/tools.sh

version=v0.0.0-20261121134650-e1094eeca1b5
once apidiff $version env GOBIN="$LOADGEN_TOOLS/bin" go install golang.org/x/exp/cmd/apidiff@$version
released=$(mktemp -d)
trap 'rm -rf "$released"' EXIT
git archive "$(git log -1 --format=%H -- .ci/release)" | tar -x -C "$released"

for package in $(cd "$released" && go list ./pkg/...); do
  (cd "$released" && "$LOADGEN_TOOLS/bin/apidiff" -w api "$package")
  broken=$("$LOADGEN_TOOLS/bin/apidiff" -incompatible "$released/api" "$package")
  [ -z "$broken" ] || { printf '%s breaks the released API:\n%s\n' "$package" "$broken" >&2 && exit 1; }
done
