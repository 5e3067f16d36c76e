// Package cpu holds the few processor instructions that Go does not spell.
package cpu

// LineSize is the size of a cache line, as far as layouts in shared memory go.
const LineSize = 64

// UnknownCore is what Core returns where asking would not be cheap.
const UnknownCore = -1
