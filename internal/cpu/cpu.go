// Package cpu holds the few processor instructions that Go does not spell, the copies
// that are built on them, and the system calls by which a thread yields or changes its core.
//
// Whatever needs assembly or Linux has a twin in plain Go, which the build tag portable selects.
// The race detector gets the twins of the copies and stores, so that it sees them.
package cpu

// LineSize is the size of a cache line, as far as layouts in shared memory go.
const LineSize = 64

// UnknownCore is what Core returns where asking would not be cheap.
const UnknownCore = -1
