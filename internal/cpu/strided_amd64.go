//go:build !race && !portable

package cpu

import "unsafe"

// Packed words are likely in another core's cache, and a processor does little to foresee a store's miss.
const (
	wordsInLine = LineSize / 8
	// packedAhead is how many lines ahead the packed side is prefetched, and stridedAhead how many words ahead a scatter's other.
	packedAhead  = 8
	stridedAhead = 2 * wordsInLine
	// fewestWords is where these loops begin to pay for their call.
	fewestWords = 4 * wordsInLine
)

// GatherWords packs the first of n words of 8 bytes that lie stride bytes apart. It returns how many, and leaves the rest to the caller.
func GatherWords(packed, strided unsafe.Pointer, stride, n int) int {
	if n < fewestWords {
		return 0
	}
	gatherLines(packed, strided, stride, n/wordsInLine, packedAhead)
	return n &^ (wordsInLine - 1)
}

// ScatterWords is [GatherWords] in the other direction.
func ScatterWords(packed, strided unsafe.Pointer, stride, n int) int {
	if n < fewestWords {
		return 0
	}
	scatterLines(packed, strided, stride, n/wordsInLine, packedAhead, stridedAhead)
	return n &^ (wordsInLine - 1)
}

// Neither prefetches past its last word, where it could take a line from a core that is using it.

//go:noescape
func gatherLines(packed, strided unsafe.Pointer, stride, lines, linesAhead int)

//go:noescape
func scatterLines(packed, strided unsafe.Pointer, stride, lines, linesAhead, wordsAhead int)
