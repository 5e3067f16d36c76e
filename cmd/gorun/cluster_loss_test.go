//go:build cluster

package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/testbed"
)

const (
	hostTimeout = 3 * time.Second
	// dropOn has a host drop what comes in and matches a rule of nftables.
	dropOn  = `ip netns exec %s nft 'table inet fault { chain in { type filter hook input priority 0; iif eth0 %s drop; }; }'`
	notSSH  = "tcp dport 22 accept; iif eth0"
	restore = "ip netns exec %s nft delete table inet fault"
)

func watched(t *testing.T, args ...string) *job {
	return gorun(t, append([]string{"-host-timeout", hostTimeout.String(), "-stall", "0"}, args...)...)
}

// awaitGossip returns the address at which a host's agent gossips.
func awaitGossip(t *testing.T, host string) (address string) {
	require.Eventually(t, func() bool {
		address = shell(t, "ip netns exec "+host+` ss -Hlunp | awk '/"(exe|gorun)"/ {print $4}'`).output()
		return address != ""
	}, hangLimit, 50*time.Millisecond)
	return strings.TrimSpace(address)
}

func TestClusterVanishedHostEndsTheJobAndItsOwnRanks(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(2)) {
		return
	}
	j := watched(t, "-host", "host1,host2", "-iface", "eth0", "-ports", "7000-7001", "sh", "-c", "echo $$; exec sleep 1000").start()
	pids := j.pids(2)
	assert.Equal(t, "10.77.0.2:7001", awaitGossip(t, "host2"))
	shell(t, fmt.Sprintf(cutOff, "host2")).output()
	r := j.wait()
	assert.Equal(t, result{1, r.stdout, "gorun: lost the agent on host2: the host has not answered for 3s\n"}, r)
	awaitState(t, pids, dead)
}

func TestClusterJobOutlivesAVanishedHostWhichStaysOut(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(3)) {
		return
	}
	j := watched(t, "-survive", "-host", "host3:2,host1,host2", rankPath, "outlive").start()
	pids := j.pids(4)
	awaitGossip(t, "host3")
	shell(t, fmt.Sprintf(cutOff, "host3")).output()
	j.awaitError("\n")
	shell(t, fmt.Sprintf(restore, "host3")).output()
	r := j.wait()
	assert.Equal(t, result{0, r.stdout, "gorun: ranks 0-1 died: lost the agent on host3: the host has not answered for 3s\n"}, r)
	assert.Equal(t, 2, strings.Count(r.stdout, "2 outlived [0 1]\n"), r.stdout)
	awaitState(t, pids, dead)
}

func TestClusterOneSignOfLifeKeepsAHostAlive(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(2)) {
		return
	}
	j := watched(t, "-host", "host1,host2", "-rsh", "ssh -o ServerAliveInterval=0", rankPath, "wait")
	release := j.startHeld()
	pids := j.pids(2)
	awaitGossip(t, "host2")
	const outage = hostTimeout * 3 / 2
	time.Sleep(hostTimeout / 3) // for the join

	t.Log("gossip alone")
	shell(t, fmt.Sprintf(dropOn, "host2", "tcp dport 22")).output()
	time.Sleep(outage)
	shell(t, fmt.Sprintf(restore, "host2")).output()
	time.Sleep(hostTimeout) // for TCP to send again

	t.Log("the kernel alone")
	j.signal(syscall.SIGSTOP)
	time.Sleep(outage)
	j.signal(syscall.SIGCONT)
	time.Sleep(hostTimeout / 3)

	t.Log("the link alone, and stopped ranks")
	shell(t, fmt.Sprintf(dropOn, "host2", notSSH)).output()
	shell(t, fmt.Sprintf("kill -STOP %d %d", pids[0], pids[1])).output()
	time.Sleep(outage)
	shell(t, fmt.Sprintf(restore+"; kill -CONT %d %d", "host2", pids[0], pids[1])).output()

	release()
	r := j.wait()
	assert.Equal(t, result{stdout: r.stdout}, r)
}
