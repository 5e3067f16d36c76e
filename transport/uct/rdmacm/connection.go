//go:build rdma && linux

package rdmacm

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"syscall"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A connection is either side of an introduction.
type connection struct {
	remote netip.AddrPort
	data   []byte

	mu    sync.Mutex // guards the rest
	id    *identifier
	local netip.AddrPort
	turn  turn
	cause error // set once it is ending
}

// A turn is the step that the owner may take next.
type turn uint8

const (
	toWait turn = iota
	toRequest
	toAnswer
	toNotify
)

func (c *connection) start() (err error) {
	if !serves(c.remote.Addr()) {
		return errors.New("no RDMA device leads there")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.id, err = newIdentifier(nil); err != nil {
		return err
	}
	return c.id.resolveAddress(c.remote)
}

// follow reports the events, to the end.
func (c *connection) follow(observer uct.Observer) {
	end := uct.Event{Kind: uct.Ended}
	for c.ending() == nil {
		e, err := c.id.next()
		if err != nil {
			c.stop(fmt.Errorf("%w: %w", uct.ErrReset, err))
		} else if err := e.failure(); err != nil {
			if c.stop(err); errors.Is(c.ending(), uct.ErrRejected) {
				end.Data, _ = unframe(e.data)
			}
		} else if report, ok := c.advance(e); ok {
			observer(report)
		}
	}
	if c.id != nil {
		c.id.close()
	}
	end.Err = c.ending()
	observer(end)
}

func (c *connection) advance(e event) (report uct.Event, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e.kind {
	case addressResolved:
		if err := c.id.resolveRoute(); err != nil {
			c.stopLocked(fmt.Errorf("%w: %w", uct.ErrUnreachable, err))
		}
	case routeResolved:
		c.local, _ = c.id.addresses()
		c.turn = toRequest
		return uct.Event{Kind: uct.Resolved}, true
	case connectResponse:
		data, _ := unframe(e.data)
		c.turn = toNotify
		return uct.Event{Kind: uct.Accepted, Data: data}, true
	case established:
		return uct.Event{Kind: uct.Established}, true
	}
	return report, false
}

// noSuchService is InfiniBand's reason for a rejection at a port where nothing listens.
const noSuchService = 8

// failure returns why the event ends a connection, or nil if it does not.
func (e event) failure() error {
	_, framed := unframe(e.data)
	var cause error
	switch {
	case e.kind == rejected && e.status == noSuchService:
		return fmt.Errorf("%w: nothing listens there", uct.ErrUnreachable)
	case e.kind == rejected && framed:
		return uct.ErrRejected
	case (e.kind == unreachable || e.kind == connectError) && e.status == -int(syscall.ETIMEDOUT):
		return uct.ErrTimedOut
	case e.kind == addressError || e.kind == routeError || e.kind == unreachable:
		cause = uct.ErrUnreachable
	case e.kind == rejected || e.kind == disconnected || e.kind == connectError || e.kind == deviceRemoved,
		e.kind == connectResponse && !framed:
		cause = uct.ErrReset
	default:
		return nil
	}
	if e.status < 0 {
		return fmt.Errorf("%w (%v: %w)", cause, e.kind, syscall.Errno(-e.status))
	}
	return fmt.Errorf("%w (%v)", cause, e.kind)
}

func (c *connection) ending() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cause
}

func (c *connection) stop(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopLocked(cause)
}

func (c *connection) stopLocked(cause error) {
	if c.cause == nil {
		if c.cause = cause; c.id != nil {
			c.id.interrupt()
		}
	}
}

// step does a step if it is its turn. If the step fails, the connection ends with that.
func (c *connection) step(name string, turn turn, data []byte, limit int, do func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.cause != nil:
		return c.cause
	case c.turn != turn:
		return fmt.Errorf("rdmacm: %s is out of turn", name)
	case len(data) > limit:
		return fmt.Errorf("rdmacm: %s carries %d bytes at most, not %d", name, limit, len(data))
	}
	c.turn = toWait
	if err := do(); err != nil {
		c.stopLocked(fmt.Errorf("%w: %w", uct.ErrReset, err))
	}
	return nil
}

func (c *connection) Request(data []byte) error {
	return c.step("Request", toRequest, data, Manager{}.Limits().Request, func() error { return c.id.connect(frame(data), false) })
}

func (c *connection) Accept(data []byte) error {
	return c.step("Accept", toAnswer, data, Manager{}.Limits().Accept, func() error { return c.id.connect(frame(data), true) })
}

func (c *connection) Reject(data []byte) error {
	return c.step("Reject", toAnswer, data, Manager{}.Limits().Reject, func() error {
		c.id.reject(frame(data))
		c.stopLocked(uct.ErrClosed)
		return nil
	})
}

func (c *connection) Notify() error {
	return c.step("Notify", toNotify, nil, 0, func() error { return c.id.establish() })
}

func (c *connection) Disconnect() { c.stop(uct.ErrClosed) }

func (c *connection) Data() []byte { return c.data }

func (c *connection) RemoteAddr() netip.AddrPort { return c.remote }

func (c *connection) LocalAddr() netip.AddrPort {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.local
}
