package mpiio

import "sync"

// TileSize bounds the bytes that are gathered for one read or write.
const TileSize = 4 << 20

// Tests make these small.
var (
	tileSize = TileSize
	// widestGap is the most that a read passes over to save a system call.
	widestGap = 32 << 10
)

// A scratch holds a tile, or the longest message about one. Most of it is seldom touched.
type scratch struct{ bytes []byte }

var scratches sync.Pool

func borrow() *scratch {
	size := dataAt + 2*tileSize + 1
	if s, ok := scratches.Get().(*scratch); ok && len(s.bytes) == size {
		return s
	}
	return &scratch{make([]byte, size)}
}

func (s *scratch) release() { scratches.Put(s) }

// moveAlone returns how many of the stretch's first bytes it has moved.
func (s *stretch) moveAlone() (moved int, err error) {
	move := s.readRuns
	if s.write {
		move = s.writeRuns
	}
	if bytes, contiguous := s.data.Bytes(); contiguous {
		return move(s.position, bytes)
	}
	stage := borrow()
	defer stage.release()
	for data := s.data; data.Len() > 0; {
		bytes := stage.bytes[:min(data.Len(), tileSize)]
		if s.write {
			data.Pack(bytes)
		}
		n, err := move(s.position+moved, bytes)
		if moved += n; !s.write {
			data.Unpack(bytes[:n])
		}
		if err != nil || n < len(bytes) {
			return moved, err
		}
	}
	return moved, nil
}

// writeRuns writes each run by itself, since another rank may be writing what lies between.
func (s *stretch) writeRuns(position int, bytes []byte) (moved int, err error) {
	for address, length := range s.view.runs(position, len(bytes)) {
		if err := s.file.system.write(bytes[moved:][:length], address); err != nil {
			return moved, err
		}
		moved += length
	}
	return moved, nil
}

// readRuns reads runs that lie close together in one call, which is known as data sieving.
func (s *stretch) readRuns(position int, bytes []byte) (moved int, err error) {
	var batch footprint
	size := 0
	for address, length := range s.view.runs(position, len(bytes)) {
		if gap := address - batch.high; size > 0 && (gap < 0 || gap > widestGap || address+length-batch.low > tileSize) {
			n, err := s.readBatch(batch, position+moved, bytes[moved:][:size])
			if moved += n; err != nil || n < size {
				return moved, err
			}
			batch, size = footprint{}, 0
		}
		batch.include(footprint{address, address + length, 1})
		size += length
	}
	n, err := s.readBatch(batch, position+moved, bytes[moved:])
	return moved + n, err
}

func (s *stretch) readBatch(batch footprint, position int, bytes []byte) (moved int, err error) {
	if batch.runs <= 1 {
		return s.file.system.read(bytes, batch.low)
	}
	sieve := borrow()
	defer sieve.release()
	n, err := s.file.system.read(sieve.bytes[:batch.high-batch.low], batch.low)
	for address, length := range s.view.runs(position, len(bytes)) {
		start := address - batch.low
		moved += copy(bytes[moved:], sieve.bytes[min(start, n):min(start+length, n)])
	}
	return moved, err
}
