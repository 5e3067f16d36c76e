//go:build cluster && !portable

package ud

import (
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/testbed"
	"github.com/gorun-mpi/gorun/transport/uct"
)

func on(t *testing.T, host, script string) string {
	said, err := exec.CommandContext(t.Context(), "ip", "netns", "exec", host, "sh", "-ec", script).CombinedOutput()
	require.NoError(t, err, "%s", said)
	return string(said)
}

// joinHosts connects a worker on host1 to one on host2. The test's thread moves between them.
func joinHosts(t *testing.T, devices ...string) (a, b *worker, x, y *recorder) {
	openOn := func(host string, id uct.WorkerID) *worker {
		namespace, err := os.Open("/run/netns/" + host)
		require.NoError(t, err)
		t.Cleanup(func() { _ = namespace.Close() })
		enter := func() { require.NoError(t, unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)) }
		enter()
		w := openWorker(t, uct.Config{Worker: id, Devices: devices}, 0)
		w.enter = enter
		return w
	}
	runtime.LockOSThread() // for good, so that the thread ends with the test
	b, a = openOn("host2", 2), openOn("host1", 1)
	site := b.site
	site.Host.Network++ // a process reads its namespace once
	x, y = a.join(b, site.Append([]byte{addressVersion}))
	return a, b, x, y
}

func TestClusterMessagesSurviveRealLoss(t *testing.T) {
	if !testbed.Hosts(2).Enter(t) {
		return
	}
	for _, host := range []string{"host1", "host2"} {
		on(t, host, `nft 'table inet fault { chain in { type filter hook input priority 0; meta l4proto udp numgen random mod 100 < 5 counter drop; }; }'`)
	}
	a, b, x, y := joinHosts(t)
	exchange(a, b, x, y, 500, 20) // whole runs of datagrams are lost
	on(t, "host1", "ip link set eth0 gso_max_segs 1")
	exchange(a, b, x, y, 200, 20) // and then single ones
	assert.NotContains(t, on(t, "host2", "nft list table inet fault"), "packets 0 ")

	b.closed = true
	require.NoError(t, b.socket.Close())
	require.NoError(t, x.Send(0, uct.Header{}, nil))
	a.sleep(func() bool { return x.failure != nil })
	assert.ErrorIs(t, x.failure, uct.ErrClosed)
}

func TestClusterMessagesSurviveAFallingMTU(t *testing.T) {
	if !testbed.Hosts(2).Enter(t) {
		return
	}
	a, b, x, y := joinHosts(t, "eth0")
	exchange(a, b, x, y, 100, 20)
	for _, mtu := range []string{"1400", "1000"} {
		on(t, "host1", "ip link set eth0 mtu "+mtu)
		on(t, "host2", "ip link set eth0 mtu "+mtu)
		exchange(a, b, x, y, 100, 20)
	}
}

func TestClusterLinkLocalAddressesAreEnough(t *testing.T) {
	if !testbed.Hosts(2).Enter(t) {
		return
	}
	for _, k := range []string{"1", "2"} {
		on(t, "host"+k, "ip address flush dev eth0; ip address add fe80::"+k+"/64 dev eth0 nodad")
	}
	a, b, x, y := joinHosts(t)
	exchange(a, b, x, y, 100, 20)
}

func TestClusterMessagesOverIPv6SurviveAFallingMTUUnfragmented(t *testing.T) {
	if !testbed.Hosts(2).Enter(t) {
		return
	}
	for _, k := range []string{"1", "2"} {
		on(t, "host"+k, "ip address flush dev eth0; ip address add fe80::"+k+"/64 dev eth0 nodad")
	}
	a, b, x, y := joinHosts(t)
	exchange(a, b, x, y, 100, 20)
	for _, host := range []string{"host1", "host2"} {
		on(t, host, "ip link set eth0 mtu 1280")
	}
	exchange(a, b, x, y, 100, 20)
	assert.Regexp(t, `Ip6FragCreates\s+0\n`, on(t, "host1", "cat /proc/net/snmp6"))
}
