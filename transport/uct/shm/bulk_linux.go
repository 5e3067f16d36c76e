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

// A loan is a block that a receiver holds until it has consumed its ring up to due.
type loan struct {
	block block
	due   uint64
}

// loans is a queue of one receiver's blocks, oldest first.
type loans struct {
	first, next uint
	queue       [maxHeldBlocks]loan
}

func (l *loans) count() int { return int(l.next - l.first) }

func (l *loans) add(newest loan) {
	l.queue[l.next%maxHeldBlocks] = newest
	l.next++
}

func (l *loans) repay(consumed uint64, to *bulkArea) {
	for ; l.first != l.next && l.queue[l.first%maxHeldBlocks].due <= consumed; l.first++ {
		to.free = append(to.free, l.queue[l.first%maxHeldBlocks].block)
	}
}

// hasBlock is false only while receivers that are slow or stopped hold the whole bulk area.
func (f *iface) hasBlock() bool {
	if len(f.bulk.free) == 0 {
		for _, e := range f.mapped {
			if e.loans.count() > 0 {
				e.reclaim()
			}
		}
	}
	return len(f.bulk.free) > 0
}
