package membership

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// A frame carries one of memberlist's messages over a link, to the member with that number.
//
//	0      1      5
//	┌──────┬──────┬─────────
//	│ kind │  to  │ message…
//	└──────┴──────┴─────────
type frame struct {
	kind    frameKind
	to      int
	message []byte
}

type frameKind uint8

const (
	packet  frameKind = iota
	request           // the message that opens a stream
	answer            // the one that comes back on it
)

const (
	frameHeader = 5
	// everyone stands for all the members that have a link to the root.
	everyone = -2
)

func (f frame) encode() []byte {
	b := append(make([]byte, 0, frameHeader+len(f.message)), byte(f.kind))
	return append(binary.LittleEndian.AppendUint32(b, uint32(f.to)), f.message...)
}

func decodeFrame(b []byte) (frame, bool) {
	if len(b) <= frameHeader || frameKind(b[0]) > answer {
		return frame{}, false
	}
	return frame{frameKind(b[0]), int(int32(binary.LittleEndian.Uint32(b[1:]))), b[frameHeader:]}, true
}

// A tunnel is memberlist's transport over the links. The root passes on the packets between
// other members. Streams have the root at one end, and never time out.
//
// It relies on memberlist writing each message of a stream with one Write, and
// on no stream having more than one message each way.
type tunnel struct {
	self    int
	packets chan *memberlist.Packet
	streams chan net.Conn
	answers chan []byte // only a push/pull has one, and a member makes one at a time
	closed  chan struct{}
	serving sync.Mutex // held while a request is served, since memberlist drops those beyond 128 at once

	mu    sync.Mutex // guards links
	links map[int]func([]byte)
}

// Members are told apart by name, and all advertise this.
var placeholder = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1}

var errNoName = errors.New("the tunnel reaches members by name only")

func newTunnel(self int) *tunnel {
	return &tunnel{
		self: self, links: map[int]func([]byte){}, closed: make(chan struct{}),
		packets: make(chan *memberlist.Packet), streams: make(chan net.Conn), answers: make(chan []byte, 1),
	}
}

func (t *tunnel) connect(number int, send func([]byte)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.links[number] = send
}

func (t *tunnel) disconnect(number int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.links, number)
}

// send drops a frame for a member that has gone.
func (t *tunnel) send(f frame) {
	b, next := f.encode(), f.to
	if t.self != Root {
		next = Root
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if next == everyone {
		for _, send := range t.links {
			send(b)
		}
	} else if send := t.links[next]; send != nil {
		send(b)
	}
}

func (t *tunnel) receive(from int, b []byte) {
	switch f, ok := decodeFrame(b); {
	case !ok:
	case f.kind == request:
		t.serve(from, f.message)
	case f.kind == answer:
		select {
		case t.answers <- f.message:
		default:
		}
	case f.to == t.self:
		select {
		case t.packets <- &memberlist.Packet{Buf: f.message, From: placeholder}:
		case <-t.closed:
		}
	case t.self == Root:
		t.send(f)
	}
}

// serve hands memberlist a stream, and waits until it is done with it.
func (t *tunnel) serve(from int, message []byte) {
	t.serving.Lock()
	defer t.serving.Unlock()
	s := &stream{tunnel: t, writes: answer, peer: from, unread: message, done: make(chan struct{}, 1)}
	select {
	case t.streams <- s:
		<-s.done
	case <-t.closed:
	}
}

// dropAnswer forgets an answer that nobody read, such as an error about a push.
func (t *tunnel) dropAnswer() {
	select {
	case <-t.answers:
	default:
	}
}

func (t *tunnel) WriteToAddress(message []byte, to memberlist.Address) (time.Time, error) {
	number, err := strconv.Atoi(to.Name)
	if err == nil {
		t.send(frame{packet, number, message})
	}
	return time.Time{}, err
}

func (t *tunnel) DialAddressTimeout(to memberlist.Address, _ time.Duration) (net.Conn, error) {
	number, err := strconv.Atoi(to.Name)
	if err != nil {
		return nil, err
	}
	return &stream{tunnel: t, writes: request, peer: number}, nil
}

func (*tunnel) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return placeholder.IP, placeholder.Port, nil
}

// Shutdown is called once, however often memberlist's own is.
func (t *tunnel) Shutdown() error {
	close(t.closed)
	return nil
}

func (t *tunnel) PacketCh() <-chan *memberlist.Packet               { return t.packets }
func (t *tunnel) StreamCh() <-chan net.Conn                         { return t.streams }
func (*tunnel) WriteTo([]byte, string) (time.Time, error)           { return time.Time{}, errNoName }
func (*tunnel) DialTimeout(string, time.Duration) (net.Conn, error) { return nil, errNoName }

// A stream is one of memberlist's. One goroutine uses it.
type stream struct {
	tunnel *tunnel
	writes frameKind
	peer   int
	unread []byte // nil until the peer's message has come
	done   chan struct{}
}

func (s *stream) Read(p []byte) (int, error) {
	if s.unread == nil {
		select {
		case s.unread = <-s.tunnel.answers:
		case <-s.tunnel.closed:
		}
	}
	if len(s.unread) == 0 {
		return 0, io.EOF
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *stream) Write(p []byte) (int, error) {
	s.tunnel.send(frame{s.writes, s.peer, p})
	return len(p), nil
}

func (s *stream) Close() error {
	signal(s.done)
	return nil
}

func (*stream) LocalAddr() net.Addr              { return placeholder }
func (*stream) RemoteAddr() net.Addr             { return placeholder }
func (*stream) SetDeadline(time.Time) error      { return nil }
func (*stream) SetReadDeadline(time.Time) error  { return nil }
func (*stream) SetWriteDeadline(time.Time) error { return nil }
