# docs/testing.md describes these targets.

.PHONY: test test-large lint bench servers stop

BENCH = go test -run "^$$" -bench . -benchtime 1x
# The large data sets take seconds in a folder, without the race detector.
LARGE_IN_A_FOLDER = READSIDE_TEST_LARGE=1 go test -count=1 -run "^TestData$$//embedded|^TestEmbedded$$/Facebook" ./internal/cli ./graph

test:
	dev/with-servers -- sh -c 'go test -race -count=1 -timeout 15m ./... && $(LARGE_IN_A_FOLDER) && $(BENCH) -short ./bench'

test-large:
	dev/with-servers -- env READSIDE_TEST_LARGE=1 go test -count=1 -timeout 60m ./...

lint:
	go vet ./...
	dev/golangci-lint run ./...

bench:
	dev/with-servers -- sh -c '$(BENCH) -timeout 60m ./bench'

# Status 3 means that some could not be installed; the rest are worth listing.
servers:
	@dev/servers start || [ $$? -eq 3 -a "$$CI" != true ]
	@dev/servers list
	@echo 'To use them from this shell: eval "$$(dev/servers env)"'

stop:
	@dev/servers stop
