package inet

import (
	"fmt"
	"net/netip"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/host"
)

// hostOf reads devices written as "name prefix prefix...".
func hostOf(texts ...string) (devices []device) {
	for _, text := range texts {
		words := strings.Fields(text)
		d := device{name: words[0]}
		for _, word := range words[1:] {
			d.prefixes = append(d.prefixes, netip.MustParsePrefix(word))
		}
		devices = append(devices, d)
	}
	return devices
}

var here, there = host.ID{Boot: 1}, host.ID{Boot: 2}

var usual = hostOf(
	"docker0 172.17.0.1/16",
	"eth0 2001:db8::1/64 192.0.2.1/24 192.0.2.101/24",
	"lo 127.0.0.1/8 ::1/128",
	"ib0 198.51.100.1/24",
)

func network(t *testing.T, devices []device, rules ...string) *Network {
	n, err := newNetwork(uct.Config{Devices: rules}, here, devices)
	require.NoError(t, err)
	return n
}

func site(id host.ID, ips ...string) Site {
	s := Site{Host: id, Port: 1}
	for _, ip := range ips {
		s.IPs = append(s.IPs, netip.MustParseAddr(ip))
	}
	return s
}

func routes(t *testing.T, n *Network, peer Site) string {
	found, err := n.Routes(peer)
	require.NoError(t, err)
	return fmt.Sprint(found)
}

func TestDevicesAreChosenByNameBlockOrAddress(t *testing.T) {
	published := func(rules ...string) string { return fmt.Sprint(network(t, usual, rules...).published()) }
	assert.Equal(t, "[127.0.0.1 192.0.2.1 2001:db8::1 198.51.100.1 192.0.2.101 172.17.0.1]", published())
	assert.Equal(t, "[192.0.2.1 2001:db8::1 192.0.2.101]", published("eth0", "eth7"))
	assert.Equal(t, "[::1 198.51.100.1]", published("198.51.100.0/24", "0:0::1"))
	assert.Equal(t, "[127.0.0.1 198.51.100.1]", published("^eth0", "172.17.0.0/16"))
	assert.Equal(t, "[198.51.100.1]", published("ip:ib0", "rdma:eth0"))
	assert.Equal(t, published(), published("rdma:mlx5_0"))

	for _, loopbackOnly := range []bool{false, true} {
		_, err := newNetwork(uct.Config{Devices: []string{"eth1"}, LoopbackOnly: loopbackOnly}, here, usual)
		require.ErrorIs(t, err, uct.ErrConfig)
		require.ErrorContains(t, err, `matches "eth1"; this host has docker0 (172.17.0.1), eth0 (192.0.2.1)`)
	}
}

func TestFasterDevicesComeFirstAndUnpluggedOnesLast(t *testing.T) {
	devices := hostOf("eth0 192.0.2.1/24", "eth1 203.0.113.1/24", "ib0 198.51.100.1/24")
	devices[0].noCarrier, devices[1].speed, devices[2].speed = true, 1000, 100_000
	assert.Equal(t, "[198.51.100.1 203.0.113.1 192.0.2.1]", fmt.Sprint(network(t, devices).published()))
}

func TestDozensOfInterfacesFitASiteAndHideNoRealOne(t *testing.T) {
	var texts []string
	for i := range 60 {
		texts = append(texts, fmt.Sprintf("br-%d 172.18.%d.1/24 fd00:%d::1/64", i, i, i), fmt.Sprintf("odd%d fe80::%d/64", i, i+1))
	}
	aliases := "eth0"
	for i := range 60 {
		aliases += fmt.Sprintf(" 10.0.0.%d/8", i+1)
	}
	s := Site{IPs: network(t, hostOf(append(texts, aliases, "eth1 2001:db8::1/64")...)).published()}
	assert.Equal(t, site(here, "10.0.0.1", "2001:db8::1").IPs, s.IPs[:2])
	_, err := DecodeSite(s.Append(nil))
	assert.NoError(t, err)
}

