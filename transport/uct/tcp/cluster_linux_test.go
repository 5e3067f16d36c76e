//go:build cluster

package tcp

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/testbed"
	"github.com/gorun-mpi/gorun/transport/uct"
)

func on(t *testing.T, host int, script string) string {
	t.Helper()
	said, err := exec.Command("ip", "netns", "exec", fmt.Sprint("host", host), "sh", "-ec", script).CombinedOutput()
	require.NoError(t, err, "%s", said)
	return string(said)
}

func firewall(t *testing.T, host int, rule string) {
	on(t, host, fmt.Sprintf("nft 'table inet fault { chain in { type filter hook input priority 0; %s; }; }'", rule))
}

// A pair is a worker on host1, where the test runs, and one on host2.
type pair struct {
	near, far *iface
	accepted  side
}

// openPair makes the far worker's listener on a thread that visits host2, where the socket then stays.
func openPair(t *testing.T, near, far uct.Config) *pair {
	p := new(pair)
	near.Worker, near.Key = 1, testKey
	far.Worker, far.Key = 2, testKey
	far.Accept = func(uct.Peer, uct.Endpoint) uct.Receiver { return &p.accepted }
	p.near = openWorker(t, near)

	enter := func(host string) {
		namespace, err := os.Open("/run/netns/" + host)
		require.NoError(t, err)
		defer namespace.Close()
		require.NoError(t, unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET))
	}
	runtime.LockOSThread()
	enter("host2")
	p.far = openWorker(t, far)
	enter("host1")
	runtime.UnlockOSThread()
	p.far.address.site.Host.Boot++
	return p
}

// deliver sends a message from near to far, and returns the addresses that it went between.
func (p *pair) deliver(t *testing.T) (string, error) {
	var near side
	e, err := p.near.Connect(uct.Peer{Worker: 2}, p.far.Address(), &near)
	if err != nil {
		return "", err
	}
	drive(t, func() bool { return near.err != nil || e.Send(0, uct.Header{}, []byte("hello")) == nil }, p.near, p.far)
	if near.err != nil {
		return "", near.err
	}
	drive(t, func() bool { return len(p.accepted.payloads) > 0 }, p.near, p.far)
	require.Equal(t, "hello", string(p.accepted.payloads[0]))
	ip := func(address unix.Sockaddr, err error) netip.Addr {
		require.NoError(t, err)
		if four, ok := address.(*unix.SockaddrInet4); ok {
			return netip.AddrFrom4(four.Addr)
		}
		return netip.AddrFrom16(address.(*unix.SockaddrInet6).Addr)
	}
	fd := e.(*endpoint).fd
	return fmt.Sprint(ip(unix.Getsockname(fd)), " > ", ip(unix.Getpeername(fd))), nil
}

func requirePath(t *testing.T, want string, near, far uct.Config) {
	t.Helper()
	path, err := openPair(t, near, far).deliver(t)
	require.NoError(t, err)
	require.Equal(t, want, path)
}

// addEth1 joins the two hosts by a second cable, as 10.78.0.1 and .2.
func addEth1(t *testing.T) {
	on(t, 1, "ip link add eth1 type veth peer name eth1 netns host2")
	for host := 1; host <= 2; host++ {
		on(t, host, fmt.Sprintf("ip address add 10.78.0.%d/24 dev eth1; ip link set eth1 up", host))
	}
	for host := 1; host <= 2; host++ {
		on(t, host, "until ip link show eth1 | grep -q 'state UP'; do sleep 0.02; done")
	}
}

var anything uct.Config

func TestClusterTheSameDocker0EverywhereDoesNoHarm(t *testing.T) {
	if !testbed.Hosts(2).Enter(t) {
		return
	}
	for host := 1; host <= 2; host++ {
		on(t, host, "ip link add docker0 up type bridge; ip address add 172.17.0.1/16 dev docker0")
	}
	requirePath(t, "10.77.0.1 > 10.77.0.2", anything, anything)
	requirePath(t, "10.77.0.1 > 10.77.0.2", uct.Config{Encrypt: true}, uct.Config{Encrypt: true})
}

func TestClusterASilentlyDeadInterfaceIsNotWaitedFor(t *testing.T) {
	if !testbed.Hosts(2).Enter(t) {
		return
	}
	addEth1(t)
	for dead, want := range map[string]string{"eth0": "10.78.0.1 > 10.78.0.2", "eth1": "10.77.0.1 > 10.77.0.2"} {
		firewall(t, 2, "iif "+dead+" drop")
		began := time.Now()
		requirePath(t, want, anything, anything)
		assert.Less(t, time.Since(began), connectTimeout/2)
		t.Logf("with %s dead: %v", dead, time.Since(began))
		on(t, 2, "nft delete table inet fault")
	}
}

