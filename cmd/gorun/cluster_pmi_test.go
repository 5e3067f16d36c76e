//go:build cluster

package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/testbed"
)

func TestClusterPMIServesRanksOverSSH(t *testing.T) {
	if !enter(t, testbed.Hosts(2)) {
		return
	}
	const launch = "$GORUN -host host1,host2 "
	assert.ElementsMatch(t, []string{"0 got 1", "1 got 2", "2 got 0"}, lines(shell(t, launch+"-np 3 $RANK pmi").output()))
	assertFails(t, shell(t, launch+"$RANK pmi abort 7"), 7, "rank 1 aborted with status 7")
	assertFails(t, shell(t, launch+"-encrypt $RANK pmi"), 1, "MPICH, whose data gorun cannot encrypt")

	j := shell(t, "exec "+launch+"-stall 100ms -np 1 $RANK pmi : -np 1 sleep 1000").start()
	j.awaitError("stalled: ranks have waited in Init")
	j.awaitError("rank 1: has not called Init")
}

func TestClusterJoinerThatUsesPMIFailsAndLeavesTheJobAsItWas(t *testing.T) {
	if !enter(t, testbed.Hosts(1)) {
		return
	}
	invitation := filepath.Join(t.TempDir(), "job")
	j := gorun(t, "-open", invitation, "-np", "2", rankPath, "wait")
	release := j.startHeld()
	j.pids(2)
	require.Eventually(t, func() bool { _, err := os.Stat(invitation); return err == nil }, hangLimit, 2*time.Millisecond)
	assertFails(t, gorun(t, "-join", invitation, "-np", "1", rankPath, "pmi"), 1, "MPICH, whose world cannot take a newcomer")
	release()
	assert.Zero(t, j.wait().status)
}

func TestClusterHydraUnderARankStartsAWorldOfItsOwn(t *testing.T) {
	if testbed.Need(t, "mpich"); !enter(t, testbed.Hosts(1)) {
		return
	}
	j := ranks(t, 1, "unset GORUN_RANK GORUN_SIZE GORUN_CONTROL; "+hydra+" -n 2 $RANK pmi && "+hydra+" -n 2 $RANK placement")
	assert.Contains(t, j.output(), "rank=1 host=0")
}

func TestClusterProgramOfOpenMPIDoesNotRunAloneInSilence(t *testing.T) {
	if testbed.Need(t, "openmpi-bin", "python3"); !enter(t, testbed.Hosts(1)) {
		return
	}
	const program = ` /usr/bin/python3 -c 'import ctypes; m = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL); m.MPI_Init(None, None); m.MPI_Finalize()'`
	assertFails(t, shell(t, "$GORUN -np 2"+program), 0, "gorun runs each process of Open MPI as a world of one")
	for _, quiet := range []string{"env -u OMPI_MCA_ess_singleton_isolated", "-x OMPI_MCA_ess_singleton_isolated=1"} {
		assert.Empty(t, shell(t, "$GORUN -np 2 "+quiet+program).output(), quiet)
	}
}

func TestClusterWrappersBehaveOnOtherHosts(t *testing.T) {
	if testbed.Need(t, "xz-utils"); !enter(t, testbed.Hosts(2)) {
		return
	}
	log := filepath.Join(t.TempDir(), "log.xz")
	gorun(t, "-host", "host2", "bash", "-c", `exec > >(sleep 0.5; xz >"$0"); echo kept`, log).output()
	assert.Equal(t, "kept\n", command(t, "xzcat", log).output())
	assertFails(t, ranks(t, 2, `[ $GORUN_RANK = 0 ] || setsid sleep 1000 & exit`, "-host", "host1,host2"),
		0, `^gorun: host2: killed what the ranks left running: .*sleep \(pid \d+\)`)

	assert.Equal(t, result{0, "ok\nok\n", becameWorldsOfOne}, shell(t, "$GORUN -host host1,host2 env -i $RANK ring 8").run())
	assert.Equal(t, result{0, "ok\nok\n", becameWorldsOfOne},
		shell(t, "$GORUN -host host1,host2 unshare --net --pid --fork --mount-proc env -i $RANK ring 8").run(), "in a container")
}
