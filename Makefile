export CGO_ENABLED = 0

# Tests that need one of these skip without it. .ci/run installs them all.
TEST_PROGRAMS = apparmor_parser fish zsh apptainer busybox chromium curl docker-compose dockerd dovecot git node npm podman python3 sshd strace sudo systemd-analyze tirith mcp-server-everything mcp-server-filesystem

.PHONY: build run test lint bench race soak fuzz

build:
	go build -trimpath -ldflags '-s -w' -o bin/hermes ./cmd/gateway
	go build -trimpath -ldflags '-s -w' -o bin/hermes-modal ./cmd/hermes-modal

run: build
	@bin/hermes gateway run

test:
	@for p in $(TEST_PROGRAMS); do command -v $$p >/dev/null || echo "Skipping the tests that need $$p."; done
	@node -e 'require.resolve("telegram-test-api")' 2>/dev/null || echo "Skipping the test that needs npm's telegram-test-api on NODE_PATH."
	go test -count=1 ./...

# The end-to-end tests then build the gateway with the detector too. It needs a C compiler.
race:
	CGO_ENABLED=1 go test -race -count=1 -timeout 30m $(or $(PACKAGES),./...)

lint:
	golangci-lint run

# About 15 minutes. SEED=2 gives another run.
SEED ?= 1
soak:
	go test -count=1 -timeout 1h -v ./platforms/platformtest -run Chaos -kills 1000 -seed $(SEED)
	go test -count=1 -timeout 1h -v ./cmd/gateway -run Soak -chats 10000

bench:
	go test -run '^$$' -bench . -p 1 ./...

# Runs every Fuzz function in turn. An input that fails is saved under its package's testdata/fuzz.
FUZZTIME ?= 10s
fuzz:
	@failed=; for file in $$(grep -rl --include='*_test.go' '^func Fuzz' . | sort); do \
		for name in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' $$file); do \
			echo "$$file: $$name"; \
			go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s -parallel 1 $${file%/*} || failed="$$failed $$file:$$name"; \
		done; \
	done; test -z "$$failed" || { echo "Failed:$$failed"; exit 1; }

include deploy/deploy.mk
