package arena

import (
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

// A gate is one side's hold on the word that guards a granted buffer. From the high bits down, that is:
//
//	| generation 31 | writing 1 | pieces that the owner has claimed 16 | and the peer 16 |
//
// The owner closes the gate by raising the generation. The peer sets writing only in an open gate,
// and clears it after its last store. The owner does not use the word again until then.
type gate struct {
	word       *atomic.Uint64
	generation uint32
}

const (
	peerPiece      = 1
	ownerPiece     = 1 << 16
	writing        = 1 << 32
	generationAt   = 33
	nextGeneration = 1 << generationAt

	// MaxPieces is the most that a gate can count.
	MaxPieces = 1<<16 - 1
)

func generationOf(word uint64) uint32 { return uint32(word >> generationAt) }
func claimedIn(word uint64) int       { return int(uint16(word)) + int(uint16(word/ownerPiece)) }

// IsOpen reports that the owner has not taken the buffer back. Then all that was read of it so far is good.
func (g gate) IsOpen() bool {
	cpu.AcquireFence()
	return generationOf(g.word.Load()) == g.generation
}

// Offers reports that the gate is open, and that some of so many pieces have not been claimed.
func (g gate) Offers(pieces int) bool { return g.offers(g.word.Load(), pieces) }

func (g gate) offers(word uint64, pieces int) bool {
	return generationOf(word) == g.generation && claimedIn(word) < pieces
}

func (g gate) claim(pieces int, piece, mark uint64) bool {
	for word := g.word.Load(); g.offers(word, pieces); word = g.word.Load() {
		if g.word.CompareAndSwap(word, word+piece|mark) {
			return true
		}
	}
	return false
}
