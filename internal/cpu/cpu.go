// Package cpu holds the few processor instructions that Go does not spell.
package cpu

// LineSize is the size of a cache line, as far as layouts in shared memory go.
const LineSize = 64
