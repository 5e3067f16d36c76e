//go:build cluster

package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/internal/testbed"
)

func TestClusterMCASettingsChooseTheNetworkThatCarriesTheData(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(2)) {
		return
	}
	shell(t, `ip -n host1 link add eth1 type veth peer name eth1 netns host2
		for k in 1 2; do ip -n host$k address add 10.78.0.$k/24 dev eth1; ip -n host$k link set eth1 up; done`).output()
	const ports = "--mca btl_tcp_port_min_v4 41000 --mca btl_tcp_port_range_v4 10"
	for flags, want := range map[string]string{
		"--mca btl_tcp_if_include eth0":                     "iif eth0 meta l4proto tcp",
		"--mca btl_tcp_if_include 10.78.0.0/24":             "iif eth1 meta l4proto tcp",
		"--mca btl_tcp_if_exclude lo,eth0 --mca btl ^vader": "iif eth1 meta l4proto tcp",
		"--mca btl_tcp_if_exclude eth1 " + ports:            "iif eth0 tcp sport 41000-41009 counter name data; iif eth0 tcp dport 41000-41009",
	} {
		r := shell(t, fmt.Sprintf(`
			ip netns exec host2 nft 'table inet seen { counter data {}; chain in { type filter hook input priority 0; %s counter name data; }; }'
			$GORUN -host host1,host2 %s $RANK ring 1000000
			ip netns exec host2 nft list counter inet seen data
			ip netns exec host2 nft delete table inet seen`, want, flags)).output()
		assert.Regexp(t, `(?s)^ok\nok\n.* bytes \d{7,}`, r, flags)
	}
	assertFails(t, gorun(t, "-host", "host1,host2", "--mca", "btl", "^tcp", rankPath, "ring", "8"), 1, "tcp: it is not among the allowed")
}

func TestClusterOtherLaunchersFlagsChooseTheRemoteShell(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(2)) {
		return
	}
	wrapper := writeFile(t, "login", "#!/bin/sh\nshift; exec ssh host1 \"$@\"\n")
	for flags, want := range map[string]string{
		"-launcher ssh":  "host2",
		"-launcher fork": "host1",
		"-launcher ssh -launcher-exec " + wrapper:        "host1",
		"--mca plm_rsh_agent 'nosuch : " + wrapper + "'": "host1",
		"--prtemca plm_ssh_args '-o HostName=host1'":     "host1",
	} {
		assert.Equal(t, want+"\n", shell(t, "$GORUN -host host2 "+flags+" hostname").output(), flags)
	}
	assert.Equal(t, "ok\nok\n", gorun(t, "-launcher", "fork", "-hosts", "host1,host2", rankPath, "ring", "8").output())
}

func TestClusterInputAndVariablesReachTheChosenRanks(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(2)) {
		return
	}
	assertInputGoesToOneRank(t, "-host host1,host2:2", "2")
	assertInputGoesToOneRank(t, "-host host2,host1:2", "1")
	assert.Equal(t, "kept\n", shell(t, `echo kept | { $GORUN -host host2 -l --stdin none cat; cat; }`).output())

	j := shell(t, `show='echo $GORUN_RANK A=$A B=$B $GORUN_ENCRYPT $PWD'; cd /usr
		A=1 B=2 GORUN_ENCRYPT=1 $GORUN -host host2 -genvnone -n 1 sh -c "$show" : -envlist B -n 1 sh -c "$show" : -envall -n 1 sh -c "$show"`)
	assert.ElementsMatch(t, []string{"0 A= B= 1 /usr", "1 A= B=2 1 /usr", "2 A=1 B=2 1 /usr"}, lines(j.output()))
}
