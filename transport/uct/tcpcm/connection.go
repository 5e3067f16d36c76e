package tcpcm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"syscall"

	"github.com/gorun-mpi/gorun/internal/tcpwatch"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A phase says whose turn it is, and for what.
type phase uint8

const (
	resolving    phase = iota
	mayRequest         // client
	awaitsReply        // client
	mayNotify          // client
	mayReply           // server
	awaitsNotice       // server
	established
	closed
)

// A connection is either side. Its goroutine reads, and makes every callback.
type connection struct {
	remote      netip.AddrPort
	data        []byte
	stopDialing context.CancelFunc // nil at the server

	mu     sync.Mutex // guards the rest
	phase  phase
	socket net.Conn
	local  netip.AddrPort
}

func (c *connection) RemoteAddr() netip.AddrPort { return c.remote }
func (c *connection) Data() []byte               { return c.data }

func (c *connection) LocalAddr() netip.AddrPort {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.local
}

func (c *connection) Request(data []byte) error {
	return c.send(frame{request, data}, mayRequest, awaitsReply)
}

func (c *connection) Accept(data []byte) error {
	return c.send(frame{accept, data}, mayReply, awaitsNotice)
}

func (c *connection) Reject(data []byte) error { return c.send(frame{reject, data}, mayReply, closed) }
func (c *connection) Notify() error            { return c.send(frame{kind: notify}, mayNotify, established) }

func (c *connection) send(f frame, from, to phase) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case len(f.data) > maxData:
		return fmt.Errorf("tcp: private data holds at most %d bytes, not %d", maxData, len(f.data))
	case c.phase == closed:
		return uct.ErrClosed
	case c.phase != from:
		return errors.New("tcp: a step of the introduction is out of turn")
	}
	_, _ = c.socket.Write(f.encode()) // the reader meets any failure too, and reports it
	if c.phase = to; to == closed {
		_ = c.socket.Close()
	}
	return nil
}

func (c *connection) Disconnect() { c.close() }

// close reports whether the connection was still open.
func (c *connection) close() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	wasOpen := c.phase != closed
	c.phase = closed
	if c.stopDialing != nil {
		c.stopDialing()
	}
	if c.socket != nil {
		_ = c.socket.Close()
	}
	return wasOpen
}

func (c *connection) attach(socket net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.socket, c.local = tcpwatch.Limit(socket, silenceLimit), addrPort(socket.LocalAddr())
}

func (c *connection) advance(from, to phase) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.phase != from {
		return false
	}
	c.phase = to
	return true
}

// follow turns frames into events until the connection ends.
func (c *connection) follow(observer uct.Observer, start phase) {
	if start == resolving {
		if !c.advance(resolving, mayRequest) {
			c.end(observer, uct.ErrClosed, nil)
			return
		}
		observer(uct.Event{Kind: uct.Resolved})
	}
	for heard := start != resolving; ; heard = true {
		f, err := readFrame(c.socket)
		switch {
		case errors.Is(err, errJunk) && !heard:
			c.end(observer, fmt.Errorf("%w: %w", uct.ErrUnreachable, err), nil)
		case err != nil:
			c.end(observer, classify(err, uct.ErrReset), nil)
		case f.kind == accept && c.advance(awaitsReply, mayNotify):
			observer(uct.Event{Kind: uct.Accepted, Data: f.data})
			continue
		case f.kind == notify && c.advance(awaitsNotice, established):
			observer(uct.Event{Kind: uct.Established})
			continue
		case f.kind == reject && c.advance(awaitsReply, established):
			c.end(observer, uct.ErrRejected, f.data)
		default:
			c.end(observer, fmt.Errorf("%w: the peer spoke out of turn", uct.ErrReset), nil)
		}
		return
	}
}

func (c *connection) end(observer uct.Observer, cause error, data []byte) {
	if !c.close() {
		cause, data = uct.ErrClosed, nil
	}
	observer(uct.Event{Kind: uct.Ended, Err: cause, Data: data})
}

// classify gives a socket's error its kind, which is usual unless the kernel timed out.
func classify(err, usual error) error {
	switch {
	case errors.Is(err, syscall.ETIMEDOUT):
		return fmt.Errorf("%w: %w", uct.ErrTimedOut, err)
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%w: the peer hung up", usual)
	default:
		return fmt.Errorf("%w: %w", usual, err)
	}
}

func addrPort(address net.Addr) netip.AddrPort {
	a := address.(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(a.Addr().Unmap(), a.Port())
}
