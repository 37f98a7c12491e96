# `make deps` puts programs here, outside the checkout.
export WSFSD_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/wsfsd/tools
export PATH := $(WSFSD_TOOLS)/bin:$(PATH)
export CGO_ENABLED := 0

FUZZTIME ?= 2m
CONCURRENT := ./vfs/... ./session/... ./workspace/... ./proto9p/... ./protonfs/... ./s3gw/... ./internal/wire/... ./internal/server/... ./internal/shell/...
# It ends with each skipped test and its reason, then each failure.
GOTEST := go tool gotestsum --format-hide-empty-pkg --

.PHONY: dist build test race lint deps deps-all soak fuzz bench

build:
	go build -o bin/wsfsd ./cmd/wsfsd

dist:
	scripts/dist dist $(PLATFORMS)

test:
	$(GOTEST) -timeout 20m ./...

# The race detector needs a C compiler.
race:
	CGO_ENABLED=1 $(GOTEST) -race $(CONCURRENT)

lint:
	@command -v golangci-lint >/dev/null || { echo 'golangci-lint is missing: run make deps' >&2; exit 1; }
	golangci-lint run ./...
	go vet ./...
	GOOS=darwin go build ./...

deps:
	scripts/deps

deps-all:
	scripts/deps --all

soak:
	$(GOTEST) -tags soak -count 1 -p 1 -timeout 4h ./...
	$(MAKE) fuzz

fuzz:
	scripts/fuzz $(FUZZTIME)

bench:
	go run ./e2e/bench $(ARGS)
