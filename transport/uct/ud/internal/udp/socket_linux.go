//go:build !portable

package udp

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// bufferSize is what a socket asks for each way. The kernel caps it at net.core.rmem_max and wmem_max.
const bufferSize = 4 << 20

// A Socket is guarded by its driver.
type Socket struct {
	fd     int
	family int

	segments      bool // the kernel cuts a long send into datagrams
	coalesces     bool // and joins those that arrive together
	mayHaveErrors bool // the error queue may hold something
	sendErrors    []SendError

	// These are made on first use.
	out *outbox
	in  *inbox
}

// Listen binds a socket, and returns it with its port. Without a valid IP, it takes all of the host's, of both families.
func Listen(ip netip.Addr, port uint16) (*Socket, uint16, error) {
	s := &Socket{family: unix.AF_INET6}
	if ip.Is4() {
		s.family = unix.AF_INET
	}
	err := s.open()
	if errors.Is(err, unix.EAFNOSUPPORT) && !ip.IsValid() {
		return Listen(netip.IPv4Unspecified(), port)
	}
	if err != nil {
		return nil, 0, err
	}
	if err = s.configure(); err == nil {
		err = os.NewSyscallError("bind", unix.Bind(s.fd, s.sockaddr(ip, port)))
	}
	if err == nil && port == 0 {
		port, err = s.port()
	}
	if err != nil {
		_ = s.Close()
		return nil, 0, err
	}
	return s, port, nil
}

func (s *Socket) port() (uint16, error) {
	switch name, err := unix.Getsockname(s.fd); name := name.(type) {
	case *unix.SockaddrInet4:
		return uint16(name.Port), nil
	case *unix.SockaddrInet6:
		return uint16(name.Port), nil
	default:
		return 0, os.NewSyscallError("getsockname", err)
	}
}

func (s *Socket) open() (err error) {
	s.fd, err = unix.Socket(s.family, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	return os.NewSyscallError("socket", err)
}

func (s *Socket) configure() error {
	type option struct{ level, name, value int }
	options := []option{
		{unix.SOL_SOCKET, unix.SO_RCVBUF, bufferSize},
		{unix.SOL_SOCKET, unix.SO_SNDBUF, bufferSize},
		// An IPv6 socket needs these too, for its IPv4 peers.
		{unix.SOL_IP, unix.IP_RECVERR, 1},
		// What is never fragmented needs no IP id, whose counters all cores share.
		{unix.SOL_IP, unix.IP_MTU_DISCOVER, unix.IP_PMTUDISC_DO},
	}
	if s.family == unix.AF_INET6 {
		options = append(options,
			option{unix.SOL_IPV6, unix.IPV6_RECVERR, 1},
			option{unix.SOL_IPV6, unix.IPV6_V6ONLY, 0},
			// A datagram that is too long for the path is an error, and is not sent in fragments.
			option{unix.SOL_IPV6, unix.IPV6_MTU_DISCOVER, unix.IPV6_PMTUDISC_DO},
		)
	}
	for _, o := range options {
		if err := unix.SetsockoptInt(s.fd, o.level, o.name, o.value); err != nil {
			return os.NewSyscallError("setsockopt", err)
		}
	}
	_, err := unix.GetsockoptInt(s.fd, unix.SOL_UDP, unix.UDP_SEGMENT)
	s.segments = err == nil
	return nil
}

func (s *Socket) sockaddr(ip netip.Addr, port uint16) unix.Sockaddr {
	if s.family == unix.AF_INET {
		return &unix.SockaddrInet4{Addr: ip.As4(), Port: int(port)}
	}
	return &unix.SockaddrInet6{Addr: ip.As16(), Port: int(port), ZoneId: zoneIndex(ip)}
}

// zoneIndex returns the index of the device that a link-local ip names or numbers, or 0.
func zoneIndex(ip netip.Addr) uint32 {
	if ip.Zone() == "" {
		return 0
	}
	if device, err := net.InterfaceByName(ip.Zone()); err == nil {
		return uint32(device.Index)
	}
	index, _ := strconv.ParseUint(ip.Zone(), 10, 32)
	return uint32(index)
}

// FD returns the descriptor, for waiting on it.
func (s *Socket) FD() int { return s.fd }

// Reaches says whether the socket can send to an address of ip's family.
func (s *Socket) Reaches(ip netip.Addr) bool { return ip.Is4() || s.family == unix.AF_INET6 }

// Capacity returns about how many bytes of payload can wait to be received. The
// kernel counts its own bookkeeping, and takes back a quarter of the room late.
func (s *Socket) Capacity() int {
	size, _ := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_RCVBUF)
	return size / 3
}

// Coalesce asks the kernel to join datagrams that arrive together, if it can. That
// may have it patch its own code, which is slow, so it is not done until it is of use.
func (s *Socket) Coalesce() {
	s.coalesces = s.coalesces || unix.SetsockoptInt(s.fd, unix.SOL_UDP, unix.UDP_GRO, 1) == nil
}

// MaxSize is the largest datagram that both families allow.
const MaxSize = 65535 - 20 - 8

// PathSize returns the largest datagram that reaches to in one packet, as far as the kernel knows.
func PathSize(to netip.AddrPort) int {
	// Only a connected socket tells. Connecting sends nothing.
	probe, level, name, overhead := Socket{family: unix.AF_INET6}, unix.SOL_IPV6, unix.IPV6_MTU, 40+8
	if to.Addr().Is4() {
		probe.family, level, name, overhead = unix.AF_INET, unix.SOL_IP, unix.IP_MTU, 20+8
	}
	if probe.open() == nil {
		defer probe.Close()
		if unix.Connect(probe.fd, probe.sockaddr(to.Addr(), to.Port())) == nil {
			if mtu, err := unix.GetsockoptInt(probe.fd, level, name); err == nil {
				return min(mtu-overhead, MaxSize)
			}
		}
	}
	return 1280 - overhead // what every IPv6 link must carry
}

// Close frees the socket, and drops what is queued.
func (s *Socket) Close() error {
	err := unix.Close(s.fd)
	*s = Socket{fd: -1, family: s.family}
	return os.NewSyscallError("close", err)
}
