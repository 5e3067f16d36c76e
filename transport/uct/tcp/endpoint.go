package tcp

import (
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/link"
	"github.com/gorun-mpi/gorun/transport/uct/internal/sock"
)

type state uint8

const (
	connecting state = iota
	open
	broken    // the socket is shut down, and is being read to its end
	suspended // waiting for another connection; see resume.go
	resuming  // waiting to hear on that how much the peer has
	closed
)

// The driver guards an endpoint. An idle one holds no buffer, but for what it may have to send again.
type endpoint struct {
	state      state
	receiver   uct.Receiver
	stream     byteStream
	in         reader
	out        writer
	isDeferred bool    // in iface.deferred
	ledger     *ledger // nil unless it can resume

	iface *iface
	link  *link.Link[*tlsStream]
	fd    int
	made  time.Time

	targets []string // what to dial
}

func (e *endpoint) hasSocket() bool {
	return e.state == open || e.state == broken || e.state == resuming
}

func (e *endpoint) dial(targets []string, token uint64) {
	e.targets = targets
	e.link.Dial(targets, token)
}

func (f *iface) newEndpoint(l *link.Link[*tlsStream], receiver uct.Receiver) *endpoint {
	e := &endpoint{iface: f, link: l, receiver: receiver, made: time.Now()}
	l.Endpoint = e
	return e
}

// refusal is what a send gives on an endpoint that is not open.
func (e *endpoint) refusal() error {
	if e.state == closed {
		return uct.ErrClosed
	}
	return uct.ErrBusy
}

// Attach implements link.Endpoint.
func (e *endpoint) Attach(fd int, encrypted *tlsStream) {
	f := e.iface
	if err := f.sockets.Add(fd, e); err != nil {
		e.link.Close()
		socket(fd).close()
		e.Fail(e.link.Wrap(err))
		return
	}
	if f.staging == nil {
		f.staging = make([]byte, stagingSize)
	}
	sock.Unpace(fd)
	f.liftLimit(fd, e.link.Resumable() && e.link.Dialed())
	isFirst := e.state == connecting
	e.state, e.fd, e.stream = open, fd, socket(fd)
	if encrypted != nil {
		e.stream, encrypted.wire, encrypted.hasMore = encrypted, e.stream, e.noteUnread
	}
	f.connected++
	f.untilSweep = 0
	if e.link.Resumable() {
		if isFirst {
			e.ledger = new(ledger)
		}
		e.ledger.direct = e.link.Direct()
	}
	if e.link.Resumed() {
		e.beginResume()
	}
	if isFirst {
		e.receiver.Connected()
	}
}

// Fail implements link.Endpoint.
func (e *endpoint) Fail(err error) {
	e.Close()
	e.receiver.Failed(err)
}

func (e *endpoint) Close() {
	e.link.Close()
	if e.hasSocket() {
		e.sayEnd()
		e.detach()
	}
	e.state = closed
	e.out.release()
	if e.ledger != nil {
		e.ledger.kept.trim(e.ledger.kept.end)
	}
}

// detach closes the socket.
func (e *endpoint) detach() {
	f := e.iface
	f.connected--
	f.cool(e)
	f.sockets.Remove(e.fd)
	e.stream.close()
}

func (e *endpoint) noteUnread(unread bool) {
	if e.in.unread = unread; unread {
		e.deferWork()
	}
}

// deferWork has the next Progress look at the endpoint.
func (e *endpoint) deferWork() {
	if !e.isDeferred {
		e.isDeferred = true
		e.iface.deferred = append(e.iface.deferred, e)
	}
}
