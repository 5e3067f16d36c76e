//go:build !portable

package sock

import (
	"math"
	"net/netip"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These calls never block, so they are raw: the scheduler is not told. The socket
// calls also skip the file layer's checks, which read and write go through.

// Read reads into a, which is not empty, and then into b.
func Read(fd int, a, b []byte) (int, error) {
	if len(b) == 0 {
		n, _, errno := syscall.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(&a[0])), uintptr(len(a)), unix.MSG_DONTWAIT, 0, 0)
		return readResult(int(n), asError(errno))
	}
	return readResult(vectored(unix.SYS_RECVMSG, fd, unix.MSG_DONTWAIT, a, b, nil))
}

// Write writes a, b and c, which are not all empty.
func Write(fd int, a, b, c []byte) (int, error) {
	const flags = unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL
	if len(b)+len(c) == 0 {
		n, _, errno := syscall.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(&a[0])), uintptr(len(a)), flags, 0, 0)
		return writeResult(int(n), asError(errno))
	}
	return writeResult(vectored(unix.SYS_SENDMSG, fd, flags, a, b, c))
}

// Signal sends a datagram of one byte to the abstract Unix socket that has this name.
func Signal(fd int, name []byte) error {
	var to struct {
		family uint16
		path   [108]byte
	}
	to.family = unix.AF_UNIX
	length := 3 + copy(to.path[1:], name)
	_, _, errno := syscall.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(&to.path)), 1,
		unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, uintptr(unsafe.Pointer(&to)), uintptr(length))
	return asError(errno)
}

func vectored(call uintptr, fd int, flags uintptr, a, b, c []byte) (int, error) {
	var vector [3]unix.Iovec
	count := 0
	for _, part := range [...][]byte{a, b, c} {
		if len(part) > 0 {
			vector[count].Base = &part[0]
			vector[count].SetLen(len(part))
			count++
		}
	}
	message := unix.Msghdr{Iov: &vector[0]}
	message.SetIovlen(count)
	n, _, errno := syscall.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(&message)), flags)
	return int(n), asError(errno)
}

// epollPoll is epoll_wait with a timeout of 0.
func epollPoll(epoll int, events []unix.EpollEvent) int {
	n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}

func asError(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}

// KeepsAcknowledged says that what a TCP socket has acknowledged can still be read after
// a reset, or a shutdown. Linux then empties only the queue of what was to be sent.
const KeepsAcknowledged = true

// Unacknowledged is at least how many of the bytes that were written the peer's kernel may lack. A reset does not lower it.
func Unacknowledged(fd int) int {
	var n int32
	if _, _, errno := syscall.RawSyscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCOUTQ, uintptr(unsafe.Pointer(&n))); errno != 0 || n < 0 {
		return math.MaxInt32
	}
	return int(n)
}

// DeferPort lets a socket that is bound to an address get its port when it connects.
// Otherwise no two connections could share a port, and a large job would run out.
func DeferPort(fd uintptr) {
	_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1)
}

// Unpace gives a TCP connection within this host Reno, which any user may choose. No network lies on
// its path, and a congestion control that paces, as BBR does, only takes a timer's interrupt for each burst.
func Unpace(fd int) {
	local, _ := unix.Getsockname(fd)
	remote, _ := unix.Getpeername(fd)
	if from, to := ipOf(local), ipOf(remote); to.IsLoopback() || to.IsValid() && from == to {
		_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
	}
}

func ipOf(address unix.Sockaddr) netip.Addr {
	switch a := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrFrom4(a.Addr)
	case *unix.SockaddrInet6:
		return netip.AddrFrom16(a.Addr).Unmap()
	default:
		return netip.Addr{}
	}
}
