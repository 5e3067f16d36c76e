package bootstrap

import (
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// A tunnel is a memberlist transport over channels that the job already has.
// So members open no port, need no route to the seed, and never time out.
//
// It relies on memberlist writing each message of a stream with one Write, and
// on no stream having more than one message each way.
type tunnel struct {
	outbound *stream
	inbound  chan net.Conn
}

var errNoPackets = errors.New("the tunnel carries streams only")

// Members are told apart by name, and all advertise this.
var placeholder = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1}

func (t *tunnel) DialAddressTimeout(memberlist.Address, time.Duration) (net.Conn, error) {
	return t.outbound, nil
}

func (t *tunnel) StreamCh() <-chan net.Conn { return t.inbound }

func (*tunnel) DialTimeout(string, time.Duration) (net.Conn, error) {
	return nil, errors.New("the tunnel dials by name only")
}

func (*tunnel) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return placeholder.IP, placeholder.Port, nil
}

func (*tunnel) WriteToAddress([]byte, memberlist.Address) (time.Time, error) {
	return time.Time{}, errNoPackets
}

func (*tunnel) WriteTo([]byte, string) (time.Time, error) { return time.Time{}, errNoPackets }
func (*tunnel) PacketCh() <-chan *memberlist.Packet       { return nil }
func (*tunnel) Shutdown() error                           { return nil }

// deliver hands memberlist a message that starts a stream, and waits until it
// is done with it. Any answer goes to reply.
func (t *tunnel) deliver(message []byte, reply func([]byte)) {
	done := make(chan struct{})
	t.inbound <- &stream{unread: message, send: reply, closed: sync.OnceFunc(func() { close(done) })}
	<-done
}

// A stream is one memberlist stream. One goroutine uses it.
type stream struct {
	send   func(message []byte)
	await  func() ([]byte, error) // fetches the message to be read, if unread is not it
	unread []byte
	closed func()
}

func (s *stream) Read(p []byte) (n int, err error) {
	if await := s.await; await != nil {
		s.await = nil
		if s.unread, err = await(); err != nil {
			return 0, err
		}
	}
	if len(s.unread) == 0 {
		return 0, io.EOF
	}
	n = copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *stream) Write(p []byte) (int, error) {
	s.send(p)
	return len(p), nil
}

func (s *stream) Close() error {
	if s.closed != nil {
		s.closed()
	}
	return nil
}

func (*stream) LocalAddr() net.Addr              { return placeholder }
func (*stream) RemoteAddr() net.Addr             { return placeholder }
func (*stream) SetDeadline(time.Time) error      { return nil }
func (*stream) SetReadDeadline(time.Time) error  { return nil }
func (*stream) SetWriteDeadline(time.Time) error { return nil }
