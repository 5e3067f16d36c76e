package tcp

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/host"
)

func openWorker(t *testing.T, config uct.Config) *iface {
	bell, err := uct.NewBell()
	require.NoError(t, err)
	config.Worker, config.Bell = 1, bell
	f, err := Transport{}.Open(config)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = f.Close(), bell.Close() })
	return f.(*iface)
}

func ips(texts ...string) (ips []netip.Addr) {
	for _, text := range texts {
		ips = append(ips, netip.MustParseAddr(text))
	}
	return ips
}

func TestListenersKeepToWhatTheConfigAllows(t *testing.T) {
	for _, config := range []uct.Config{{LoopbackOnly: true}, {LoopbackOnly: true, Devices: []string{"eth9"}}, {Devices: []string{"127.0.0.0/8"}}} {
		listeners, places, err := listen(config)
		require.NoError(t, err)
		require.Len(t, listeners, 1)
		assert.Equal(t, places[0].String(), listeners[0].Addr().String())
		assert.True(t, places[0].Addr().IsLoopback())
		require.NoError(t, listeners[0].Close())
	}
}

func TestDevicesAreChosenByNameBlockOrAddress(t *testing.T) {
	devices := []device{
		{name: "eth0", ips: ips("2001:db8::1", "192.0.2.1")},
		{name: "lo", ips: ips("127.0.0.1", "::1")},
		{name: "ib0", ips: ips("198.51.100.1")},
	}
	choose := func(allowed ...string) []netip.Addr {
		chosen, err := chooseIPs(devices, allowed)
		require.NoError(t, err)
		return chosen
	}
	assert.Equal(t, ips("127.0.0.1", "192.0.2.1", "198.51.100.1", "2001:db8::1"), choose())
	assert.Equal(t, ips("192.0.2.1", "2001:db8::1"), choose("eth0"))
	assert.Equal(t, ips("::1", "198.51.100.1"), choose("198.51.100.0/24", "::1"))
	_, err := chooseIPs(devices, []string{"eth1"})
	require.ErrorContains(t, err, `["eth1"]; this host has [eth0`)

	for ip := netip.MustParseAddr("2001:db8::2"); len(devices) < 100; ip = ip.Next() {
		devices = append(devices, device{name: "many", ips: []netip.Addr{ip}})
	}
	var a address
	for _, ip := range choose("many") {
		a.places = append(a.places, netip.AddrPortFrom(ip, 1))
	}
	assert.LessOrEqual(t, len(a.encode()), 256)
}

func TestLoopbackIsNeverDialedForAnotherHost(t *testing.T) {
	f := &iface{address: address{host: host.ID{Boot: 1}}}
	far := address{host: host.ID{Boot: 2}, places: []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:1")}}
	require.EqualError(t, f.Reach(2, far.encode()), "tcp: the peer is on another host, and listens on loopback alone")

	far.places = append(far.places, netip.MustParseAddrPort("192.0.2.1:1"))
	targets, _, err := f.route(2, far.encode())
	require.NoError(t, err)
	assert.Equal(t, []string{"192.0.2.1:1"}, targets)

	f.config.LoopbackOnly = true
	require.ErrorContains(t, f.Reach(2, far.encode()), "keeps to loopback")
}

func FuzzAddress(f *testing.F) {
	f.Add(address{token: 1, places: []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:1"), netip.MustParseAddrPort("[::1]:2")}}.encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		if a, err := decodeAddress(b); err == nil {
			require.Equal(t, b, a.encode())
			require.NotEmpty(t, a.places)
		}
	})
}
