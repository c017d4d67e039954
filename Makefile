GOLANGCI_LINT := .tools/golangci-lint-v2.15.0
NFPM := .tools/nfpm-v2.48.0
APIDIFF_VERSION := v0.0.0-20261211212107-2c960c75c82f
APIDIFF := .tools/apidiff-$(APIDIFF_VERSION)
# The released commits, oldest first.
RELEASES := 327d25792e332224daeb9fc64908ef1683dd57eb 707ed569711e55ab24aa36d3253b5a65e75f1aac

.PHONY: build test race vet lint compat python differential bench docs dist clean

build:
	CGO_ENABLED=0 go build -o capsplit ./cmd/capsplit

test:
	go test ./...

# The command-line tests start the program hundreds of times, and the detector
# would sleep for a second at each exit.
race:
	GORACE=atexit_sleep_ms=0 go test -race -timeout 30m ./...

# The second and third lines check the files that only other systems compile.
vet:
	go vet ./...
	GOOS=windows go vet ./...
	GOOS=darwin go vet ./...

lint: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run ./...

$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/.tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(lastword $(subst -, ,$@))
	mv .tools/golangci-lint $@

compat: $(APIDIFF)
	APIDIFF=$(CURDIR)/$(APIDIFF) .ci/compat $(RELEASES)

$(APIDIFF):
	GOBIN=$(CURDIR)/.tools go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)
	mv .tools/apidiff $@

# .ci/tools installs the modules for the system's Python.
PYTHON := $(firstword $(wildcard /usr/bin/python3) python3)
RUFF := $(firstword $(wildcard $(CURDIR)/.tools/bin/ruff) ruff)
python:
	cd python && $(RUFF) check && $(RUFF) format --check && $(PYTHON) -m mypy && $(PYTHON) -m pytest -q

FOR := 5m
differential:
	go test ./cmd/capsplit -v -timeout 0 -run '^TestDifferential$$' -differential.for $(FOR)

bench:
	go run ./bench $(BENCHFLAGS)

docs:
	go run ./cmd/capsplit/internal/manual/generate -markdown docs/options.md go run ./cmd/capsplit

dist: $(NFPM)
	NFPM=$(NFPM) PYTHON=$(PYTHON) .ci/dist $(VERSION)

$(NFPM):
	CGO_ENABLED=0 GOBIN=$(CURDIR)/.tools go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(lastword $(subst -, ,$@))
	mv .tools/nfpm $@

clean:
	rm -rf capsplit capsplit.exe dist bench-results .tools