func TestClusterAConnectionProvesWhichWorkerItReached(t *testing.T) {
	if !testbed.Hosts(2).Enter(t) {
		return
	}
	// The far worker's first address leads to another worker of the same job, on the same port.
	addEth1(t)
	port := uct.PortRange{Low: 50000, High: 50000}
	p := openPair(t, anything, uct.Config{Ports: port, Devices: []string{"eth1"}})
	other := openWorker(t, uct.Config{Worker: 3, Key: testKey, Ports: port})
	on(t, 1, "nft 'table ip fault { chain out { type nat hook output priority 0; ip daddr 10.77.0.2 redirect; }; }'")
	p.far.address.site.IPs = append([]netip.Addr{netip.MustParseAddr("10.77.0.2")}, p.far.address.site.IPs...)
	path, err := p.deliver(t)
	require.NoError(t, err)
	assert.Equal(t, "10.78.0.1 > 10.78.0.2", path)
	assert.False(t, other.connector.HasResults())

	p.near, p.far.address.site.IPs = openWorker(t, uct.Config{Key: testKey}), p.far.address.site.IPs[:1]
	_, err = p.deliver(t)
	assert.ErrorContains(t, err, "10.77.0.2:50000: reached worker 0000000000000003 instead")
}

func TestClusterIPv6AloneWorksEvenIfLinkLocal(t *testing.T) {
	if !testbed.Hosts(2).Enter(t) {
		return
	}
	for _, prefix := range []string{"fd77::", "fe80::"} {
		for host := 1; host <= 2; host++ {
			on(t, host, fmt.Sprintf("ip address flush dev eth0; ip -4 address flush dev lo; ip address add %s%d/64 dev eth0 nodad", prefix, host))
		}
		for _, config := range []uct.Config{anything, {Devices: []string{"eth0"}}} {
			requirePath(t, prefix+"1 > "+prefix+"2", config, config)
		}
	}
	assert.Equal(t, []netip.Addr{netip.IPv6Loopback()}, openWorker(t, uct.Config{LoopbackOnly: true}).address.site.IPs)
}

func TestClusterDevicesRestrictListeningAndDialing(t *testing.T) {
	if !testbed.Hosts(2).Enter(t) {
		return
	}
	addEth1(t)
	for _, rule := range []string{"10.78.0.0/24", "eth1"} {
		only := uct.Config{Devices: []string{rule}}
		requirePath(t, "10.78.0.1 > 10.78.0.2", only, only)
	}
	listening := on(t, 2, "ss -Hltn 'sport != :22'")
	assert.Equal(t, 2, strings.Count(listening, "\n"), listening)
	assert.Equal(t, 2, strings.Count(listening, " 10.78.0.2:"), listening)

	eth1 := uct.Config{Devices: []string{"eth1"}}
	requirePath(t, "10.78.0.1 > 10.78.0.2", eth1, anything)
	_, err := openPair(t, eth1, uct.Config{Devices: []string{"eth0"}}).deliver(t)
	require.ErrorContains(t, err, `10.77.0.2 is not on "eth1"`)
	_, err = tryOpen(t, uct.Config{Devices: []string{"eth2"}})
	require.ErrorContains(t, err, `matches "eth2"; this host has lo (127.0.0.1)`)
}

func TestClusterPortsSuitAFirewallAndTheErrorListsWhatWasTried(t *testing.T) {
	if !testbed.Hosts(2).Enter(t) {
		return
	}
	addEth1(t)
	firewall(t, 2, "tcp dport != 20000-20002 reject with tcp reset")
	ports := uct.Config{Ports: uct.PortRange{Low: 20000, High: 20002}}
	for range 3 {
		_, err := openPair(t, ports, ports).deliver(t)
		require.NoError(t, err)
	}
	_, err := tryOpen(t, ports)
	require.ErrorContains(t, err, "every port of 20000-20002 is in use")

	on(t, 2, "ip link add far0 up type bridge; ip address add 10.99.0.2/24 dev far0")
	p := openPair(t, anything, anything)
	_, err = p.deliver(t)
	port := p.far.address.site.Port
	require.ErrorContains(t, err, fmt.Sprintf("10.77.0.2:%d: connect: connection refused", port))
	require.ErrorContains(t, err, fmt.Sprintf("10.78.0.2:%d: connect: connection refused", port))
	require.ErrorContains(t, err, fmt.Sprintf("10.99.0.2:%d: connect: network is unreachable", port))
}
