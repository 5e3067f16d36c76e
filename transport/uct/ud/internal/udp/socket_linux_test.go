//go:build !portable

package udp

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestIPv6DatagramTooLongForItsPathIsNotFragmented(t *testing.T) {
	ip := netip.IPv6Loopback()
	s, port, err := Listen(ip, 0)
	if err != nil {
		t.Skip("this host has no IPv6:", err)
	}
	defer s.Close()
	fits := PathSize(netip.AddrPortFrom(ip, port))
	if fits == MaxSize {
		t.Skip("loopback carries any datagram whole")
	}
	require.NoError(t, unix.Sendto(s.fd, make([]byte, fits), 0, s.sockaddr(ip, port)))
	require.ErrorIs(t, unix.Sendto(s.fd, make([]byte, fits+1), 0, s.sockaddr(ip, port)), unix.EMSGSIZE)
}
