package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPMIMakesOneWorldOfSeveralHostsAndPrograms(t *testing.T) {
	t.Parallel()
	j := onFakeHosts(t, "", "-host", "localhost:2,b", "-np", "1", rankPath, "pmi", ":", "-np", "2", rankPath, "pmi")
	assert.ElementsMatch(t, []string{"0 got 1", "1 got 2", "2 got 0"}, lines(j.output()))
}

func TestRankMayRunProgramsOfMPICHInTurnAndThenOneInGo(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "ok\nok\n", ranks(t, 2, `$RANK pmi >/dev/null && $RANK pmi >/dev/null && $RANK ring 8`).output())
}

func TestFailureAmongRanksThatUsePMIEndsTheJob(t *testing.T) {
	const lastRuns = `-np 1 $RANK pmi : -np 1 `
	for args, want := range map[string]result{
		`-np 2 $RANK pmi abort 7`:         {7, "", "gorun: rank 1 aborted with status 7\n"},
		`-np 2 $RANK pmi exit 0`:          {1, "", "gorun: rank 1 left the job without calling Finalize\n"},
		`-survive -np 2 $RANK pmi exit 3`: {3, "", "gorun: rank 1 exited with status 3\ngorun: the ranks use MPICH, which cannot go on after a death\n"},
		lastRuns + `true`:                 {1, "", "gorun: rank 1 exited without calling Init, while other ranks wait for it\n"},
		lastRuns + `$RANK ring 8`:         {1, "", "gorun: rank 1 uses gorun's package mpi while other ranks use MPICH, and the two cannot form one world\n"},
	} {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, want, shell(t, "$GORUN "+args).run())
		})
	}
}

func TestPMIThatLacksDescriptorsSaysSo(t *testing.T) {
	t.Parallel()
	assert.Equal(t, result{1, "", "gorun: to use PMI, 8 ranks on one host need 48 open files, and the limit is 47; raise ulimit -n\n"},
		shell(t, `ulimit -n 47; $GORUN -np 8 $RANK pmi`).run())
}

func TestPMISocketTakesNoDescriptorOfTheUsers(t *testing.T) {
	t.Parallel()
	const script = `exec 3<<<a; exec 11<<<c; exec 10<<<b; $GORUN -np 1 bash -c 'cat <&3; cat <&10; cat <&11; exec 4>&1 5>&1 6>&1 7>&1 8>&1 9>&1; $RANK pmi'`
	assert.Equal(t, "a\nb\nc\n0 got 0\n", command(t, "bash", "-c", script).output())
}

const becameWorldsOfOne = "gorun: ranks 0-1 became separate worlds of one, because the GORUN_ variables did not reach the program; " +
	"have its wrapper or container pass them on, or set GORUN_SIZE=1 there to run alone\n"

func TestRanksThatLoseTheirEnvironmentAreNamed(t *testing.T) {
	t.Parallel()
	j := gorun(t, "-np", "2", "env", "-i", rankPath, "wait")
	release := j.startHeld()
	j.awaitError("worlds of one") // while rank 0 still runs
	release()
	r := j.wait()
	assert.Zero(t, r.status)
	assert.Equal(t, becameWorldsOfOne, r.stderr)

	assert.Equal(t, result{0, "ok\nok\n", becameWorldsOfOne}, ranks(t, 2, `env -i $RANK ring 8; exit`).run(), "behind a wrapper that stays")
}

func TestChildThatRunsAloneOnPurposeIsAQuietWorldOfOne(t *testing.T) {
	const alone = "rank=0 host=0 local= alone=true\n"
	for name, script := range map[string]string{
		"variables unset":    `(unset GORUN_RANK GORUN_SIZE GORUN_LOCAL_RANK GORUN_KEY GORUN_CONTROL; $RANK placement); exit`,
		"size of one":        `exec env -i GORUN_SIZE=1 $RANK placement`,
		"before a rank":      `env -i $RANK placement; exec $RANK ring 8 >/dev/null`,
		"child of a Go rank": `exec $RANK parent placement`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, alone+alone, ranks(t, 2, script).output())
		})
	}
}

func TestFilterThatOutlivesItsRankFinishes(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "log")
	gorun(t, "-np", "1", "bash", "-c", `exec > >(text=$(cat); sleep 0.3; echo "$text" >"$0"); echo kept`, log).output()
	kept, err := os.ReadFile(log)
	require.NoError(t, err)
	assert.Equal(t, "kept\n", string(kept))
}
