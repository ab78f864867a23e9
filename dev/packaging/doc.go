// Package packaging holds what `make dist` and the container are made from, and their tests.
package packaging
