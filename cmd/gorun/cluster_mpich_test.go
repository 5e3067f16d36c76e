//go:build cluster && mpich

package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/testbed"
)

// mpi4py runs a scene of testdata/mpich.py.
const mpi4py = ` "$PYTHON" testdata/mpich.py `

func needMPI4Py(t *testing.T) {
	require.NotEmpty(t, os.Getenv("PYTHON"), "PYTHON must name a Python whose mpi4py uses MPICH")
}

func TestClusterMPICHFormsOneWorld(t *testing.T) {
	if needMPI4Py(t); !enter(t, testbed.Hosts(2)) {
		return
	}
	const documented = `PATH=$(dirname "$PYTHON"):$PATH $GORUN -np 2 python -c 'from mpi4py import MPI; print(MPI.COMM_WORLD.size)'`
	assert.Equal(t, "2\n2\n", shell(t, documented).output())
	const describe = mpi4py + "describe"
	for args, want := range map[string][]string{
		"-np 1" + describe:                         {"0 of 1: program 0, with [0]"},
		"-np 1" + describe + " : -np 1" + describe: {"0 of 2: program 0, with [0, 1]", "1 of 2: program 1, with [0, 1]"},
		"-host host1:2,host2" + describe:           {"0 of 3: program 0, with [0, 1]", "1 of 3: program 0, with [0, 1]", "2 of 3: program 0, with [2]"},
		"-host host2,host1 -np 3" + describe:       {"0 of 3: program 0, with [0, 2]", "1 of 3: program 0, with [1]", "2 of 3: program 0, with [0, 2]"},
	} {
		assert.ElementsMatch(t, want, lines(shell(t, "$GORUN "+args).output()), args)
	}
	assert.Equal(t, 4, strings.Count(ranks(t, 2, describe+" &&"+describe).output(), " of 2"), "one program after another")
	assert.Equal(t, "3\n3\n3\n", shell(t, "$GORUN -host host1,host2 -np 3"+mpi4py+"session").output())
}

func TestClusterMPICHFormsOneWorldUnderSlurm(t *testing.T) {
	if needMPI4Py(t); !enter(t, testbed.Slurm()) {
		return
	}
	assert.ElementsMatch(t, []string{"0 of 2: program 0, with [0]", "1 of 2: program 0, with [1]"},
		lines(shell(t, "salloc --quiet -N2 -n2 $GORUN"+mpi4py+"describe").output()))
}

func TestClusterMPICHFailsClearly(t *testing.T) {
	if needMPI4Py(t); !enter(t, testbed.Hosts(2)) {
		return
	}
	const launch = "$GORUN -host host1,host2 "
	assertFails(t, shell(t, launch+mpi4py+"abort"), 7, "rank 1 aborted with status 7")
	assertFails(t, shell(t, "$GORUN -np 2"+mpi4py+"exit"), 1, "rank 1 left the job without calling Finalize")
	assertFails(t, shell(t, launch+"-np 1"+mpi4py+"describe : -np 1 true"), 1, "rank 1 exited without calling Init")
	assertFails(t, shell(t, launch+"-np 1"+mpi4py+"describe : -np 1 $RANK ring 8"), 1, "cannot form one world")
	r := shell(t, "$GORUN -np 2"+mpi4py+"refused").run()
	assert.Zero(t, r.status, r.stderr)
	assert.Equal(t, strings.Repeat("refused\n", 8), r.stdout)
	assert.Contains(t, r.stderr, "gorun: rank 0 asked for MPI_Comm_spawn, which gorun does not offer\n")
}
