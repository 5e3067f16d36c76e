package main

import (
	"context"

	"github.com/gorun-mpi/gorun/mpi"
)

func (b *bench) openMPI() (layer, error) {
	side := mpiSide{b.ctx, b.pair, 1 - b.pair.Rank()}
	active := mpiActive{side, b.newInbox()}
	b.pair.Handle(0, func(_ int, payload []byte) { active.handle(payload) })
	bytes, err := mpi.NewWindow[byte](b.ctx, b.pair, b.room()*b.pair.Rank())
	if err != nil {
		return layer{}, err
	}
	counter, err := mpi.NewWindow[uint64](b.ctx, b.pair, 1)
	return layer{
		tagged: func(tag int32, inbox []byte) messenger {
			return &mpiTagged{mpiSide: side, tag: int(tag), inbox: inbox}
		},
		active: active,
		memory: &mpiMemory{b.ctx, bytes, counter},
		close:  func() {}, // Finalize frees the windows
	}, err
}

type mpiSide struct {
	ctx  context.Context
	comm *mpi.Comm
	peer int
}

type mpiTagged struct {
	mpiSide
	tag      int
	inbox    []byte
	requests [maxWindow]*mpi.Request
}

func (m *mpiTagged) send(data []byte, count int) error {
	if count == 1 {
		return mpi.Send(m.ctx, m.comm, data, m.peer, m.tag)
	}
	for i := range count {
		m.requests[i] = mpi.Isend(m.comm, part(data, i, count), m.peer, m.tag)
	}
	return mpi.WaitAll(m.ctx, m.requests[:count]...)
}

func (m *mpiTagged) receive(size, count int) ([]byte, error) {
	data := m.inbox[:size*count]
	if count == 1 {
		_, err := mpi.Recv(m.ctx, m.comm, data, m.peer, m.tag)
		return data, err
	}
	for i := range count {
		m.requests[i] = mpi.Irecv(m.comm, part(data, i, count), m.peer, m.tag)
	}
	return data, mpi.WaitAll(m.ctx, m.requests[:count]...)
}

type mpiActive struct {
	side mpiSide
	*inbox
}

func (m mpiActive) send(data []byte, count int) (err error) {
	for i := 0; i < count && err == nil; i++ {
		err = m.side.comm.SendActive(m.ctx, part(data, i, count), m.side.peer, 0)
	}
	return err
}

type mpiMemory struct {
	ctx     context.Context
	bytes   *mpi.Window[byte]
	counter *mpi.Window[uint64]
}

func (m *mpiMemory) local() []byte                     { return m.bytes.Local() }
func (m *mpiMemory) put(data []byte, offset int) error { return m.bytes.Put(m.ctx, data, 1, offset) }
func (m *mpiMemory) flush() error                      { return m.bytes.Flush(m.ctx, 1) }
func (m *mpiMemory) get(data []byte, offset int) error { return m.bytes.Get(m.ctx, data, 1, offset) }

func (m *mpiMemory) fetchAdd(delta uint64) (uint64, error) {
	return m.counter.FetchAdd(m.ctx, delta, 1, 0)
}

func (m *mpiMemory) compareAndSwap(expected, value uint64) (uint64, error) {
	return m.counter.CompareAndSwap(m.ctx, expected, value, 1, 0)
}
