package reliable

// The bounds of a window: the bytes that one connection may have unacknowledged.
const (
	MinWindow = 16 << 10
	MaxWindow = 1 << 20
)

const (
	chunkSize = 32 << 10
	// A window that is not aligned touches one more chunk.
	chunksPerBuffer = MaxWindow/chunkSize + 1

	keptChunks = 2 * chunksPerBuffer
	// Once a pool has lent scarceChunks, each connection makes do with MinWindow.
	scarceChunks = 32 << 20 / chunkSize
)

type chunk [chunkSize]byte

// A Pool lends memory to the connections of one driver, which guards it. An idle
// connection holds none. The zero value is ready to use.
type Pool struct {
	free  []*chunk // a stack, so that the next to be lent is likely in the cache
	inUse int
}

// InUse returns how many bytes the connections hold.
func (p *Pool) InUse() int { return p.inUse * chunkSize }

func (p *Pool) get() *chunk {
	p.inUse++
	last := len(p.free) - 1
	if last < 0 {
		return new(chunk)
	}
	c := p.free[last]
	p.free[last], p.free = nil, p.free[:last]
	return c
}

func (p *Pool) put(c *chunk) {
	p.inUse--
	if len(p.free) < keptChunks {
		p.free = append(p.free, c)
	}
}

// A buffer holds parts of a stream that lie within one window, by their offsets.
type buffer struct {
	pool   *Pool
	chunks [chunksPerBuffer]*chunk
}

func (b *buffer) slot(offset uint64) **chunk { return &b.chunks[offset/chunkSize%chunksPerBuffer] }

func (b *buffer) write(offset uint64, data []byte) {
	for len(data) > 0 {
		slot := b.slot(offset)
		if *slot == nil {
			*slot = b.pool.get()
		}
		n := copy((*slot)[offset%chunkSize:], data)
		offset, data = offset+uint64(n), data[n:]
	}
}

// piece returns as much of the start of s as is contiguous in memory.
func (b *buffer) piece(s Span) []byte {
	rest := (*b.slot(s.Start))[s.Start%chunkSize:]
	return rest[:min(uint64(len(rest)), s.End-s.Start)]
}

// discard gives up s, before which nothing is held. If nothing is held after it either, it is last.
func (b *buffer) discard(s Span, last bool) {
	for at := s.Start - s.Start%chunkSize; at+chunkSize <= s.End || last && at < s.End; at += chunkSize {
		b.drop(b.slot(at))
	}
}

func (b *buffer) clear() {
	for i := range b.chunks {
		b.drop(&b.chunks[i])
	}
}

func (b *buffer) drop(slot **chunk) {
	if *slot != nil {
		b.pool.put(*slot)
		*slot = nil
	}
}
