//go:build cluster && !portable

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/cores"
	"github.com/gorun-mpi/gorun/internal/testbed"
)

func TestClusterOneMachineUnderTwoNamesIsOneHost(t *testing.T) {
	first, second := twoCores(t)
	if !enter(t, testbed.Hosts(2)) {
		return
	}
	cpus, err := cores.ParseList(first + "," + second)
	require.NoError(t, err)
	crowd := 2 * len(cpus)
	for _, names := range []string{"host2,10.77.0.2", "host1,root@host1", "root@host1,localhost"} {
		assert.ElementsMatch(t, []string{"0 0 " + first, "1 1 " + second},
			lines(gorun(t, "-host", names, "-bind", "core", "sh", "-c", showBinding).output()), names)
		assert.ElementsMatch(t, []string{"rank=0 host=0 local=0 alone=false", "rank=1 host=0 local=1 alone=false"},
			lines(gorun(t, "-host", names, rankPath, "placement").output()), names)
	}
	for _, names := range []string{"host1,root@host1", "root@host1,host1"} {
		j := command(t, "taskset", "-c", first+","+second, gorunPath, "-host", names, "-np", fmt.Sprint(crowd), rankPath, "self")
		assert.Equal(t, crowd, strings.Count(j.output(), "oversubscribed"), "the ranks of neither name outnumber the processors, but both do")
	}
	for _, transports := range []string{"shm,tcp", "tcp"} {
		gorun(t, "-host", "host2:2,host1,10.77.0.2:2", "-transports", transports, rankPath, "ring", "100000").output()
	}
}

func TestClusterEachHostIsMappedByItsOwnProcessors(t *testing.T) {
	first, second := twoCores(t)
	if !enter(t, testbed.Hosts(3)) {
		return
	}
	// gorun's host has one core, host2 has two, and host3 has the other one.
	for host, cpus := range map[string]string{"host2": first + "," + second, "host3": second} {
		shell(t, fmt.Sprintf("taskset -pc %s $(cat /run/hosts/%s.pid)", cpus, host)).output()
	}
	file := writeFile(t, "hosts", "host1\nhost2\nhost3\n")
	for flags, want := range map[string][]string{
		"--map-by ppr:1:core":                             {"0 0 " + first, "1 0 " + first, "2 1 " + second, "3 0 " + second},
		"--map-by core --rank-by node":                    {"0 0 " + first, "1 0 " + first, "2 0 " + second, "3 1 " + second},
		"--map-by core -nolocal -np 2":                    {"0 0 " + first, "1 1 " + second},
		"-host host3,host1 --bind-to CORE":                {"0 0 " + second, "1 0 " + first},
		"-bind numa -n 1 sh -c \"$0\" : -n 1 -host host3": {"0 0 " + first, "1 0 " + second},
	} {
		script := fmt.Sprintf(`taskset -c %s $GORUN -hostfile %s %s sh -c "$0"`, first, file, flags)
		j := command(t, "env", "GORUN="+gorunPath, "sh", "-c", script, showBinding)
		assert.ElementsMatch(t, want, lines(j.output()), flags)
	}
}

func TestClusterSlurmsNodesAreSurveyedThroughTheirSteps(t *testing.T) {
	first, second := twoCores(t)
	if !enter(t, testbed.Slurm()) {
		return
	}
	j := command(t, "salloc", "-Q", "-N2", "-n8", gorunPath, "--map-by", "ppr:2:node:PE=1", "--rank-by", "node", "sh", "-c", showBinding)
	assert.ElementsMatch(t, []string{"0 0 " + first, "1 0 " + first, "2 1 " + second, "3 1 " + second}, lines(j.output()))
}
