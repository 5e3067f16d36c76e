//go:build !portable

package shm

import "golang.org/x/sys/unix"

// A bulkArea is where an interface puts long payloads, for all its peers. They
// map it read-only. The driver guards free.
type bulkArea struct {
	fd     int
	memory []byte
	free   []block // a stack, so that few pages are ever touched
}

// A block is the index of blockSize bytes of a bulk area.
type block uint16

func newBulkArea() (bulkArea, error) {
	fd, memory, err := createMemory("gorun-bulk", bulkSize, false)
	if err != nil {
		return bulkArea{}, err
	}
	b := bulkArea{fd: fd, memory: memory, free: make([]block, bulkSize/blockSize)}
	for i := range b.free {
		b.free[i] = block(len(b.free) - 1 - i)
	}
	return b, nil
}

func (b *bulkArea) take() block {
	top := b.free[len(b.free)-1]
	b.free = b.free[:len(b.free)-1]
	return top
}

func (b *bulkArea) close() {
	_ = unix.Munmap(b.memory)
	_ = unix.Close(b.fd)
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
