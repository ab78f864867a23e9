# Every target but test-race builds with one set of flags, since the Temporal server takes minutes to compile.
export CGO_ENABLED = 0
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# The linter's cache names files by absolute path, so one that is shared replays findings of other checkouts.
export GOLANGCI_LINT_CACHE = $(CURDIR)/.tools/lint-cache

PREFIX ?= /usr/local
PROGRAMS = mosaic mosaicd mosaic-init mosaic-priv
TEST_BIN = $(CURDIR)/.tools/test-bin
# End-to-end tests spend much of their time waiting, so more run at once than a small machine has cores.
TEST = MOSAIC_TEST_BIN=$(TEST_BIN) go test -count=1 -timeout 30m -parallel 4
TOOLCHAINS = PATH="$(CURDIR)/.tools/toolchains/bin:$$PATH"
ALL_TAGS = crashpoints,browser,outside,toolchains,ceilings,systemd,root,fixtures,cluster,dist,upgrade,providers,forge,mcp

.PHONY: build install uninstall dist demo test test-long test-upgrade test-dist test-race test-outside test-providers test-forge test-mcp test-browser test-root test-cluster test-vm chaos chaos-plants bench bench-cluster dev lint generate fixtures tools toolchains test-bin

build:
	go build -o bin/ $(PROGRAMS:%=./cmd/%)

install: build
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/bin $(PROGRAMS:%=bin/%)

uninstall:
	rm -f $(PROGRAMS:%=$(DESTDIR)$(PREFIX)/bin/%)

# The tag v1.2.0 gives 1.2.0, and the third commit after it 1.2.0+3.gHASH.
VERSION ?= $(or $(shell git describe --tags --match 'v[0-9]*' 2>/dev/null | sed -E 's/^v//; s/-([0-9]+)-g/+\1.g/'),0.0.0+g$(shell git rev-parse --short HEAD 2>/dev/null))
ARCH = amd64
dist:
	@dev/packaging/dist dist $(VERSION) $(ARCH)

demo: build
	@dev/tools/need-bubblewrap
	@bin/mosaic setup
	@go run ./dev/demo bin

# The tests kill the daemon at named points, which only this build has.
test-bin:
	@dev/tools/need-bubblewrap
	go build -tags crashpoints -o $(TEST_BIN)/ $(PROGRAMS:%=./cmd/%)
	MOSAIC_HOME=$(abspath $(TEST_BIN)) $(TEST_BIN)/mosaic setup

# `make test` has the end-to-end tests of the main job and of the promises, which are in these files.
CORE = authority backlog baseline binding console conversation crash example_models exec flags format mainjob \
	manual places privileges result shell stop_time terminal time_spent tools tools_truth trouble workplace
# `make test-long` has those of the other files, and the slow tests whose names start like these.
SLOW = AKillAt ARoundIsKnownByItsChange Exec TheNetworkOpensOnly ASecondRoundMerges ProviderFailuresName \
	TheResultIsWhatPlainGitCommits ALargeFileIsDeleted WorkInsideASubmodule EachFaultOfADoctoredPi
