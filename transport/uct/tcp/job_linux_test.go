//go:build cluster

package tcp_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/memberlist"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/testbed"
	"github.com/gorun-mpi/gorun/transport/ucp"
	"github.com/gorun-mpi/gorun/transport/uct/all"
)

func shell(script string) (string, error) {
	said, err := exec.Command("bash", "-ec", script).CombinedOutput()
	return string(said), err
}

func must(t *testing.T, script string) {
	t.Helper()
	said, err := shell(script)
	require.NoError(t, err, said)
}

// onBoth runs a script in the network of each host, whose number is $k.
func onBoth(t *testing.T, script string) {
	t.Helper()
	for k := 1; k <= 2; k++ {
		said, err := exec.Command("ip", "netns", "exec", fmt.Sprint("host", k), "bash", "-ec", fmt.Sprintf("k=%d; %s", k, script)).CombinedOutput()
		require.NoError(t, err, "%s", said)
	}
}

// hello runs two ranks on each host, which all greet each other. Host 2 is far to ssh.
func hello(far, flags string) (string, error) {
	return shell(fmt.Sprintf(`"$GORUN" -timeout 1m -host 'localhost:2,%s:2' %s "$HELLO"`, far, flags))
}

func requireHello(t *testing.T, far, flags string) {
	t.Helper()
	said, err := hello(far, flags)
	require.NoError(t, err, said)
	require.Equal(t, 12, strings.Count(said, `got "hello"`), said)
}

// capture returns every packet that passes host 1 during run.
func capture(t *testing.T, run func()) (packets []byte) {
	everything := binary.NativeEndian.Uint16([]byte{0, unix.ETH_P_ALL})
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, int(everything))
	require.NoError(t, err)
	defer unix.Close(fd)
	require.NoError(t, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 64<<20))
	run()
	packet := make([]byte, 1<<16)
	for n, err := unix.Read(fd, packet); err == nil; n, err = unix.Read(fd, packet) {
		packets = append(packets, packet[:n]...)
	}
	return packets
}

func TestClusterJobsRunOnNetworksAsTheyAre(t *testing.T) {
	var binaries []string
	if os.Getenv("HELLO") == "" {
		binaries = []string{"GORUN=" + testbed.Build(t, "./cmd/gorun"), "HELLO=" + testbed.Build(t, "./examples/hello")}
	}
	if !testbed.Hosts(2).Enter(t, binaries...) {
		return
	}
	// Everything at once: names that lead to loopback, the same docker0 on both hosts, and a dead first interface.
	must(t, `printf '127.0.0.1 localhost\n127.0.1.1 host1 host2\n' >/run/hosts/names
		ip link add eth1 type veth peer name eth1 netns host2`)
	onBoth(t, `ip link add docker0 up type bridge; ip address add 172.17.0.1/16 dev docker0
		ip address add 10.78.0.$k/24 dev eth1; ip link set eth1 up
		nft 'table inet dead { chain in { type filter hook input priority 0; iif eth0 drop; }; }'`)
	const far = "10.78.0.2"

	t.Run("WithNoFlags", func(t *testing.T) { requireHello(t, far, "") })
	t.Run("PayloadsAreOnTheWireOnlyWithoutEncrypt", func(t *testing.T) {
		assert.True(t, bytes.Contains(capture(t, func() { requireHello(t, far, "") }), []byte("hello")))
		assert.False(t, bytes.Contains(capture(t, func() { requireHello(t, far, "-encrypt") }), []byte("hello")))
		said, err := hello(far, "-encrypt -transports shm,ud")
		require.Error(t, err)
		assert.Contains(t, said, "cannot encrypt")
	})
	t.Run("IfaceIsKeptToOrFailsAtOnce", func(t *testing.T) {
		requireHello(t, far, "-iface eth1")
		for iface, want := range map[string]string{"eth7": `matches "eth7"; this host has`, "docker0": "172.17.0.1 is this host's address too"} {
			said, err := hello(far, "-iface "+iface)
			require.Error(t, err)
			assert.Contains(t, said, want)
		}
	})
	t.Run("PortsSuitAFirewall", func(t *testing.T) {
		// UDP gets no state here, or two ranks that kept dialing each other by ud would open the firewall between them.
		onBoth(t, `nft 'table inet wall { chain in { type filter hook input priority 0; meta l4proto != udp ct state established,related accept; tcp dport 22 accept
			meta l4proto { tcp, udp } th dport != 20000-20003 reject; }; }'`)
		defer onBoth(t, "nft delete table inet wall")
		requireHello(t, far, "-ports 20000-20003")
		said, err := hello(far, "-ports 20000")
		require.Error(t, err)
		assert.Contains(t, said, "every port of 20000-20000 is in use")
		said, err = hello(far, "-iface eth1 -host-timeout 2s")
		require.Error(t, err)
		assert.Regexp(t, `10\.78\.0\.[12]:\d+: connect: connection refused`, said)
	})
	t.Run("OnIPv6Alone", func(t *testing.T) {
		onBoth(t, "ip -4 address flush scope global; ip address add fd78::$k/64 dev eth1 nodad")
		requireHello(t, "[fd78::2]", "")
	})
}

func TestClusterWorkerAddressFitsGossipWithDozensOfInterfaces(t *testing.T) {
	if !testbed.Hosts(1).Enter(t) {
		return
	}
	must(t, `for i in {1..60}; do
		printf '%s\n' "link add net$i up type bridge" "address add 10.1.$i.1/24 dev net$i" "address add fd00:$i::1/64 dev net$i nodad"
		done | ip -batch -`)
	worker, err := ucp.NewWorker(ucp.Config{})
	require.NoError(t, err)
	defer worker.Close()
	room := memberlist.MetaMaxSize
	if !slices.Contains(all.Names(), "rdma") {
		room -= 128
	}
	t.Log(len(worker.Address()), "bytes")
	assert.LessOrEqual(t, len(worker.Address()), room)
}
