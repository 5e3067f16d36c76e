package main

import (
	"net"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func freeSeed(t *testing.T) string {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer socket.Close()
	return socket.Addr().String()
}

// seeded is one rank of a job that has no launcher.
func seeded(t *testing.T, seed string, rank, size int, line ...string) *job {
	j := command(t, line[0], line[1:]...)
	j.Env = append(j.Env, "GORUN_SEED="+seed, "GORUN_KEY=a secret of the tests", "GORUN_RANK="+strconv.Itoa(rank), "GORUN_SIZE="+strconv.Itoa(size))
	return j
}

// seededJob starts rank 0 last.
func seededJob(t *testing.T, size int, line ...string) []result {
	seed, jobs, results := freeSeed(t), make([]*job, size), make([]result, size)
	for rank := size - 1; rank >= 0; rank-- {
		jobs[rank] = seeded(t, seed, rank, size, line...).start()
	}
	for rank, j := range jobs {
		results[rank] = j.wait()
	}
	return results
}

func TestFourVariablesMakeAJob(t *testing.T) {
	for _, r := range seededJob(t, 3, rankPath, "ring", "100000") {
		assert.Equal(t, result{stdout: "ok\n"}, r)
	}
	assert.Equal(t, result{stdout: "rank=1 host=0 local=1 alone=true\n"}, seededJob(t, 2, rankPath, "placement")[1])
}

func TestFailureEndsEveryRankOfAJobWithNoLauncher(t *testing.T) {
	for _, c := range []struct {
		first, how string
		status     int
		want       string
	}{
		{"", "abort", 7, "rank 1 ends, because rank 2 aborted with status 7\n"},
		{"1", "abort", 7, "rank 1 ends, because rank 0 aborted with status 7\n"},
		{"", "kill", 1, "rank 1 ends, because rank 2 died, was cut off, or left without calling Finalize\n"},
		{"1", "kill", 1, "rank 1 lost its connection to rank 0, and ends\n"},
	} {
		results := seededJob(t, 3, "env", "FIRST_FAILS="+c.first, rankPath, "fail", c.how, "7")
		assert.Equal(t, result{status: c.status, stderr: c.want}, results[1])
		assert.NotZero(t, results[0].status)
		assert.NotZero(t, results[2].status)
	}
}

func TestRanksThatDoNotFitAreRefusedAndTheJobGoesOn(t *testing.T) {
	seed := freeSeed(t)
	first := seeded(t, seed, 0, 2, rankPath, "wait")
	release := first.startHeld()
	refused := func(want string, rank, size int, env ...string) {
		j := seeded(t, seed, rank, size, rankPath, "wait")
		j.Env = append(j.Env, env...)
		r := j.run()
		assert.Equal(t, 1, r.status)
		assert.Contains(t, r.stderr, want)
	}
	refused("wrong key", 1, 2, "GORUN_KEY=another secret entirely")
	refused("GORUN_SIZE is 3 here, and 2 at rank 0", 2, 3)
	refused("only one process GORUN_RANK=0", 0, 2)
	second := seeded(t, seed, 1, 2, rankPath, "wait").start()
	second.pids(1)
	refused("rank 1 has already joined", 1, 2)
	release()
	assert.Zero(t, first.wait().status)
	assert.Zero(t, second.wait().status)
}
