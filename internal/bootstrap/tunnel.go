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
	outbound *call
	inbound  chan net.Conn
}

var errNoPackets = errors.New("the tunnel carries streams only")

// Members are told apart by name, and all advertise this.
var nowhere = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1}

func (t *tunnel) DialAddressTimeout(memberlist.Address, time.Duration) (net.Conn, error) {
	return t.outbound, nil
}

func (t *tunnel) StreamCh() <-chan net.Conn { return t.inbound }

func (*tunnel) DialTimeout(string, time.Duration) (net.Conn, error) {
	return nil, errors.New("the tunnel dials by name only")
}

func (*tunnel) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return nowhere.IP, nowhere.Port, nil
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
	t.inbound <- &call{unread: message, send: reply, closed: sync.OnceFunc(func() { close(done) })}
	<-done
}

// A call is one memberlist stream. One goroutine uses it.
type call struct {
	send   func(message []byte)
	await  func() ([]byte, error) // fetches the message to be read, if unread is not it
	unread []byte
	closed func()
}

func (c *call) Read(p []byte) (n int, err error) {
	if await := c.await; await != nil {
		c.await = nil
		if c.unread, err = await(); err != nil {
			return 0, err
		}
	}
	if len(c.unread) == 0 {
		return 0, io.EOF
	}
	n = copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *call) Write(p []byte) (int, error) {
	c.send(p)
	return len(p), nil
}

func (c *call) Close() error {
	if c.closed != nil {
		c.closed()
	}
	return nil
}

func (*call) LocalAddr() net.Addr              { return nowhere }
func (*call) RemoteAddr() net.Addr             { return nowhere }
func (*call) SetDeadline(time.Time) error      { return nil }
func (*call) SetReadDeadline(time.Time) error  { return nil }
func (*call) SetWriteDeadline(time.Time) error { return nil }
