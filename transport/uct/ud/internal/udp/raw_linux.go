//go:build !portable

package udp

import (
	"encoding/binary"
	"net/netip"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file has the kernel's structures, and all of the package's unsafe code.
// The calls never block, so they are raw: the scheduler is not told.

// An Address is a sockaddr_in or a sockaddr_in6.
type Address [unix.SizeofSockaddrInet6]byte

// Address converts an address that the socket Reaches.
func (s *Socket) Address(to netip.AddrPort) (a Address) {
	binary.NativeEndian.PutUint16(a[:], uint16(s.family))
	binary.BigEndian.PutUint16(a[2:], to.Port())
	if s.family == unix.AF_INET {
		*(*[4]byte)(a[4:]) = to.Addr().As4()
	} else {
		*(*[16]byte)(a[8:]) = to.Addr().As16()
		binary.NativeEndian.PutUint32(a[24:], zoneIndex(to.Addr()))
	}
	return a
}

// AddrPort is the reverse of [Socket.Address].
func (a *Address) AddrPort() netip.AddrPort {
	ip := netip.AddrFrom16([16]byte(a[8:])).Unmap()
	if binary.NativeEndian.Uint16(a[:]) == unix.AF_INET {
		ip = netip.AddrFrom4([4]byte(a[4:]))
	} else if zone := binary.NativeEndian.Uint32(a[24:]); zone != 0 {
		ip = ip.WithZone(strconv.FormatUint(uint64(zone), 10))
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(a[2:]))
}

// A message is an mmsghdr.
type message struct {
	unix.Msghdr
	length uint32
}

// A control is a control message that holds the size of a packet's datagrams: 16
// bits of it on the way out, and 32 on the way in.
type control struct {
	unix.Cmsghdr
	value [8]byte
}

func (m *message) setName(a *Address) { m.Name, m.Namelen = &a[0], uint32(len(a)) }

func (m *message) setControl(c *control) {
	m.Control = (*byte)(unsafe.Pointer(c))
	m.SetControllen(unix.CmsgSpace(4))
}

func vectorOf(b []byte) unix.Iovec {
	v := unix.Iovec{Base: &b[0]}
	v.SetLen(len(b))
	return v
}

func (m *message) firstVector() []byte { return unsafe.Slice(m.Iov.Base, m.Iov.Len) }

func sendTo(fd int, b []byte, to *Address) syscall.Errno {
	_, _, errno := syscall.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)),
		0, uintptr(unsafe.Pointer(to)), uintptr(len(to)))
	return errno
}

func receiveFrom(fd int, b []byte, from *Address) (int, syscall.Errno) {
	size := uint32(len(from))
	n, _, errno := syscall.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)),
		0, uintptr(unsafe.Pointer(from)), uintptr(unsafe.Pointer(&size)))
	return int(n), errno
}

// transfer is sendmmsg or recvmmsg.
func transfer(call uintptr, fd int, messages []message) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&messages[0])), uintptr(len(messages)), 0, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}
