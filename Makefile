# Every target builds with one set of flags, since the Temporal server takes minutes to compile.
export CGO_ENABLED = 0
PREFIX ?= /usr/local
PROGRAMS = mosaic mosaicd mosaic-init

.PHONY: build
build:
	go build -o bin/ $(PROGRAMS:%=./cmd/%)
