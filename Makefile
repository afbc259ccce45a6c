# docs/testing.md describes these targets.

.PHONY: test lint bench servers stop

BENCH = go test -run "^$$" -bench . -benchtime 1x

test:
	dev/with-servers -- sh -c 'go test -race -count=1 ./... && $(BENCH) -short ./bench'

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
