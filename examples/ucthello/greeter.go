package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A greeter is one rank's end: it drives an interface, and is its endpoint's [uct.Receiver].
type greeter struct {
	ctx     context.Context
	world   *mpi.Comm
	bell    *uct.Bell
	iface   uct.Interface
	peer    uct.Peer
	address []byte // of the peer's interface

	message  []byte
	complete bool
	failure  error
}

// open opens the transport, swaps addresses and checks reachability. It fails on both ranks or on neither.
func (g *greeter) open(transport uct.Transport, config uct.Config) (err error) {
	var mine []byte
	if g.iface, err = transport.Open(config); err == nil {
		mine = g.iface.Address()
	}
	var lost error
	if g.address, lost = g.swap(mine); err == nil && len(g.address) > 0 {
		err = g.iface.Reach(g.peer.Worker, g.address)
	}
	ok := []bool{err == nil}
	err = errors.Join(err, lost, mpi.Allreduce(g.ctx, g.world, ok, ok, mpi.And))
	if err == nil && !ok[0] {
		err = fmt.Errorf("%s: the other rank cannot use it", transport.Name())
	}
	if err != nil && mine != nil {
		_ = g.iface.Close()
	}
	return err
}

// swap trades addresses with the other rank.
func (g *greeter) swap(mine []byte) ([]byte, error) {
	other, theirs := 1-g.world.Rank(), make([]byte, 1024)
	status, err := mpi.Sendrecv(g.ctx, g.world, mine, other, 0, theirs, other, 0)
	return theirs[:status.Count], err
}

// connect uses whichever way the interface has. Both ranks call it, and end up on one connection.
func (g *greeter) connect() (uct.Endpoint, error) {
	if g.iface.Attributes().ConnectsToInterface {
		return g.iface.Connect(g.peer, g.address, g)
	}
	endpoint, err := g.iface.(uct.Pairer).NewEndpoint(g.peer, g)
	if err != nil {
		return nil, err
	}
	theirs, err := g.swap(endpoint.Address())
	if err != nil {
		return nil, err
	}
	return endpoint, endpoint.Pair(theirs)
}

// greet has rank 0 say hello, and hang up once that has left. Rank 1 listens until then.
func (g *greeter) greet() error {
	endpoint, err := g.connect()
	if err != nil {
		return err
	}
	defer endpoint.Close()
	if g.world.Rank() == 1 {
		if err := g.retry(func() error { return uct.ErrBusy }); !g.complete {
			return err
		}
		return nil
	}
	if err := g.retry(func() error { return endpoint.Send(0, uct.Header{}, []byte("hello")) }); err != nil {
		return err
	}
	return g.retry(endpoint.Flush)
}

// retry drives the interface for as long as try is busy, and the endpoint lives.
func (g *greeter) retry(try func() error) error {
	for g.ctx.Err() == nil {
		events := g.iface.Progress()
		if g.failure != nil {
			return g.failure
		}
		if err := try(); err != uct.ErrBusy {
			return err
		}
		if events == 0 && g.iface.Arm() {
			g.bell.Sleep()
		}
	}
	return g.ctx.Err()
}

// A transport gives a message whole, or in pieces.

func (g *greeter) Deliver(_ uct.MessageID, _ uct.Header, payload []byte) {
	g.message, g.complete = append(g.message, payload...), true
}

func (g *greeter) Announce(_ uct.MessageID, _ uct.Header, size int) { g.message = make([]byte, size) }
func (g *greeter) Buffer(offset int) []byte                         { return g.message[offset:] }
func (g *greeter) Complete()                                        { g.complete = true }
func (g *greeter) Connected()                                       {}
func (g *greeter) Failed(err error)                                 { g.failure = err }
