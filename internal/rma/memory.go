package rma

import (
	"fmt"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/reclaim"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Memory is some of this worker's memory, which peers that have its key may read and write.
type Memory struct {
	service *Service
	key     memoryKey
	// region is nil after Close, so that a Memory that is kept holds nothing.
	region atomic.Pointer[region]
	buffer []byte           // the caller's, if it was registered
	device uct.Registration // if a device reaches it
}

// Register exposes a buffer of the caller's. For atomics it must be aligned to 8 bytes.
func (s *Service) Register(buffer []byte) (*Memory, error) {
	return s.expose(privateRegion(buffer), buffer, memoryKey{}, Atomics{})
}

// Allocate exposes size zeroed bytes. Peers on this host can map them, which
// makes their accesses far faster than to registered memory.
func (s *Service) Allocate(size int) (*Memory, error) { return s.AllocateFor(size, Atomics{}) }

// AllocateFor is Allocate for memory whose atomic operations are known.
func (s *Service) AllocateFor(size int, atomics Atomics) (*Memory, error) {
	if size < 0 || size > wire.MaxMessage {
		return nil, fmt.Errorf("ucp: cannot allocate %d bytes", size)
	}
	if err := reclaim.CheckRoom(size); err != nil {
		return nil, fmt.Errorf("ucp: allocating %d bytes: %w", size, err)
	}
	if segment, err := s.worker.AllocateSegment(sharedRegionSize(size)); err == nil {
		region := sharedRegion(segment, size)
		region.state.Store(open)
		return s.expose(region, nil, memoryKey{}, atomics)
	}
	return s.expose(privateRegion(elem.Bytes(make([]uint64, (size+7)/8))[:size]), nil, memoryKey{}, atomics)
}

// expose fills in the rest of the key.
func (s *Service) expose(region *region, buffer []byte, key memoryKey, atomics Atomics) (*Memory, error) {
	m := &Memory{buffer: buffer, key: key}
	m.region.Store(region)
	m.key.worker, m.key.id, m.key.size = s.worker.ID(), engine.RandomID(), len(region.bytes)
	if region.segment != nil {
		m.key.segment = region.segment.Key()
	}
	if err := s.start(); err != nil {
		_ = m.Close()
		return nil, err
	}
	m.service = s
	m.register(s.worker, region, atomics)
	m.service.regions.Store(m.key.id, region)
	return m, nil
}

// register opens the memory to the worker's device, if it can, and chooses who does its atomics.
func (m *Memory) register(w *engine.Worker, region *region, atomics Atomics) {
	w.Driver().Lock()
	registrar := w.InterfacesLocked().Registrar()
	w.Driver().Unlock()
	if registrar == nil || m.key.size == 0 {
		return
	}
	var err error
	if m.device, err = registrar.Register(region.bytes, uct.Exposed); err != nil {
		w.Config().Logger.Warn("memory is reached by messages, not by the device", "reason", err)
		return
	}
	m.key.device = m.device.Key()
	// Most devices' atomics exclude only their own. Then the owner must use the device too, which
	// peers that map the memory cannot, so for such memory the processors do them all.
	switch atomicity := registrar.Atomicity(); {
	case !region.isAligned(8):
	case atomicity == uct.AtomicOnHost:
		m.key.deviceAtomics = true
	case atomicity == uct.AtomicOnDevice && region.segment == nil && !atomics.Mixed:
		m.key.deviceAtomics, region.device = true, m.device
	}
}

// Bytes returns the memory itself. After Close it returns nil, unless that was registered.
func (m *Memory) Bytes() []byte {
	if region := m.region.Load(); region != nil {
		return region.bytes
	}
	return m.buffer
}

// Key returns what a peer passes to [Service.Unpack].
func (m *Memory) Key() []byte { return m.key.pack() }

// Close makes the key stale. A registered buffer is the caller's alone again. Allocated
// memory loses its contents, and a slice from [Memory.Bytes] must not be used again. An access
// through a [RemoteMemory] may come late, and does no harm.
func (m *Memory) Close() (err error) {
	region := m.region.Swap(nil)
	if region == nil {
		return nil
	}
	region.state.Store(closed)
	if m.service != nil {
		m.service.withdraw(m.key.id, region.bytes)
	}
	if m.device != nil {
		m.device.Close()
	}
	if region.segment != nil {
		err = region.segment.Retire()
	}
	reclaim.CollectIfDue()
	return err
}
