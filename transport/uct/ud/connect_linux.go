//go:build !portable

package ud

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/handshake"
	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/reliable"
	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/udp"
)

func (f *iface) Connect(peer uct.Peer, address []byte, receiver uct.Receiver) (uct.Endpoint, error) {
	if f.closed {
		return nil, wrap(errors.New("the interface is closed"))
	}
	candidates, err := f.route(peer.Worker, address)
	if err != nil {
		return nil, wrap(err)
	}
	link, err := f.links.Connect(peer, candidates)
	if err != nil {
		return nil, wrapFor(peer, err)
	}
	f.resumePolling()
	e := f.newEndpoint(link)
	e.receiver = receiver
	e.transmit(f.now())
	f.socket.Flush()
	return e, nil
}

func (f *iface) queueRequest(to netip.AddrPort, datagram []byte) {
	address := f.socket.Address(to)
	f.socket.Queue(&address, datagram, nil)
}

// greet takes a datagram of the handshake.
func (f *iface) greet(datagram []byte, from *udp.Address) {
	outcome := f.links.Receive(datagram)
	if outcome.Replaced != nil {
		old := f.byID[outcome.Replaced.ID]
		old.failLater(uct.ErrClosed)
		old.report()
		outcome = f.links.Receive(datagram)
	}
	if outcome.Answer != nil {
		f.socket.Queue(from, outcome.Answer, nil)
		f.socket.Flush()
	}
	if outcome.Echoed != nil {
		f.byID[outcome.Echoed.ID].to = *from
	}
	if outcome.Stale != 0 {
		f.reset(from, outcome.Stale)
	}
	if outcome.Established != nil {
		f.establish(outcome.Established, from)
	}
	f.checkCandidates(outcome.Refused)
}

// checkCandidates fails the endpoint of link, which may be nil, if it has nowhere left to try.
func (f *iface) checkCandidates(link *handshake.Link) {
	if link != nil {
		if err := link.Err(); err != nil {
			f.byID[link.ID].failLater(fmt.Errorf("cannot connect: %w", err))
		}
	}
}

// establish opens an endpoint, which sends to where the peer's proof came from.
func (f *iface) establish(link *handshake.Link, from *udp.Address) {
	e, requested := f.byID[link.ID]
	if !requested {
		e = f.newEndpoint(link)
	}
	if e.to = *from; e.state == broken {
		return // closing it will tell the peer
	}
	addrPort := from.AddrPort()
	size := udp.PathSize(addrPort)
	if size <= udp.MaxSize/2 {
		f.socket.Coalesce()
	}
	e.state, f.byToken[link.Token] = connected, e
	e.conn = reliable.New(reliable.Config{
		To: link.PeerID, Token: link.Token, Window: link.Window,
		Size: size, Local: addrPort.Addr().IsLoopback(), Timeout: f.timeout, Pool: &f.pool,
	}, f.now())
	e.deferWork()
	if !requested && f.config.Accept != nil {
		e.receiver = f.config.Accept(link.Peer, e)
	}
	if e.receiver == nil {
		e.Close()
	}
	if e.state != closed {
		e.receiver.Connected()
	}
}

// reset tells a peer that the connection with this token is no more.
func (f *iface) reset(to *udp.Address, token uint64) {
	h := reliable.Header{Kind: reliable.Reset, Token: token}
	f.socket.Queue(to, h.Append(f.scratch[:0]), nil)
	f.socket.Flush()
}
