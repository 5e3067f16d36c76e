package main

import (
	"context"

	"github.com/gorun-mpi/gorun/mpi"
)

func (b *bench) openMPI() (layer, error) {
	ctx, peer := b.ctx, 1-b.pair.Rank()
	active := b.newActiveMessenger()
	active.sendOne = func(payload []byte) error { return b.pair.SendActive(ctx, payload, peer, 0) }
	b.pair.Handle(0, func(_ int, payload []byte) { active.handle(payload) })
	bytes, err := mpi.NewWindow[byte](ctx, b.pair, b.maxInFlight()*b.pair.Rank())
	if err != nil {
		return layer{}, err
	}
	counter, err := mpi.NewWindow[uint64](ctx, b.pair, 1)
	return layer{
		tagged: func(tag int32, inbox []byte) messenger {
			return &mpiTagged{ctx: ctx, comm: b.pair, peer: peer, tag: int(tag), inbox: inbox}
		},
		active: active,
		memory: memory{
			local:    bytes.Local(),
			put:      func(data []byte, offset int) error { return bytes.Put(ctx, data, 1, offset) },
			get:      func(data []byte, offset int) error { return bytes.Get(ctx, data, 1, offset) },
			flush:    func() error { return bytes.Flush(ctx, 1) },
			fetchAdd: func(delta uint64) (uint64, error) { return counter.FetchAdd(ctx, delta, 1, 0) },
			compareAndSwap: func(expected, value uint64) (uint64, error) {
				return counter.CompareAndSwap(ctx, expected, value, 1, 0)
			},
		},
		close: func() {}, // Finalize frees the windows
	}, err
}

type mpiTagged struct {
	ctx       context.Context
	comm      *mpi.Comm
	peer, tag int
	inbox     []byte
	requests  [maxWindow]*mpi.Request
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
