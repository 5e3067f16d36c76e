//go:build !portable

package shm

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/reclaim"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/link"
)

var _ uct.Sharer = (*iface)(nil)

// A segmentKey says whom to ask for a segment. Integers are little-endian.
//
//	| address 33 | worker 8 | id 8 | size 8 |
type segmentKey struct {
	owner  address
	worker uct.WorkerID
	id     uint64
	size   int
}

func (k segmentKey) encode() []byte {
	b := binary.LittleEndian.AppendUint64(k.owner.encode(), uint64(k.worker))
	b = binary.LittleEndian.AppendUint64(b, k.id)
	return binary.LittleEndian.AppendUint64(b, uint64(k.size))
}

func decodeSegmentKey(b []byte) (segmentKey, error) {
	malformed := errors.New("the key is malformed, or from another release")
	if len(b) != addressSize+24 {
		return segmentKey{}, malformed
	}
	owner, err := decodeAddress(b[:addressSize])
	b = b[addressSize:]
	size := binary.LittleEndian.Uint64(b[16:])
	if err != nil || size == 0 || size > math.MaxInt {
		return segmentKey{}, malformed
	}
	return segmentKey{owner, uct.WorkerID(binary.LittleEndian.Uint64(b)), binary.LittleEndian.Uint64(b[8:]), int(size)}, nil
}

// segments are the memfds that an interface hands to peers that ask.
type segments struct {
	mu     sync.Mutex
	fds    map[uint64]int // by id
	lastID uint64
	closed bool
}

func (s *segments) add(fd int) (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, net.ErrClosed
	}
	if s.fds == nil {
		s.fds = map[uint64]int{}
	}
	s.lastID++
	s.fds[s.lastID] = fd
	return s.lastID, nil
}

func (s *segments) remove(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if fd, ok := s.fds[id]; ok {
		_ = unix.Close(fd)
		delete(s.fds, id)
	}
}

// serve writes one byte to a socket with room, so it does not block under the lock.
func (s *segments) serve(conn link.Conn, id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if fd, ok := s.fds[id]; !ok {
		_, _ = conn.Write([]byte{signalNoSegment})
	} else if errors.Is(sendMemory(conn, fd), unix.ETOOMANYREFS) {
		_, _ = conn.Write([]byte{signalNoDescriptors})
	}
}

func (s *segments) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, fd := range s.fds {
		_ = unix.Close(fd)
	}
	s.fds, s.closed = nil, true
}

type segment struct {
	key    segmentKey
	memory []byte
	owner  *segments // nil if attached
	once   sync.Once
}

func (s *segment) Bytes() []byte { return s.memory }
func (s *segment) Key() []byte   { return s.key.encode() }

func (s *segment) Close() error { return s.end(unix.Munmap) }

func (s *segment) Retire() error {
	return s.end(func(memory []byte) error {
		err := replaceWithZeros(memory)
		reclaim.Retire(s, memory)
		return err
	})
}

func (s *segment) end(unmap func([]byte) error) (err error) {
	s.once.Do(func() {
		if s.owner != nil {
			s.owner.remove(s.key.id)
		}
		err = unmap(s.memory)
	})
	return err
}

func (f *iface) Allocate(size int) (uct.Segment, error) {
	if size <= 0 {
		return nil, fmt.Errorf("shm: a segment needs a size above 0, not %d", size)
	}
	fd, memory, err := createMemory("gorun-segment", size, true)
	if err != nil {
		return nil, wrap(err)
	}
	id, err := f.segments.add(fd)
	if err != nil {
		_ = unix.Munmap(memory)
		_ = unix.Close(fd)
		return nil, wrap(err)
	}
	return &segment{key: segmentKey{f.address, f.config.Worker, id, size}, memory: memory, owner: f.segments}, nil
}

func (f *iface) Attach(ctx context.Context, encoded []byte) (uct.Segment, error) {
	key, err := decodeSegmentKey(encoded)
	if err == nil {
		err = f.address.host.Shares(key.owner.host)
	}
	s := &segment{key: key}
	if err == nil {
		err = f.connector.Call(ctx, key.worker, key.owner.socket(), key.id, func(conn link.Conn) error {
			fds, err := receiveMemory(conn, 1)
			if err != nil {
				return err
			}
			defer closeAll(fds)
			s.memory, err = mapMemory(fds[0], key.size, unix.PROT_READ|unix.PROT_WRITE)
			return err
		})
	}
	if err != nil {
		return nil, wrap(fmt.Errorf("attaching a segment: %w", err))
	}
	return s, nil
}