FEATURE_FILES = $(filter-out $(CORE:%=dev/e2e/%_test.go),$(shell grep -L '^//go:build' dev/e2e/*_test.go))
FEATURE_TESTS = $(shell sed -nE 's/^func Test(\w+).t .*/\1$$/p' $(FEATURE_FILES))
LONG = '^Test($(shell echo '$(SLOW) $(FEATURE_TESTS)' | tr ' ' '|'))'
# Where `make test` keeps the end-to-end tests' files: in memory if 4 GiB are free there and programs may run.
RIGS ?= $(shell findmnt -nb -o AVAIL,OPTIONS /dev/shm 2>/dev/null | awk '$$1 > 2^32 && !/noexec/ { print "/dev/shm"; exit }')
test: test-bin
	@GOGC=300 MOSAIC_TEST_RIGS=$(RIGS) $(TEST) -skip $(LONG) ./...

test-long: test-bin
	@GOGC=300 $(TEST) -run $(LONG) ./dev/e2e ./engine/conformance ./sandbox/workspace

# The released programs fill a home, and today's finish the work in it. Needs the release in git's history.
RELEASE = 777b2b4
RELEASE_BIN = $(CURDIR)/.tools/release-$(RELEASE)
test-upgrade: test-bin tools
	@dev/tools/install-postgres
	@dev/tools/build-release $(RELEASE) $(RELEASE_BIN)
	MOSAIC_HOME=$(RELEASE_BIN) $(RELEASE_BIN)/mosaic setup
	PATH="$$PATH:$(CURDIR)/.tools/postgres/bin" MOSAIC_RELEASE=$(RELEASE) MOSAIC_RELEASE_BIN=$(RELEASE_BIN) \
		$(TEST) -tags upgrade -run '^TestUpgrade' ./dev/e2e

# The package, the archive and `go install`, each used as the docs say by someone with an empty home.
test-dist:
	@dev/tools/need-bubblewrap
	$(TEST) -tags dist ./dev/packaging

# Never the Temporal server, which would compile a second time: the end-to-end tests reach it as a subprocess.
test-race: test-bin tools
	CGO_ENABLED=1 $(TEST) -race -tags outside ./records/... ./sandbox/... ./engine/... ./broker/... ./activities/... ./workers ./workflows ./ui/terminal ./internal/outside/privilege/...

# What needs more than the README promises: the temporal CLI, toolchains, systemd-analyze, OpenSSH, a mail server and a second Pi.
test-outside: test-bin tools toolchains
	@dev/tools/install-squid
	$(TOOLCHAINS) $(TEST) -tags outside,toolchains -run 'Outside|Toolchain' ./dev/e2e
	$(TEST) -tags toolchains ./sandbox/toolchain ./sandbox/egress
	$(TEST) -tags outside -run 'Outside|PinnedVersionsPass|ChangeOfVersion' ./engine/conformance ./internal/outside/units ./internal/outside/notify ./internal/outside/privilege
	MOSAIC_TEST_PI=0.84.4 $(TEST) ./engine

# Real model servers: llama.cpp with a small model, and LiteLLM's proxy in front of the scripted one.
test-providers: test-bin
	@dev/tools/install-providers
	$(TEST) -tags providers -run '^TestReal(LlamaCpp|LiteLLM)' ./dev/e2e

# Issues and pull requests, on a real Gitea and on stand-ins for GitHub and GitLab.
test-forge: test-bin
	@dev/tools/install-gitea
	MOSAIC_TEST_RIGS=$(RIGS) MOSAIC_TEST_GITEA=$(CURDIR)/.tools/gitea/bin/gitea $(TEST) -tags forge -run '^TestForge' ./dev/e2e ./activities/publisher

# Real MCP servers, and the client scenarios of the protocol's conformance suite.
test-mcp: test-bin
	@dev/tools/install-mcp
	MOSAIC_TEST_RIGS=$(RIGS) MOSAIC_TEST_MCP=$(CURDIR)/.tools/mcp $(TEST) -tags mcp -run '^TestMCP' ./internal/outside/toolserver/... ./dev/e2e

# The console, in the chromium on the PATH.
test-browser: test-bin
	@dev/tools/install-sshd
	$(TEST) -tags browser -run Browser ./dev/e2e

# Needs root: ceilings, full disks, power cuts, other users, and the suites again as an ordinary user.
# Of the end-to-end tests, that user runs those that depend most on who runs them. AS_USER=. runs all.
AS_USER ?= MainJob|EveryTool|KeyReaches|Exec|Undo|NetworkOpens|EveryKindOfChange|IgnoredFiles|SetUpSnapshot|KillMidCommand|ProvenGone|Pruning|ARestore|Tutorial|ExactActionOnce
test-root: test-bin tools
	@dev/tools/install-gits
	$(TEST) -tags ceilings ./sandbox
	$(TEST) -tags root -run Root ./dev/e2e ./internal/outside/privilege/helper
	go run ./dev/chaos -bin $(TEST_BIN) -seed 1 -faults 20 -cuts 3
	dev/tools/as-ordinary-user $(TEST_BIN) '$(AS_USER)' ./sandbox ./sandbox/workspace ./sandbox/egress ./broker ./dev/e2e

# Needs root: the journal's suites on PostgreSQL, then three hosts in network namespaces, with faults.
CLUSTER_FAULTS ?= 4
test-cluster: test-bin tools toolchains
	@dev/tools/install-pgbouncer
	$(TOOLCHAINS) $(TEST) -tags cluster ./records ./broker
	$(TOOLCHAINS) $(TEST) -tags cluster -exec 'unshare --net' -parallel 2 -run Cluster ./dev/e2e
	$(TOOLCHAINS) go run -exec 'unshare --net' ./dev/chaos -bin $(TEST_BIN) -cluster $(CLUSTER_FAULTS)

test-vm:
	dev/vm/run

SEED ?= $(shell date +%s)
FAULTS ?= 400
CUTS ?= 25
chaos: test-bin tools
	go run ./dev/chaos -bin $(TEST_BIN) -seed $(SEED) -faults $(FAULTS) -cuts $(CUTS)

# Builds the programs with one bug after another, and requires that the chaos run catches each.
chaos-plants: test-bin
	go run ./dev/chaos -plant all

bench: build toolchains
	@dev/tools/install-peers
	@dev/tools/install-mcp
	@dev/tools/need-bubblewrap
	@bin/mosaic setup
	$(TOOLCHAINS) go run ./dev/bench $(BENCH) bin
	go test -run '^$$' -bench PermissionCheck ./broker

# Needs root.
bench-cluster: build tools toolchains
	@bin/mosaic setup
	$(TOOLCHAINS) go run -exec 'unshare --net' ./dev/capacity bin

dev: build tools
	dev/tools/dev-stack

lint: tools
	go vet -tags $(ALL_TAGS) ./...
	golangci-lint run --build-tags $(ALL_TAGS) ./...
	workflowcheck ./workflows
	tsc -p engine/bridge --typeRoots .tools/types/node_modules/@types
	tsc -p ui/console
	tsc -p dev/bench --typeRoots .tools/types/node_modules/@types
	shellcheck --shell=sh --exclude=SC2154 sandbox/workspace/scripts/*.sh sandbox/provision/*.sh
	shellcheck .ci/run dev/packaging/dist dev/packaging/keep-daemon dev/vm/run dev/tools/need-bubblewrap dev/tools/install dev/tools/install-toolchains dev/tools/install-peers dev/tools/dev-stack dev/tools/as-ordinary-user
	shellcheck dev/tools/build-release dev/tools/install-pgbouncer dev/tools/install-postgres dev/tools/install-providers dev/tools/install-squid dev/tools/install-sshd dev/tools/install-gits dev/tools/install-gitea dev/tools/install-mcp

generate:
	go generate ./schemas
	go test ./ui/cli ./dev/surface -run 'Reference|Surface' -update

# Never for a format that was released: what a release has stored must go on opening.
RECORD ?= Sample
fixtures: test-bin
	$(TEST) ./dev/e2e -run 'Record$(RECORD)' -tags fixtures

tools:
	@dev/tools/install

toolchains:
	@dev/tools/install-toolchains
