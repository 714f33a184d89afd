VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X github.com/haru/haru/cmd/internal/app.version=$(VERSION)
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)'
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

LINT_VERSION := v2.15.0
LINT := .tools/$(LINT_VERSION)/golangci-lint
MODULES := . bench

.PHONY: run test lint build dist bench drill servers test-tools
.NOTPARALLEL:

# Everything on private servers. Ctrl-C stops it.
run: servers build
	@exec bin/haru dev $(ARGS)

# -count=1, because the test cache does not see the sources of the binaries that end-to-end tests build.
# Most tests wait for leases and ticks rather than compute, so many run at once. lint has run vet already.
test: test-tools lint
	go test -race -vet=off -count=1 -p 3 -parallel 10 -timeout 20m $(if $(filter 0,$(shell id -u)),-tags postfix) ./...
	cd bench && go test -race ./...

lint: $(LINT)
	for module in $(MODULES); do (cd $$module && go vet -tags postfix ./... && "$(CURDIR)/$(LINT)" run --allow-serial-runners ./...) || exit 1; done

build:
	$(BUILD) -o bin/ ./cmd/...

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; name=haru_$(VERSION)_$${os}_$$arch; \
		GOOS=$$os GOARCH=$$arch $(BUILD) -o dist/$$name/ ./cmd/...; \
		cp -R LICENSE README.md docs dist/$$name/; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *.tar.gz > checksums.txt

bench: servers
	cd bench && go run . $(ARGS)

drill: servers
	go run ./drill $(ARGS)

servers:
	@scripts/install-missing redis postgresql

test-tools:
	@scripts/install-missing redis postgresql chromium pgbouncer postfix saslpasswd2 cc

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
