SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c

BIN ?= bin/loadgen
VERSION ?= $(shell git describe --always --dirty --abbrev=12 2>/dev/null)
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X loadgen/internal/support/version.commit=$(VERSION)'
COMPLETE := CGO_ENABLED=0 go run -trimpath ./cmd/loadgen completion
TEST := go test -short -timeout 20m -v $(TESTFLAGS)
# Of the verbose output, only failures, skips and logged figures are shown.
BRIEF = grep --line-buffered -Ev '^(=== |PASS$$|\?| *--- PASS|.*\[rapid\] OK)'
RACED_RUNS := RightOrMarked|Interrupt|Resum|Rescued|CleanUp|Shown|Shard
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
SERVERS ?= llama ollama vllm lmcache router

.PHONY: build demo test test-race test-examples interop bench cluster-test dist

build:
	$(BUILD) -o $(BIN) ./cmd/loadgen

demo: build
	$(BIN) demo $(ARGS)

# The packages that send real load go one at a time, since a starved client rightly calls its level invalid.
test:
	$(TEST) ./internal/... | $(BRIEF)
	$(TEST) -p 1 $$(go list ./... | grep -v /internal/) | $(BRIEF)

# The code that runs in several goroutines, with few generated trials, since the race detector is five times slower.
test-race:
	$(TEST) -race ./internal/{collect,rundir,server,sim} ./internal/run/{hook,live,shard} \
	  ./internal/support/{console,sched} | $(BRIEF)
	$(TEST) -race ./internal/run -run '$(RACED_RUNS)' -trials 20 | $(BRIEF)
	$(TEST) -race -p 1 ./pkg/stream ./pkg/workload | $(BRIEF)

# The README's commands and the built-in scenarios, which mostly wait for the simulator.
test-examples:
	go test -count 1 -run '^TestExample' $(TESTFLAGS) ./cmd/loadgen

interop:
	interop/install.sh $(SERVERS)
	LOADGEN_INTEROP='$(SERVERS)' go test -count 1 -timeout 90m -v $(TESTFLAGS) ./interop

bench: build
	bench/run.sh -loadgen $(BIN) $(ARGS)

cluster-test:
	deploy/lab/install.sh
	LOADGEN_CLUSTER=1 go test -count 1 -timeout 20m -v $(TESTFLAGS) ./deploy/lab

dist:
	rm -rf dist
	for platform in $(PLATFORMS); do \
	  name=loadgen-$(VERSION)-$$platform; \
	  mkdir -p dist/$$name/completions; \
	  GOOS=$${platform%-*} GOARCH=$${platform#*-} $(BUILD) -o dist/$$name/loadgen ./cmd/loadgen; \
	  for shell in bash zsh fish; do $(COMPLETE) $$shell > dist/$$name/completions/loadgen.$$shell; done; \
	  tar -c --exclude '*.go' --exclude deploy/lab README.md docs scenarios deploy | tar -x -C dist/$$name; \
	  tar -czf dist/$$name.tar.gz -C dist $$name; \
	  rm -r dist/$$name; \
	done
	cd dist && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz > SHA256SUMS
