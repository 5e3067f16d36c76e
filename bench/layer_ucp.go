package main

import (
	"context"

	"github.com/gorun-mpi/gorun/transport/ucp"
)

// counterSize is the start of the exposed memory: a cache line for the counter.
const counterSize = 64

func (b *bench) openUCP() (layer, error) {
	network, err := b.networkConfig()
	if err != nil {
		return layer{}, err
	}
	worker, err := ucp.NewWorker(ucp.Config{
		Key: network.Key, Allowed: allowedTransports(), Devices: network.Devices, Ports: network.Ports,
		Encrypt: network.Encrypt, LoopbackOnly: network.LoopbackOnly, Patient: network.Patient, Peers: 1,
	})
	if err != nil {
		return layer{}, err
	}
	l, err := b.connectUCP(worker)
	if err != nil {
		_ = worker.Close()
	}
	return l, err
}

func (b *bench) connectUCP(worker *ucp.Worker) (layer, error) {
	channel, err := worker.OpenChannel(1, ucp.ChannelConfig{})
	if err != nil {
		return layer{}, err
	}
	in := b.newInbox()
	channel.Handle(0, func(m ucp.ActiveMessage) { in.handle(m.Payload) })
	address, err := b.swap(worker.Address())
	if err != nil {
		return layer{}, err
	}
	peer, err := worker.Connect(address)
	if err != nil {
		return layer{}, err
	}
	own, err := worker.AllocateMemory(counterSize + b.room()*b.pair.Rank())
	if err != nil {
		return layer{}, err
	}
	key, err := b.swap(own.Key())
	if err != nil {
		return layer{}, err
	}
	remote, err := peer.UnpackKey(b.ctx, key)
	if err != nil {
		return layer{}, err
	}
	side := ucpSide{b.ctx, channel, peer}
	return layer{
		transport: peer.Transport(),
		tagged: func(tag int32, inbox []byte) messenger {
			return &ucpTagged{ucpSide: side, tag: tag, inbox: inbox}
		},
		active: ucpActive{side, in},
		memory: &ucpMemory{b.ctx, own, remote},
		close:  func() { _, _, _ = remote.Close(), own.Close(), worker.Close() },
	}, nil
}

type ucpSide struct {
	ctx     context.Context
	channel *ucp.Channel
	peer    *ucp.Endpoint
}

type ucpTagged struct {
	ucpSide
	tag      int32
	inbox    []byte
	requests [maxWindow]*ucp.Request
}

func (m *ucpTagged) send(data []byte, count int) error {
	envelope := ucp.Envelope{Tag: m.tag, Count: len(data) / count}
	if count == 1 {
		return m.channel.Send(m.ctx, m.peer, envelope, data)
	}
	for i := range count {
		m.requests[i] = m.channel.Isend(m.peer, envelope, part(data, i, count))
	}
	return m.wait(count)
}

func (m *ucpTagged) receive(size, count int) ([]byte, error) {
	data, envelope := m.inbox[:size*count], ucp.Envelope{Tag: m.tag, Count: size}
	if count == 1 {
		_, err := m.channel.Recv(m.ctx, m.peer, envelope, data)
		return data, err
	}
	for i := range count {
		m.requests[i] = m.channel.Irecv(m.peer, envelope, part(data, i, count))
	}
	return data, m.wait(count)
}

func (m *ucpTagged) wait(count int) error {
	for _, request := range m.requests[:count] {
		if _, err := request.Wait(m.ctx); err != nil {
			return err
		}
	}
	return nil
}

type ucpActive struct {
	side ucpSide
	*inbox
}

func (m ucpActive) send(data []byte, count int) (err error) {
	for i := 0; i < count && err == nil; i++ {
		err = m.side.channel.SendActive(m.ctx, m.side.peer, 0, 0, part(data, i, count))
	}
	return err
}

type ucpMemory struct {
	ctx    context.Context
	own    *ucp.Memory
	remote *ucp.RemoteMemory
}

func (m *ucpMemory) local() []byte { return m.own.Bytes()[counterSize:] }
func (m *ucpMemory) flush() error  { return m.remote.Flush(m.ctx) }

func (m *ucpMemory) put(data []byte, offset int) error {
	return m.remote.Put(m.ctx, data, counterSize+offset)
}

func (m *ucpMemory) get(data []byte, offset int) error {
	return m.remote.Get(m.ctx, data, counterSize+offset)
}

func (m *ucpMemory) fetchAdd(delta uint64) (uint64, error) {
	return m.remote.FetchAdd(m.ctx, ucp.Int64, delta, 0)
}

func (m *ucpMemory) compareAndSwap(expected, value uint64) (uint64, error) {
	return m.remote.CompareAndSwap(m.ctx, ucp.Int64, expected, value, 0)
}
