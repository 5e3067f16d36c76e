//go:build !portable

package udp

import (
	"bytes"
	"encoding/binary"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	maxSegments = 64  // datagrams in a packet, by the limit of the first kernels that could cut one
	maxInline   = 512 // a payload that is cheaper to copy than to point at
	sendTries   = 3
)

// An outbox holds the arguments of one sendmmsg.
type outbox struct {
	messages [16]message
	packets  [16]packet
	vectors  [512]unix.Iovec
	bytes    [16 << 10]byte

	count, vectorCount, byteCount int
}

// A packet is one datagram, or a run for the kernel to cut: all of one size, but for the last.
type packet struct {
	to                    Address
	stride, size, vectors int
	control               control
}

func (p *packet) takes(to *Address, size int) bool {
	return size <= p.stride && p.size%p.stride == 0 && p.size+size <= min(MaxSize, maxSegments*p.stride) && p.to == *to
}

// Queue adds a datagram to those that the next Flush sends. It copies the header,
// which has 1 to 1024 bytes. The pieces of the payload must stay until then.
func (s *Socket) Queue(to *Address, header []byte, payload [][]byte) {
	if s.out == nil {
		s.out = new(outbox)
	}
	o := s.out
	if o.count == len(o.messages) || o.vectorCount+1+len(payload) > len(o.vectors) || o.byteCount+len(header)+maxInline > len(o.bytes) {
		s.Flush()
	}
	size := len(header)
	for _, piece := range payload {
		size += len(piece)
	}
	if !s.segments || o.count == 0 || !o.packets[o.count-1].takes(to, size) {
		o.packets[o.count] = packet{to: *to, stride: size}
		o.messages[o.count] = message{Msghdr: unix.Msghdr{Iov: &o.vectors[o.vectorCount]}}
		o.count++
	}
	o.packets[o.count-1].size += size

	head := append(o.bytes[o.byteCount:o.byteCount], header...)
	if size-len(header) <= maxInline {
		for _, piece := range payload {
			head = append(head, piece...)
		}
		payload = nil
	}
	o.byteCount += len(head)
	o.point(head)
	for _, piece := range payload {
		o.point(piece)
	}
}

func (o *outbox) point(b []byte) {
	o.vectors[o.vectorCount] = vectorOf(b)
	o.vectorCount++
	o.packets[o.count-1].vectors++
}

// Flush sends what is queued. A datagram that finds no room in the kernel is
// lost, as it would be at a busy switch.
func (s *Socket) Flush() {
	o := s.out
	if o == nil || o.count == 0 {
		return
	}
	for done, tries := 0, 0; done < o.count; {
		n, errno := s.send(done)
		if done += n; done == o.count {
			break
		}
		// The call may have failed only to report an earlier datagram's error. After the first message it does not even say so.
		s.mayHaveErrors = true
		if tries++; n > 0 {
			tries = 0
		} else if tries == sendTries {
			s.giveUp(done, errno)
			done, tries = done+1, 0
		}
	}
	clear(o.vectors[:o.vectorCount])
	o.count, o.vectorCount, o.byteCount = 0, 0, 0
}

// send passes the kernel the packets from first on, and returns how many it took.
func (s *Socket) send(first int) (int, syscall.Errno) {
	o := s.out
	if o.vectorCount == 1 { // sendto spares the kernel two copies of arguments
		if errno := sendTo(s.fd, o.bytes[:o.byteCount], &o.packets[0].to); errno != 0 {
			return 0, errno
		}
		return 1, 0
	}
	for i := first; i < o.count; i++ {
		m, p := &o.messages[i], &o.packets[i]
		m.setName(&p.to)
		m.SetIovlen(p.vectors)
		if p.size > p.stride {
			p.control.Level, p.control.Type = unix.SOL_UDP, unix.UDP_SEGMENT
			p.control.SetLen(unix.CmsgLen(2))
			binary.NativeEndian.PutUint16(p.control.value[:], uint16(p.stride))
			m.setControl(&p.control)
		}
	}
	return transfer(unix.SYS_SENDMMSG, s.fd, o.messages[first:o.count])
}

func (s *Socket) giveUp(i int, errno syscall.Errno) {
	p := &s.out.packets[i]
	switch run := p.size > p.stride; {
	case errno == unix.EAGAIN, errno == unix.ENOBUFS, errno == unix.ENOMEM:
		return
	case errno == unix.ECONNREFUSED:
		return // never this datagram's own
	case run && (errno == unix.EINVAL || errno == unix.EMSGSIZE) && p.stride > PathSize(p.to.AddrPort()):
		errno = unix.EMSGSIZE
	case run && (errno == unix.EINVAL || errno == unix.EMSGSIZE || errno == unix.EIO):
		s.segments = false // the route cannot, as with IPsec or no checksum offload
		return
	}
	if len(s.sendErrors) < maxSendErrors {
		s.sendErrors = append(s.sendErrors, SendError{bytes.Clone(s.out.messages[i].firstVector()), errno})
	}
}
