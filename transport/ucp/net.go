package ucp

import (
	"context"
	"errors"
	"net"
)

// DialStream dials a listener, waits until the connection is up, and returns its [Stream].
// It suits the DialContext of an HTTP transport.
func (w *Worker) DialStream(ctx context.Context, address string) (net.Conn, error) {
	ep, err := w.Dial(address)
	if err != nil {
		return nil, err
	}
	if err := ep.Ready(ctx); err != nil {
		ep.Abort(nil)
		return nil, err
	}
	return ep.Stream(), nil
}

// Streams returns the listener as a [net.Listener], which accepts every request and yields its [Stream].
func (l *Listener) Streams() net.Listener { return streamListener{l} }

type streamListener struct{ listener *Listener }

func (l streamListener) Accept() (net.Conn, error) {
	ep, err := l.listener.Accept(context.Background())
	if errors.Is(err, ErrClosed) {
		err = net.ErrClosed
	}
	if err != nil {
		return nil, &net.OpError{Op: "accept", Net: "ucp", Addr: l.Addr(), Err: err}
	}
	return ep.Stream(), nil
}

func (l streamListener) Close() error   { return l.listener.Close() }
func (l streamListener) Addr() net.Addr { return netAddr(l.listener.address) }
