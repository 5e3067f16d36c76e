//go:build cluster

package main

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/testbed"
)

// onThreeHosts has gorun and rank 0 on host1, which no fault here touches.
func onThreeHosts(t *testing.T, flags ...string) *regrouping {
	return regroup(t, 3, append([]string{"-host", "host1,host2,host3", "-stall", "0"}, flags...)...)
}

// cut applies a rule of nftables to all that host2 and host3 get from each other, until mend is called.
func cut(t *testing.T, rule string) (mend func()) {
	const add = `ip netns exec host%d nft 'table inet fault { chain in { type filter hook input priority 0; iif eth0 ether saddr %s %s; }; }'`
	for host, other := range map[int]int{2: 3, 3: 2} {
		mac := lines(shell(t, fmt.Sprintf("ip -n host%d -br link show eth0 | awk '{print $3}'", other)).output())[0]
		shell(t, fmt.Sprintf(add, host, mac, rule)).output()
	}
	return func() { shell(t, fmt.Sprintf(restore+"; "+restore, "host2", "host3")).output() }
}

const rank2Ended = `^gorun: ended rank 2, because rank [12] cannot reach rank [12]: .*\n$`

const resetAll = "meta l4proto tcp tcp flags != rst reject with tcp reset"

func TestClusterResetsThatPassCostNothing(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(3)) {
		return
	}
	for _, flags := range []string{"-encrypt=false", "-encrypt"} {
		g := onThreeHosts(t, "-transports", "tcp", "-x", "LENGTH=3000000", flags).allow("first")
		g.await("first", 3)
		mend := cut(t, resetAll)
		g.allow("second")
		time.Sleep(time.Second)
		mend()
		assert.Equal(t, result{0, oneGroup(0, 1, 2), ""}, g.finish())
	}
}

func TestClusterSilentConnectionMovesToAnotherAddress(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(3)) {
		return
	}
	shell(t, `ip -n host2 link add eth1 type veth peer name eth1 netns host3
		for k in 2 3; do ip -n host$k address add 10.78.0.$k/24 dev eth1; ip -n host$k link set eth1 up; done`).output()
	for _, device := range []string{"eth0", "eth1"} { // the connection is on one of them
		g := onThreeHosts(t, "-transports", "tcp").allow("first")
		g.await("first", 3)
		mend := func() {}
		if device == "eth0" {
			mend = cut(t, "drop")
		} else {
			shell(t, "ip -n host2 link set eth1 down").output()
		}
		assert.Equal(t, result{0, oneGroup(0, 1, 2), ""}, g.finish(), device)
		mend()
	}
}

func TestClusterResetsThatLastEndOneSide(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(3)) {
		return
	}
	g := onThreeHosts(t, "-survive", "-host-timeout", "2s").allow("first")
	g.await("first", 3)
	defer cut(t, resetAll)()
	r := g.finish()
	assert.Equal(t, result{0, oneGroup(0, 1), r.stderr}, r)
	assert.Regexp(t, rank2Ended, r.stderr)
}

func TestClusterShortOutageCostsNothing(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(3)) {
		return
	}
	noRoute := func() (mend func()) {
		const route = "ip -n host2 route %[1]s unreachable 10.77.0.3; ip -n host3 route %[1]s unreachable 10.77.0.2"
		shell(t, fmt.Sprintf(route, "add")).output()
		return func() { shell(t, fmt.Sprintf(route, "delete")).output() }
	}
	for _, transports := range []string{"tcp,ud", "tcp", "ud"} {
		for _, fault := range []func() func(){noRoute, func() func() { return cut(t, "drop") }} {
			g := onThreeHosts(t, "-transports", transports, "-iface", "10.77.0.0/24")
			for _, step := range []string{"first", "second"} {
				mend := fault()
				g.allow(step)
				time.Sleep(3 * time.Second)
				require.NotContains(t, g.stdout.String(), step)
				mend()
				g.await(step, 3)
			}
			assert.Equal(t, result{0, oneGroup(0, 1, 2), ""}, g.finish(), transports)
		}
	}
}

func TestClusterLastingCutEndsOneSide(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(3)) {
		return
	}
	for _, flags := range [][]string{{}, {"-encrypt"}, {"-transports", "ud"}} {
		for _, connected := range []bool{false, true} {
			g := onThreeHosts(t, append(flags, "-survive", "-host-timeout", "2s")...)
			if connected {
				g.allow("first").await("first", 3)
			}
			mend := cut(t, "drop")
			r := g.finish()
			mend()
			t.Log(r.stderr)
			assert.Equal(t, result{0, oneGroup(0, 1), r.stderr}, r, flags)
			assert.Regexp(t, rank2Ended, r.stderr)
		}
	}
}

func TestClusterLinkThatDropsLongDatagramsEndsOneSide(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(3)) {
		return
	}
	defer cut(t, "meta length > 600 drop")()
	r := onThreeHosts(t, "-survive", "-transports", "ud", "-host-timeout", "2s", "-x", "LENGTH=20000").finish()
	assert.Equal(t, result{0, oneGroup(0, 1), r.stderr}, r)
	assert.Regexp(t, rank2Ended, r.stderr)
	assert.Contains(t, r.stderr, "check the MTU")
}

// Only the connection's first packets get through.
func TestClusterCutInAHandshakeIsNoticed(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(3)) {
		return
	}
	g := onThreeHosts(t, "-transports", "tcp", "-host-timeout", "2s")
	defer cut(t, "meta l4proto tcp tcp flags & syn == 0 drop")()
	r := g.finish()
	assert.Equal(t, result{1, "", r.stderr}, r)
	assert.Regexp(t, `^gorun: rank [12] cannot reach rank [12]: tcp: .*\n$`, r.stderr)
}

func TestClusterFirewallThatDropsTCPLeavesUD(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(3)) {
		return
	}
	defer cut(t, "meta l4proto tcp drop")()
	assert.Equal(t, result{0, oneGroup(0, 1, 2), ""}, onThreeHosts(t, "-host-timeout", "4s").finish())
}

func TestClusterCutIsReportedAsNoDeadlock(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(3)) {
		return
	}
	g := onThreeHosts(t, "-host-timeout", "0", "-stall", "1s").allow("first")
	g.await("first", 3)
	mend := cut(t, "drop")
	g.allow("second").awaitError("rank 1 cannot reach rank 2: tcp: its host does not acknowledge")
	mend()
	r := g.finish()
	assert.Equal(t, result{0, oneGroup(0, 1, 2), r.stderr}, r)
	assert.NotContains(t, r.stderr, "deadlock")
}

func TestClusterStoppedRankOnAnotherHostIsNeverUnreachable(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(3)) {
		return
	}
	shell(t, "ip netns exec host3 sysctl -qw net.ipv4.tcp_rmem='4096 4096 4096'").output() // so that one message fills it
	for _, transport := range []string{"tcp", "ud"} {
		g := onThreeHosts(t, "-transports", transport, "-host-timeout", "1s", "-x", "LENGTH=60000")
		for _, step := range []string{"first", "second"} {
			require.NoError(t, syscall.Kill(g.pidOf[2], syscall.SIGSTOP))
			g.allow(step)
			time.Sleep(4 * time.Second)
			require.NoError(t, syscall.Kill(g.pidOf[2], syscall.SIGCONT))
			g.await(step, 3)
		}
		assert.Equal(t, result{0, oneGroup(0, 1, 2), ""}, g.finish(), transport)
	}
}
