//go:build !portable

package shm

import "github.com/gorun-mpi/gorun/internal/cpu"

// A bulkArea is where an interface puts long payloads, for all the peers that map it. The driver guards it.
type bulkArea struct {
	memory []byte
	free   []block     // a stack, so that few pages are ever touched
	users  []*endpoint // those that write a ring, and closed ones that linger
}

// A block is the index of blockSize bytes of a bulk area.
type block uint16

func (b block) in(area []byte) []byte { return area[blockSkew+int(b)*blockSize:][:blockSize] }

func newBulkArea(memory []byte) bulkArea {
	b := bulkArea{memory: memory, free: make([]block, bulkBlocks)}
	for i := range b.free {
		b.free[i] = block(len(b.free) - 1 - i)
	}
	return b
}

// hasBlock is false only while receivers that are slow or stopped hold the whole area.
func (b *bulkArea) hasBlock() bool {
	if len(b.free) == 0 {
		for _, e := range b.users {
			if e.out.inFlight.count() > 0 {
				e.reclaim()
			}
		}
	}
	return len(b.free) > 0
}

func (b *bulkArea) take() block {
	top := b.free[len(b.free)-1]
	b.free = b.free[:len(b.free)-1]
	return top
}

// prefetch starts to take the lines that the next message will need, if it is as long as the last.
func (b *bulkArea) prefetch(length int) {
	if len(b.free) > 0 {
		cpu.PrefetchLinesForWrite(&b.free[len(b.free)-1].in(b.memory)[0], min(length, prefetchBlock)/lineSize)
	}
}

// A blockInFlight is a block that a receiver holds until it has consumed its ring up to end.
type blockInFlight struct {
	block block
	end   uint64
}

// blocksInFlight is a queue of one receiver's blocks, oldest first.
type blocksInFlight struct {
	first, next uint
	queue       [maxHeldBlocks]blockInFlight
}

func (l *blocksInFlight) count() int { return int(l.next - l.first) }

func (l *blocksInFlight) add(newest blockInFlight) {
	l.queue[l.next%maxHeldBlocks] = newest
	l.next++
}

func (l *blocksInFlight) release(consumed uint64, to *bulkArea) {
	for ; l.first != l.next && l.queue[l.first%maxHeldBlocks].end <= consumed; l.first++ {
		to.free = append(to.free, l.queue[l.first%maxHeldBlocks].block)
	}
}
