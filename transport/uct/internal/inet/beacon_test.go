package inet

import (
	"context"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBeaconAnswersForItsOwnWorkerAloneAndOnlyWhileItRuns(t *testing.T) {
	loopback := netip.MustParseAddr("127.0.0.1")
	for _, network := range []string{"tcp", "udp"} {
		b := OpenBeacon(&Network{loopbackOnly: true}, network, Site{IPs: []netip.Addr{loopback}}, 7)
		require.Len(t, b.sockets, 1)
		var at netip.AddrPort
		if listener, ok := b.sockets[0].(*net.TCPListener); ok {
			at = netip.MustParseAddrPort(listener.Addr().String())
		} else {
			at = netip.MustParseAddrPort(b.sockets[0].(*net.UDPConn).LocalAddr().String())
		}
		assert.True(t, AskBeacon(t.Context(), network, []netip.AddrPort{at}, 7))
		brief, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		assert.False(t, AskBeacon(brief, network, []netip.AddrPort{at}, 8))
		cancel()
		require.NoError(t, b.Close())
	}

	// The kernel of a stopped process takes connections too.
	stopped, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(loopback, 0)))
	require.NoError(t, err)
	defer stopped.Close()
	brief, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	assert.False(t, AskBeacon(brief, "tcp", []netip.AddrPort{netip.MustParseAddrPort(stopped.Addr().String())}, 7))
}
