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
	active := b.newActiveMessenger()
	channel.Handle(0, func(m ucp.ActiveMessage) { active.handle(m.Payload) })
	address, err := b.swap(worker.Address())
	if err != nil {
		return layer{}, err
	}
	peer, err := worker.Connect(address)
	if err != nil {
		return layer{}, err
	}
	own, err := worker.AllocateMemory(counterSize + b.maxInFlight()*b.pair.Rank())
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
	ctx := b.ctx
	active.sendOne = func(payload []byte) error { return channel.SendActive(ctx, peer, 0, 0, payload) }
	return layer{
		transport: peer.Transport(),
		tagged: func(tag int32, inbox []byte) messenger {
			return &ucpTagged{ctx: ctx, channel: channel, peer: peer, tag: tag, inbox: inbox}
		},
		active: active,
		memory: memory{
			local:    own.Bytes()[counterSize:],
			put:      func(data []byte, offset int) error { return remote.Put(ctx, data, counterSize+offset) },
			get:      func(data []byte, offset int) error { return remote.Get(ctx, data, counterSize+offset) },
			flush:    func() error { return remote.Flush(ctx) },
			fetchAdd: func(delta uint64) (uint64, error) { return remote.FetchAdd(ctx, ucp.Int64, delta, 0) },
			compareAndSwap: func(expected, value uint64) (uint64, error) {
				return remote.CompareAndSwap(ctx, ucp.Int64, expected, value, 0)
			},
		},
		close: func() { _, _, _ = remote.Close(), own.Close(), worker.Close() },
	}, nil
}

type ucpTagged struct {
	ctx      context.Context
	channel  *ucp.Channel
	peer     *ucp.Endpoint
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
