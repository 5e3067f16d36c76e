//go:build !portable

package udp

import (
	"encoding/binary"
	"syscall"

	"golang.org/x/sys/unix"
)

// Batch is the most packets that one Receive returns.
const Batch = 8

// A Packet is one datagram, or several from one sender that the kernel has joined.
type Packet struct {
	From   Address
	rest   []byte
	stride int
}

// Next returns the packet's next datagram, or nothing.
func (p *Packet) Next() []byte {
	n := min(p.stride, len(p.rest))
	datagram := p.rest[:n:n]
	p.rest = p.rest[n:]
	return datagram
}

// An inbox holds the arguments of one recvmmsg.
type inbox struct {
	messages [Batch]message
	packets  [Batch]Packet
	vectors  [Batch]unix.Iovec
	controls [Batch]control
	rooms    *[Batch][64 << 10]byte // apart, so that the collector does not scan it
}

func newInbox() *inbox {
	in := &inbox{rooms: new([Batch][64 << 10]byte)}
	for i := range Batch {
		in.vectors[i] = vectorOf(in.rooms[i][:])
		in.messages[i].Iov = &in.vectors[i]
		in.messages[i].SetIovlen(1)
		in.ready(i)
	}
	return in
}

// ready restores the lengths that the kernel writes.
func (in *inbox) ready(i int) {
	in.messages[i].setName(&in.packets[i].From)
	in.messages[i].setControl(&in.controls[i])
}

// Receive returns up to limit packets, which are valid until the next call. With
// a limit of 1 it returns sooner. It also says whether it found the socket empty.
func (s *Socket) Receive(limit int) (packets []Packet, drained bool) {
	if s.in == nil {
		s.in = newInbox()
	}
	n, errno := s.receive(limit)
	if errno != 0 && errno != unix.EAGAIN {
		s.mayHaveErrors = true
	}
	// A batch is cut short by an error too, so only EAGAIN proves that there is no more.
	return s.in.packets[:n], errno == unix.EAGAIN
}

func (s *Socket) receive(limit int) (int, syscall.Errno) {
	in := s.in
	if limit == 1 && !s.coalesces {
		p := &in.packets[0]
		size, errno := receiveFrom(s.fd, in.rooms[0][:], &p.From)
		if errno != 0 {
			return 0, errno
		}
		p.rest, p.stride = in.rooms[0][:size], size
		return 1, 0
	}
	n, errno := transfer(unix.SYS_RECVMMSG, s.fd, in.messages[:limit])
	for i := range n {
		m, p, c := &in.messages[i], &in.packets[i], &in.controls[i]
		p.rest, p.stride = in.rooms[i][:m.length], int(m.length)
		if m.Controllen > 0 && c.Level == unix.SOL_UDP && c.Type == unix.UDP_GRO {
			p.stride = int(binary.NativeEndian.Uint32(c.value[:]))
		}
		in.ready(i)
	}
	return n, errno
}
