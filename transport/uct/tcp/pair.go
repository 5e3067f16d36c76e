package tcp

import (
	"errors"

	"github.com/gorun-mpi/gorun/transport/uct"
)

var _ uct.Pairer = (*iface)(nil)

// A pairedEndpoint dials when it is paired, as its peer does. The dials cross and
// one wins, so a pair connects if either side can reach the other.
type pairedEndpoint struct {
	*endpoint
	token  uint64
	paired bool
}

func (f *iface) NewEndpoint(peer uct.Peer, receiver uct.Receiver) (uct.PairedEndpoint, error) {
	l, err := f.connector.NewLink(peer)
	if err != nil {
		return nil, err
	}
	return &pairedEndpoint{endpoint: f.newEndpoint(l, receiver), token: l.Reserve()}, nil
}

func (p *pairedEndpoint) Address() []byte {
	a := p.iface.address
	a.token = p.token
	return a.encode()
}

func (p *pairedEndpoint) Pair(address []byte) error {
	targets, token, err := p.iface.route(p.link.Peer.Worker, address)
	switch {
	case p.state == closed:
		return uct.ErrClosed
	case err != nil:
		return err
	case token == 0:
		return errors.New("tcp: Pair needs an endpoint's address, not an interface's")
	case p.paired:
		return errors.New("tcp: the endpoint is paired already")
	}
	p.paired = true
	if p.state == connecting {
		p.dial(targets, token)
	}
	return nil
}
