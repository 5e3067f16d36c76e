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
	broken // a write failed; Failed follows what can still be read
	closed
)

// The driver guards an endpoint. An idle one holds no buffer.
type endpoint struct {
	state      state
	receiver   uct.Receiver
	stream     byteStream
	in         reader
	out        writer
	isDeferred bool // in iface.deferred

	iface *iface
	link  *link.Link[*tlsStream]
	fd    int
	made  time.Time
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
		socket(fd).close()
		e.Fail(e.link.Wrap(err))
		return
	}
	if f.staging == nil {
		f.staging = make([]byte, stagingSize)
	}
	sock.Unpace(fd)
	f.liftLimit(fd)
	e.state, e.fd, e.stream = open, fd, socket(fd)
	if encrypted != nil {
		e.stream, encrypted.wire, encrypted.hasMore = encrypted, e.stream, e.noteUnread
	}
	f.connected++
	f.untilSweep = 0
	e.receiver.Connected()
}

// Fail implements link.Endpoint.
func (e *endpoint) Fail(err error) {
	e.Close()
	e.receiver.Failed(err)
}

func (e *endpoint) Close() {
	if e.state == open || e.state == broken {
		f := e.iface
		f.connected--
		f.cool(e)
		f.sockets.Remove(e.fd)
		e.stream.close()
		e.out.release()
	}
	e.state = closed
	e.link.Close()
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
