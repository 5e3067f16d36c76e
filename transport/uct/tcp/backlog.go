package tcp

import (
	"iter"
	"sync"
)

// A chunk is small, since an endpoint that has sent anything may keep one while it is idle.
type chunk struct {
	next  *chunk
	bytes [chunkSize]byte
}

const chunkSize = 8<<10 - 16 // with its pointer and the allocator's header, one size class

var chunkPool = sync.Pool{New: func() any { return new(chunk) }}

// A backlog keeps the bytes of a stream from offset start up to end.
type backlog struct {
	start, end  uint64
	first, last *chunk // nil if it is empty
	skipped     int    // of first
	filled      int    // of last
}

func (b *backlog) size() int { return int(b.end - b.start) }

func (b *backlog) add(data []byte) {
	b.end += uint64(len(data))
	for len(data) > 0 {
		if b.last == nil || b.filled == chunkSize {
			b.grow()
		}
		n := copy(b.last.bytes[b.filled:], data)
		b.filled += n
		data = data[n:]
	}
}

func (b *backlog) grow() {
	c := chunkPool.Get().(*chunk)
	if b.last == nil {
		b.first, b.skipped = c, 0
	} else {
		b.last.next = c
	}
	b.last, b.filled = c, 0
}

// trim forgets what lies before offset. If that is past the end, the next bytes are added there.
func (b *backlog) trim(offset uint64) {
	if offset <= b.start {
		return
	}
	b.skipped += int(min(offset, b.end) - b.start)
	b.start, b.end = offset, max(offset, b.end)
	for b.first != nil && (b.skipped >= chunkSize || b.start == b.end) {
		c := b.first
		b.first, c.next = c.next, nil
		b.skipped -= chunkSize
		chunkPool.Put(c)
	}
	if b.first == nil {
		b.last = nil
	}
}

// from yields what is kept from offset on, in pieces.
func (b *backlog) from(offset uint64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		skip := b.skipped + int(offset-b.start)
		for c := b.first; c != nil; c = c.next {
			piece := c.bytes[:]
			if c == b.last {
				piece = piece[:b.filled]
			}
			if skip < len(piece) && !yield(piece[skip:]) {
				return
			}
			skip = max(0, skip-len(piece))
		}
	}
}
