//go:build !portable

package ud

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/handshake"
	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/reliable"
	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/udp"
)

type state uint8

const (
	connecting state = iota
	connected
	broken // Failed follows what is still in the socket
	closed
)

// resets is how often a closing endpoint says so. Nobody acknowledges that, but a
// peer that misses them all is told again when it next sends.
const resets = 3

// The driver guards an endpoint. An idle one holds no buffer.
type endpoint struct {
	state    state
	receiver uct.Receiver
	conn     *reliable.Conn // once connected
	parser   parser
	to       udp.Address
	output   reliable.Output // queue, bound once

	isDeferred bool // in iface.deferred
	delivering bool // the receiver may be reading conn's memory
	timer      timer

	failure  error
	failedAt int // iface.received at that time

	iface *iface
	link  *handshake.Link
}

func (f *iface) newEndpoint(link *handshake.Link) *endpoint {
	e := &endpoint{iface: f, link: link, timer: timer{at: reliable.Never}}
	e.output = e.queue
	f.byID[link.ID] = e
	return e
}

// deferWork has the next Progress transmit for the endpoint.
func (e *endpoint) deferWork() {
	if !e.isDeferred {
		e.isDeferred = true
		e.iface.deferred = append(e.iface.deferred, e)
	}
}

// transmit queues all that is due. The caller flushes the socket.
func (e *endpoint) transmit(now time.Duration) {
	f := e.iface
	switch e.state {
	case connecting:
		e.link.Retry(now, f.queueRequest)
		f.checkCandidates(e.link)
	case connected:
		if e.conn.Transmit(now, e.output); e.conn.Dead() && e.conn.LosesData() {
			e.failLater(fmt.Errorf("%v: %w: %w", e.to.AddrPort(), errLosesData, os.ErrDeadlineExceeded))
		} else if e.conn.Dead() {
			e.failLater(fmt.Errorf("%v has not answered for %v: %w", e.to.AddrPort(), f.timeout, os.ErrDeadlineExceeded))
		}
	case broken, closed:
	}
	f.timers.advance(e, e.deadline())
}

func (e *endpoint) deadline() time.Duration {
	switch e.state {
	case connecting:
		return e.link.Deadline()
	case connected:
		return e.conn.Deadline()
	default:
		return reliable.Never
	}
}

func (e *endpoint) queue(h *reliable.Header, payload [][]byte) {
	f := e.iface
	f.socket.Queue(&e.to, h.Append(f.scratch[:0]), payload)
}

// receive takes a datagram that has the endpoint's token.
func (e *endpoint) receive(h *reliable.Header, payload []byte, now time.Duration) {
	e.deferWork()
	e.delivering = true
	for b := e.conn.Receive(h, payload, now); len(b) > 0; b = e.conn.Read() {
		for more := true; more && e.state != closed; {
			b, more = e.parser.step(b, e.receiver)
		}
		if e.state == closed {
			e.conn.Close()
			break
		}
	}
	e.delivering = false
}

// failLater has a later Progress report err.
func (e *endpoint) failLater(err error) {
	if e.state == connecting || e.state == connected {
		f := e.iface
		e.state, e.failure, e.failedAt = broken, err, f.received
		f.broken = append(f.broken, e)
	}
}

func (e *endpoint) report() {
	if e.state == broken {
		e.Close()
		e.receiver.Failed(wrapFor(e.link.Peer, e.failure))
	}
}

func (e *endpoint) Close() {
	if e.state == closed {
		return
	}
	f := e.iface
	if !errors.Is(e.failure, uct.ErrClosed) {
		e.sayGoodbye()
	}
	e.state = closed
	e.link.Close()
	f.timers.remove(e)
	delete(f.byID, e.link.ID)
	if e.conn != nil {
		delete(f.byToken, e.link.Token)
		if !e.delivering {
			e.conn.Close()
		}
	}
}

func (e *endpoint) sayGoodbye() {
	f := e.iface
	if e.state == connected {
		e.conn.AckNow() // so that the peer's Flush can succeed
		e.conn.Transmit(f.now(), e.output)
		f.socket.Flush()
	}
	if e.link.Token != 0 {
		for range resets {
			f.reset(&e.to, e.link.Token)
		}
	}
}

// refusal is what a send gives on an endpoint that is not connected.
func (e *endpoint) refusal() error {
	if e.state == closed {
		return uct.ErrClosed
	}
	return uct.ErrBusy
}