func TestRoutesSkipWhatCannotLeadToThePeer(t *testing.T) {
	n := network(t, usual)
	assert.Equal(t, "[192.0.2.2:1 203.0.113.2:1]", routes(t, n, site(there, "127.0.0.1", "172.17.0.1", "203.0.113.2", "192.0.2.2")))
	assert.Equal(t, "[127.0.0.1:1 172.17.0.1:1]", routes(t, n, site(here, "127.0.0.1", "172.17.0.1")))

	_, err := n.Routes(site(there, "127.0.0.1"))
	require.EqualError(t, err, "the peer is on another host, and listens on loopback alone")
	_, err = network(t, usual[:1]).Routes(site(there, "127.0.0.1", "172.17.0.1", "2001:db8::2"))
	require.EqualError(t, err, "none of the peer's addresses can be tried: 127.0.0.1 is its loopback; "+
		"172.17.0.1 is this host's address too; 2001:db8::2 is of a family that no allowed interface here has")

	n.loopbackOnly = true
	_, err = n.Routes(site(there, "192.0.2.2"))
	require.ErrorContains(t, err, "keeps to loopback")
}

func TestRulesRestrictRoutesAndPinTheirSource(t *testing.T) {
	peer := site(there, "192.0.2.2", "203.0.113.2", "198.51.100.2")
	byName := network(t, usual, "ib0")
	assert.Equal(t, "[198.51.100.2:1 203.0.113.2:1]", routes(t, byName, peer), "a router may lie behind ib0")
	assert.Equal(t, "198.51.100.1", byName.Source(peer.IPs[1]).String())
	assert.Equal(t, "[198.51.100.2:1]", routes(t, network(t, usual, "198.51.0.0/16"), peer))
	assert.Equal(t, "[198.51.100.2:1]", routes(t, network(t, usual, "^eth0", "203.0.113.0/24"), peer))
	assert.False(t, network(t, usual).Source(peer.IPs[0]).IsValid())

	_, err := byName.Routes(site(there, "192.0.2.2"))
	require.ErrorContains(t, err, `192.0.2.2 is not on "ib0"`)
}

func TestLinkLocalAddressIsSoughtOnEachLink(t *testing.T) {
	n := network(t, hostOf("veth1 fe80::7/64", "eth0 fe80::1/64"))
	assert.Equal(t, "[[fe80::2%eth0]:1 [fe80::2%veth1]:1]", routes(t, n, site(there, "fe80::2")))
}

// A kernel hands out ports, and counts the sockets that are open.
type kernel struct {
	taken map[netip.AddrPort]bool
	open  int
}

func (k *kernel) Close() error { k.open--; return nil }

func (k *kernel) bind(ip netip.Addr, port uint16) (*kernel, uint16, error) {
	switch {
	case ip.Is6():
		return nil, 0, syscall.EADDRNOTAVAIL
	case k.taken[netip.AddrPortFrom(ip, port)]:
		return nil, 0, syscall.EADDRINUSE
	}
	k.open++
	return k, port, nil
}

func TestListenFindsThePortThatIsFreeOnEveryAddress(t *testing.T) {
	n, k := network(t, usual, "eth0"), &kernel{taken: map[netip.AddrPort]bool{}}
	n.ports = uct.PortRange{Low: 65530, High: 65535}
	second := netip.MustParseAddr("192.0.2.101")
	for port := range uint16(5) {
		k.taken[netip.AddrPortFrom(second, 65530+port)] = true
	}
	sockets, got, err := Listen(n, k.bind)
	require.NoError(t, err)
	assert.Equal(t, Site{Host: here, Port: 65535, IPs: site(here, "192.0.2.1", "192.0.2.101").IPs}, got)
	assert.Len(t, sockets, k.open)

	k.taken[netip.AddrPortFrom(second, 65535)], k.open = true, 0
	_, _, err = Listen(n, k.bind)
	require.ErrorIs(t, err, uct.ErrConfig)
	require.ErrorContains(t, err, "every port of 65530-65535 is in use")
	assert.Zero(t, k.open)
}

func TestMalformedPortRangesAreRefused(t *testing.T) {
	for _, ports := range []uct.PortRange{{Low: 0, High: 9}, {Low: 9, High: 8}, {Low: 9, High: 65536}} {
		_, err := Survey(uct.Config{LoopbackOnly: true, Ports: ports})
		assert.ErrorIs(t, err, uct.ErrConfig)
	}
}

func FuzzSite(f *testing.F) {
	f.Add(site(here, "127.0.0.1", "::1").Append(nil))
	f.Fuzz(func(t *testing.T, b []byte) {
		if s, err := DecodeSite(b); err == nil {
			require.Equal(t, b, s.Append(nil))
			found, err := network(t, usual, "eth0").Routes(s)
			require.Equal(t, err == nil, len(found) > 0)
		}
	})
}
